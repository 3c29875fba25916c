"""Conversations with agents. They hold ids only, and outlive the runs."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.model import AgentConfig, Handle
from bot.store.schema import Json, add_if_new, metadata, put


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    handle: Handle | None = None  # Its last turn.
    seen_ts: str | None = None  # The agent has been told of the thread up to here.


table = sa.Table(
    "gb_conversations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("handle", Json(Handle)),
    sa.Column("seen_ts", sa.Text),
)

# Who has asked in each conversation, and of which agent. The agent may have left the settings since.
participants = sa.Table(
    "gb_participants",
    metadata,
    sa.Column("conversation", sa.Text, primary_key=True),
    sa.Column("user", sa.Text, primary_key=True, index=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("address", Json(AgentConfig)),  # Where the agent was. Null if only its name is known.
)

_GET = sa.select(table).where(table.c.id == sa.bindparam("id"))


def get(connection: sa.Connection, conversation_id: str) -> Conversation:
    row = connection.execute(_GET, {"id": conversation_id}).mappings().first()
    return Conversation(**row) if row else Conversation(conversation_id)


def update(connection: sa.Connection, conversation_id: str, **values: Any) -> None:
    put(connection, table, id=conversation_id, **values)


def join(connection: sa.Connection, conversation_id: str, user: str, address: AgentConfig) -> None:
    add_if_new(
        connection, participants, conversation=conversation_id, user=user, agent=address.name, address=address
    )


def address_of(connection: sa.Connection, conversation_id: str) -> AgentConfig | None:
    known = (participants.c.conversation == conversation_id, participants.c.address.is_not(None))
    found: AgentConfig | None = connection.scalar(sa.select(participants.c.address).where(*known).limit(1))
    return found
