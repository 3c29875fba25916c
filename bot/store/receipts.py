"""Proof that a transaction committed, for when PostgreSQL's reply to the commit is lost."""

import time

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from bot.store.lifetimes import DAY, expires
from bot.store.schema import metadata

table = sa.Table(
    "gb_receipts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
)

expires(table.c.at, lambda _, now: now - DAY)
_INSERT = postgresql.insert(table).on_conflict_do_nothing().returning(table.c.id)


def is_new(connection: sa.Connection, receipt: str) -> bool:
    """Add a receipt. If an earlier attempt is still open on the server, this waits to see how it ends."""
    return connection.execute(_INSERT, {"id": receipt, "at": time.time()}).first() is not None
