"""Settings made in Slack, and the small records that keep replicas in step."""

import time
from typing import Any

import sqlalchemy as sa

from bot.store.lifetimes import DAY, deleting_mentions, erases, expires
from bot.store.schema import Id, Json, add_if_new, metadata, put

controls = sa.Table(
    "gb_controls",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, primary_key=True),  # A channel, a person, or "" for the whole bot.
    sa.Column("value", sa.Text),
)

# Slack sends each event to one replica only, so the others hear of it here.
changes = sa.Table(
    "gb_changes",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("change", Json(dict[str, Any]), nullable=False),
    sqlite_autoincrement=True,
)

marks = sa.Table(
    "gb_marks",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
)

for _table in (changes, marks):  # Slack can repeat an event for a day, so these last at least two.
    expires(_table.c.at, lambda settings, now: now - max(settings.retention_days, 2) * DAY)

for _column in (controls.c.scope, changes.c.change, marks.c.name):
    erases(_column.table, deleting_mentions(_column))

_CHANGES_AFTER = sa.select(changes.c.id, changes.c.change).where(changes.c.id > sa.bindparam("after"))


def everything(connection: sa.Connection) -> tuple[int, dict[tuple[str, str], str | None]]:
    """Read the id of the latest change, and every setting as it stood then or later."""
    latest = connection.scalar(sa.select(sa.func.max(changes.c.id))) or 0
    return latest, {(name, scope): value for name, scope, value in connection.execute(sa.select(controls))}


def set_value(connection: sa.Connection, name: str, scope: str, value: str | None) -> None:
    put(connection, controls, name=name, scope=scope, value=value)


def publish(connection: sa.Connection, change: dict[str, Any]) -> None:
    if connection.dialect.name != "sqlite":
        # One writer at a time, so that ids commit in order and a reader can skip none.
        connection.exec_driver_sql(f"LOCK TABLE {changes.name} IN EXCLUSIVE MODE")
    connection.execute(sa.insert(changes), {"at": time.time(), "change": change})


def changes_after(connection: sa.Connection, after: int) -> list[tuple[int, dict[str, Any]]]:
    return sorted((number, change) for number, change in connection.execute(_CHANGES_AFTER, {"after": after}))


def claim(connection: sa.Connection, name: str) -> bool:
    """Be the one who does a thing that should be done once."""
    return add_if_new(connection, marks, name=name, at=time.time())
