"""Pair the columns of two results, and tell those that name a row from those that measure it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from bot.model import Column, Row
from bot.render import cells
from bot.render.columns import names_rows

# A warehouse adds floats up in any order, so their last digits differ between runs over the same data.
NOISE = Decimal("1e-12")
NOISELESS_DIGITS = 11


@dataclass(frozen=True, slots=True)
class Paired:
    """A column that both results have."""

    column: Column
    old_index: int
    new_index: int
    is_number: bool
    is_label: bool
    scale: Decimal  # The size of its largest number among the first rows.

    @property
    def is_float(self) -> bool:
        return cells.type_name(self.column) in cells.FLOAT_TYPES

    def number(self, value: str | None) -> Decimal | None:
        if not (self.is_number and value):
            return None
        return exact if (exact := cells.number(value)) is not None else cells.written_number(value)

    def change(self, old: str | None, new: str | None) -> Decimal | None:
        """Give the difference, if both are numbers. It is zero for the same number written in two ways."""
        before, now = self.number(old), self.number(new)
        if before is None or now is None:
            return None
        if not self.is_float:
            return now - before
        size = max(abs(before), abs(now))
        # A sum that should be zero is left with the noise of its terms, whose size only the column shows.
        noise = NOISE * (self.scale if size < NOISE * self.scale else size)
        if abs(now - before) <= noise:
            return Decimal(0)
        return round(now - before, NOISELESS_DIGITS + 1 - size.adjusted()).normalize()

    def differs(self, old: str | None, new: str | None) -> bool:
        return old != new and self.change(old, new) != 0

    def canonical(self, value: str | None) -> str | None:
        """Write a value so that equal ones are the same text."""
        if (number := self.number(value)) is None:
            return value
        if self.is_float:
            return f"{number:z.{NOISELESS_DIGITS}e}" if number else "0"
        text = f"{number:zf}"
        return text.rstrip("0").removesuffix(".") if "." in text else text


def pair(
    old: Sequence[Column], new: Sequence[Column], old_rows: Sequence[Row], new_rows: Sequence[Row]
) -> list[Paired]:
    """Pair columns by name, in their new order. The rows are the first of each result."""
    old_places, paired = _places(old), []
    for name, index in _places(new).items():
        if (old_index := old_places.get(name)) is not None:
            values = [row[old_index] for row in old_rows] + [row[index] for row in new_rows]
            paired.append(_describe(new[index], old_index, index, [value for value in values if value]))
    return paired


def _places(columns: Sequence[Column]) -> dict[tuple[str, int], int]:
    """Two columns can have one name, so each goes by its name and by how many came before it."""
    seen, places = Counter[str](), {}
    for index, column in enumerate(columns):
        name = column.name.casefold()
        places[name, seen[name]] = index
        seen[name] += 1
    return places


def _describe(column: Column, old_index: int, new_index: int, values: list[str]) -> Paired:
    if cells.kind_of(column, values) == "number":
        numbers = [number for number in map(cells.number, values) if number is not None]
        is_number, is_label = True, bool(numbers) and names_rows(column.name, numbers)
    else:
        # SQL can format a measure as text, as in "$1,250". Bare digits in text are more likely a code.
        written = [cells.written_number(value) for value in values]
        is_number = None not in written and not all(value.isdecimal() for value in values)
        numbers, is_label = [number for number in written if number is not None], not is_number
    return Paired(
        column, old_index, new_index, is_number, is_label, max(map(abs, numbers), default=Decimal(0))
    )
