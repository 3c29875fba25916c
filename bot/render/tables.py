"""Fit tables into what one message can show, and say what is missing."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from bot.model import Row, Table
from bot.render import cells
from bot.render.document import Cell, Grid, Line, Span, Spans, bold, counted, note, text_of
from bot.render.limits import TABLE_COLUMNS, TABLE_ROWS, TABLE_WEIGHT, clip, weight, width
from bot.render.numerals import ENGLISH, Numerals

TITLE_WEIGHT = 500
CELL_WEIGHTS = (90, 1_000)  # The least and most that a cell is given. Any figure fits in the least.
ROWS_BEFORE_LONG_CELLS = 10  # Long cells are cut so that about this many rows fit.
MAX_PADDING = 1_500
# These read as figures but have no exact value to sort by: $1.2M, (4%), 3 pp.
LOOSE_FIGURE = re.compile(
    r"[-+−~]?[$€£¥]?[0-9][0-9,.]{0,40} ?(?:[KMBk]|bn|pp|%)|\([$€£¥]?[0-9][0-9,.]{0,40}[KMB%]?\)"
)


def extent(table: Table, shown: int | None = None) -> str:
    """Say how many of a table's rows are shown, as in "10 of 400 rows", or nothing if that is all of them."""
    shown = len(table.rows) if shown is None else shown
    known = table.row_count
    total = max(table.total_rows or 0, known)
    if table.cut and total == known:  # More rows exist, or may, and nobody said how many.
        return f"first {counted(shown, 'row')}" if shown == known else f"{shown:,} of {total:,} or more rows"
    return f"{shown:,} of {counted(total, 'row')}" if shown < total else ""


def grid(
    table: Table, numerals: Numerals = ENGLISH, *, budget: int = TABLE_WEIGHT, max_rows: int = TABLE_ROWS
) -> Grid:
    """Format as much of a result as fits."""
    columns = table.columns[:TABLE_COLUMNS]
    count = min(len(table.rows), max_rows) if columns else 0
    by_column = [
        [Cell(column.name), *cells.formatted(column, column_values(table.rows, index), count, numerals)]
        for index, column in enumerate(columns)
    ]
    share = budget // max(1, len(columns) * (min(count, ROWS_BEFORE_LONG_CELLS) + 1))
    limit = min(max(share, CELL_WEIGHTS[0]), CELL_WEIGHTS[1])
    rows: list[tuple[Cell, ...]] = []
    cut_cells = 0
    for whole in zip(*by_column, strict=True):
        row = tuple(cell if weight(cell.text) <= limit else Cell(clip(cell.text, limit)) for cell in whole)
        budget -= row_weight(row)
        if budget < 0 and len(rows) > 1:
            break
        rows.append(row)
        cut_cells += sum(cell is not original for cell, original in zip(row, whole, strict=True))
    missing = numerals.rewrite(_missing(table, len(rows[1:]), cut_cells))
    cut = bool(extent(table, len(rows[1:])))
    return Grid(rows[0] if rows else (), tuple(rows[1:]), clip(table.title, TITLE_WEIGHT), missing, cut)


def column_values(rows: list[Row], index: int) -> list[str | None]:
    return [row[index] if index < len(row) else None for row in rows]


def _missing(table: Table, shown: int, cut_cells: int) -> str:
    if not table.rows:
        known = f" (0 of {counted(table.total_rows, 'row')})" if table.total_rows else ""
        sentences = ["No rows." if table.is_whole else f"The rows could not be fetched{known}."]
    elif (rows := extent(table, shown)).startswith("first"):
        sentences = [f"Showing the {rows}; there may be more."]
    else:
        sentences = [f"Showing {rows}."] if rows else []
    if len(table.columns) > TABLE_COLUMNS:
        sentences.append(f"Showing {TABLE_COLUMNS} of {len(table.columns):,} columns.")
    if cut_cells:
        sentences.append(f"{counted(cut_cells, 'long cell is', 'long cells are')} cut.")
    return " ".join(sentences)


def written(rows: Sequence[Sequence[Spans]]) -> list[Grid] | list[Line]:
    """Keep all of a table that the agent wrote out: in grids, or row by row if no grid can hold it."""
    header, *body = table = [tuple(map(_written_cell, row)) for row in rows]
    columns = max(map(len, table))
    if columns > TABLE_COLUMNS or not columns or max(map(row_weight, table)) > TABLE_WEIGHT // 2:
        return records(Grid(header, tuple(body)))
    header, *body = [row + (Cell(""),) * (columns - len(row)) for row in table]
    return list(split_grid(Grid(header, tuple(body)), TABLE_WEIGHT))


def _written_cell(spans: Spans) -> Cell:
    text = text_of(spans)
    if any(span.url or span.styles for span in spans):
        return Cell(text, spans=spans)
    figure = cells.written_number(text)
    return Cell(text, None if figure is None else cells.sort_value(figure))


def split_grid(whole: Grid, budget: int) -> Iterator[Grid]:
    """Divide a grid between its rows, repeating the header."""
    start, used = 0, 0
    budget -= row_weight(whole.header)
    for index, row in enumerate(whole.rows):
        size = row_weight(row)
        if index > start and (used + size > budget or index - start == TABLE_ROWS):
            yield Grid(whole.header, whole.rows[start:index], "" if start else whole.title, cut=whole.cut)
            start, used = index, 0
        used += size
    yield Grid(whole.header, whole.rows[start:], "" if start else whole.title, whole.note, whole.cut)


def records(whole: Grid) -> list[Line]:
    """Write a grid as lines, which can be divided anywhere: the header, then each row."""
    lines = [bold(whole.title)] if whole.title else []
    for row in (whole.header, *whole.rows):
        spans = [span for cell in row for span in (Span(" | "), *(cell.spans or (Span(cell.text or " "),)))]
        lines += [Line("paragraph" if row is whole.header else "item", tuple(spans[1:]))] if row else []
    return lines + ([note(whole.note)] if whole.note else [])


def span_weight(span: Span) -> int:
    link = weight(span.url) + weight(span.aside) + 3 if span.url else 0
    return weight(span.text) + link + 2 * len(span.styles)


def row_weight(row: Sequence[Cell]) -> int:
    return sum(3 + (sum(map(span_weight, cell.spans)) or weight(cell.text)) for cell in row) + 4


def is_numeric(whole: Grid, index: int) -> bool:
    column = [row[index] for row in whole.rows if row[index].text not in ("", cells.NULL)]
    return bool(column) and sum(map(_is_figure, column)) * 2 > len(column)


def _is_figure(cell: Cell) -> bool:
    is_styled_figure = cell.spans and cells.WRITTEN_FIGURE.fullmatch(cell.text)
    return cell.value is not None or bool(is_styled_figure or LOOSE_FIGURE.fullmatch(cell.text))


def as_text(whole: Grid) -> str:
    """Set a grid in columns, for a fixed-width font. If padding would cost too much room, leave it out."""
    rows = [[" ".join(cell.text.splitlines()) for cell in row] for row in (whole.header, *whole.rows)]
    widths = [max(map(width, column)) for column in zip_longest(*rows, fillvalue="")]
    gaps = [[widest - width(text) for text, widest in zip(row, widths, strict=False)] for row in rows]
    if sum(map(sum, gaps)) + sum(widths) + 3 * len(widths) > MAX_PADDING:
        return "\n".join(" | ".join(row) for row in rows)
    right = [is_numeric(whole, index) for index in range(len(widths))]
    lines = [
        " | ".join(
            " " * n + text if r else text + " " * n for text, n, r in zip(row, gap, right, strict=False)
        )
        for row, gap in zip(rows, gaps, strict=True)
    ]
    lines.insert(1, "-+-".join("-" * widest for widest in widths))
    return "\n".join(line.rstrip() for line in lines)


def as_lines(whole: Grid) -> list[Line]:
    """Show a grid where there are no table blocks."""
    if not whole.header or any(s.url for row in (whole.header, *whole.rows) for c in row for s in c.spans):
        return records(whole)
    above, below = [bold(whole.title)] if whole.title else [], [note(whole.note)] if whole.note else []
    return [*above, Line("code", (Span(as_text(whole) or " "),)), *below]
