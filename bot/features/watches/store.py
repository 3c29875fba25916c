"""Watches, and their looks. A watch holds no value: those are in its looks, which follow retention."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from bot.features.watches.rule import Look, Rule, Subject
from bot.features.watches.standing import Standing
from bot.recurring.cadence import Cadence
from bot.runs import find
from bot.store import audit, runs
from bot.store.schema import Id, Json, metadata, replace_text

LOOK, LOOK_NOW, PREVIEW = "watch", "watch_now", "watch_preview"  # The names of the kinds of run.


@dataclass(frozen=True, slots=True)
class Watch:
    id: int
    source: str  # Absorbs repeats of the dialog that made it.
    user: str
    subject: Subject
    rule: Rule
    cadence: Cadence
    private: bool  # Its alerts go to the owner's DM.
    next_at: float | None  # None while it is paused.
    standing: Standing
    owed: int | None  # The run of an alert that has not been delivered.
    troubles: tuple[str, ...]  # The causes that the owner has been told of, and not yet of their end.
    last_run: int | None

    @property
    def agent(self) -> str:
        return self.subject.address.name


@dataclass(frozen=True, slots=True)
class Record:
    run_id: int
    watch: int
    at: float
    identity: str  # Another Databricks account may see other rows, so its values are never mixed in.
    look: Look
    has_news: bool


table = sa.Table(
    "gb_watches",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("source", sa.Text, nullable=False, unique=True),
    sa.Column("user", sa.Text, nullable=False, index=True),
    sa.Column("subject", Json(Subject), nullable=False),
    sa.Column("rule", Json(Rule), nullable=False),
    sa.Column("cadence", Json(Cadence), nullable=False),
    sa.Column("private", sa.Boolean, nullable=False),
    sa.Column("next_at", sa.Double, index=True),
    sa.Column("standing", Json(Standing), nullable=False),
    sa.Column("owed", Id),
    sa.Column("troubles", Json(tuple[str, ...]), nullable=False),
    sa.Column("last_run", Id),
    sqlite_autoincrement=True,  # Ids are part of runs' sources, so one must never come back.
)
c = table.c

looks = sa.Table(
    "gb_watch_looks",
    metadata,
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("watch", Id, nullable=False, index=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("identity", sa.Text, nullable=False),
    sa.Column("look", Json(Look), nullable=False),
    sa.Column("has_news", sa.Boolean, nullable=False),
    sa.Column("baseline", Json(dict[str, Decimal])),  # Only the latest is kept.
)
_RECORDS = sa.select(*(column for column in looks.c if column.name != "baseline"))


def _watches(result: sa.Result[Any]) -> list[Watch]:
    return [Watch(**row) for row in result.mappings()]


def add(connection: sa.Connection, **values: Any) -> Watch:
    return _watches(connection.execute(sa.insert(table).returning(table), values))[0]


def get(connection: sa.Connection, watch_id: int) -> Watch | None:
    return next(iter(_watches(connection.execute(sa.select(table).where(c.id == watch_id)))), None)


def of_user(connection: sa.Connection, user: str, *, lock: bool = False) -> list[Watch]:
    query = sa.select(table).where(c.user == user).order_by(c.id)
    return _watches(connection.execute(query.with_for_update() if lock else query))


def update(connection: sa.Connection, watch_id: int, /, **values: Any) -> None:
    connection.execute(sa.update(table).where(c.id == watch_id), values)


def hurry_if_owed(connection: sa.Connection, watch_id: int, latest: float) -> None:
    """Bring the next look forward, so that an undelivered alert does not wait a week for it."""
    late = (c.id == watch_id, c.owed.is_not(None), c.next_at > latest)
    connection.execute(sa.update(table).where(*late).values(next_at=latest))


def remove(connection: sa.Connection, watch_id: int) -> bool:
    drop_looks(connection, watch_id)
    return connection.execute(sa.delete(table).where(c.id == watch_id)).rowcount == 1


def move_channel(connection: sa.Connection, old: str, new: str) -> None:
    replace_text(connection, table, ("subject",), f'"channel":"{old}"', f'"channel":"{new}"')


def is_looking(connection: sa.Connection, watch: Watch) -> bool:
    unfinished = sa.select(runs.c.id).where(runs.c.id == (watch.last_run or 0), find.UNFINISHED)
    return connection.scalar(unfinished) is not None


def add_look(connection: sa.Connection, record: Record) -> None:
    values = {name: getattr(record, name) for name in record.__slots__}
    if baseline := record.look.baseline:
        older = sa.update(looks).where(looks.c.watch == record.watch, looks.c.baseline.is_not(None))
        connection.execute(older.values(baseline=None))
        values |= {"look": replace(record.look, baseline={}), "baseline": baseline}
    connection.execute(sa.insert(looks), values)


def look_of(connection: sa.Connection, run_id: int) -> Record | None:
    row = connection.execute(_RECORDS.where(looks.c.run_id == run_id)).mappings().first()
    return Record(**row) if row else None


def history(connection: sa.Connection, watch_id: int, limit: int) -> list[Record]:
    """List a watch's latest looks, newest first."""
    query = _RECORDS.where(looks.c.watch == watch_id).order_by(looks.c.run_id.desc()).limit(limit)
    return [Record(**row) for row in connection.execute(query).mappings()]


def last_alert(connection: sa.Connection, watch_id: int) -> int | None:
    """Name the run of a watch's latest alert that was posted and is still kept."""
    posted = (looks.c.watch == watch_id, looks.c.run_id == runs.c.id, runs.c.report_ts.is_not(None))
    found: int | None = connection.scalar(sa.select(sa.func.max(runs.c.id)).where(*posted))
    return found


def baseline(connection: sa.Connection, watch_id: int, identity: str) -> dict[str, Decimal]:
    own = (looks.c.watch == watch_id, looks.c.identity == identity, looks.c.baseline.is_not(None))
    return connection.scalar(sa.select(looks.c.baseline).where(*own)) or {}


def drop_looks(connection: sa.Connection, watch_id: int) -> None:
    connection.execute(sa.delete(looks).where(looks.c.watch == watch_id))


def record(
    connection: sa.Connection, watch: Watch, change: str, run: int | None = None, **details: Any
) -> None:
    """Put a change in the audit record."""
    details = {"change": change, "watch": watch.id, **details}
    audit.record(connection, "watch", watch.user, watch.subject.channel, run, **details)
