"""Conversations with agents. They hold ids only, and outlive the runs."""

import uuid
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.model import AgentConfig, Handle
from bot.store.lifetimes import erases
from bot.store.schema import Json, add_if_new, metadata, put


@dataclass(frozen=True, slots=True)
class Conversation:
    id: str
    handle: Handle | None = None  # Its last turn.
    seen_ts: str | None = None  # The agent has been told of the thread up to here.
    is_closed: bool = False  # It holds an answer that its thread may not see.


@dataclass(frozen=True, slots=True)
class Participation:
    conversation: str
    agent: str
    address: AgentConfig | None
    handle: Handle | None  # None until its first turn has ended.
    has_others: bool  # Other people asked in the same conversation.


table = sa.Table(
    "gb_conversations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("handle", Json(Handle)),
    sa.Column("seen_ts", sa.Text),
    sa.Column("is_closed", sa.Boolean, nullable=False, server_default=sa.false()),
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
_ADDRESS = (
    sa.select(participants.c.address)
    .where(participants.c.conversation == sa.bindparam("id"), participants.c.address.is_not(None))
    .limit(1)
)


def get(connection: sa.Connection, conversation_id: str) -> Conversation:
    row = connection.execute(_GET, {"id": conversation_id}).mappings().first()
    return Conversation(**row) if row else Conversation(conversation_id)


def first_open(connection: sa.Connection, conversation_id: str) -> Conversation:
    """Give a conversation, or if it is closed, the one that has taken its place."""
    while (conversation := get(connection, conversation_id)).is_closed:
        conversation_id = str(uuid.uuid5(uuid.UUID(conversation_id), "next"))
    return conversation


def update(connection: sa.Connection, conversation_id: str, **values: Any) -> None:
    put(connection, table, id=conversation_id, **values)


def join(connection: sa.Connection, conversation_id: str, user: str, address: AgentConfig) -> None:
    add_if_new(
        connection, participants, conversation=conversation_id, user=user, agent=address.name, address=address
    )


def address_of(connection: sa.Connection, conversation_id: str) -> AgentConfig | None:
    found: AgentConfig | None = connection.scalar(_ADDRESS, {"id": conversation_id})
    return found


def of_user(connection: sa.Connection, user: str) -> list[Participation]:
    columns = (participants.c.conversation, participants.c.agent, participants.c.address, table.c.handle)
    query = sa.select(*columns, _has_others(user)).outerjoin(table, table.c.id == participants.c.conversation)
    rows = connection.execute(query.where(participants.c.user == user))
    return [Participation(*row) for row in rows]


def _has_others(user: str) -> sa.ColumnElement[bool]:
    others = participants.alias()
    return sa.exists().where(others.c.conversation == participants.c.conversation, others.c.user != user)


def _erase(connection: sa.Connection, user: str) -> int:
    if not sa.inspect(connection).has_table(participants.name):  # An older backup cannot say whose they are.
        return 0
    own = sa.select(participants.c.conversation).where(participants.c.user == user, ~_has_others(user))
    return connection.execute(sa.delete(table).where(table.c.id.in_(own))).rowcount


erases(table, _erase)
