"""What all tables share. Their names start with `gb_`, to stay apart from the engine's."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Connection,
    Dialect,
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
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def put(connection: Connection, table: Table, /, **values: Any) -> None:
    """Insert a row, or update the given columns of the one with its primary key."""
    key = table.primary_key.columns.keys()
    insert = upsert(connection, table)
    changes = {name: insert.excluded[name] for name in values if name not in key}
    connection.execute(insert.on_conflict_do_update(index_elements=key, set_=changes), values)


def add_if_new(connection: Connection, table: Table, /, **values: Any) -> bool:
    """Insert a row unless its key is taken, and say whether it was inserted."""
    insert = upsert(connection, table).on_conflict_do_nothing().returning(*table.primary_key)
    return connection.execute(insert, values).first() is not None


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
