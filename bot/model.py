"""The words that every part of the bot shares. No I/O."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from bot.spool import Spool

MAX_QUESTION_CHARS = 12_000
MAX_PROMPT_BYTES = 25_000  # Genie's documented limit, in UTF-8, for a question with its quotes.
DEFAULT_WORKSPACE = "default"  # The name of the one that the DATABRICKS_* settings describe.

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
    for_channel: bool = False  # Its asker chose to show it to whoever can read its channel.
    with_evidence: bool = True  # Its readers may see its SQL and rows.
    workspace: str = ""  # The key of the workspace that it was asked in. See `store/workspaces.py`.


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
    mode: Literal["agent", "flash", "chat"] = "agent"
    model: str | None = None
    history: bool | None = None  # Whether to resend earlier turns. None leaves it to the kind.
    custom_inputs: dict[str, Any] = field(default_factory=dict)
    databricks_options: dict[str, Any] = field(default_factory=dict)
    owners: Allow | None = None  # People and user groups: its own, or else GENIEBOT_OWNERS.
    workspace: str = DEFAULT_WORKSPACE  # Its name.
    workspace_key: str = ""  # Set by `Agents`.
    is_discovered: bool = False

    def address(self) -> "AgentConfig":
        """Keep only what tells this agent from any other, and reaches it."""
        locators = (self.id, self.app, self.url, self.endpoint)
        return AgentConfig(self.name, self.kind, *locators, mode=self.mode, workspace_key=self.workspace_key)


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
    passage: str = (
        ""  # The words of a document that it cites. They are evidence, and only Sources shows them.
    )


@dataclass(frozen=True, slots=True)
class Report:
    parts: tuple[Prose | Table | Chart, ...]
    queries: tuple[Query, ...] = ()
    citations: tuple[Citation, ...] = ()  # Those that the agent gave beside its text, not within it.
    suggestions: tuple[str, ...] = ()  # Follow-up questions.
    notes: tuple[str, ...] = ()  # What the reader should know of how the answer was made. Plain text.
    passages: tuple[str, ...] = ()  # Other text that the agent retrieved or its tools returned. Never shown.
    hides_queries: bool = False  # Its agent never shows SQL or rows, so it may have run any number.
    trace_id: str | None = None
    is_generated: bool = True  # A model wrote it. False if it holds only rows and the bot's own words.
    type: Literal["report"] = "report"


class Standing(StrEnum):
    SUPPORTED = "supported"
    DOUBTFUL = "doubtful"
    UNKNOWN = "unknown"  # The check cannot tell, and says nothing.


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the rows say of one figure in a report."""

    figure: str  # As the report wrote it.
    sentence: str
    standing: Standing
    cites: tuple[str, ...] = ()  # The ids of the queries that its sentence cites.
    # The rest says what supports it, or what it should likely have been. All of that is evidence.
    how: str = ""  # "cell", "passage", or a step such as "sum", "mean", "difference", "ratio" or "change".
    value: float | None = None  # In the figure's unit: 21.5 for 21.5%, and 1,200,000 for 1.2M.
    query_id: str | None = None
    cells: tuple[tuple[int, int], ...] = ()  # The row and column of the first few, in the checked table.
    mistaken_cell: tuple[int, int] | None = None  # Where a doubtful figure does stand, in another row.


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
    approved: bool | None = None  # The asker's decision, once it is made.
    type: Literal["approval"] = "approval"


@dataclass(frozen=True, slots=True)
class Failure:
    """One clear reason why there is no answer."""

    cause: str  # A short, stable code for logs and statistics. Never a server's free text.
    message: str  # What happened, and what to do next. Plain text.
    retry: bool = False  # Whether asking again can help.
    sign_in: bool = False  # Whether a fresh sign-in can help, where people ask as themselves.
    for_operator: str = ""  # What whoever runs the bot must do, such as a grant. The asker never sees it.
    asks_asker: bool = False  # It only asks them something, and their reply starts the question again.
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
    quick: bool = False  # Use the agent's fast mode, if it has one.


class FileUse(StrEnum):
    READ = "read"
    LEFT_OUT = "left_out"  # The asker chose to ask without it.
    PASSED_OVER = "passed_over"  # It came with another message, and the question was not about it.


@dataclass(frozen=True, slots=True)
class AttachedFile:
    """A file in Slack that goes with a question. What it holds is fetched when the question is asked."""

    id: str
    name: str = ""
    use: FileUse = FileUse.READ
    columns: tuple[str, ...] = ()  # The keys of those that the asker chose, if they had to choose.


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
    files: tuple[AttachedFile, ...] = ()
    has_links: bool = False  # To other Slack messages.
    external: bool = False  # Its event said that the channel is shared with another organisation.
    echo: bool = False  # The thread does not show the question, so the bot repeats it.
    about: str = ""  # A message that the person chose to ask about.
    about_by: str = ""  # The ids of whoever wrote that, so that `geniebot forget` finds it.
    response_url: str | None = None  # Reaches the asker where the bot cannot post.
    quick: bool = False  # They typed --quick.

    @property
    def place(self) -> Place:
        return Place(self.channel, self.thread_ts)

    @property
    def has_files(self) -> bool:
        return any(file.use is FileUse.READ for file in self.files)


@dataclass(frozen=True, slots=True)
class Run:
    """One piece of work for a person. Each state in `runs/state.py` is a subclass."""

    id: int
    source: str  # Names the event that made it, so that a repeat of the event makes no second run.
    kind: str
    details: dict[str, Any]  # JSON that only its kind reads.
    workflow: str  # The one workflow that may work on it now.
    attempts: int  # How often that workflow has been resumed without proving harmless.
    key: str
    request: Request
    user: str
    root: str  # Names its thread. The runs of one root are answered one at a time.
    origin: str  # The channel whose rules apply.
    agent: str
    counted: bool  # Toward the daily limit.
    created_at: float
    started_at: float | None
    answered_at: float | None
    question: str | None  # As the person typed it.
    prompt: str | None  # As the agent got it.
    edited_text: str | None
    opened_in: Place | None  # Where its progress message is.
    place: Place | None  # Where it is answered.
    private: bool
    notes: tuple[str, ...]
    access: str | None  # Whose permissions were used, in plain words.
    terms: Terms | None
    conversation: str | None
    follows: int | None  # An answer that this new DM might have been a follow-up to.
    handle: Handle | None
    sql: tuple[str, ...]  # What the agent has been seen to run, kept in case no report comes.
    report_ts: str | None
    outcome: Outcome | None

    @property
    def has_moved(self) -> bool:
        return self.place != self.opened_in

    @property
    def awaits_thread(self) -> bool:
        """Tell whether its channel or DM has been chosen, and its thread there is yet to be started."""
        return self.place is not None and self.place.thread_ts is None

    @property
    def is_copy(self) -> bool:
        """Tell whether it shows a channel another run's report."""
        return bool(self.terms and self.terms.for_channel)

    @property
    def was_never_shown(self) -> bool:
        """Tell whether its delivery is over and left no report in Slack."""
        return False


@dataclass(frozen=True, slots=True)
class Button:
    """A button under a report or a failure. Its value is the run's id."""

    label: str
    action: str
    needs_rows: bool = False  # It is left out if the report has none.
    in_menu: bool = False  # It is a choice under More.
    for_doubts: bool = False  # It is also offered beside a warning, and to the asker after their vote down.
    detail: str = ""  # Follows the id in the value of a button that is not under More.

    def value(self, run_id: int) -> str:
        return f"{run_id}:{self.detail}" if self.detail else str(run_id)


@dataclass(frozen=True, slots=True)
class Remark:
    """What the bot itself says of a report, above its footer. Plain text."""

    title: str  # Items that come too late for the report follow in one reply of the same title.
    items: tuple[str, ...] = ()
    is_warning: bool = False
    is_stamp: bool = False  # It stands only until `Outbox.stamp` puts others in its place.


@dataclass(frozen=True, slots=True)
class Frame:
    """What stands around a report: where it came from, and which buttons it has."""

    run_id: int
    agent: str
    access: str  # Whose permissions were used, in plain words. Empty if they were the bot's own.
    answered_at: float
    workspace_host: str  # Links to any other host show their address.
    notes: tuple[str, ...] = ()  # Plain text, such as that the thread was quoted.
    shared_by: str | None = None  # The sharer's name, on a shared copy.
    question: str = ""  # Shown above the report, where the thread does not make it plain.
    locale: str = ""  # The asker's in Slack, such as "de-DE". Empty if Slack did not say.
    has_sources: bool = False
    has_votes: bool = False
    buttons: tuple[Button, ...] = ()
    question_edited: bool = False
    is_generated: bool = True  # As its report is.
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True, slots=True)
class File:
    name: str
    title: str
    content: bytes | Spool
