"""The words that every part of the bot shares. No I/O."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

MAX_QUESTION_CHARS = 12_000
MAX_PROMPT_BYTES = 25_000  # Genie's documented limit, in UTF-8, for a question with its quotes.

Row = list[str | None]  # Exact values, as Databricks wrote them. None is NULL.


def is_dm(channel: str) -> bool:
    return channel.startswith("D")


@dataclass(frozen=True, slots=True)
class Place:
    """A Slack channel or DM, or a thread in one."""

    channel: str
    thread_ts: str | None = None


class Privacy(StrEnum):
    """Whether a person asked for a private answer."""

    NOT_ASKED = "not_asked"
    PERHAPS = "perhaps"  # Their words can be read that way, which is enough.
    ASKED = "asked"


@dataclass(frozen=True, slots=True)
class Allow:
    """Who may ask: every full member, some people anywhere, or any member in some channels."""

    everyone: bool = False
    users: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()
    channels: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Terms:
    """The rules that a run was asked under. They bind its report, however the settings change later."""

    personal: bool  # It ran with its asker's own Databricks grants.
    allow: tuple[Allow, ...] = ()  # A reader must be on every one of these lists.


@dataclass(frozen=True, slots=True)
class AgentConfig:
    """One agent, as the operator described it."""

    name: str
    kind: str
    id: str | None = None
    app: str | None = None
    url: str | None = None
    endpoint: str | None = None
    description: str = ""
    allow: Allow | None = None
    sample_questions: tuple[str, ...] = ()
    mode: Literal["agent", "chat"] = "agent"
    model: str | None = None
    history: bool | None = None  # Whether to resend earlier turns. None leaves it to the kind.
    custom_inputs: dict[str, Any] = field(default_factory=dict)
    databricks_options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str = ""  # Such as "DECIMAL(27,2)". Empty when the source does not say.


@dataclass(frozen=True, slots=True)
class Table:
    """Rows of a result, which may be only some of them."""

    columns: tuple[Column, ...]
    rows: list[Row]
    total_rows: int | None = None  # How many the query returned, when that is known.
    cut: bool = False  # Rows are, or may be, missing, even if `total_rows` cannot show it.
    title: str = ""
    query_id: str | None = None
    at_least: int = 0  # How many rows are stored, in the head of a stored result.
    type: Literal["table"] = "table"

    @property
    def is_whole(self) -> bool:
        return not self.cut and len(self.rows) >= max(self.total_rows or 0, self.at_least)

    @property
    def row_count(self) -> int:
        """How many rows are at hand, here or in the store."""
        return max(len(self.rows), self.at_least)

    @property
    def is_head(self) -> bool:
        """Whether these are only the first rows of a stored result."""
        return self.at_least > len(self.rows)


@dataclass(frozen=True, slots=True)
class Prose:
    markdown: str
    type: Literal["prose"] = "prose"


@dataclass(frozen=True, slots=True)
class Chart:
    id: str
    title: str = ""
    query_id: str | None = None
    type: Literal["chart"] = "chart"


@dataclass(frozen=True, slots=True)
class Query:
    """SQL that the agent ran for a report."""

    id: str
    title: str
    sql: str
    succeeded: bool = True
    url: str | None = None  # The query in Databricks.
    preview: Table | None = None  # The rows that came with the answer.


@dataclass(frozen=True, slots=True)
class Citation:
    label: str  # "1" for [1].
    url: str | None = None
    title: str = ""
    query_id: str | None = None


@dataclass(frozen=True, slots=True)
class Report:
    parts: tuple[Prose | Table | Chart, ...]
    queries: tuple[Query, ...] = ()
    citations: tuple[Citation, ...] = ()  # Those that the agent gave beside its text, not within it.
    suggestions: tuple[str, ...] = ()  # Follow-up questions.
    notes: tuple[str, ...] = ()  # What the reader should know of how the answer was made. Plain text.
    trace_id: str | None = None
    type: Literal["report"] = "report"


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str  # In full, ready to show.
    description: str = ""


@dataclass(frozen=True, slots=True)
class Approval:
    """An agent's pause until a person approves or rejects its tool calls."""

    calls: tuple[ToolCall, ...]
    text: str = ""  # What the agent said before it paused. Markdown.
    state: dict[str, Any] = field(default_factory=dict)  # What the agent needs to resume. JSON.
    type: Literal["approval"] = "approval"


@dataclass(frozen=True, slots=True)
class Failure:
    """One clear reason why there is no answer."""

    cause: str  # A short, stable code for logs and statistics. Never a server's free text.
    message: str  # What happened, and what to do next. Plain text.
    retry: bool = False  # Whether asking again can help.
    sign_in: bool = False  # Whether a fresh sign-in can help, where people ask as themselves.
    type: Literal["failure"] = "failure"


@dataclass(frozen=True, slots=True)
class Stopped:
    """The run was cancelled."""

    by: str | None = None  # The Slack user who stopped it.
    may_still_run: bool = False
    type: Literal["stopped"] = "stopped"


Outcome = Report | Approval | Failure | Stopped


class StepState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Step:
    """One thing that an agent does. A later step with the same id replaces it."""

    id: str
    kind: Literal["thought", "query", "tool", "chart", "wait"]
    title: str
    state: StepState = StepState.RUNNING
    row_count: int | None = None
    sql: str = ""  # For the audit record. Never shown.
    query_id: str | None = None  # Set if its rows can be fetched before the turn ends.


@dataclass(frozen=True, slots=True)
class Handle:
    """What an agent needs to find a turn again, and to continue its conversation."""

    conversation: str | None = None
    turn: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)  # JSON. Kept for good, so ids only: no data.


@dataclass(frozen=True, slots=True)
class Exchange:
    """An earlier question and its answer."""

    question: str
    answer: str


@dataclass(frozen=True, slots=True)
class Decision:
    approval: Approval
    approved: bool


@dataclass(frozen=True, slots=True)
class Question:
    """All that an agent is given for one run.

    With both a decision and text, the decision rejects an open pause and the text is then asked.
    """

    key: str  # A UUID that stays the same when the run is recovered.
    text: str
    session: str  # A UUID for the conversation.
    actor: str  # The verified asker, scoped to the audience.
    previous: Handle | None = None  # The conversation's last turn.
    history: tuple[Exchange, ...] = ()  # Oldest first; only for agents that keep none.
    decision: Decision | None = None


@dataclass(frozen=True, slots=True)
class Frame:
    """What stands around a report: where it came from, and which buttons it has."""

    run_id: int
    agent: str
    access: str  # Whose permissions were used, in plain words.
    answered_at: float
    workspace_host: str  # Links to any other host show their address.
    notes: tuple[str, ...] = ()  # Plain text, such as that the thread was quoted.
    shared_by: str | None = None  # The sharer's name, on a shared copy.
    question: str = ""  # Shown above a shared copy.
    has_sources: bool = True
    can_share: bool = False
    can_schedule: bool = True
    question_edited: bool = False


@dataclass(frozen=True, slots=True)
class File:
    name: str
    title: str
    content: bytes
