"""A round is the runs that one turn of a schedule starts, one for each question."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import sqlalchemy as sa

from bot.features.schedules.store import Schedule
from bot.model import Run
from bot.runs import find, state
from bot.runs.state import STATES, Unanswered
from bot.store.runs import c

KIND = "scheduled"
SAME_TIME = 3_600  # A round's runs are stored in one transaction, so none is further than this from another.


@dataclass(frozen=True, slots=True)
class Occurrence:
    """The details of a scheduled question."""

    schedule: int
    started_by: Literal["clock", "run_now", "sign_in", "retry"]
    round: str = ""  # Empty for a run that is a round by itself.
    size: int = 1  # How many questions the schedule had.


class Status(NamedTuple):
    """How far a run has come, without its report."""

    id: int
    state: type[Run]
    answered_at: float | None


def runs(connection: sa.Connection, run: Run) -> list[Run]:
    """List a run's round, in the order of its questions."""
    return find.where(connection, _in_round_of(run))[::-1]


def statuses(connection: sa.Connection, run: Run) -> list[Status]:
    rows = connection.execute(sa.select(c.id, c.state, c.answered_at).where(_in_round_of(run)))
    return [Status(row.id, STATES[row.state], row.answered_at) for row in rows]


def unanswered(connection: sa.Connection, schedule: Schedule) -> list[int]:
    """List the runs of a schedule's last round that have no outcome yet."""
    last = find.by_id(connection, schedule.last_run or 0)
    return (
        [each.id for each in statuses(connection, last) if issubclass(each.state, Unanswered)] if last else []
    )


def make_private(connection: sa.Connection, schedule: Schedule) -> None:
    """Send to the owner's DM whatever the last round has yet to post."""
    last = find.by_id(connection, schedule.last_run or 0)
    for each in statuses(connection, last) if last else ():
        if not find.is_delivered(run := state.lock(connection, each.id)):
            state.note_privacy(connection, run)


def schedule_of(run: Run) -> int | None:
    return Occurrence(**run.details).schedule if run.kind == KIND else None


def _in_round_of(run: Run) -> sa.ColumnElement[bool]:
    if not (name := run.details.get("round")):
        return c.id == run.id
    return sa.and_(
        c.user == run.user,
        c.created_at.between(run.created_at - SAME_TIME, run.created_at + SAME_TIME),
        sa.cast(c.details, sa.Text).contains(f'"{name}"', autoescape=True),
    )
