"""The Genie agents that have been discovered, and which of them each identity lists."""

import time
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from bot.store import runs
from bot.store.lifetimes import DAY, expires
from bot.store.schema import Json, metadata, put

SHARED = ""  # In place of a person, for the listing of the bot's own identity.


@dataclass(frozen=True, slots=True)
class Found:
    workspace: str  # Its key.
    id: str
    name: str
    description: str


@dataclass(frozen=True, slots=True)
class Listing:
    user: str
    workspace: str
    ids: frozenset[str]


agents = sa.Table(
    "gb_discovered_agents",
    metadata,
    sa.Column("workspace", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("description", Json(str), nullable=False),
    sa.Column("listed_at", sa.Double, nullable=False),
)

listings = sa.Table(
    "gb_listings",
    metadata,
    sa.Column("user", sa.Text, primary_key=True),
    sa.Column("workspace", sa.Text, primary_key=True),
    sa.Column("ids", Json(frozenset[str]), nullable=False),
)

# A name stays taken for as long as a report or the audit record may hold it.
expires(
    agents.c.listed_at,
    lambda settings, now: now - max(settings.retention_days, settings.audit_retention_days) * DAY,
)


def found(connection: sa.Connection) -> list[Found]:
    columns = (agents.c.workspace, agents.c.id, agents.c.name, agents.c.description)
    return [Found(*row) for row in connection.execute(sa.select(*columns))]


def everything(connection: sa.Connection) -> tuple[list[Found], list[Listing]]:
    return found(connection), [Listing(*row) for row in connection.execute(sa.select(listings))]


def hold_names(connection: sa.Connection) -> None:
    """Keep others from naming an agent until this transaction ends. Only a write does that on SQLite."""
    if connection.dialect.name == "sqlite":
        connection.execute(sa.delete(agents).where(sa.false()))
    else:
        connection.exec_driver_sql(f"LOCK TABLE {agents.name} IN EXCLUSIVE MODE")


def names_in_runs(connection: sa.Connection) -> Collection[str]:
    return set(connection.scalars(sa.select(runs.c.agent).distinct()))


def save(connection: sa.Connection, listing: Listing, changed: Iterable[Found]) -> bool:
    """Store a listing and the agents that are new or different. Say whether the listing itself is."""
    now = time.time()
    for agent in changed:
        put(connection, agents, **asdict(agent), listed_at=now)
    listed = (agents.c.workspace == listing.workspace, agents.c.id.in_(listing.ids))
    connection.execute(sa.update(agents).where(*listed, agents.c.listed_at < now - DAY).values(listed_at=now))
    own = sa.select(listings.c.ids).filter_by(user=listing.user, workspace=listing.workspace)
    if is_changed := (connection.scalar(own) or frozenset()) != listing.ids:
        put(connection, listings, **asdict(listing))
    return bool(is_changed)
