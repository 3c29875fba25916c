"""Runs: one row for each question, holding all the state of its workflow."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from bot.model import Approval, Handle, Outcome, Place, Terms
from bot.store.schema import Id, Json, metadata, upsert


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SETTLING = "settling"  # The answer is out and the thread is free; files, charts and the last edit remain.
    DONE = "done"


UNFINISHED = (State.QUEUED, State.RUNNING)


@dataclass(frozen=True, slots=True)
class Request:
    """What a person asked for, and where."""

    user: str
    text: str  # As Slack encodes it, without the bot's mention and the options.
    channel: str
    thread_ts: str | None = None  # None when there is no thread yet: the bot starts one.
    message_ts: str | None = None  # None unless the person typed it as a message.
    agent: str | None = None
    private: bool = False
    private_in_doubt: bool = False  # Only the wording of the question made it private.
    has_files: bool = False
    external: bool = False  # Its event said that the channel is shared with another organisation.
    echo: bool = False  # The thread does not show the question, so the bot repeats it.
    about: str = ""  # A message that the person chose to ask about.
    response_url: str | None = None  # Reaches the asker where the bot cannot post.
    schedule_id: int | None = None
    decides: int | None = None  # The run whose approval this answers.
    approved: bool = False
    shares: int | None = None  # The run whose report this is a copy of.
    shared_by: str = ""  # The sharer's name, on such a copy.
    with_evidence: bool = True

    @property
    def place(self) -> Place:
        return Place(self.channel, self.thread_ts)


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    source: str  # Absorbs repeats of the event that made it.
    key: str
    request: Request
    user: str
    root: str  # Runs of one root go one at a time.
    origin: str  # The channel whose rules apply.
    agent: str
    state: State
    counted: bool  # Toward the daily limit.
    created_at: float
    started_at: float | None
    answered_at: float | None
    opener: str | None  # Who posts the progress message: "workflow" or "job".
    opened: bool
    question: str | None  # As the person typed it.
    prompt: str | None  # As the agent got it.
    edited_text: str | None
    place: Place | None  # Where it is answered.
    private: bool
    moved: bool  # It went private after its progress message was posted in the channel.
    notes: tuple[str, ...]
    access: str | None
    terms: Terms | None  # None until it reaches the agent.
    conversation: str | None
    follows: int | None  # An answer that this new DM might have been a follow-up to.
    handle: Handle | None
    outcome: Outcome | None
    cause: str | None  # The outcome's type, or a failure's cause.
    approved: bool | None  # The asker's decision on its request for approval. It never changes.
    report_ts: str | None
    stop_by: str | None
    settler: str | None  # The replica that is settling it.

    @property
    def was_never_shown(self) -> bool:
        """Tell whether it ended with no report in Slack, even if it holds one."""
        return self.report_ts == ""

    @property
    def awaits_decision(self) -> bool:
        return isinstance(self.outcome, Approval) and self.approved is None


table = sa.Table(
    "gb_runs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("source", sa.Text, nullable=False, unique=True),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("request", Json(Request), nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("root", sa.Text, nullable=False, index=True),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("counted", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("started_at", sa.Double),
    sa.Column("answered_at", sa.Double),
    sa.Column("opener", sa.Text),
    sa.Column("opened", sa.Boolean, nullable=False, default=False),
    sa.Column("question", Json(str)),
    sa.Column("prompt", Json(str)),
    sa.Column("edited_text", Json(str)),
    sa.Column("place", Json(Place)),
    sa.Column("private", sa.Boolean, nullable=False, default=False),
    sa.Column("moved", sa.Boolean, nullable=False, default=False),
    sa.Column("notes", Json(tuple[str, ...]), nullable=False, default=()),
    sa.Column("access", Json(str)),
    sa.Column("terms", Json(Terms)),
    sa.Column("approved", sa.Boolean),
    sa.Column("conversation", sa.Text),
    sa.Column("follows", Id),
    sa.Column("handle", Json(Handle)),
    sa.Column("cause", sa.Text),
    sa.Column("report_ts", sa.Text),
    sa.Column("stop_by", sa.Text),
    sa.Column("settler", sa.Text),
    # Last, so that SQLite reads the other columns without passing over a long report.
    sa.Column("outcome", Json(Annotated[Outcome, Field(discriminator="type")])),
    sa.Index(None, "state", "user", "root"),
    sa.Index(None, "user", "created_at"),
    sqlite_autoincrement=True,
)
c = table.c

_BY_ID = sa.select(table).where(c.id == sa.bindparam("run"))
_UPDATE = sa.update(table).where(c.id == sa.bindparam("run")).returning(table)
_START = _UPDATE.where(c.state == State.QUEUED).values(
    state=State.RUNNING, started_at=sa.bindparam("started_at"), opener=sa.func.coalesce(c.opener, "workflow")
)
_IS_UNFINISHED = sa.or_(*(c.state == state for state in UNFINISHED))
_LOAD = sa.select(
    sa.func.count(),
    sa.func.count().filter(c.user == sa.bindparam("user")),
    sa.func.count().filter(c.root == sa.bindparam("root")),
    sa.select(sa.func.count())
    .where(c.user == sa.bindparam("user"), c.created_at > sa.bindparam("since"), c.counted)
    .correlate(None)
    .scalar_subquery(),
).where(_IS_UNFINISHED)


class Load(NamedTuple):
    """Unfinished runs, and the person's questions of the last 24 hours."""

    total: int
    of_user: int
    of_root: int
    today: int


def _one(result: sa.Result[Any]) -> Run | None:
    row = result.mappings().first()
    return Run(**row) if row else None


def add(connection: sa.Connection, **values: Any) -> Run | None:
    """Store a new run, or return None if its source already has one."""
    return _one(
        connection.execute(upsert(connection, table).on_conflict_do_nothing().returning(table), values)
    )


def get(connection: sa.Connection, run_id: int) -> Run | None:
    return _one(connection.execute(_BY_ID, {"run": run_id}))


def by_source(connection: sa.Connection, source: str) -> Run | None:
    return _one(connection.execute(sa.select(table).where(c.source == source)))


def update(connection: sa.Connection, /, run_id: int, **values: Any) -> Run:
    return Run(**connection.execute(_UPDATE, {"run": run_id, **values}).mappings().one())


def update_if(
    connection: sa.Connection, /, run_id: int, condition: sa.ColumnElement[bool], **values: Any
) -> Run | None:
    return _one(connection.execute(_UPDATE.where(condition), {"run": run_id, **values}))


def start(connection: sa.Connection, run_id: int) -> Run | None:
    """Take a run from the queue, or take it up again after a restart."""
    return _one(connection.execute(_START, {"run": run_id, "started_at": time.time()})) or get(
        connection, run_id
    )


def ending(outcome: Outcome) -> dict[str, Any]:
    """Give the columns that record an outcome."""
    return {"outcome": outcome, "cause": getattr(outcome, "cause", outcome.type), "answered_at": time.time()}


def load(connection: sa.Connection, user: str, root: str) -> Load:
    return Load(*connection.execute(_LOAD, {"user": user, "root": root, "since": time.time() - 86_400}).one())


def where(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[Run]:
    """Find runs, newest first."""
    query = sa.select(table).where(*conditions).order_by(c.id.desc()).limit(limit)
    return [Run(**row) for row in connection.execute(query).mappings()]


def of_root(connection: sa.Connection, root: str, limit: int = 30) -> list[Run]:
    return where(connection, c.root == root, limit=limit)


def unfinished_of_root(connection: sa.Connection, root: str) -> list[Run]:
    return where(connection, c.root == root, _IS_UNFINISHED)


def open_approvals(connection: sa.Connection, root: str) -> list[Run]:
    return where(connection, c.root == root, c.cause == "approval", c.approved.is_(None))


def decide(connection: sa.Connection, run_id: int, *, approved: bool) -> Run | None:
    """Record the decision on a request for approval, or return None if it is not an open one."""
    is_open = sa.and_(c.cause == "approval", c.approved.is_(None))
    return update_if(connection, run_id, is_open, approved=approved)


def is_asked_privately(connection: sa.Connection, run_id: int) -> bool:
    request: Request | None = connection.scalar(sa.select(c.request).where(c.id == run_id))
    return bool(request and request.private)


def answers_of(connection: sa.Connection, user: str, *, since: float, limit: int) -> list[Run]:
    """Find a person's latest reports, newest first."""
    query = sa.select(table).where(c.user == user, c.created_at > since, c.cause == "report")
    rows = connection.execute(query.order_by(c.created_at.desc()).limit(limit))
    return [Run(**row) for row in rows.mappings()]


def ended_with(connection: sa.Connection, user: str, cause: str) -> list[Run]:
    return where(connection, c.user == user, c.cause == cause)


def stop_requests(connection: sa.Connection) -> dict[int, str]:
    query = sa.select(c.id, c.stop_by).where(c.state == State.RUNNING, c.stop_by.is_not(None))
    return dict(connection.execute(query).all())


def open_ones(connection: sa.Connection) -> Sequence[Any]:
    """List every run that is not done, without its text."""
    states = c.state.in_([*UNFINISHED, State.SETTLING])
    return connection.execute(sa.select(c.id, c.state, c.opener, c.settler, c.created_at).where(states)).all()


def expired(connection: sa.Connection, before: float, limit: int) -> list[int]:
    # Written as "not open", so that the search goes by age and not through every finished run.
    finished = c.state.not_in([*UNFINISHED, State.SETTLING])
    return list(connection.scalars(sa.select(c.id).where(c.created_at < before, finished).limit(limit)))


def forget(connection: sa.Connection, run_ids: Collection[int]) -> None:
    connection.execute(sa.delete(table).where(c.id.in_(run_ids)))
