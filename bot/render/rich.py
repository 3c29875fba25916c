"""Draw lines and grids as Slack's native blocks. Text in them is literal, so it needs no escaping."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from bot.render.blocks import Block, plain
from bot.render.document import Cell, Grid, Line, Span, counted
from bot.render.tables import is_numeric

PAGE_ROWS = 12  # A year of months.
# Slack does not list the languages that it knows, so only the commonest are named.
LANGUAGES = {"sql", "python", "json"}


def rich_text(lines: Sequence[Line]) -> Block:
    elements: list[Block] = []
    previous: Line | None = None
    for line in lines:
        if line.kind == "code":
            language = {"language": line.language} if line.language in LANGUAGES else {}
            code = _inline([Span(line.text)])
            elements.append({"type": "rich_text_preformatted", "elements": code, **language, **_border(line)})
        elif line.kind == "item" and line.number != 0:
            if not (previous and _continues(previous, line)):
                elements.append(_list(line))
            elements[-1]["elements"].append(_section(line.spans))
        else:
            _add_paragraph(elements, line)
        previous = line
    return {"type": "rich_text", "elements": elements}


def _add_paragraph(elements: list[Block], line: Line) -> None:
    """Slack puts no space between sections, so paragraphs share one and are parted by a blank line."""
    kind = "rich_text_quote" if line.quoted else "rich_text_section"
    spans = line.spans
    if line.kind == "item":  # Slack's lists cannot count from zero.
        spans = (Span("0. "), *spans)
    last = elements[-1]["type"] if elements else ""
    if last == kind:
        elements[-1]["elements"] += _inline((Span("\n\n"), *spans))
    else:
        gap = (Span("\n"),) if last == "rich_text_list" and not line.quoted else ()
        elements.append({"type": kind, "elements": _inline((*gap, *spans))})


def _continues(previous: Line, line: Line) -> bool:
    if previous.kind != "item" or previous.number == 0:
        return False
    expected = None if previous.number is None else previous.number + 1
    return (previous.depth, previous.quoted, expected) == (line.depth, line.quoted, line.number)


def _list(first: Line) -> Block:
    style = "bullet" if first.number is None else "ordered"
    offset = {"offset": first.number - 1} if first.number and first.number > 1 else {}
    shape = {"style": style, "indent": first.depth, **offset, **_border(first)}
    return {"type": "rich_text_list", **shape, "elements": []}


def _border(line: Line) -> Block:
    return {"border": 1} if line.quoted else {}


def _section(spans: Iterable[Span]) -> Block:
    return {"type": "rich_text_section", "elements": _inline(spans)}


def _inline(spans: Iterable[Span]) -> list[Block]:
    elements: list[Block] = []
    for (styles, url), group in groupby(spans, lambda span: (span.styles, span.url)):
        style = {"style": dict.fromkeys(styles, True)} if styles else {}
        if not url:
            elements.append({"type": "text", "text": "".join(span.text for span in group) or " ", **style})
            continue
        for span in group:
            elements.append({"type": "link", "url": url, "text": span.text, **style})
            elements += [{"type": "text", "text": span.aside}] if span.aside else []
    return elements


def image(file_id: str, title: str) -> Block:
    block = {"type": "image", "slack_file": {"id": file_id}, "alt_text": f"Chart: {title or 'untitled'}"}
    return block | ({"title": plain(title)} if title else {})


def table(grid: Grid, refused: frozenset[str]) -> Block | None:
    """Draw a grid as the best kind of table that can hold it and is not refused."""
    if not grid.header:
        return None
    linked_header = any(span.url for cell in grid.header for span in cell.spans)
    rich = "rich_text" not in refused
    if not rich and any(span.url for row in (grid.header, *grid.rows) for c in row for span in c.spans):
        return None
    can_page = grid.rows and not linked_header and "data_table" not in refused
    if can_page and (_sorts_correctly(grid) or "table" in refused):
        body = [[_number(cell) or _cell(cell, rich) for cell in row] for row in grid.rows]
        return {
            "type": "data_table",
            # The count of a cut table is in its note, since a caption may be only for screen readers.
            "caption": "Part of the result" if grid.cut else counted(len(body), "row"),
            "page_size": PAGE_ROWS,
            "rows": [[_raw(cell.text) for cell in grid.header], *body],
        }
    if "table" in refused:
        return None
    settings = [
        {"align": "right"} if is_numeric(grid, i) else {"is_wrapped": True} for i in range(len(grid.header))
    ]
    # This kind does not sort, and has been seen to refuse raw_number: github.com/slack-go/slack/pull/1560
    rows = [[_cell(cell, rich) for cell in row] for row in (grid.header, *grid.rows)]
    return {"type": "table", "column_settings": settings, "rows": rows}


def _sorts_correctly(grid: Grid) -> bool:
    """Tell whether Slack would sort every column rightly. One NULL makes it sort figures as text."""
    return len(grid.rows) > 1 and all(
        all(cell.value is not None for cell in column) or not is_numeric(grid, index)
        for index, column in enumerate(zip(*grid.rows, strict=True))
    )


def _number(cell: Cell) -> Block | None:
    return None if cell.value is None else {"type": "raw_number", "value": cell.value, "text": cell.text}


def _cell(cell: Cell, rich: bool) -> Block:
    if cell.spans and rich:
        return {"type": "rich_text", "elements": [_section(cell.spans)]}
    return _raw(cell.text)


def _raw(text: str) -> Block:
    return {"type": "raw_text", "text": text or " "}  # Slack refuses an empty cell.
