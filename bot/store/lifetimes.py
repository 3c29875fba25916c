"""How long each table's rows last, and how a person is erased from them.

Two column names are enough for most tables. Rows with a `run_id` go when their run does, and rows with a
`user` go when that person is erased. A table that needs more says so with `expires` or `erases`.
"""

from collections.abc import Callable, Collection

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


def expire(connection: sa.Connection, settings: Settings, now: float) -> None:
    for table in metadata.sorted_tables:
        if "expires" in table.info:
            column, oldest = table.info["expires"]
            connection.execute(sa.delete(table).where(column < oldest(settings, now)))


def columns_of(connection: sa.Connection) -> dict[str, set[str]]:
    """List our tables as the database has them. A backup, or a removed feature's, is not in the code."""
    found = sa.inspect(connection).get_multi_columns()
    return {
        name: {c["name"] for c in columns} for (_, name), columns in found.items() if name.startswith(PREFIX)
    }


def delete_runs(connection: sa.Connection, run_ids: Collection[int]) -> dict[str, int]:
    """Delete runs with all that belongs to them, and count the rows by table."""
    tables = columns_of(connection)
    keys = {name: "run_id" for name, columns in tables.items() if "run_id" in columns}
    keys |= {runs.table.name: "id"} if runs.table.name in tables else {}
    return {
        name: connection.execute(sa.delete(sa.table(name)).where(sa.column(key).in_(run_ids))).rowcount
        for name, key in keys.items()
    }
