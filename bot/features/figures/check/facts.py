"""A result as facts: each number in it, with what it measures and the labels of its row."""

import math
import re
from dataclasses import dataclass, field

from bot.features.figures.check import words
from bot.model import Table

# A label is text in lower case, or a period: "@y2026", "@q1", "@m3" or "@d14". None stands for any.
Labels = tuple[str | None, ...]
Selection = tuple[frozenset[str] | None, ...]  # The labels wanted in each dimension. None takes all.

TOTALS = ("total", "all", "overall", "grand total")
_DATE = re.compile(r"((?:19|20)\d\d)-(\d\d)(?:-(\d\d))?(?:[T ]00:00:00\S*)?")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


@dataclass(frozen=True, slots=True, eq=False)
class Measure:
    name: str
    words: frozenset[str]
    is_rate: bool
    is_money: bool
    is_fraction: bool  # Its values may be percentages divided by 100.
    scale: float  # As in a column "revenue_k".


@dataclass(frozen=True, slots=True)
class Fact:
    measure: Measure
    labels: Labels
    value: float
    row: int
    column: int


@dataclass(eq=False)
class Facts:
    table: Table
    dimensions: list[list[str]]  # The labels of each, in the order of the rows.
    by_measure: dict[Measure, list[Fact]]
    _selected: dict[tuple[Measure, Selection], list[Fact]] = field(default_factory=dict)

    def select(self, measure: Measure, selection: Selection) -> list[Fact]:
        if (key := (measure, selection)) not in self._selected:
            found = self.by_measure[measure]
            for at, wanted in enumerate(selection):
                if wanted is not None:
                    found = [fact for fact in found if fact.labels[at] in wanted or fact.labels[at] is None]
            self._selected[key] = found
        return self._selected[key]


def tokens(text: str) -> list[str]:
    """Split a text into words without case or plural, so that "Stores" and "store" are one."""
    return [stem(word) for word in re.findall(r"[^\W_]+", text)]


def stem(word: str) -> str:
    word = word.casefold()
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
    names = [re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", column.name).lower() for column in table.columns]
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


def _names_rows(name: str, cells: list[str | None]) -> bool:
    last = name.split()[-1:] or [""]
    return bool(words.NAMING.fullmatch(last[0])) and all((cell or "0").isdigit() for cell in cells)


def _is_period(name: str, cells: list[str | None]) -> bool:
    return _names_rows(name, cells) and all(
        (_dimensions(name, [cell])[0][0] or "@")[0] == "@" for cell in cells[:3]
    )


def _measure(name: str, cells: list[str | None], numbers: list[float | None]) -> Measure:
    values = [abs(value) for value in numbers if value is not None]
    is_fraction = max(values, default=0) <= 10 and any(value % 1 for value in values)
    is_rate = bool(words.RATE.search(name)) or any("%" in (cell or "") for cell in cells[:3])
    scale = next((words.COLUMN_SCALES[word] for word in name.split()[1:] if word in words.COLUMN_SCALES), 1.0)
    is_rate |= is_fraction and max(values) <= 1
    return Measure(name, frozenset(tokens(name)), is_rate, bool(words.MONEY.search(name)), is_fraction, scale)


def _dimensions(name: str, cells: list[str | None]) -> list[list[str | None]]:
    """A column of dates gives a dimension each for year, month and day. Any other gives one."""
    distinct = {cell: _periods(name, cell) for cell in set(cells) if cell}
    if distinct and all(distinct.values()) and len(set(map(len, distinct.values()))) == 1:
        width = len(next(iter(distinct.values())))
        return [[distinct[cell][at] if cell else None for cell in cells] for at in range(width)]
    # A bare number names a row only with its column's word, as in "store 12".
    lead = f"{stem(name.split()[0])} " if name.split() and all(cell.isdigit() for cell in distinct) else ""
    text = {cell: lead + " ".join(tokens(cell[:80])) for cell in distinct}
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
