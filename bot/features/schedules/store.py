"""Scheduled questions. This table alone says what is due: the engine only supplies a tick."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.recurring.cadence import Cadence
from bot.store import audit
from bot.store.schema import Id, Json, metadata, upsert

MAX_FAILURES = 3  # This many in a row pause a schedule.
MAX_QUESTIONS = 5


@dataclass(frozen=True, slots=True)
class ScheduledQuestion:
    text: str
    agent: str


@dataclass(frozen=True, slots=True)
class Schedule:
    id: int
    source: str  # Absorbs repeats of the dialog that made it.
    user: str
    channel: str  # The channel whose rules apply.
    private: bool  # It is answered in the owner's DM.
    questions: tuple[ScheduledQuestion, ...]
    cadence: Cadence
    next_at: float | None  # None while it is paused.
    failures: int  # In a row.
    last_run: int | None

    @property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(question.agent for question in self.questions))

    @property
    def has_room(self) -> bool:
        return len(self.questions) < MAX_QUESTIONS


table = sa.Table(
    "gb_schedules",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("source", sa.Text, nullable=False, unique=True),
    sa.Column("user", sa.Text, nullable=False, index=True),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("questions", Json(tuple[ScheduledQuestion, ...]), nullable=False),
    sa.Column("cadence", Json(Cadence), nullable=False),
    sa.Column("next_at", sa.Double, index=True),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("last_run", Id),
    sqlite_autoincrement=True,  # Ids are part of runs' sources, so one must never come back.
)
c = table.c
IS_ACTIVE = c.next_at.is_not(None)


def _all(result: sa.Result[Any]) -> list[Schedule]:
    return [Schedule(**row) for row in result.mappings()]


def _one(result: sa.Result[Any]) -> Schedule | None:
    return next(iter(_all(result)), None)


def add(connection: sa.Connection, **values: Any) -> Schedule:
    insert = upsert(connection, table).on_conflict_do_update(
        index_elements=[c.source], set_={"source": c.source}
    )
    return _all(connection.execute(insert.returning(table), values))[0]


def get(connection: sa.Connection, schedule_id: int) -> Schedule | None:
    return _one(connection.execute(sa.select(table).where(c.id == schedule_id)))


def lock(connection: sa.Connection, schedule_id: int) -> Schedule | None:
    """Read a schedule, and keep it as it is until the transaction ends."""
    return update(connection, schedule_id, failures=c.failures)


def of_user(connection: sa.Connection, user: str) -> list[Schedule]:
    return _all(connection.execute(sa.select(table).where(c.user == user).order_by(c.id)))


def update(
    connection: sa.Connection, /, schedule_id: int, *conditions: sa.ColumnElement[bool], **values: Any
) -> Schedule | None:
    change = sa.update(table).where(c.id == schedule_id, *conditions).values(values)
    return _one(connection.execute(change.returning(table)))


def move_channel(connection: sa.Connection, old: str, new: str) -> None:
    connection.execute(sa.update(table).where(c.channel == old).values(channel=new))


def remove(connection: sa.Connection, schedule_id: int) -> bool:
    return connection.execute(sa.delete(table).where(c.id == schedule_id)).rowcount == 1


def record(connection: sa.Connection, schedule: Schedule, change: str, **details: Any) -> None:
    """Put a change in the audit record."""
    details = {"change": change, "schedule": schedule.id, **details}
    audit.record(connection, "schedule", schedule.user, schedule.channel, **details)
