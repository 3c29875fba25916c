"""The record of who asked, shared, exported or changed what."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from bot.store.lifetimes import DAY, erases, expires
from bot.store.schema import Id, Json, metadata

# The details that hold nobody's words. Any other is dropped when its person is erased.
WORDLESS = {
    "agent",
    "approved",
    "cause",
    "change",
    "erased",
    "kind",
    "outcome",
    "private",
    "schedule",
    "scope",
    "setting",
    "value",
    "watch",
    "with_evidence",
    "workspace",
}

table = sa.Table(
    "gb_audit",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("channel", sa.Text),
    sa.Column("run", Id),
    sa.Column("details", Json(dict[str, Any]), nullable=False),
)

expires(table.c.at, lambda settings, now: now - settings.audit_retention_days * DAY)
_INSERT = sa.insert(table)


def record(
    connection: sa.Connection,
    /,
    action: str,
    user: str,
    channel: str | None = None,
    run: int | None = None,
    **details: Any,
) -> None:
    entry = {"action": action, "user": user, "channel": channel, "run": run, "details": details}
    connection.execute(_INSERT, {"at": time.time(), **entry})


def entries(connection: sa.Connection, *, since: float, user: str | None) -> Iterator[dict[str, Any]]:
    """Yield the record oldest first, with the keys time, action, user, channel, run and details."""
    query = sa.select(table).where(table.c.at >= since, table.c.user == user if user else sa.true())
    for row in connection.execute(query.order_by(table.c.id).execution_options(yield_per=1_000)).mappings():
        entry = {name: row[name] for name in ("action", "user", "channel", "run", "details")}
        yield {"time": datetime.fromtimestamp(row["at"], UTC).isoformat(timespec="seconds"), **entry}


def _erase(connection: sa.Connection, user: str) -> int:
    """Keep who did what and when. Drop the words of their entries, and of others' about their runs."""
    other = table.alias()
    asked = sa.select(other.c.run).where(other.c.action == "ask")
    shared_in = sa.select(other.c.channel).where(other.c.action == "share", other.c.user == user)
    # A shared copy is a run that nobody asked, and its export's name holds the question.
    copies = sa.select(other.c.run).where(
        other.c.action == "export", other.c.channel.in_(shared_in.correlate(None))
    )
    is_about_theirs = table.c.run.in_(asked.where(other.c.user == user)) | table.c.run.in_(
        copies.except_(asked)
    )
    entries = sa.select(table.c.id, table.c.details).where((table.c.user == user) | is_about_theirs)
    worded = [(id, details) for id, details in connection.execute(entries) if details.keys() - WORDLESS]
    for id, details in worded:
        kept = {name: value for name, value in details.items() if name in WORDLESS}
        connection.execute(sa.update(table).where(table.c.id == id).values(details=kept | {"erased": True}))
    return len(worded)


erases(table, _erase)
