"""A page of one query's rows, in the Sources dialog."""

from bot.features.sources.view import (
    DOWNLOAD,
    ROWS,
    TITLE_WEIGHT,
    TURN_PAGE,
    as_records,
    code,
    is_too_wide,
    row_count,
)
from bot.model import Row, Table
from bot.render import tables
from bot.render.blocks import Block, actions, button, context, escape, modal, mrkdwn, plain, section
from bot.render.limits import TABLE_COLUMNS, VIEW_BYTES, clip
from bot.render.numerals import numerals_of

# A page always holds the same number of rows, so its cells are few and short enough for any dialog.
PAGE_ROWS, PAGE_CELLS, CELL_WEIGHT = 50, 120, 250


def page_size(table: Table) -> int:
    return min(PAGE_ROWS, PAGE_CELLS // max(1, min(len(table.columns), TABLE_COLUMNS)))


def page(run_id: int, index: int, table: Table, start: int, rows: list[Row], locale: str) -> Block:
    """Draw `rows`, which are those of `table` from `start` on."""
    numerals, size = numerals_of(locale), page_size(table)
    short = [[cell and clip(cell, CELL_WEIGHT) for cell in row] for row in rows]
    grid = tables.grid(Table(table.columns, short), numerals, budget=VIEW_BYTES)
    text = tables.as_text(grid)
    title = escape(clip(" ".join(table.title.split()) or "Query", TITLE_WEIGHT))
    extent = numerals.rewrite(f"Rows {start + 1:,} to {start + len(rows):,} · {row_count(table)}")
    ways = {"Previous": start - size, "Next": start + size}
    buttons = [
        button(label, f"{ROWS}:{label.lower()}", f"{run_id}:{index}:{target}")
        for label, target in ways.items()
        if 0 <= target < table.row_count
    ]
    blocks = [
        section(mrkdwn(f"*{title}*"), button("Download", DOWNLOAD, f"{run_id}:{index}")),
        *code(as_records(grid) if is_too_wide(text) else text),
        context(*(plain(each) for each in (extent, grid.note) if each)),
        actions(*buttons, button("Back to Sources", TURN_PAGE, f"{run_id}:0")),
    ]
    return modal("Sources", blocks)
