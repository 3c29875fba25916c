"""Thumbs up and down."""

import time
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from bot.model import Place
from bot.store import runs, stats
from bot.store.schema import Id, Json, add_if_new, metadata

# As text, because a partial index serves only a query that repeats its condition word for word.
_HAS_FEEDBACK = "reason IS NOT NULL OR shows_answer"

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
    sa.Index(None, "at", sqlite_where=sa.text(_HAS_FEEDBACK), postgresql_where=sa.text(_HAS_FEEDBACK)),
)
c = table.c


@dataclass(frozen=True, slots=True)
class Vote:
    positive: bool
    reason: str | None
    shows_answer: bool


@dataclass(frozen=True, slots=True)
class Feedback:
    """A vote that came with a reason, or with the answer."""

    run_id: int
    agent: str
    at: float
    positive: bool
    reason: str | None
    shows_answer: bool
    place: Place | None
    report_ts: str | None


def get(connection: sa.Connection, run_id: int, user: str) -> Vote | None:
    row = connection.execute(sa.select(c.positive, c.reason, c.shows_answer).where(_of(run_id, user))).first()
    return Vote(*row) if row else None


def voted_down(connection: sa.Connection, run_ids: Collection[int]) -> set[int]:
    return set(connection.scalars(sa.select(c.run_id).where(c.run_id.in_(run_ids), ~c.positive)))


def cast(connection: sa.Connection, run_id: int, user: str, agent: str, *, positive: bool) -> bool:
    """Store a vote, and say whether it is new. The opposite vote replaces an earlier one and its reason."""
    now = time.time()
    vote = {"at": now, "positive": positive, "reason": None, "shows_answer": False}
    if not add_if_new(connection, table, run_id=run_id, user=user, agent=agent, **vote):
        theirs = _of(run_id, user)
        earlier = connection.execute(sa.select(c.at, c.positive).where(theirs).with_for_update()).one()
        if earlier.positive == positive:
            return False
        connection.execute(sa.update(table).where(theirs).values(vote))
        stats.count(connection, earlier.at, agent, stats.Tally.VOTE, _name(earlier.positive), -1)
    stats.count(connection, now, agent, stats.Tally.VOTE, _name(positive))
    return True


def explain(
    connection: sa.Connection, run_id: int, user: str, reason: str, *, shows_answer: bool
) -> Vote | None:
    """Give a reason for the vote that stands."""
    change = (
        sa.update(table).where(_of(run_id, user)).values(reason=reason or None, shows_answer=shows_answer)
    )
    connection.execute(change)
    return get(connection, run_id, user)


def feedback(
    connection: sa.Connection, agents: Collection[str] | None, *, skip: int, limit: int
) -> list[Feedback]:
    """List it newest first, for some agents, or with None, for all."""
    columns = (c.run_id, c.agent, c.at, c.positive, c.reason, c.shows_answer, runs.c.place, runs.c.report_ts)
    query = (
        sa.select(*columns).outerjoin(runs.table, runs.c.id == c.run_id).where(sa.text(f"({_HAS_FEEDBACK})"))
    )
    query = query if agents is None else query.where(c.agent.in_(agents))
    return [
        Feedback(*row) for row in connection.execute(query.order_by(c.at.desc()).offset(skip).limit(limit))
    ]


def shows_answer(connection: sa.Connection, run_id: int) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(c.run_id == run_id, c.shows_answer))))


def _of(run_id: int, user: str) -> sa.ColumnElement[bool]:
    return sa.and_(c.run_id == run_id, c.user == user)


def _name(positive: bool) -> str:
    return "up" if positive else "down"
