"""A result as facts: each number in it, with what it measures and the labels of its row."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bot.features.figures.check import words
from bot.model import Table

# A label is text in lower case, or a period: "@y2026", "@q1", "@m3" or "@d14". None stands for any.
Labels = tuple[str | None, ...]
Selection = tuple[frozenset[str] | None, ...]  # The labels wanted in each dimension. None takes all.

TOTALS = frozenset(("total", "all", "overall", "grand total"))
WORD = re.compile(r"\d+(?:,\d{3})+|[^\W_]+")
_DATE = re.compile(r"((?:19|20)\d\d)-(\d\d)(?:-(\d\d))?(?:[T ]00:00:00\S*)?")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


@dataclass(frozen=True, slots=True, eq=False)
class Measure:
    name: str
    words: frozenset[str]
    is_rate: bool
    is_money: bool
    is_fraction: bool  # Its values may be percentages divided by 100.
    is_average: bool  # Its rows cannot be added up.
    may_be_percent: bool  # Its values may be percentages as they stand.
    scale: float  # As in a column "revenue_k".


class Fact(NamedTuple):
    measure: Measure
    labels: Labels
    value: float
    row: int
    column: int


class Summary(NamedTuple):
    how: str
    value: float
    likely: float
    facts: list[Fact]


@dataclass(eq=False)
class Facts:
    table: Table
    dimensions: list[list[str]]  # The labels of each, in the order of the rows.
    by_measure: dict[Measure, list[Fact]]
    _by_size: dict[Measure, list[Fact]] = field(default_factory=dict)
    _by_label: dict[tuple[Measure, int], dict[str | None, list[Fact]]] = field(default_factory=dict)
    _summed: dict[tuple[Measure, Selection], list[Summary]] = field(default_factory=dict)
    _selected: dict[tuple[Measure, Selection], list[Fact]] = field(default_factory=dict)

    @cached_property
    def label_sets(self) -> list[frozenset[str]]:
        return list(map(frozenset, self.dimensions))

    def between(self, measure: Measure, low: float, high: float) -> list[Fact]:
        """Find a measure's facts by their size, whatever their sign."""
        if measure not in self._by_size:
            self._by_size[measure] = sorted(self.by_measure[measure], key=_size)
        facts = self._by_size[measure]
        return facts[bisect_left(facts, low, key=_size) : bisect_right(facts, high, key=_size)]

    def select(self, measure: Measure, selection: Selection) -> list[Fact]:
        if (key := (measure, selection)) not in self._selected:
            wanted = [(at, labels) for at, labels in enumerate(selection) if labels is not None]
            found = self.by_measure[measure]
            if wanted:
                at, labels = wanted.pop(0)
                with_label = self._with_label(measure, at)
                found = [fact for label in (*sorted(labels), None) for fact in with_label.get(label, ())]
            for at, labels in wanted:
                found = [fact for fact in found if fact.labels[at] in labels or fact.labels[at] is None]
            self._selected[key] = found
        return self._selected[key]

    def has_rows(self, selection: Selection) -> bool:
        return any(self.select(measure, selection) for measure in self._fullest)

    @cached_property
    def _fullest(self) -> list[Measure]:
        return sorted(self.by_measure, key=lambda each: -len(self.by_measure[each]))[:1]

    def _with_label(self, measure: Measure, dimension: int) -> dict[str | None, list[Fact]]:
        if (key := (measure, dimension)) not in self._by_label:
            self._by_label[key] = {}
            for fact in self.by_measure[measure]:
                self._by_label[key].setdefault(fact.labels[dimension], []).append(fact)
        return self._by_label[key]

    def summed_up(self, measure: Measure, selection: Selection) -> list[Summary]:
        """Give the ways to make one value of a measure in some rows."""
        if (key := (measure, selection)) not in self._summed:
            self._summed[key] = list(self._sum_up(measure, selection))
        return self._summed[key]

    def _sum_up(self, measure: Measure, selection: Selection) -> Iterator[Summary]:
        facts = self.select(measure, selection)
        if len(facts) > 1 and any(TOTALS & labels for labels in self.label_sets):
            facts = [fact for fact in facts if TOTALS.isdisjoint(fact.labels)]
        total = sum(fact.value for fact in facts) * measure.scale
        if len(facts) == 1:
            yield Summary("cell", total, 1, facts)
        elif facts:
            yield Summary("sum", total, 0.05 if measure.is_average else 1, facts)
            yield Summary("mean", total / len(facts), 0.6 if measure.is_average else 0.3, facts)
        for count in self.by_measure if measure.is_average and len(facts) > 1 else ():
            weights = {fact.labels: fact.value for fact in self.select(count, selection)}
            if not count.is_average and (whole := sum(weights.get(fact.labels, 0) for fact in facts)):
                weighted = sum(fact.value * weights.get(fact.labels, 0) for fact in facts) * measure.scale
                yield Summary("mean", weighted / whole, 0.4, facts)


def _size(fact: Fact) -> float:
    return abs(fact.value)


def tokens(text: str) -> list[str]:
    """Split a text into words without case or plural, so that "Stores" and "store" are one."""
    return [stem(word) for word in WORD.findall(text)]


def stem(word: str) -> str:
    word = word.casefold().replace(",", "")
    return word[:-1] if len(word) > 3 and word.endswith("s") else word


def number_in(cell: str | None) -> float | None:
    """Read a cell as a number, also if the SQL has formatted it."""
    try:
        value = float((cell or "").strip("$€£¥% ").replace(",", ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def read(table: Table) -> Facts:
    columns = [[row[at] if at < len(row) else None for row in table.rows] for at in range(len(table.columns))]
    names = [_words_of(column.name) for column in table.columns]
    numbers = [list(map(number_in, cells)) for cells in columns]
    labels: list[list[str | None]] = []
    measured = []
    for at, (name, cells, values) in enumerate(zip(names, columns, numbers, strict=True)):
        is_numeric = all(value is not None or not cell for cell, value in zip(cells, values, strict=True))
        if is_numeric:
            measured.append(at)
        if not is_numeric or _names_rows(name, cells):
            labels += [each for each in _dimensions(name, cells) if len(set(each)) > 1]
    measured = [at for at in measured if not _is_period(names[at], columns[at])]
    # Columns such as revenue_2025 and revenue_2026 are one measure in two years.
    years = {at: f"@y{found[0]}" for at in measured if len(found := _YEAR.findall(names[at])) == 1}
    years = years if len(set(years.values())) > 1 else {}
    measures: dict[str, Measure] = {}
    by_measure: dict[Measure, list[Fact]] = {}
    row_labels = list(zip(*labels, strict=True)) if labels else [()] * len(table.rows)
    for at in measured:
        name = " ".join(_YEAR.sub("", names[at]).split()) if at in years else names[at]
        measure = measures.setdefault(name, _measure(name, columns[at], numbers[at]))
        year = (years.get(at),) if years else ()
        by_measure.setdefault(measure, []).extend(
            Fact(measure, row_labels[row] + year, value, row, at)
            for row, value in enumerate(numbers[at])
            if value is not None
        )
    dimensions = [[label for label in dict.fromkeys(each) if label] for each in labels]
    return Facts(table, dimensions + ([sorted(set(years.values()))] if years else []), by_measure)


def _words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[\W_]+", " ", name.replace("%", " pct")).lower().strip()


def _names_rows(name: str, cells: list[str | None]) -> bool:
    last = name.split()[-1:] or [""]
    return bool(words.NAMING.fullmatch(last[0])) and all((cell or "0").isdigit() for cell in cells)


def _is_period(name: str, cells: list[str | None]) -> bool:
    return _names_rows(name, cells) and all(
        (_dimensions(name, [cell])[0][0] or "@")[0] == "@" for cell in cells[:3]
    )


def _measure(name: str, cells: list[str | None], numbers: list[float | None]) -> Measure:
    values = [abs(value) for value in numbers if value is not None]
    is_named_so = bool(re.search("pct|perc", name))
    is_fraction = max(values, default=0) <= (1.5 if is_named_so else 10) and any(
        value % 1 for value in values
    )
    is_written_so = any("%" in (cell or "") for cell in cells[:3])
    is_rate = bool(words.RATE.search(name)) or is_written_so
    scale = next((words.COLUMN_SCALES[word] for word in name.split()[1:] if word in words.COLUMN_SCALES), 1.0)
    is_below_one = is_fraction and max(values) <= 1
    return Measure(
        name,
        frozenset(tokens(name)),
        is_rate=is_rate or is_below_one,
        is_money=bool(words.MONEY.search(name)),
        is_fraction=is_fraction,
        is_average=is_rate or is_below_one or bool(words.AVERAGE.search(name)),
        may_be_percent=not is_below_one or is_written_so or is_named_so,
        scale=scale,
    )


def _dimensions(name: str, cells: list[str | None]) -> list[list[str | None]]:
    """A column of dates gives a dimension each for year, month and day. Any other gives one."""
    distinct = {cell: _periods(name, cell) for cell in set(cells) if cell}
    if distinct and all(distinct.values()) and len(set(map(len, distinct.values()))) == 1:
        width = len(next(iter(distinct.values())))
        return [[distinct[cell][at] if cell else None for cell in cells] for at in range(width)]
    # A short number names a row only with its column's word, as in "store 12".
    lead = (
        f"{stem(name.split()[0])} "
        if name.split() and all(re.fullmatch(r"\d{1,3}", cell) for cell in distinct)
        else ""
    )
    text = {cell: lead + " ".join(tokens(re.sub(r"^\d\d?[.)] ", "", cell[:80]))) for cell in distinct}
    return [[text[cell] if cell else "null" for cell in cells]]


def _periods(name: str, cell: str) -> list[str]:
    if date := _DATE.fullmatch(cell):
        within = f"@q{(int(date[2]) + 2) // 3}" if "quarter" in name else f"@m{int(date[2])}"
        return [f"@y{date[1]}", within, *([f"@d{int(date[3])}"] if date[3] else [])]
    year = [f"@y{found}" for found in _YEAR.findall(cell)[:1]]
    rest = re.sub(r"(?i)fy|[\W_]", "", _YEAR.sub("", cell)).lower()
    if year and not rest:
        return year if not cell.isdigit() or re.search("year|yr|fy|jahr|cohort", name) else []
    if re.fullmatch("q[1-4]", rest):
        return [*year, f"@{rest}"]
    if rest in words.MONTHS:
        return [*year, f"@m{words.MONTHS[rest]}"]
    for word, letter, most in (("month", "m", 12), ("quarter", "q", 4)):
        if word in name.split() and rest.isdecimal() and len(rest) < 3 and 1 <= int(rest) <= most:
            return [*year, f"@{letter}{int(rest)}"]
    return []
