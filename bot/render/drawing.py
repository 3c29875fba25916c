"""Draw one part of a report as a message, in the best form that the workspace takes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from types import MappingProxyType

from bot.model import Chart, Frame, Table
from bot.render import classic, rich, tables
from bot.render.blocks import Block, Message, context, escape, header, plain, takes_no_blocks, without, words
from bot.render.closing import closing
from bot.render.document import Grid, Item, Line, Part, bold, note
from bot.render.limits import CONTENT_WEIGHT, HEADER_CHARS, SECTION_CHARS, TEXT_BYTES, clip, pieces, size
from bot.render.packing import CHART_WORDS, item_weight, split

Charts = Mapping[str, str | Table | None]  # By chart id: a Slack file id, its query's rows, or nothing.
NO_CHARTS: Charts = MappingProxyType({})
CHART_TABLE_WEIGHT = 3_000
NOTIFICATION_WEIGHT = 3_000  # Also what a screen reader reads.


def draw(
    part: Part, frame: Frame, *, refused: frozenset[str] = frozenset(), charts: Charts = NO_CHARTS
) -> Message:
    """Draw a part. Nothing is ever cut, so with no blocks allowed the part must come from `fit`."""
    items, _ = _with_charts(part, refused, charts)
    if part.label:
        items.insert(0, note(part.label))
    if takes_no_blocks(refused):
        ending = closing(part.ending, frame, refused | {"*"}) if part.ending else []
        texts = [classic.plain_text(as_lines(items)), *map(words, ending)]
        return Message("\n\n".join(filter(None, texts)))
    blocks = list(_blocks(items, refused, charts))
    blocks += closing(part.ending, frame, refused) if part.ending else []
    return without(Message(_notification(part), tuple(blocks)), refused)


def fit(part: Part, frame: Frame, *, refused: frozenset[str] = frozenset()) -> tuple[Part, ...]:
    """Split a part until Slack can take each piece whole. Only plain text ever needs it."""
    if not takes_no_blocks(refused):
        return (part,)
    for_charts = CHART_WORDS * len(part.chart_ids)
    longest = draw(part, replace(frame, question_edited=True), refused=refused)  # A later edit must fit too.
    if size(longest.text) + for_charts <= TEXT_BYTES or not (smaller := split(part)):
        return (part,)
    return tuple(piece for half in smaller for piece in fit(half, frame, refused=refused))


def displaced(part: Part, *, refused: frozenset[str] = frozenset(), charts: Charts) -> dict[str, Part]:
    """Give, by chart id, the tables that `draw` had no room for. Each is to be posted as a message."""
    return _with_charts(part, refused, charts)[1]


def _with_charts(part: Part, refused: frozenset[str], charts: Charts) -> tuple[list[Item], dict[str, Part]]:
    """Put words or a table in the place of each chart that has no picture."""
    items: list[Item] = []
    elsewhere: dict[str, Part] = {}
    text_only = takes_no_blocks(refused)
    has_room = not text_only and not any(isinstance(item, Grid) for item in part.items)
    for item in part.items:
        if not isinstance(item, Chart):
            items.append(item)
            continue
        name = f"the chart “{item.title}”" if item.title else "a chart"
        found = charts.get(item.id)
        if item.id not in charts:
            items.append(note(f"Drawing {name}…"))
        elif isinstance(found, Table):
            grid = tables.grid(replace(found, title=item.title or found.title), budget=CHART_TABLE_WEIGHT)
            grid = replace(
                grid, note=f"The chart could not be shown, so here is its data. {grid.note}".strip()
            )
            if has_room and sum(map(item_weight, (*part.items, grid))) <= CONTENT_WEIGHT:
                items.append(grid)
                has_room = False
            else:
                items.append(note(f"Could not show {name}. Its data follows in a message below."))
                elsewhere[item.id] = Part((grid,))
        elif found and not text_only and "image" not in refused:
            items.append(item)
        else:
            items.append(note(f"Could not show {name}."))
    return items, elsewhere


def as_lines(items: Iterable[Item]) -> Iterator[Line]:
    for item in items:
        if isinstance(item, Grid):
            yield from tables.as_lines(item)
        else:
            yield item if isinstance(item, Line) else note(f"Chart: {item.title or 'untitled'}")


def _blocks(items: Iterable[Item], refused: frozenset[str], charts: Charts) -> Iterator[Block]:
    drawn = (piece for item in items for piece in _own_blocks(item, refused, charts))
    for flowing, group in groupby(drawn, lambda piece: isinstance(piece, Line)):
        run = list(group)
        if flowing:
            yield from _text_blocks([line for line in run if isinstance(line, Line)], refused)
        else:
            yield from (block for block in run if not isinstance(block, Line))


def _text_blocks(lines: list[Line], refused: frozenset[str]) -> list[Block]:
    return classic.sections(lines) if "rich_text" in refused else [rich.rich_text(lines)]


def _own_blocks(item: Item, refused: frozenset[str], charts: Charts) -> Iterator[Block | Line]:
    """Yield the blocks that an item has to itself, and the lines that flow on with their neighbours."""
    if isinstance(item, Chart):
        yield rich.image(str(charts[item.id]), item.title)
    elif isinstance(item, Grid):
        if table := rich.table(item, refused):
            yield from [bold(item.title)] if item.title else []
            yield table
            yield from [context(plain(item.note))] if item.note else []
        else:
            yield from (
                piece for line in tables.as_lines(item) for piece in _own_blocks(line, refused, charts)
            )
    elif item.kind == "note":
        yield context(*map(plain, pieces(item.text, SECTION_CHARS)))
    elif item.kind == "rule":
        yield {"type": "divider"}
    elif item.kind == "heading":
        yield _heading(item, refused)
    else:
        yield item


def _heading(line: Line, refused: frozenset[str]) -> Block | Line:
    simple = not line.quoted and not any(span.url or "strike" in span.styles for span in line.spans)
    if simple and 0 < len(line.text.strip()) <= len(line.text) <= HEADER_CHARS and "header" not in refused:
        return header(line.text) | {"level": min(line.depth, 4)}
    spans = tuple(replace(span, styles=tuple(dict.fromkeys(("bold", *span.styles)))) for span in line.spans)
    return Line("paragraph", spans, quoted=line.quoted)


def _notification(part: Part) -> str:
    texts = (item.text if isinstance(item, Line) else item.title for item in part.items)
    return escape(clip("\n".join(filter(str.strip, texts)), NOTIFICATION_WEIGHT)) or part.label or "Report"
