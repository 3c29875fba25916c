"""A report as it will be shown, before any choice of blocks. All of it can be stored as JSON."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from bot.model import Chart


@dataclass(frozen=True, slots=True)
class Span:
    """A run of text in one style."""

    text: str
    styles: tuple[str, ...] = ()  # Slack's names: bold, italic, strike, code.
    url: str = ""
    aside: str = ""  # Plain text after a link, such as its address. It stays in the link's message.
    cite: str = ""  # The mark of a citation that is yet to be resolved.


Spans = tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Line:
    kind: Literal["paragraph", "heading", "item", "code", "rule", "note"]
    spans: Spans = ()
    depth: int = 0  # A heading's level, or an item's indent.
    number: int | None = None  # Of an item in an ordered list.
    quoted: bool = False
    language: str = ""
    type: Literal["line"] = "line"

    @property
    def text(self) -> str:
        return text_of(self.spans)


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    value: int | float | None = None  # Only to sort by. What people read is the text.
    spans: Spans = ()  # Only where the cell has a link or a style.


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    values: tuple[int | float, ...]  # One for each of its chart's labels.


@dataclass(frozen=True, slots=True)
class NativeChart:
    """A chart that Slack draws itself."""

    kind: Literal["bar", "line"]
    title: str
    labels: tuple[str, ...]
    series: tuple[Series, ...]
    x_label: str = ""
    y_label: str = ""


@dataclass(frozen=True, slots=True)
class Grid:
    """A table that fits in one message."""

    header: tuple[Cell, ...]
    rows: tuple[tuple[Cell, ...], ...]
    title: str = ""
    note: str = ""  # What is missing from it.
    cut: bool = False  # Rows are missing, so their count must not read as the total.
    chart: NativeChart | None = None  # Shown in place of all the rest, unless Slack refuses it.
    type: Literal["grid"] = "grid"


@dataclass(frozen=True, slots=True)
class Picture:
    """A chart's image, uploaded and ready to be shown."""

    chart: Chart
    file_id: str
    type: Literal["picture"] = "picture"

    @property
    def title(self) -> str:
        return self.chart.title


Item = Line | Grid | Picture | Chart  # A bare Chart is drawn as a note that the chart follows the report.


@dataclass(frozen=True, slots=True)
class Ending:
    """What a report's last message needs for its buttons."""

    suggestions: tuple[str, ...] = ()  # In the report's order. One that is too long to show whole is "".
    has_rows: bool = False


@dataclass(frozen=True, slots=True)
class ReportPart:
    """One Slack message of a report."""

    items: tuple[Item, ...]
    label: str = ""  # Such as "Part 2 of 3".
    ending: Ending | None = None


def text_of(spans: Iterable[Span]) -> str:
    return "".join(span.text + span.aside for span in spans)


def note(text: str) -> Line:
    return Line("note", (Span(text),))


def bold(text: str) -> Line:
    return Line("paragraph", (Span(text, ("bold",)),))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
