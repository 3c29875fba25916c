"""Askers' requests for an expert, as they are stored. A row lets the agent's owners see that one report."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import timedelta

import sqlalchemy as sa

from bot.store import runs
from bot.store.schema import Id, Json, metadata, put
from bot.zones import local

SATURDAY = 5

table = sa.Table(
    "gb_expert_requests",
    metadata,
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("note", Json(str), nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("is_open", sa.Boolean, nullable=False),
    sa.Column("remind_at", sa.Double, index=True),
)
c = table.c


@dataclass(frozen=True, slots=True)
class ExpertRequest:
    run_id: int
    number: int  # An asker may ask again after a verdict.
    agent: str
    note: str
    at: float
    is_open: bool
    remind_at: float | None  # None once it has been sent again, or is settled.


def after_a_working_day(at: float, zone: str) -> float:
    """Give the same time on the next weekday. A request made at a weekend counts from Monday."""
    moment = local(at, zone)
    for days in (0, 1):
        moment += timedelta(days)
        while moment.weekday() >= SATURDAY:
            moment += timedelta(1)
    return moment.timestamp()


def get(connection: sa.Connection, run_id: int) -> ExpertRequest | None:
    row = connection.execute(sa.select(table).where(c.run_id == run_id)).first()
    return ExpertRequest(*row) if row else None


def save(connection: sa.Connection, request: ExpertRequest) -> None:
    put(connection, table, **asdict(request))


def settle(connection: sa.Connection, run_id: int) -> None:
    connection.execute(sa.update(table).where(c.run_id == run_id).values(is_open=False, remind_at=None))


def withdraw(connection: sa.Connection, request: ExpertRequest) -> None:
    """Take back a request that reached nobody. An earlier one for the same report still stands, settled."""
    if request.number > 1:
        settle(connection, request.run_id)
    else:
        connection.execute(sa.delete(table).where(c.run_id == request.run_id, c.is_open))


def has_due(connection: sa.Connection, now: float) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(c.remind_at <= now))))


def take_due(connection: sa.Connection, now: float) -> list[ExpertRequest]:
    """Take the requests that must be sent again. No other transaction gets the same ones."""
    taking = sa.update(table).where(c.remind_at <= now).values(remind_at=None).returning(table)
    return [ExpertRequest(**row) for row in connection.execute(taking).mappings()]


def open_for(
    connection: sa.Connection, agents: Collection[str], *, skip: int, limit: int
) -> list[tuple[ExpertRequest, str]]:
    """List open requests, oldest first, each with its question."""
    query = sa.select(table, runs.c.question).join(runs.table, runs.c.id == c.run_id)
    query = query.where(c.is_open, c.agent.in_(agents)).order_by(c.at).offset(skip).limit(limit)
    return [(ExpertRequest(*fields), question or "") for *fields, question in connection.execute(query)]


def count_open(connection: sa.Connection, user: str) -> int:
    theirs = sa.select(sa.func.count()).select_from(table.join(runs.table, runs.c.id == c.run_id))
    return connection.scalar(theirs.where(c.is_open, runs.c.user == user)) or 0
