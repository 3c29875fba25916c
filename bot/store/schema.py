"""What all tables share. Their names start with `gb_`, to stay apart from the engine's."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Connection,
    Dialect,
    Executable,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    cast,
    func,
    or_,
)
from sqlalchemy.dialects import postgresql, sqlite

PREFIX = "gb_"

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
    }
)

Id = BigInteger().with_variant(Integer, "sqlite")  # SQLite assigns ids only to a column of type INTEGER.


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """Begin an INSERT that can take an ON CONFLICT clause."""
    return _insert(connection.dialect.name, table)


def put(connection: Connection, table: Table, /, **values: Any) -> None:
    """Insert a row, or update the given columns of the one with its primary key."""
    connection.execute(_insert_or_update(connection.dialect.name, table, tuple(values)), values)


def add_if_new(connection: Connection, table: Table, /, **values: Any) -> bool:
    """Insert a row unless its key is taken, and say whether it was inserted."""
    return connection.execute(_insert_if_new(connection.dialect.name, table), values).first() is not None


def add_up(connection: Connection, table: Table, column: str, /, **values: Any) -> None:
    """Insert a row, or add its value in one column to that of the row with its primary key."""
    connection.execute(_insert_or_add(connection.dialect.name, table, column), values)


def _insert(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


# These statements are kept, because building one takes longer than running it.


@cache
def _insert_or_update(dialect: str, table: Table, names: tuple[str, ...]) -> Executable:
    key, insert = table.primary_key.columns.keys(), _insert(dialect, table)
    changes = {name: insert.excluded[name] for name in names if name not in key}
    return insert.on_conflict_do_update(index_elements=key, set_=changes)


@cache
def _insert_if_new(dialect: str, table: Table) -> Executable:
    return _insert(dialect, table).on_conflict_do_nothing().returning(*table.primary_key)


@cache
def _insert_or_add(dialect: str, table: Table, column: str) -> Executable:
    insert = _insert(dialect, table)
    total = {column: table.c[column] + insert.excluded[column]}
    return insert.on_conflict_do_update(index_elements=table.primary_key.columns, set_=total)


class Json(TypeDecorator[Any]):
    """A typed value stored as JSON. Use it for people's words too: PostgreSQL's text cannot hold NUL."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self.adapter.dump_json(value).decode()

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self.adapter.validate_json(value)


def replace_text(connection: Connection, table: Table, names: Sequence[str], old: str, new: str) -> None:
    """Replace a text wherever it stands in these columns."""
    texts = {name: cast(table.c[name], Text) for name in names}
    has_old = or_(*(text.contains(old) for text in texts.values()))
    connection.execute(
        table.update()
        .where(has_old)
        .values({name: func.replace(text, old, new) for name, text in texts.items()})
    )
