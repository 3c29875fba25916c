"""How long each table's rows last, and how a person is erased from them.

Two column names are enough for most tables. Rows with a `run_id` go when their run does, and rows with a
`user` go when that person is erased. A table that needs more says so with `expires`, `erases` or `keeps`.
"""

from collections.abc import Callable, Collection
from typing import Any

import sqlalchemy as sa

from bot.settings import Settings
from bot.store import runs
from bot.store.schema import PREFIX, metadata

DAY = 86_400

Eraser = Callable[[sa.Connection, str], int]  # Given a person's id. Says how many rows it changed.


def expires(column: sa.Column[float] | sa.Column[int], oldest: Callable[[Settings, float], float]) -> None:
    """Have rows deleted once this column is below what `oldest` gives for the present time."""
    column.table.info["expires"] = (column, oldest)


def erases(table: sa.Table, eraser: Eraser) -> None:
    """Erase a person from a table in this way, in place of deleting the rows whose `user` they are."""
    table.info["erases"] = eraser


def keeps(table: sa.Table) -> None:
    """Say that a table's rows are kept for good. It must be small, and hold nothing about any person."""
    table.info["keeps"] = True


def expire(connection: sa.Connection, settings: Settings, now: float) -> None:
    for table in metadata.sorted_tables:
        if "expires" in table.info:
            column, oldest = table.info["expires"]
            connection.execute(sa.delete(table).where(column < oldest(settings, now)))


def columns_of(connection: sa.Connection, sparing: Collection[sa.Table] = ()) -> dict[str, set[str]]:
    """List our tables as the database has them. A backup, or a removed feature's, is not in the code."""
    found, spared = sa.inspect(connection).get_multi_columns(), {table.name for table in sparing}
    return {
        name: {c["name"] for c in columns}
        for (_, name), columns in found.items()
        if name.startswith(PREFIX) and name not in spared
    }


def gone_runs(connection: sa.Connection) -> set[int]:
    """Find the runs that have been deleted and still have rows, which work under way stored afterwards."""
    gone: set[int] = set()
    for table in metadata.sorted_tables:
        if "run_id" in table.c:
            has_run = sa.exists().where(runs.c.id == table.c.run_id)
            gone.update(connection.scalars(sa.select(table.c.run_id).where(~has_run).distinct()))
    return gone


def delete_runs(
    connection: sa.Connection, run_ids: Collection[int], *, sparing: Collection[sa.Table] = ()
) -> dict[str, int]:
    """Delete runs with all that belongs to them, and count the rows by table."""
    tables = columns_of(connection, sparing)
    keys = {name: "run_id" for name, columns in tables.items() if "run_id" in columns}
    keys |= {runs.table.name: "id"} if runs.table.name in tables else {}
    return {
        name: connection.execute(sa.delete(sa.table(name)).where(sa.column(key).in_(run_ids))).rowcount
        for name, key in keys.items()
    }


def erase(connection: sa.Connection, user: str, *, sparing: Collection[sa.Table] = ()) -> dict[str, int]:
    """Erase a person whose runs have been deleted, and count the rows by table."""
    tables = columns_of(connection, sparing)
    erasers = {
        name: table.info["erases"] for name, table in metadata.tables.items() if "erases" in table.info
    }
    # These go first, since they may look the person up in the other tables.
    counts = {name: eraser(connection, user) for name, eraser in erasers.items() if name in tables}
    for name in (name for name, columns in tables.items() if "user" in columns and name not in erasers):
        counts[name] = connection.execute(sa.delete(sa.table(name)).where(sa.column("user") == user)).rowcount
    return counts


def deleting_mentions(column: sa.Column[Any]) -> Eraser:
    """Make an eraser that deletes each row with the person's id anywhere in this column."""

    def eraser(connection: sa.Connection, user: str) -> int:
        return connection.execute(sa.delete(column.table).where(mentions(column, user))).rowcount

    return eraser


def mentions(column: sa.ColumnElement[Any], user: str) -> sa.ColumnElement[bool]:
    """Match the whole id, since one id can begin another."""
    return sa.cast(column, sa.Text).regexp_match(f"(^|[^A-Z0-9]){user}([^A-Z0-9]|$)")
