"""What moved in one query, as a table: each row's labels, then the old value, the new one and the change."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from bot.features.refresh.columns import Paired
from bot.features.refresh.compare import Moved
from bot.model import Column, Row, Table

MAX_CHARS = 100_000  # It is stored with the run, so long cells must not make it large.
MAX_WITH_PERCENT = 2  # With more columns that changed, the table would be too wide to read.
NONE = ""  # The value of a row that is not there, which is not NULL.

Pair = tuple[Row | None, Row | None]
Cell = Callable[[Row | None, Row | None], str | None]


def changes_table(moved: Moved, title: str) -> Table:
    groups: list[list[Pair]] = [
        [*moved.changed],
        [(None, row) for row in moved.came],
        [(row, None) for row in moved.went],
    ]
    layout = list(_layout(moved))
    rows: list[Row] = []
    room = MAX_CHARS
    # A message shows only the first rows, so a few of one sort must not stand behind many of another.
    for old, new in (each for group in sorted(groups, key=len) for each in group):
        row = [cell(old, new) for _, cell in layout]
        if (room := room - sum(len(value or "") + 4 for value in row)) < 0 and rows:
            break
        rows.append(row)
    return Table(tuple(column for column, _ in layout), rows, total_rows=moved.count, title=title)


def _layout(moved: Moved) -> Iterator[tuple[Column, Cell]]:
    has_others = bool(moved.came or moved.went)
    changed = [
        index
        for index, paired in enumerate(moved.columns)
        if any(paired.differs(old[index], new[index]) for old, new in moved.changed)
    ]
    shown = (
        i for i, paired in enumerate(moved.columns) if i not in changed and (has_others or paired.is_label)
    )
    if has_others:
        yield Column("Row", "STRING"), lambda old, new: "changed" if old and new else "new" if new else "gone"
    for index in shown:
        yield moved.columns[index].column, _latest(index)
    for index in changed:
        yield from _before_and_after(
            moved.columns[index], index, with_percent=len(changed) <= MAX_WITH_PERCENT
        )


def _latest(index: int) -> Cell:
    return lambda old, new: (new or old or [])[index]


def _before_and_after(paired: Paired, index: int, *, with_percent: bool) -> Iterator[tuple[Column, Cell]]:
    def change(old: Row | None, new: Row | None) -> str:
        amount = paired.change(old[index], new[index]) if old and new else None
        return NONE if amount is None else f"{amount:f}"

    def percent(old: Row | None, new: Row | None) -> str:
        amount, before = change(old, new), paired.number(old[index]) if old else None
        # A percentage of nothing, or of a loss, would mislead.
        if not (amount and before and before > 0):
            return NONE
        return f"{Decimal(amount) / before * 100:z.2f}"

    name, kind = paired.column.name, paired.column.type
    yield Column(f"{name} before", kind), lambda old, _: old[index] if old else NONE
    yield Column(f"{name} now", kind), lambda _, new: new[index] if new else NONE
    if paired.is_number and not paired.is_label:
        yield Column(f"{name} change", "DOUBLE" if paired.is_float else "DECIMAL"), change
        if with_percent:
            yield Column("change %", "DECIMAL"), percent
