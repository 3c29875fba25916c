"""The processes that share a PostgreSQL database. Times are the server's, so clocks need not agree."""

from collections.abc import Collection

import sqlalchemy as sa

from bot.store.lifetimes import DAY, expires
from bot.store.schema import metadata

table = sa.Table(
    "gb_replicas",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("seen_at", sa.Double, nullable=False),
    sa.Column("dead", sa.Boolean, nullable=False),
)

# A replica that wakes after it was given up on may still claim work, so the dead are watched for a while.
WATCH_THE_DEAD = 600
expires(table.c.seen_at, lambda settings, now: now - settings.audit_retention_days * DAY)
_NOW = sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)


def join(connection: sa.Connection, replica: str, *, dead: bool = False) -> None:
    connection.execute(sa.delete(table).where(table.c.id == replica))
    connection.execute(sa.insert(table).values(id=replica, seen_at=_NOW, dead=dead))


def beat(connection: sa.Connection, replica: str) -> bool:
    """Show that a replica lives. False means that it has been given up for dead, which is final."""
    alive = sa.update(table).where(table.c.id == replica, ~table.c.dead).values(seen_at=_NOW)
    return connection.execute(alive).rowcount == 1


def bury(connection: sa.Connection, *, silent_for: float | None, exited: Collection[str]) -> dict[str, bool]:
    """Give up on the silent and the exited, and say of each replica whether it is dead."""
    silent = sa.false() if silent_for is None else table.c.seen_at < _NOW - silent_for
    gone = sa.and_(~table.c.dead, sa.or_(silent, table.c.id.in_(exited)))
    connection.execute(sa.update(table).where(gone).values(dead=True, seen_at=_NOW))
    return dict(connection.execute(sa.select(table.c.id, table.c.dead)).all())


def forget_long_dead(connection: sa.Connection, emptied: Collection[str]) -> None:
    """Forget, in time, dead replicas whose runs have been moved."""
    long_ago = table.c.seen_at < _NOW - WATCH_THE_DEAD
    connection.execute(sa.delete(table).where(table.c.id.in_(emptied), long_ago))
