"""The steps of a scripted turn. Every kind of agent plays the ones that its protocol can carry."""

import asyncio
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from .wire import Json, Shape

CitationForm = Literal["escaped", "plain", "bare", "volume", "file", "unknown"]
CITATION = re.compile(r"⟦(\d+) (\w+)⟧")
_keys = itertools.count(1)


class Pause:
    """Holds every run that gets here until `release()`. A cancel takes effect only after that.

    With `early`, as a script's first step, it holds the run before any reply: no ids have been sent.
    """

    def __init__(self, *, early: bool = False) -> None:
        self.early = early
        self.arrivals = 0
        self._reached, self._released = asyncio.Event(), asyncio.Event()

    def release(self) -> None:
        self._released.set()

    async def reached(self, timeout: float = 30) -> None:
        await asyncio.wait_for(self._reached.wait(), timeout)

    async def hold(self) -> None:
        self.arrivals += 1
        self._reached.set()
        await self._released.wait()


@dataclass
class Sleep:
    seconds: float


@dataclass
class Drop:
    """Cuts the stream, while the run goes on. `clean` ends it properly; `early` cuts it before any reply."""

    clean: bool = False
    early: bool = False


@dataclass
class Silence:
    """Leaves the stream open but sends nothing more on it, while the run goes on."""

    early: bool = False


@dataclass
class Refuse:
    """Answers the first `times` requests for this marker with an HTTP error, and starts no run."""

    status: int
    code: str | None = None
    message: str = "The request was refused."
    _: KW_ONLY
    times: float = 1  # math.inf for always
    retry_after: int | None = None
    shape: Shape | None = None


@dataclass
class Thought:
    text: str


@dataclass
class Rows:
    """Rows that are made only when they are read: `Rows(100_000, lambda n: [n, f"row {n}"])`."""

    count: int
    make: Callable[[int], Sequence[object]]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, span: slice) -> list[Sequence[object]]:
        return [self.make(n) for n in range(self.count)[span]]


@dataclass(eq=False)
class Query:
    """A SQL call and its result. Columns map names to types; give pairs to repeat a name.

    To move its data, assign to `rows`, `columns`, `error` or `hold`. Only later executions see the change.
    """

    title: str = "Total"
    columns: Mapping[str, str] | Sequence[tuple[str, str]] = (("total", "BIGINT"),)
    rows: Sequence[Sequence[object]] | Rows = ((7,),)
    sql: str = ""  # By default a statement of its own, since table chunks are matched by their SQL.
    _: KW_ONLY
    error: str | None = None
    answered: bool = True  # False: the call never gets an output.
    hold: Pause | None = None  # Keeps the output in progress.
    row_cap: int | None = None  # The result is truncated here; a full download is not.
    chunk_rows: int = 5_000
    preview_rows: int = 10
    fetch_failed: bool = False  # Its table chunk has no preview.
    expired: Literal["empty", "closed"] | None = None  # How the query-result call says so.
    run_again: Callable[[], "Query"] | None = None  # Gives the result of a later execution.
    key: int = field(default_factory=lambda: next(_keys), init=False)

    def __post_init__(self) -> None:
        self.sql = self.sql or f"SELECT * FROM `main`.`demo`.`result_{self.key}`"

    @property
    def schema(self) -> list[tuple[str, str]]:
        return list(self.columns.items() if isinstance(self.columns, Mapping) else self.columns)

    @property
    def row_count(self) -> int:
        return len(self.rows) if self.row_cap is None else min(len(self.rows), self.row_cap)

    @property
    def truncated(self) -> bool:
        return self.row_count < len(self.rows)


class Parallel:
    """Queries that are all called first, and then answered last to first."""

    def __init__(self, *queries: Query) -> None:
        self.queries = queries


@dataclass(eq=False)
class Chart:
    """A chart of a query played earlier: its first column labels the other, numeric ones."""

    title: str
    query: Query
    kind: Literal["bar", "line"] = "bar"
    _: KW_ONLY
    unavailable: float = 0  # So many downloads fail first; math.inf for all.
    hold: Pause | None = None  # Keeps the download waiting.
    content: bytes | None = None  # Sent in place of the drawing.
    key: int = field(default_factory=lambda: next(_keys), init=False)


@dataclass
class Tool:
    """A call of any other tool, and its output."""

    name: str
    arguments: Json = field(default_factory=dict)
    output: str = "ok"


@dataclass(eq=False)
class FileSearch:
    """Genie's search of its volumes, which finds one chunk of a file."""

    name: str
    words: str
    page: int = 1
    key: int = field(default_factory=lambda: next(_keys), init=False)


@dataclass
class Source:
    """A document that a custom agent cites. A Knowledge Assistant quotes `words` in a footnote."""

    url: str
    words: str = "A passage from the document."
    label: str = ""  # The footnote's, for a later message to repeat.


class Answer:
    """The report. A chunk is prose, a query's table, a chart, or a raw chunk.

    `sources` maps titles to the addresses that a custom agent cites. `suggestions` are for chat mode.
    """

    def __init__(
        self,
        *chunks: str | Query | Chart | Json,
        sources: Mapping[str, str | Source] | None = None,
        suggestions: Sequence[str] = (),
    ) -> None:
        self.chunks, self.suggestions = chunks, suggestions
        self.sources = {
            title: Source(source) if isinstance(source, str) else source
            for title, source in (sources or {}).items()
        }


@dataclass
class SubAgent:
    """A Supervisor's hand-off. The reply comes as a message of its own, and not as the call's output."""

    name: str
    answer: Answer


def cite(target: Query | Chart | FileSearch, form: CitationForm = "escaped") -> str:
    """Return a mark for an answer's prose, which becomes a citation of `target` when it is played."""
    return f"⟦{target.key} {form}⟧"


def without_citations(text: str) -> str:
    return re.sub(f" ?{CITATION.pattern}", "", text)


@dataclass
class Approval:
    """Ends a custom agent's run with a request to call a tool. The decision's run plays one branch."""

    name: str
    arguments: Json = field(default_factory=dict)
    approved: Sequence["Step"] = (Answer("Approved and done."),)
    rejected: Sequence["Step"] = (Answer("Rejected, so nothing was done."),)
    _: KW_ONLY
    description: str = "This tool call needs approval."
    output: str = "done"
    also: Sequence[Tool] = ()  # More calls that wait in the same pause.


class Continue(Approval):
    """For a Supervisor Agent: ends the run with a `task_continue_request`, whose follow-up plays `steps`."""

    def __init__(self, *steps: "Step") -> None:
        super().__init__("continue", approved=steps)


@dataclass
class Fail:
    """Ends the run as failed. A documented code brings its own type, and an empty one is left out."""

    code: str = "internal_error"
    message: str = "An internal error occurred"
    type: str | None = None


@dataclass
class Item:
    """An output item, message or chat attachment, sent as it is."""

    body: Json


@dataclass
class Event:
    """A stream event. JSON is framed as usual; bytes go out untouched."""

    body: Json | bytes


Content = Thought | Query | Parallel | Chart | Tool | FileSearch | SubAgent | Answer | Item | Event
Step = Content | Pause | Sleep | Drop | Silence | Refuse | Approval | Fail
