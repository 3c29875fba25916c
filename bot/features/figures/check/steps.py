"""What a step of arithmetic, or two, makes of the values in a result or of a report's other figures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations
from operator import itemgetter

from bot.features.figures.check.claims import Claim
from bot.features.figures.check.readings import Quantity, Reading
from bot.render.figures import Figure, Unit

MAX_FIRST_STEPS = 40  # That a second step may start from, with another value of the same rows.
MAX_STATED_PAIRS = 8
Pair = tuple[Quantity, Quantity, float]  # With its weight.
Step = tuple[str, float, float]  # How, the value, and how likely a writer is to take this step.


def one_step(claim: Claim, quantities: Sequence[Quantity], most_pairs: int) -> list[Reading]:
    return _readings(claim, _kindred(quantities, most_pairs))


def from_stated(claim: Claim, stated: Sequence[Quantity]) -> list[Reading]:
    """Figures that stand together may be combined even if their rows have nothing in common."""
    pairs = [(a, b, _kinship(a, b) or a.weight * b.weight * 0.2) for a, b in combinations(stated, 2)]
    return _readings(claim, _heaviest(pairs, MAX_STATED_PAIRS))


def _kindred(quantities: Sequence[Quantity], count: int) -> list[Pair]:
    return _heaviest(
        [(a, b, weight) for a, b in combinations(quantities, 2) if (weight := _kinship(a, b))], count
    )


def _heaviest(pairs: list[Pair], count: int) -> list[Pair]:
    return sorted(pairs, key=itemgetter(2), reverse=True)[:count]


def two_steps(claim: Claim, quantities: Sequence[Quantity]) -> list[Reading]:
    """Compare one step's result between rows, as "its share rose 4 points" does, or go on from it."""
    first = [step for pair in _kindred(quantities, 2 * MAX_FIRST_STEPS) for step in _first_steps(*pair)]
    first.sort(key=lambda step: -step.weight)
    alike, of_rows = defaultdict(list), defaultdict(list)
    for step in first:
        alike[step.measure].append(step)
    for each in quantities:
        of_rows[each.groups].append(each)
    onward = [(a, b, a.weight * b.weight * 0.1) for a in first[:MAX_FIRST_STEPS] for b in of_rows[a.groups]]
    return [each for steps in alike.values() for each in one_step(claim, steps[:8], 28)] + _readings(
        claim, onward
    )


def from_written(figure: Figure, others: Sequence[float]) -> list[Reading]:
    """A writer often works from the rounded figures that they have just written."""
    values = []
    for a, b in permutations(others, 2):
        values += [abs(a - b), a + b] if figure.unit is not Unit.TIMES else []
        if b and figure.unit is Unit.PERCENT:
            values += [100 * a / b, abs(100 * a / b - 100), 100 - a - b]
        elif b and figure.unit is not Unit.POINTS:
            values += [a / b, a * b, a * b / 100]
    for a, b, c in combinations(others, 3) if figure.unit is Unit.AMOUNT else ():
        values += map(abs, (a + b + c, a + b - c, a - b + c, a - b - c))
    for a in others:
        values += [abs(100 - a)] if figure.unit is Unit.PERCENT else [a * 12, a / 12, a / 2]
    return [Reading(value, 1 / len(values), "neighbours") for value in values if figure.fits(value)]


def _kinship(a: Quantity, b: Quantity) -> float:
    """Weigh a pair. Only those that share their measure or their rows can sensibly be combined."""
    if a.measure == b.measure:
        is_near = len(a.groups ^ b.groups) <= 2
        return 0 if a.groups == b.groups else a.weight * b.weight * (1 if is_near else 0.2)
    if a.groups == b.groups:
        return a.weight * b.weight * (0.7 if a.how == b.how else 0.1)
    is_part_of_the_other = a.result is not b.result and (a.groups < b.groups or b.groups < a.groups)
    return a.weight * b.weight * 0.2 if is_part_of_the_other else 0


def _first_steps(a: Quantity, b: Quantity, weight: float) -> Iterator[Quantity]:
    if not (a.value and b.value):
        return
    # What the two have in common stays, so that "Europe's share" can be compared between years.
    is_same = a.measure == b.measure
    groups, rest = a.groups & b.groups if is_same else a.groups | b.groups, (a.result, a.cells + b.cells)
    for x, y in ((a, b), (b, a)):
        of = (x.measure, y.measure, x.groups - groups, y.groups - groups)
        is_per = x.is_money and not y.is_money
        yield Quantity(x.value / y.value, weight, "ratio", ("/", of), groups, not is_per, is_per, *rest)
        yield Quantity(
            x.value - y.value, weight, "difference", ("-", of), groups, a.is_rate, a.is_money, *rest
        )
    if not is_same:
        both, is_money = frozenset((a.measure, b.measure)), a.is_money or b.is_money
        yield Quantity(a.value + b.value, weight / 3, "sum", ("+", both), groups, False, is_money, *rest)
        yield Quantity(a.value * b.value, weight / 3, "product", ("*", both), groups, False, is_money, *rest)


def _readings(claim: Claim, pairs: Iterable[Pair]) -> list[Reading]:
    steps, is_money, cues = _STEPS[claim.figure.unit], claim.figure.is_money, claim.cues
    return [
        Reading(abs(value), weight * likely * cues[how], how, a.result, cells)
        for a, b, weight in pairs
        for cells in [a.cells + b.cells]
        for how, value, likely in steps(a, b, is_money)
    ]


def _is_part(a: Quantity, b: Quantity) -> bool:
    """Tell whether one is a total that the other is part of."""
    return a.measure == b.measure and "sum" in (a.how, b.how) and (a.groups < b.groups or b.groups < a.groups)


def _leaves_a_cell(a: Quantity, b: Quantity) -> bool:
    """A total less all but one of its rows is only that row's cell, and must be judged as one."""
    (measure, rows), (other, other_rows) = a.cells[0], b.cells[0]
    return (
        measure is other and "sum" in (a.how, b.how) and ((rows ^ other_rows) & measure.rows).bit_count() == 1
    )


def _amounts(a: Quantity, b: Quantity, is_money: bool) -> Iterator[Step]:
    is_same = a.measure == b.measure
    is_alike = is_same or (a.is_money == b.is_money and a.is_rate == b.is_rate)
    fit = (1 if a.is_money == is_money else 0.2) * (0.2 if a.is_rate else 1)
    if is_alike and not _leaves_a_cell(a, b):
        yield "difference", a.value - b.value, fit * (0.2 if _is_part(a, b) else 0.6 if is_same else 1)
    if is_same:
        return
    if is_alike:
        yield "sum", a.value + b.value, fit / 5
    for x, y in ((a, b), (b, a)):
        if y.value and not (x.is_rate or y.is_rate):
            yield "ratio", x.value / y.value, 1.5 if x.is_money == is_money and not y.is_money else 0.1
        if y.is_rate and not x.is_rate:
            part = y.value if abs(y.value) <= 1 else y.value / 100
            yield from (("product", x.value * part, 0.5), ("product", x.value * (1 - part), 0.2))
    if not (a.is_rate or b.is_rate):
        yield "product", a.value * b.value, 0.2


def _percentages(a: Quantity, b: Quantity, is_money: bool) -> Iterator[Step]:
    if not (a.value and b.value):
        return
    is_same, is_part = a.measure == b.measure, _is_part(a, b)
    if not is_same and (a.is_rate != b.is_rate or a.is_money != b.is_money):
        fit = 0.05
    else:
        fit = 0.3 if a.is_rate else 1
    small, large = sorted((a.value, b.value), key=abs)
    yield "ratio", 100 * small / large, fit * (2 if is_part else 0.2 if is_same else 2.5)
    yield "change", 100 * (small / large - 1), fit * (0.1 if is_part else 0.7)
    if not is_part:
        yield "change", 100 * (large / small - 1), fit
        yield "ratio", 100 * large / small, fit * (0.03 if is_same else 0.4)
    if not is_same and small + large:
        yield from (("share", 100 * each / (small + large), fit / 5) for each in (small, large))
    if a.is_rate and b.is_rate:
        yield from ((how, value, likely / 5) for how, value, likely in _points(a, b, is_money))
        if not is_same:
            yield "sum", (a.value + b.value) * (100 if abs(large) <= 1 else 1), 0.1


def _points(a: Quantity, b: Quantity, is_money: bool) -> Iterator[Step]:
    is_fraction = a.is_rate and b.is_rate and max(abs(a.value), abs(b.value)) < 3
    if is_fraction:
        yield "difference", 100 * (a.value - b.value), 1
    if a.is_rate == b.is_rate and not a.is_money:
        yield "difference", a.value - b.value, 0.1 if is_fraction else 1 if a.is_rate else 0.3


def _multiples(a: Quantity, b: Quantity, is_money: bool) -> Iterator[Step]:
    if a.value and b.value:
        small, large = sorted((abs(a.value), abs(b.value)))
        yield from (("ratio", large / small, 0.2 if _is_part(a, b) else 1), ("ratio", small / large, 0.1))


_STEPS = {Unit.AMOUNT: _amounts, Unit.PERCENT: _percentages, Unit.POINTS: _points, Unit.TIMES: _multiples}
