"""The evals that owners have started from Home and that are not over. An agent has one at most."""

import time
from dataclasses import dataclass, field

import sqlalchemy as sa

from bot.features.review.verified.checking import Checked, Turn
from bot.store.lifetimes import DAY, expires
from bot.store.schema import Json, add_if_new, metadata


@dataclass(frozen=True, slots=True)
class Progress:
    questions: tuple[int, ...]  # By the ids of their reports.
    checked: tuple[Checked, ...] = ()
    turn: Turn = field(default_factory=Turn.new)  # For the next question.


table = sa.Table(
    "gb_evals",
    metadata,
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),  # When it last made progress.
    sa.Column("progress", Json(Progress), nullable=False),
)
c = table.c

expires(c.at, lambda _, now: now - 7 * DAY)


def begin(connection: sa.Connection, agent: str, key: str, user: str, new: Progress, *, stale: float) -> bool:
    """Say False if one is under way. One that has stood still for `stale` seconds gives way."""
    connection.execute(sa.delete(table).where(c.agent == agent, c.at < time.time() - stale))
    return add_if_new(connection, table, agent=agent, key=key, user=user, at=time.time(), progress=new)


def get(connection: sa.Connection, key: str) -> Progress | None:
    found: Progress | None = connection.scalar(sa.select(c.progress).where(c.key == key))
    return found


def update(connection: sa.Connection, key: str, new: Progress) -> None:
    connection.execute(sa.update(table).where(c.key == key).values(progress=new, at=time.time()))


def end(connection: sa.Connection, key: str) -> None:
    connection.execute(sa.delete(table).where(c.key == key))


def progress(connection: sa.Connection) -> dict[str, int]:
    """Say, by agent, how many questions have been asked."""
    return {agent: len(each.checked) for agent, each in connection.execute(sa.select(c.agent, c.progress))}
