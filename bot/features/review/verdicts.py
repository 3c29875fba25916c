"""Owners' verdicts, as they are stored.

A verdict has a row for its report, and one for each other run that it reaches. So it lasts as long as any
of them does, and one look at a run's own rows finds all that has been said of it.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from bot.store.lifetimes import erases
from bot.store.schema import Id, Json, add_if_new, metadata, put

FORMER_OWNER = "a former owner"

table = sa.Table(
    "gb_verdicts",
    metadata,
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("report_id", Id, primary_key=True, autoincrement=False, index=True),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("name", Json(str), nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("date", sa.Text, nullable=False),
    sa.Column("is_correction", sa.Boolean, nullable=False),
    sa.Column("words", Json(str), nullable=False),
    sa.Column("was_corrected", sa.Boolean, nullable=False),
)
c = table.c
_FIELDS = [column for column in c if column is not c.run_id]


@dataclass(frozen=True, slots=True)
class Verdict:
    report_id: int  # The run whose report was judged.
    number: int  # 1 for a report's first verdict, and one more for each change.
    user: str
    name: str
    at: float
    date: str  # As the stamp says it, in the owner's time zone.
    is_correction: bool
    words: str  # Empty unless it is a correction whose author has not been erased.
    was_corrected: bool  # This verdict, or an earlier one on the report, is a correction.


def current(connection: sa.Connection, report_id: int) -> Verdict | None:
    query = sa.select(*_FIELDS).where(c.report_id == report_id).order_by(c.number.desc()).limit(1)
    row = connection.execute(query).first()
    return Verdict(*row) if row else None


def of_runs(connection: sa.Connection, run_ids: Collection[int]) -> list[tuple[int, Verdict]]:
    """List the verdicts that reach these runs, oldest first, each with its run's id."""
    query = sa.select(c.run_id, *_FIELDS).where(c.run_id.in_(run_ids)).order_by(c.at, c.run_id)
    return [(run_id, Verdict(*fields)) for run_id, *fields in connection.execute(query)]


def of_run(connection: sa.Connection, run_id: int) -> list[Verdict]:
    return [verdict for _, verdict in of_runs(connection, [run_id])]


def reached_runs(connection: sa.Connection, report_id: int) -> list[int]:
    return list(connection.scalars(sa.select(c.run_id).where(c.report_id == report_id)))


def save(connection: sa.Connection, run_id: int, verdict: Verdict) -> None:
    put(connection, table, run_id=run_id, **asdict(verdict))


def inherit(connection: sa.Connection, run_id: int, verdict: Verdict) -> bool:
    return add_if_new(connection, table, run_id=run_id, **asdict(verdict))


def _erase(connection: sa.Connection, user: str) -> int:
    """Keep that the report was corrected, so that it is never exported as if it were right."""
    anonymous = sa.update(table).where(c.user == user).values(user="", name=FORMER_OWNER, words="")
    return connection.execute(anonymous).rowcount


erases(table, _erase)
