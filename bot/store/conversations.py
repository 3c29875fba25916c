"""Conversations with agents. They hold ids only, and outlive the runs."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.model import Handle
from bot.store.schema import Id, Json, metadata, put


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    handle: Handle | None = None  # Its last turn.
    seen_ts: str | None = None  # The agent has been told of the thread up to here.
    paused_run: int | None = None  # The run whose approval is open.


table = sa.Table(
    "gb_conversations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("handle", Json(Handle)),
    sa.Column("seen_ts", sa.Text),
    sa.Column("paused_run", Id),
)

_GET = sa.select(table).where(table.c.id == sa.bindparam("id"))


def get(connection: sa.Connection, conversation_id: str) -> Conversation:
    row = connection.execute(_GET, {"id": conversation_id}).mappings().first()
    return Conversation(**row) if row else Conversation(conversation_id)


def update(connection: sa.Connection, conversation_id: str, **values: Any) -> None:
    put(connection, table, id=conversation_id, **values)
