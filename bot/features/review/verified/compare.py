"""Do two results hold the same values? Column names, column order, row order and rounding do not count."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from itertools import islice

from bot.model import Table
from bot.render import cells
from bot.render.document import counted

NOISE = Decimal("1e-12")  # A warehouse adds floats up in any order, so their last digits differ.
# Rounding that moves a value by more than this share of its column's largest could hide a real change.
COARSE = Decimal("0.05")
MAX_PAIRINGS = 200

Value = Decimal | str | None


class Standing(StrEnum):
    """From best to worst."""

    SAME = "same"
    UNKNOWN = "could not tell"
    CHANGED = "changed"


@dataclass(frozen=True, slots=True)
class Finding:
    standing: Standing
    reason: str = ""  # It holds no value from the rows, since it ends up in logs of builds.


SAME = Finding(Standing.SAME)


def unknown(reason: str) -> Finding:
    return Finding(Standing.UNKNOWN, reason)


def compare_all(verified: Sequence[Table], answered: Sequence[Table]) -> Finding:
    """Each verified result must be in one of the agent's, which may have others beside it."""
    best = (min((compare(each, other) for other in answered), key=_rank) for each in verified)
    return max(best, key=_rank)


def compare(verified: Table, answered: Table) -> Finding:
    """The agent's result may have more columns."""
    shorter, longer = sorted((verified, answered), key=lambda each: (len(each.rows), not each.is_whole))
    if shorter.is_whole and len(shorter.rows) < len(longer.rows):
        counts = [
            f"{'' if t.is_whole else 'at least '}{counted(len(t.rows), 'row')}" for t in (answered, verified)
        ]
        return Finding(
            Standing.CHANGED, "The agent’s result has {}, and the verified one {}.".format(*counts)
        )
    if not (verified.is_whole and answered.is_whole):
        return unknown("A result is too long to compare, or its rows could not all be fetched.")
    # A sum over no rows is one row of NULL, and says no more than an empty result does.
    if all(value is None for table in (verified, answered) for row in table.rows for value in row):
        return unknown("Neither query returns any values.")
    wanted, given = _columns(verified), _columns(answered)
    if len(given) < len(wanted):
        found = _find(given, wanted)
        lacks = unknown("The agent’s result agrees, but lacks some of the verified columns.")
        return found if found.standing is Standing.CHANGED else lacks
    return _find(wanted, given)


@dataclass(frozen=True, slots=True)
class _Column:
    name: str
    values: Sequence[Value]  # Numbers only if all of them are.
    order: list[int]  # Its rows, by value.
    unit: Decimal  # What its last digit stands for.
    size: Decimal  # Of its largest number.
    is_float: bool


@dataclass(frozen=True, slots=True)
class _Match:
    """Two columns with the same values. Equal values have the same label, and there is one for each row."""

    index: int
    wanted: list[int]
    given: list[int]
    is_coarse: bool


def _find(wanted: list[_Column], given: list[_Column]) -> Finding:
    """Look for a column of `given` for each of `wanted`, such that their rows are the same."""
    choices = [
        sorted(
            filter(None, (_match(column, other, index) for index, other in enumerate(given))),
            key=lambda match: (match.is_coarse, given[match.index].name != column.name),
        )
        for column in wanted
    ]
    if not all(choices):
        return Finding(Standing.CHANGED, f"The values of “{wanted[choices.index([])].name}” differ.")
    pairings = _pairings(choices, ())
    for pairing in islice(pairings, MAX_PAIRINGS + len(wanted)):
        if pairing:
            return _doubt_about(pairing, wanted, given) or SAME
    if next(pairings, None) is not None:
        return unknown("Too many columns are alike to pair them.")
    return Finding(Standing.CHANGED, "The same values stand in different rows.")


def _pairings(choices: list[list[_Match]], begun: tuple[_Match, ...]) -> Iterator[tuple[_Match, ...]]:
    """Yield each step of the search: a pairing of all the columns whose rows agree, or else an empty one."""
    for match in choices[len(begun)]:
        if any(match.index == each.index for each in begun):
            continue
        pairing = (*begun, match)
        wanted, given = (each.wanted for each in pairing), (each.given for each in pairing)
        if Counter(zip(*wanted, strict=True)) != Counter(zip(*given, strict=True)):
            yield ()
        elif len(pairing) == len(choices):
            yield pairing
        else:
            yield ()
            yield from _pairings(choices, pairing)


def _doubt_about(pairing: Sequence[_Match], wanted: list[_Column], given: list[_Column]) -> Finding | None:
    if any(match.is_coarse for match in pairing):
        return unknown("The values agree only if one side is rounded very coarsely.")
    # A spare column could hold the right value by chance, while the one with the right name is wrong.
    spare = {each.name for index, each in enumerate(given) if all(index != m.index for m in pairing)}
    for column, match in zip(wanted, pairing, strict=True):
        if column.name in spare and given[match.index].name != column.name:
            return unknown(f"The values of “{column.name}” are found only under another name.")
    return None


def _columns(table: Table) -> list[_Column]:
    return [_column(table, index) for index in range(len(table.columns))]


def _column(table: Table, index: int) -> _Column:
    column, texts = table.columns[index], [row[index] for row in table.rows]
    is_float = cells.type_name(column) in cells.FLOAT_TYPES
    numbers = [None if text is None else _number(text) for text in texts]
    present = [number.normalize() if is_float else number for number in numbers if number is not None]
    if len(present) < len(texts) - texts.count(None) or not present:
        if cells.all_midnight(texts):  # A date, and the timestamp at which it starts, are the same day.
            texts = [text and text[:10] for text in texts]
        order = sorted(range(len(texts)), key=lambda row: (texts[row] is None, texts[row] or ""))
        return _Column(column.name.casefold(), texts, order, Decimal(0), Decimal(0), False)
    order = sorted(range(len(texts)), key=lambda row: (numbers[row] is None, numbers[row] or 0))
    unit = Decimal(1).scaleb(min(0, *(int(number.as_tuple().exponent) for number in present)))
    return _Column(column.name.casefold(), numbers, order, unit, max(map(abs, present)), is_float)


def _number(text: str) -> Decimal | None:
    if cells.LEADING_ZERO.match(text):  # A code, such as 007.
        return None
    return number if (number := cells.number(text)) is not None else cells.written_number(text)


def _match(wanted: _Column, given: _Column, index: int) -> _Match | None:
    """Walk both columns in order of value. Rounding never changes that order, so like meets like."""
    size = max(wanted.size, given.size)
    noise = NOISE * size if wanted.is_float or given.is_float else Decimal(0)
    rounding = max(wanted.unit, given.unit) / 2

    def differ(a: Value, b: Value, allowed: Decimal) -> bool:
        return abs(a - b) > allowed if isinstance(a, Decimal) and isinstance(b, Decimal) else a != b

    labels, label, is_coarse = ([0] * len(wanted.order), [0] * len(given.order)), 0, False
    last: tuple[Value, Value] = (None, None)
    for row, other in zip(wanted.order, given.order, strict=True):
        a, b = wanted.values[row], given.values[other]
        if differ(a, b, rounding + noise):
            return None
        is_coarse = is_coarse or differ(a, b, COARSE * size)
        label += differ(a, last[0], noise) and differ(b, last[1], noise)
        labels[0][row] = labels[1][other] = label
        last = (a, b)
    return _Match(index, *labels, is_coarse)


def _rank(finding: Finding) -> int:
    return list(Standing).index(finding.standing)
