"""A result as measures and dimensions. A set of its rows is an integer with one bit for each."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from operator import itemgetter, mul

from bot.features.figures.check import words
from bot.features.figures.check.cells import formatted_numbers, plain_numbers
from bot.features.figures.check.labels import (
    TOTALS,
    is_period,
    key_of,
    labels_of,
    periods_in,
    without_periods,
)
from bot.model import Table

MANY = 100
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|[\W_]+")


@dataclass(slots=True, eq=False)
class Measure:
    words: frozenset[str]
    is_rate: bool
    is_money: bool
    is_fraction: bool  # Its values may be percentages divided by 100.
    is_average: bool  # Its rows cannot be added up.
    may_be_percent: bool  # Its values may be percentages as they stand.
    scale: float  # As in a column "revenue_k".
    values: dict[int, float] = field(default_factory=dict)  # By row.
    columns: dict[int, int] = field(default_factory=dict)  # By layer.
    rows: int = 0  # Those that have a value.


class Dimension:
    def __init__(self, by_row: Sequence[str | None]) -> None:
        """A row whose label is None belongs to every label."""
        self.by_row = by_row
        found: dict[str | None, int] = {}
        for row, label in enumerate(by_row):
            found[label] = found.get(label, 0) | 1 << row
        self._rows = {label: rows | found.get(None, 0) for label, rows in found.items() if label}
        self.in_order, self.labels = list(self._rows), frozenset(self._rows)
        self.is_time = all(map(is_period, self.in_order[:1]))

    def rows(self, labels: Iterable[str]) -> int:
        rows = 0
        for label in labels:
            rows |= self._rows.get(label, 0)
        return rows


class Result:
    """Columns such as revenue_2025 and revenue_2026 are one measure. Each period adds a layer of rows."""

    def __init__(self, table: Table, weight: float) -> None:
        self.table, self.weight, self.height = table, weight, len(table.rows)
        names = [_words_of(column.name) for column in table.columns]
        columns = list(zip_longest(*table.rows))[: len(names)]
        numbers: dict[int, list[dict[int, float]]] = {}
        labels = []
        self.texts: list[str] = []  # Cells that were not read as numbers, though they may hold some.
        for at, cells in enumerate(columns):
            may_name = (at == 0 and self.height > 1) or names[at].rpartition(" ")[2] in words.NAMING
            plain = plain_numbers(cells)
            parts = [plain] if plain else [] if may_name else formatted_numbers(cells)
            # Whole numbers name rows if their column's name says so, or if they come first.
            if not parts or ((may_name or at == 0) and all((cell or "0").isdigit() for cell in cells)):
                labels += (found := labels_of(names[at], cells))
                if any(is_period(label or "") for label in found[0][:1]):
                    continue
            if parts:
                numbers[at] = parts
            if not plain:
                read = parts[0] if parts else {}
                self.texts += [cell for row, cell in enumerate(cells[:MANY]) if cell and row not in read]
        periods = {at: period for at in numbers if (period := periods_in(names[at]))}
        layers = (
            list(dict.fromkeys(sorted(periods.values(), key=itemgetter(0))))
            if len(set(periods.values())) > 1
            else []
        )
        labels = [each * (1 + len(layers)) for each in labels]
        for kind in zip(*layers, strict=True):
            labels.append([label or None for label in ("", *kind) for _ in range(self.height)])
        self.dimensions = [Dimension(each) for each in labels if len(set(each) - {None}) > 1]
        measures: dict[tuple[str, int], Measure] = {}
        for at, parts in numbers.items():
            layer = 1 + layers.index(periods[at]) if layers and at in periods else 0
            name = without_periods(names[at]) if layer else f"{names[at]} {at}"
            for part, values in enumerate(parts):
                measure = measures.get((name, part)) or _measure(names[at], columns[at], values)
                measures[name, part], measure.columns[layer] = measure, at
                measure.values |= {layer * self.height + row: value for row, value in values.items()}
        self.measures = list(measures.values())
        for measure in self.measures:
            measure.rows = sum(1 << row for row in measure.values)
        self.everything = (1 << self.height * (1 + len(layers))) - 1
        self.scales = sorted({1.0, *(measure.scale for measure in self.measures)})
        self.totals = 0
        for dimension in self.dimensions:
            self.totals |= dimension.rows(TOTALS)
        self._cells = [
            (abs(value), each, row) for each in self.measures for row, value in each.values.items()
        ]
        self._cells.sort(key=itemgetter(0))
        self._sizes = [cell[0] for cell in self._cells]
        sums = [sum(map(abs, each.values.values())) * each.scale for each in self.measures]
        prices = [max(each.values.values()) for each in self.measures if each.is_average and not each.is_rate]
        self.ceiling = max(sums, default=0) * max([1, *prices])  # No total of its rows can be larger.
        self._summed: dict[tuple[Measure, int], list[tuple[str, float, float]]] = {}

    def between(self, low: float, high: float) -> list[tuple[float, Measure, int]]:
        """Find cells by their size, whatever their sign. Give each one's size, measure and row."""
        return self._cells[bisect_left(self._sizes, low) : bisect_right(self._sizes, high)]

    def place(self, measure: Measure, row: int) -> tuple[int, int]:
        """Give a value's row and column in the table."""
        return row % self.height, measure.columns[row // self.height]

    def summed_up(self, measure: Measure, rows: int) -> list[tuple[str, float, float]]:
        """Give the ways to make one value of a measure in some rows: how, the value, and how likely it is."""
        if (key := (measure, rows & measure.rows)) not in self._summed:
            self._summed[key] = self._sum_up(*key)
        return self._summed[key]

    def _sum_up(self, measure: Measure, rows: int) -> list[tuple[str, float, float]]:
        rows = rows & ~self.totals or rows
        if rows.bit_count() < 2:
            return [("cell", measure.values[rows.bit_length() - 1] * measure.scale, 1)] if rows else []
        chosen = each_row(rows)
        values = [measure.values[row] for row in chosen]
        total = sum(values) * measure.scale
        if not measure.is_average:
            return [("sum", total, 1), ("mean", total / len(values), 0.1)]
        ways = [("sum", total, 0.02), ("mean", total / len(values), 0.5)]
        for count in (each.values for each in self.measures[:8] if not each.is_average):
            if whole := sum(weights := [count.get(row, 0) for row in chosen]):
                ways.append(("mean", sum(map(mul, values, weights)) * measure.scale / whole, 0.4))
        return ways


def each_row(rows: int) -> list[int]:
    found = []
    while rows:
        found.append(highest := rows.bit_length() - 1)
        rows ^= 1 << highest
    return found[::-1]


def _words_of(name: str) -> str:
    return _BETWEEN_WORDS.sub(" ", name.replace("%", " pct")).lower().strip()


def _measure(name: str, cells: Sequence[str | None], values: dict[int, float]) -> Measure:
    parts, largest = name.split(), max(map(abs, values.values()))
    is_named_so = "pct" in name or "perc" in name
    is_fraction = largest <= (1.5 if is_named_so else 10) and any(value % 1 for value in values.values())
    is_written_so = any("%" in (cell or "") for cell in cells[:3])
    is_below_one = is_fraction and largest <= 1
    is_short = all(round(value, 2) == value for value in values.values())  # A fee of 0.04 may be 0.04%.
    is_rate = not words.RATE.isdisjoint(parts) or is_written_so or is_below_one
    return Measure(
        frozenset(key_of(without_periods(name)).split()),
        is_rate=is_rate,
        is_money=not words.MONEY.isdisjoint(parts),
        is_fraction=is_fraction,
        is_average=is_rate or not words.AVERAGE.isdisjoint(parts),
        may_be_percent=not is_below_one or is_written_so or is_named_so or is_short,
        scale=next((words.COLUMN_SCALES[word] for word in parts[1:] if word in words.COLUMN_SCALES), 1.0),
    )
