"""What a step of arithmetic, or two, makes of the values in a result."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bot.features.figures.check.claims import Claim
from bot.features.figures.check.facts import Measure
from bot.features.figures.check.numbers import Unit
from bot.features.figures.check.readings import Quantity, Reading

MAX_FIRST_STEPS = 60  # That a second step may start from, with another value of the same rows.


def one_step(claim: Claim, quantities: Sequence[Quantity]) -> Iterator[Reading]:
    for a, b in itertools.combinations(quantities, 2):
        if weight := _kinship(a, b):
            yield from _readings(claim, a, b, weight)


def two_steps(claim: Claim, quantities: Sequence[Quantity]) -> Iterator[Reading]:
    """Compare one step's result between rows, as "its share rose 4 points" does, or go on from it."""
    first = [step for a, b in itertools.combinations(quantities, 2) for step in _first_steps(a, b)]
    first.sort(key=lambda step: -step.weight)
    alike, of_rows = defaultdict(list), defaultdict(list)
    for step in first[: MAX_FIRST_STEPS * 8]:
        alike[step.measure].append(step)
    for each in quantities:
        of_rows[each.rows].append(each)
    for steps in alike.values():
        yield from one_step(claim, steps[:8])
    for step in first[:MAX_FIRST_STEPS]:
        for other in of_rows[step.rows]:
            yield from _readings(claim, step, other, step.weight * other.weight * 0.1)


def _kinship(a: Quantity, b: Quantity) -> float:
    """Weigh a pair. Only those that share their measure or their rows can sensibly be combined."""
    if a.measure == b.measure:
        return 0 if a.rows == b.rows else a.weight * b.weight * (1 if len(a.rows ^ b.rows) <= 2 else 0.2)
    if a.rows == b.rows:
        return a.weight * b.weight * (0.7 if a.how == b.how else 0.1)
    is_part_of_the_other = a.source is not b.source and (a.rows < b.rows or b.rows < a.rows)
    return a.weight * b.weight * 0.2 if is_part_of_the_other else 0


def _first_steps(a: Quantity, b: Quantity) -> Iterator[Quantity]:
    if not (weight := _kinship(a, b)) or not (a.value and b.value):
        return
    # What the two have in common stays, so that "Europe's share" can be compared between years.
    is_same = a.measure == b.measure
    rows, facts = a.rows & b.rows if is_same else a.rows | b.rows, (*a.facts[:2], *b.facts[:2])
    for x, y in ((a, b), (b, a)):
        measures = (x.measure, y.measure, x.rows - rows, y.rows - rows)
        yield Quantity(x.value / y.value, weight, "ratio", ("/", measures), rows, True, a.source, facts)
        yield Quantity(
            x.value - y.value, weight, "difference", ("-", measures), rows, a.is_rate, a.source, facts
        )
    if not is_same:
        measures = (frozenset((a.measure, b.measure)), None, rows, rows)
        yield Quantity(a.value + b.value, weight / 3, "sum", ("+", measures), rows, False, a.source, facts)
        yield Quantity(
            a.value * b.value, weight / 3, "product", ("*", measures), rows, False, a.source, facts
        )


def _readings(claim: Claim, a: Quantity, b: Quantity, weight: float) -> Iterator[Reading]:
    facts, cues = (*a.facts[:3], *b.facts[:3]), claim.cues
    for how, value, likely in _STEPS[claim.figure.unit](a, b, claim.figure.is_money):
        yield Reading(abs(value), weight * likely * cues[how], how, a.source, facts)


def _is_part(a: Quantity, b: Quantity) -> bool:
    """Tell whether one is a total that the other is part of."""
    return a.measure == b.measure and "sum" in (a.how, b.how) and (a.rows < b.rows or b.rows < a.rows)


def _is_money(quantity: Quantity) -> bool:
    return isinstance(quantity.measure, Measure) and quantity.measure.is_money


def _amounts(a: Quantity, b: Quantity, is_money: bool) -> Iterator[tuple[str, float, float]]:
    is_same = a.measure == b.measure
    is_alike = is_same or (_is_money(a) == _is_money(b) and a.is_rate == b.is_rate)
    fit = (1 if _is_money(a) == is_money else 0.2) * (0.2 if a.is_rate else 1)
    if is_alike:
        yield "difference", a.value - b.value, fit * (0.3 if _is_part(a, b) else 1)
    if is_same:
        return
    if is_alike:
        yield "sum", a.value + b.value, fit / 2
    for x, y in ((a, b), (b, a)):
        if y.value and not (x.is_rate or y.is_rate):
            yield "ratio", x.value / y.value, 1 if _is_money(x) == is_money and not _is_money(y) else 0.1
        if y.is_rate and not x.is_rate:
            part = y.value if abs(y.value) <= 1 else y.value / 100
            yield from (("product", x.value * part, 0.5), ("product", x.value * (1 - part), 0.2))
    if not (a.is_rate or b.is_rate):
        yield "product", a.value * b.value, 0.2


def _percentages(a: Quantity, b: Quantity, is_money: bool) -> Iterator[tuple[str, float, float]]:
    if not (a.value and b.value):
        return
    is_same, is_part = a.measure == b.measure, _is_part(a, b)
    if not is_same and (a.is_rate != b.is_rate or _is_money(a) != _is_money(b)):
        fit = 0.05
    else:
        fit = 0.3 if a.is_rate else 1
    small, large = sorted((a.value, b.value), key=abs)
    yield "ratio", 100 * small / large, fit * (2 if is_part else 0.2 if is_same else 1)
    yield "change", 100 * (small / large - 1), fit * (0.1 if is_part else 0.7)
    if not is_part:
        yield "change", 100 * (large / small - 1), fit
        yield "ratio", 100 * large / small, fit * (0.03 if is_same else 0.2)
    if not is_same and small + large:
        yield from (("ratio", 100 * each / (small + large), fit / 5) for each in (small, large))
    if a.is_rate and b.is_rate:
        yield from ((how, value, likely / 5) for how, value, likely in _points(a, b, is_money))
        if not is_same:
            yield "sum", (a.value + b.value) * (100 if abs(large) <= 1 else 1), 0.1


def _points(a: Quantity, b: Quantity, is_money: bool) -> Iterator[tuple[str, float, float]]:
    is_fraction = a.is_rate and b.is_rate and max(abs(a.value), abs(b.value)) < 3
    if is_fraction:
        yield "difference", 100 * (a.value - b.value), 1
    if a.is_rate == b.is_rate and not _is_money(a):
        yield "difference", a.value - b.value, 0.1 if is_fraction else 1 if a.is_rate else 0.3


def _multiples(a: Quantity, b: Quantity, is_money: bool) -> Iterator[tuple[str, float, float]]:
    if a.value and b.value:
        small, large = sorted((abs(a.value), abs(b.value)))
        yield from (("ratio", large / small, 0.2 if _is_part(a, b) else 1), ("ratio", small / large, 0.1))


_STEPS = {Unit.AMOUNT: _amounts, Unit.PERCENT: _percentages, Unit.POINTS: _points, Unit.TIMES: _multiples}
