"""Divide a report's items among messages, breaking at the most natural place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from bot.model import Chart
from bot.render import tables
from bot.render.document import Grid, Item, Line, Picture, ReportPart, Span
from bot.render.limits import CONTENT_BLOCKS, CONTENT_WEIGHT, pieces, weight
from bot.render.tables import span_weight

LINE_WEIGHT = CONTENT_WEIGHT - 1_000  # Leaves room for the heading above it.
CHART_WORDS = 120  # What is said in place of a chart, beside its title.
SMALLEST_SPLIT = 400  # If Slack refuses less than this, size is not the cause.


def item_weight(item: Item) -> int:
    if isinstance(item, Line):
        marker = 4 * item.depth + len(str(item.number or "")) if item.kind == "item" else 0
        return sum(map(span_weight, item.spans)) + marker + (10 if item.kind == "code" else 5)
    if isinstance(item, Chart | Picture):
        return 2 * weight(item.title) + CHART_WORDS
    return sum(map(tables.row_weight, (item.header, *item.rows))) + weight(item.title + item.note) + 20


def pack(items: Iterable[Item]) -> list[tuple[Item, ...]]:
    """Fill messages in order. A section that has barely begun moves to the next, with its heading."""
    messages: list[tuple[Item, ...]] = []
    current = _OpenMessage()
    for whole in items:
        for item in divide(whole, LINE_WEIGHT) if isinstance(whole, Line) else (whole,):
            if current.items and not current.takes(item):
                start = _last_heading(current.items)
                carried = _OpenMessage(current.items[start:])
                if carried.weight > CONTENT_WEIGHT // 3 or not carried.takes(item):
                    start, carried = len(current.items), _OpenMessage()
                messages.append(tuple(current.items[:start]))
                current = carried
            current.add(item)
    return [*messages, tuple(current.items)]


class _OpenMessage:
    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.items: list[Item] = []
        self.weight = self.blocks = self.grids = 0
        for item in items:
            self.add(item)

    def add(self, item: Item) -> None:
        self.weight += item_weight(item)
        self.blocks += self._blocks_for(item)
        self.grids += isinstance(item, Grid)
        self.items.append(item)

    def takes(self, item: Item) -> bool:
        return (
            self.weight + item_weight(item) <= CONTENT_WEIGHT
            and self.blocks + self._blocks_for(item) <= CONTENT_BLOCKS
            and self.grids + isinstance(item, Grid) <= 1  # Slack allows one table in a message.
        )

    def _blocks_for(self, item: Item) -> int:
        if isinstance(item, Grid):
            return 3  # A title, a table and a note.
        return 0 if self.items and _shares_a_block(item) and _shares_a_block(self.items[-1]) else 1


def _shares_a_block(item: Item) -> bool:
    return isinstance(item, Line) and item.kind in ("paragraph", "item", "code")


def _is_heading(item: Item) -> bool:
    return isinstance(item, Line) and item.kind == "heading"


def _last_heading(items: Sequence[Item]) -> int:
    starts = (
        i for i in range(len(items) - 1, 0, -1) if _is_heading(items[i]) and not _is_heading(items[i - 1])
    )
    return next(starts, len(items))


def divide(line: Line, budget: int) -> Iterator[Line]:
    """Divide a long line. Code stays code, a style carries over, and a link stays whole."""
    if item_weight(line) <= budget:
        yield line
        return
    spans: list[Span] = []
    used = 0
    for whole in line.spans:
        for span in (
            (whole,) if whole.url else (Span(t, whole.styles) for t in pieces(whole.text, budget - 8))
        ):
            if spans and used + span_weight(span) > budget:
                yield replace(line, spans=tuple(spans))
                spans, used = [], 0
                if line.kind == "item":
                    line = Line("paragraph", quoted=line.quoted)
            spans.append(span)
            used += span_weight(span)
    yield replace(line, spans=tuple(spans))


def split(part: ReportPart) -> tuple[ReportPart, ...] | None:
    """Make smaller parts of one that Slack found too large, or return None if it has no smaller form."""
    total = sum(map(item_weight, part.items))
    if total < SMALLEST_SPLIT and len(part.items) < CONTENT_BLOCKS // 2:
        return None
    items = [piece for item in part.items for piece in _smaller(item, total)]
    if len(items) > 1:
        before = [0, *accumulate(map(item_weight, items))]
        cut = min(
            range(1, len(items)), key=lambda i: abs(2 * before[i] - total) + total * _is_heading(items[i - 1])
        )
        groups = [*pack(items[:cut]), *pack(items[cut:])]
    elif part.ending:
        groups = [tuple(items), ()]
    else:
        return None
    continued = (
        f"{part.label.removesuffix(', continued')}, continued"
        if part.label.startswith("Part")
        else "Continued"
    )
    parts = [ReportPart(group, continued if index else part.label) for index, group in enumerate(groups)]
    return (*parts[:-1], replace(parts[-1], ending=part.ending))


def _smaller(item: Item, total: int) -> Iterable[Item]:
    """Divide an item only if it is most of its message."""
    item_size = item_weight(item)
    if isinstance(item, Chart | Picture) or item_size < max(total * 3 // 4, SMALLEST_SPLIT):
        return (item,)
    if isinstance(item, Line):
        return divide(item, item_size * 3 // 5)
    if len(item.rows) > 1:
        return tables.split_grid(item, (item_size - weight(item.title + item.note)) * 3 // 5)
    return [piece for line in tables.records(item) for piece in divide(line, item_size * 3 // 5)]
