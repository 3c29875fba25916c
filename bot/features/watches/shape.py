"""What a result offers to watch: its figures, its labels and its column of periods. No I/O."""

from dataclasses import dataclass
from itertools import islice

from bot.features.watches import periods
from bot.features.watches.judging import Result
from bot.features.watches.rule import Period
from bot.model import Column
from bot.render import cells
from bot.render.columns import PERIOD_WORDS, names_rows, words_of

SAMPLE_ROWS = 1_000


@dataclass(frozen=True, slots=True)
class Shape:
    measures: tuple[str, ...]
    labels: tuple[str, ...]
    period: Period | None
    fractions: frozenset[str]  # The measures in which 10% would be written 0.1.


def shape_of(result: Result) -> Shape:
    sample = list(islice(result.rows(), SAMPLE_ROWS))
    columns = {
        name: (column, [row[index] for row in sample])
        for index, (name, column) in enumerate(zip(result.names, result.head.columns, strict=True))
    }
    numeric = [name for name, each in columns.items() if cells.kind_of(*each) == "number"]
    measures = [name for name in numeric if not _holds_labels(*columns[name])] or numeric[-1:]
    labels = [name for name in columns if name not in measures]
    dated = [name for name in labels if _is_dated(*columns[name])]
    period = None
    if len(dated) == 1:  # With a year and a month apart, neither column is the period.
        index = result.index_of(dated[0])
        grain = periods.grain_of({row[index] for row in result.rows()})
        period = Period(dated[0], grain) if grain else None
    fractions = frozenset(name for name in measures if _holds_fractions(*columns[name]))
    return Shape(tuple(measures), tuple(labels), period, fractions)


def _holds_labels(column: Column, values: list[str | None]) -> bool:
    numbers = [number for value in values if (number := cells.number(value)) is not None]
    return bool(numbers) and names_rows(column.name, numbers)


def _is_dated(column: Column, values: list[str | None]) -> bool:
    if PERIOD_WORDS.intersection(words_of(column.name)):
        return True
    first = next(filter(None, values), "")
    return not first.isdigit() and periods.moment_of(first) is not None  # A store's number may be 2001.


def _holds_fractions(column: Column, values: list[str | None]) -> bool:
    if "%" in column.name or {"pct", "percent", "percentage"}.intersection(words_of(column.name)):
        return False
    return all(-1 <= number <= 1 for value in values if (number := cells.number(value)) is not None)
