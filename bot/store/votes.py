"""Thumbs up and down."""

import time
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from bot.model import Place
from bot.store import runs, stats
from bot.store.schema import Id, Json, add_if_new, metadata

# As text, because a partial index serves only a query that repeats its condition word for word.
_IS_COMPLAINT = sa.text("NOT positive AND (reason IS NOT NULL OR shows_answer)")

table = sa.Table(
    "gb_votes",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("user", sa.Text, primary_key=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("positive", sa.Boolean, nullable=False),
    sa.Column("reason", Json(str)),
    # The asker lets admins read the question and report.
    sa.Column("shows_answer", sa.Boolean, nullable=False),
    sa.Index(None, "at", sqlite_where=_IS_COMPLAINT, postgresql_where=_IS_COMPLAINT),
)
c = table.c


@dataclass(frozen=True, slots=True)
class Complaint:
    """A vote down that came with a reason, or with the answer."""

    run_id: int
    agent: str
    at: float
    reason: str | None
    shows_answer: bool
    place: Place | None
    report_ts: str | None


def cast(
    connection: sa.Connection,
    run_id: int,
    user: str,
    agent: str,
    *,
    positive: bool,
    reason: str,
    shows_answer: bool,
) -> None:
    """Store a vote in place of the person's earlier one on that report."""
    now = time.time()
    vote = {"at": now, "positive": positive, "reason": reason or None, "shows_answer": shows_answer}
    if not add_if_new(connection, table, run_id=run_id, user=user, agent=agent, **vote):
        theirs = sa.and_(c.run_id == run_id, c.user == user)
        earlier = connection.execute(sa.select(c.at, c.positive).where(theirs).with_for_update()).one()
        connection.execute(sa.update(table).where(theirs).values(vote))
        stats.count(connection, earlier.at, agent, stats.Kind.VOTE, _name(earlier.positive), -1)
    stats.count(connection, now, agent, stats.Kind.VOTE, _name(positive))


def complaints(connection: sa.Connection, *, skip: int, limit: int) -> list[Complaint]:
    """List them newest first."""
    columns = (c.run_id, c.agent, c.at, c.reason, c.shows_answer, runs.c.place, runs.c.report_ts)
    query = sa.select(*columns).outerjoin(runs.table, runs.c.id == c.run_id).where(_IS_COMPLAINT)
    return [
        Complaint(*row) for row in connection.execute(query.order_by(c.at.desc()).offset(skip).limit(limit))
    ]


def shows_answer(connection: sa.Connection, run_id: int) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(c.run_id == run_id, c.shows_answer))))


def forget(connection: sa.Connection, run_ids: Collection[int]) -> None:
    connection.execute(sa.delete(table).where(c.run_id.in_(run_ids)))


def _name(positive: bool) -> str:
    return "up" if positive else "down"
