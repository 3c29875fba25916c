"""Draw one part of a report as a message, in the best form that the workspace takes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from bot.model import Chart, Frame
from bot.render import charts, classic, native_chart, rich, tables
from bot.render.blocks import (
    Block,
    Message,
    context,
    escape,
    header,
    plain,
    takes_images,
    takes_no_blocks,
    without,
    words,
)
from bot.render.document import Grid, Item, Line, Picture, ReportPart, bold, note
from bot.render.footer import footer
from bot.render.headline import headline
from bot.render.limits import HEADER_CHARS, SECTION_CHARS, TEXT_BYTES, pieces, size
from bot.render.packing import split


def draw(part: ReportPart, frame: Frame | None, *, refused: frozenset[str] = frozenset()) -> Message:
    """Draw a part that has been through `fit`. Nothing is ever cut. Only a report's ending needs a frame."""
    items = [charts.follows(item) if isinstance(item, Chart) else item for item in part.items]
    if part.label:
        items.insert(0, note(part.label))
    text_only = takes_no_blocks(refused)
    ending = (
        footer(part.ending, frame, refused | {"*"} if text_only else refused) if part.ending and frame else []
    )
    if text_only:
        texts = [classic.plain_text(as_lines(items)), *map(words, ending)]
        return Message("\n\n".join(filter(None, texts)))
    return without(Message(_notification(part), (*_blocks(items, refused), *ending)), refused)


def fit(part: ReportPart, frame: Frame, *, refused: frozenset[str] = frozenset()) -> tuple[ReportPart, ...]:
    """Change a part until Slack can take it: a refused image is left to follow, and long text is split."""
    if not takes_images(refused):
        part = replace(part, items=tuple(i.chart if isinstance(i, Picture) else i for i in part.items))
    if not takes_no_blocks(refused):
        return (part,)
    if size(draw(part, frame, refused=refused).text) <= TEXT_BYTES or not (smaller := split(part)):
        return (part,)
    return tuple(piece for half in smaller for piece in fit(half, frame, refused=refused))


def as_lines(items: Iterable[Item]) -> Iterator[Line]:
    for item in items:
        if isinstance(item, Grid):
            yield from tables.as_lines(item)
        else:
            yield item if isinstance(item, Line) else note(f"Chart: {item.title or 'untitled'}")


def _blocks(items: Iterable[Line | Grid | Picture], refused: frozenset[str]) -> Iterator[Block]:
    drawn = (piece for item in items for piece in _own_blocks(item, refused))
    for flowing, group in groupby(drawn, lambda piece: isinstance(piece, Line)):
        run = list(group)
        if flowing:
            yield from _text_blocks([line for line in run if isinstance(line, Line)], refused)
        else:
            yield from (block for block in run if not isinstance(block, Line))


def _text_blocks(lines: list[Line], refused: frozenset[str]) -> list[Block]:
    return classic.sections(lines) if "rich_text" in refused else [rich.rich_text(lines)]


def _own_blocks(item: Line | Grid | Picture, refused: frozenset[str]) -> Iterator[Block | Line]:
    """Yield an item's own blocks, and those of its lines that share a block with their neighbours."""
    if isinstance(item, Picture):
        yield rich.image(item.file_id, item.title)
    elif isinstance(item, Grid):
        if item.chart and "data_visualization" not in refused:
            yield native_chart.block(item.chart)
        elif table := rich.table(item, refused):
            yield from [bold(item.title)] if item.title else []
            yield table
            yield from [context(plain(item.note))] if item.note else []
        else:
            yield from (piece for line in tables.as_lines(item) for piece in _own_blocks(line, refused))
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


def _notification(part: ReportPart) -> str:
    return escape(headline(part.items)) or part.label or "Report"
