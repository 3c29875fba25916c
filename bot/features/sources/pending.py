"""The exports that each person is waiting for. A second click adds none, and nobody can ask for dozens."""

import time

import sqlalchemy as sa

from bot.inbox.payloads import Refused
from bot.store.schema import Id, add_if_new, metadata

MAX_PENDING = 3
GIVE_UP_SECONDS = 3_600  # An export that has not ended by then no longer stands in the way of another.
WORKBOOK = -1
TOO_MANY = f"You have {MAX_PENDING} exports on their way. Ask for this one when one of those has come."

table = sa.Table(
    "gb_exports",
    metadata,
    sa.Column("user", sa.Text, primary_key=True),
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),  # A query's index, or WORKBOOK.
    sa.Column("asked_at", sa.Float, nullable=False),
    sa.Column("is_sent", sa.Boolean, nullable=False),
)
c = table.c


def add(connection: sa.Connection, user: str, run_id: int, index: int | None, double_click: float) -> bool:
    """Note an export, unless the same one is under way or was asked for just now. Tell whether it is new."""
    now = time.time()
    is_over = sa.or_(c.is_sent & (c.asked_at < now - double_click), c.asked_at < now - GIVE_UP_SECONDS)
    connection.execute(sa.delete(table).where(c.user == user, is_over))
    key = {"user": user, "run_id": run_id, "part": _part(index)}
    if not add_if_new(connection, table, **key, asked_at=now, is_sent=False):
        return False
    if (connection.scalar(sa.select(sa.func.count()).where(c.user == user, ~c.is_sent)) or 0) > MAX_PENDING:
        raise Refused(TOO_MANY)
    return True


def mark_sent(connection: sa.Connection, user: str, run_id: int, index: int | None) -> None:
    connection.execute(sa.update(table).where(_is(user, run_id, index)).values(is_sent=True))


def drop_unsent(connection: sa.Connection, user: str, run_id: int, index: int | None) -> None:
    """Forget an export that failed, so that it can be asked for again at once."""
    connection.execute(sa.delete(table).where(_is(user, run_id, index), ~c.is_sent))


def _is(user: str, run_id: int, index: int | None) -> sa.ColumnElement[bool]:
    return sa.and_(c.user == user, c.run_id == run_id, c.part == _part(index))


def _part(index: int | None) -> int:
    return WORKBOOK if index is None else index
