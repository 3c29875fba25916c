"""What moved in one query, as a table: each row's labels, then the old value, the new one and the change."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from bot.features.refresh.columns import Paired
from bot.features.refresh.compare import Moved
from bot.model import Column, Row, Table
from bot.render import cells
from bot.render.numerals import ENGLISH, Numerals

MAX_CHARS = 100_000  # It is stored with the run, so long cells must not make it large.
NONE = ""  # The value of a row that is not there, which is not NULL.

Pair = tuple[Row | None, Row | None]
Cell = Callable[[Row | None, Row | None], str | None]


def changes_table(moved: Moved, title: str, numerals: Numerals = ENGLISH) -> Table:
    groups: list[list[Pair]] = [
        [*moved.changed],
        [(None, row) for row in moved.came],
        [(row, None) for row in moved.went],
    ]
    # A message shows only the first rows, so a few of one sort must not stand behind many of another.
    pairs = [each for group in sorted(groups, key=len) for each in group]
    changed = [
        index
        for index, paired in enumerate(moved.columns)
        if any(paired.differs(old[index], new[index]) for old, new in moved.changed)
    ]
    if len(changed) <= 1:
        layout = list(_layout(moved, changed))
        rows, _ = _fitting([cell(old, new) for _, cell in layout] for old, new in pairs)
        return Table(tuple(column for column, _ in layout), rows, total_rows=moved.count, title=title)
    # Side by side, several columns' changes are too wide for a thread, so each value gets a line.
    labels = [i for i, paired in enumerate(moved.columns) if paired.is_label and i not in changed]
    rows, is_cut = _fitting(line for pair in pairs for line in _lines(moved, labels, *pair, numerals))
    columns = [moved.columns[index].column for index in labels]
    columns += (Column(name, "STRING") for name in ("Column", "before", "now", "change", "change %"))
    return Table(tuple(columns), rows, cut=is_cut or len(pairs) < moved.count, title=title)


def _fitting(rows: Iterator[Row]) -> tuple[list[Row], bool]:
    """Take as many rows as fit, and tell whether any were left out."""
    kept: list[Row] = []
    room = MAX_CHARS
    for row in rows:
        if (room := room - sum(len(value or "") + 4 for value in row)) < 0 and kept:
            return kept, True
        kept.append(row)
    return kept, False


def _lines(
    moved: Moved, labels: list[int], old: Row | None, new: Row | None, numerals: Numerals
) -> Iterator[Row]:
    """Money and rates share a column here, so each line's figures are written with their own precision."""
    names = [(new or old or [])[index] for index in labels]
    for index, paired in enumerate(moved.columns):
        if index in labels or (old and new and not paired.differs(old[index], new[index])):
            continue
        values = [row[index] for row in (old, new) if row]
        texts = [cell.text for cell in cells.formatted(paired.column, values, len(values), numerals)]
        if not (old and new):
            said = [NONE, *texts, "new", NONE] if new else [*texts, NONE, "gone", NONE]
        elif paired.is_label or (amount := paired.change(*values)) is None:
            said = [*texts, NONE, NONE]
        else:
            [size] = cells.formatted(_change_column(paired), [f"{abs(amount):f}"], 1, numerals)
            share = _percent(paired, *values)
            percent = NONE if share is None else numerals.rewrite(f"{share:+,.2f}%")
            said = [*texts, f"{'+' if amount > 0 else '-'}{size.text}", percent]
        yield [*names, paired.column.name, *said]


def _layout(moved: Moved, changed: list[int]) -> Iterator[tuple[Column, Cell]]:
    has_others = bool(moved.came or moved.went)
    if has_others:
        yield Column("Row", "STRING"), lambda old, new: "changed" if old and new else "new" if new else "gone"
    for index, paired in enumerate(moved.columns):
        if index not in changed and (has_others or paired.is_label):
            yield paired.column, _latest(index)
    for index in changed:
        yield from _before_and_after(moved.columns[index], index)


def _latest(index: int) -> Cell:
    return lambda old, new: (new or old or [])[index]


def _before_and_after(paired: Paired, index: int) -> Iterator[tuple[Column, Cell]]:
    def change(old: Row | None, new: Row | None) -> str:
        amount = paired.change(old[index], new[index]) if old and new else None
        return NONE if amount is None else f"{amount:f}"

    def percent(old: Row | None, new: Row | None) -> str:
        share = _percent(paired, old[index], new[index]) if old and new else None
        return NONE if share is None else f"{share:z.2f}"

    name, kind = paired.column.name, paired.column.type
    yield Column(f"{name} before", kind), lambda old, _: old[index] if old else NONE
    yield Column(f"{name} now", kind), lambda _, new: new[index] if new else NONE
    if paired.is_number and not paired.is_label:
        yield _change_column(paired), change
        yield Column("change %", "DECIMAL"), percent


def _change_column(paired: Paired) -> Column:
    return Column("change", "DOUBLE" if paired.is_float else "DECIMAL")


def _percent(paired: Paired, old: str | None, new: str | None) -> Decimal | None:
    amount, before = paired.change(old, new), paired.number(old)
    # A percentage of nothing, or of a loss, would mislead.
    return amount / before * 100 if amount is not None and before and before > 0 else None
