"""Verified questions, as they are stored. They outlive their report, and hold none of its rows."""

import hashlib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, fields

import sqlalchemy as sa

from bot.features.review.verdicts import FORMER_OWNER
from bot.model import AgentConfig, Query
from bot.store import audit
from bot.store.lifetimes import erases
from bot.store.schema import Id, Json, metadata, put

CLOSING_MARKS = " ?!.…。？！؟"
PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


@dataclass(frozen=True, slots=True)
class Verified:
    report_id: int  # The run whose report was verified. It may have expired since.
    agent: str
    space: str  # See `space_of`.
    question: str
    queries: tuple[Query, ...]  # Only an id, a title and SQL.
    owner: str
    owner_name: str
    date: str
    asker: str  # Empty once nothing of theirs is in it: it is from a public answer, in an owner's words.
    is_private: bool  # It is kept by its asker's consent.


table = sa.Table(
    "gb_verified",
    metadata,
    sa.Column("report_id", Id, primary_key=True, autoincrement=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("space", sa.Text, nullable=False),
    sa.Column("question", Json(str), nullable=False),
    sa.Column("queries", Json(tuple[Query, ...]), nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("owner_name", Json(str), nullable=False),
    sa.Column("date", sa.Text, nullable=False),
    sa.Column("asker", sa.Text, nullable=False),
    sa.Column("is_private", sa.Boolean, nullable=False),
    sa.UniqueConstraint("key", "agent", "space"),
)
# What an owner wants kept, until that is settled. It goes with its report, or with the owner.
drafts = sa.Table(
    "gb_verified_drafts",
    metadata,
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("draft", Json(Verified), nullable=False),
)
c = table.c
_NAMES = [field.name for field in fields(Verified)]
_SELECT = sa.select(*(c[name] for name in _NAMES)).order_by(c.report_id.desc())
_BY_KEY = _SELECT.where(c.key == sa.bindparam("key"))


def key_of(question: str) -> str:
    """Give the same key to the same words, whatever their case, spacing and closing punctuation."""
    words = unicodedata.normalize("NFC", question).casefold().translate(PLAIN_QUOTES).split()
    return hashlib.sha256(" ".join(words).rstrip(CLOSING_MARKS).encode()).hexdigest()


def space_of(config: AgentConfig) -> str:
    """Name the Genie agent itself, since a name in the settings may come to stand for another."""
    return f"{config.workspace_key}/{config.id}"


def belongs_to(verified: Verified, config: AgentConfig | None) -> bool:
    return config is not None and (verified.agent, verified.space) == (config.name, space_of(config))


def get(connection: sa.Connection, report_id: int) -> Verified | None:
    row = connection.execute(_SELECT.where(c.report_id == report_id)).first()
    return Verified(*row) if row else None


def worded(connection: sa.Connection, question: str) -> list[Verified]:
    """Find the questions with these words, of whichever agent."""
    return [Verified(*row) for row in connection.execute(_BY_KEY, {"key": key_of(question)})]


def of_agents(
    connection: sa.Connection, configs: Iterable[AgentConfig], *, skip: int = 0, limit: int | None = None
) -> list[Verified]:
    """List them newest first."""
    theirs = sa.tuple_(c.agent, c.space).in_([(each.name, space_of(each)) for each in configs])
    return [Verified(*row) for row in connection.execute(_SELECT.where(theirs).offset(skip).limit(limit))]


def counts(connection: sa.Connection, configs: Iterable[AgentConfig]) -> dict[str, int]:
    """Count the questions of each agent that has any."""
    query = sa.select(c.agent, c.space, sa.func.count()).group_by(c.agent, c.space)
    found = {(agent, space): count for agent, space, count in connection.execute(query)}
    return {each.name: count for each in configs if (count := found.get((each.name, space_of(each))))}


def rival_of(connection: sa.Connection, verified: Verified) -> Verified | None:
    """Find another question of the same agent that has the same words."""
    for other in worded(connection, verified.question):
        if (other.agent, other.space) == (verified.agent, verified.space):
            return other if other.report_id != verified.report_id else None
    return None


def save(connection: sa.Connection, verified: Verified, action: str, user: str) -> None:
    """Store a question, in place of any that its agent has with the same words."""
    if rival := rival_of(connection, verified):
        retire(connection, rival, user, "replaced")
    put(connection, table, key=key_of(verified.question), **{n: getattr(verified, n) for n in _NAMES})
    details = {"agent": verified.agent, "question": verified.question}
    audit.record(connection, action, user, None, verified.report_id, **details)


def retire(connection: sa.Connection, verified: Verified, user: str, cause: str) -> None:
    connection.execute(sa.delete(table).where(c.report_id == verified.report_id))
    audit.record(
        connection, "retire_question", user, None, verified.report_id, agent=verified.agent, cause=cause
    )


def save_draft(connection: sa.Connection, draft: Verified) -> None:
    put(connection, drafts, run_id=draft.report_id, user=draft.owner, draft=draft)


def get_draft(connection: sa.Connection, report_id: int) -> Verified | None:
    draft: Verified | None = connection.scalar(sa.select(drafts.c.draft).where(drafts.c.run_id == report_id))
    return draft


def take_draft(connection: sa.Connection, report_id: int) -> Verified | None:
    taken = sa.delete(drafts).where(drafts.c.run_id == report_id).returning(drafts.c.draft)
    draft: Verified | None = connection.scalar(taken)
    return draft


def _erase(connection: sa.Connection, user: str) -> int:
    """An asker's words and private SQL go with them. What an owner verified stays, without their name."""
    asked = connection.execute(sa.delete(table).where(c.asker == user)).rowcount
    anonymous = sa.update(table).where(c.owner == user).values(owner="", owner_name=FORMER_OWNER)
    return asked + connection.execute(anonymous).rowcount


erases(table, _erase)
