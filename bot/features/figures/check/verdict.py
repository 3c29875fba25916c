"""Judging one figure: are the readings that match it likelier than those of which it would be a slip?

A figure with few digits matches much by chance, and one with many matches little. Weighing both sides lets
the check look far for a reason why a figure is right, without excusing every wrong one.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.features.figures.check import readings
from bot.features.figures.check.claims import Claim
from bot.features.figures.check.numbers import Figure, Number, Unit
from bot.features.figures.check.readings import Reading, Scope
from bot.model import Standing

# How much of the belief in a right figure each family of readings gets. They were set on the working reports
# of `benchmarks/figures.py`.
CELL, CELL_IF_WORKED_OUT = 1.0, 0.3
CELL_ELSEWHERE, CELL_RULED_OUT = 0.3, 0.004
GROUP, STEP = 0.15, 0.4
FAR_STEP, SECOND_STEP, FROM_NEIGHBOURS = 0.05, 0.05, 0.05
UNFORESEEN = 0.01  # It was worked out in a way that none of them covers.
# How likely each kind of error is, against a right figure.
WRONG_DIGIT, WRONG_SCALE, WRONG_ROW, INVENTED = 0.1, 0.02, 0.1, 0.02
NEAREST, FARTHEST = 14, 60  # How many quantities a step may start from.


@dataclass(slots=True)
class _Scales:
    """The weight for a figure and against it, with the reading that adds most to each."""

    figure: Figure
    support: float = 0
    doubt: float = 0
    best: tuple[float, Reading | None] = (0, None)
    worst: tuple[float, Reading | None] = (0, None)

    def add_family(self, family: Iterable[Reading], belief: float, *, may_accuse: bool = True) -> None:
        found = list(family)
        share = belief / max(sum(each.weight for each in found), 1.0 if may_accuse else 1e-9)
        for each in found:
            if self.figure.fits(each.value):
                self.add_support(each, each.weight * share)
            elif may_accuse and (slip := _slip(self.figure.numbers[0], each.value, self.figure.is_hedged)):
                self.add_doubt(each, each.weight * share * slip)

    def add_support(self, reading: Reading, weight: float) -> None:
        self.support += weight
        self.best = max(self.best, (weight, reading), key=lambda each: each[0])

    def add_doubt(self, reading: Reading, weight: float) -> None:
        self.doubt += weight
        self.worst = max(self.worst, (weight, reading), key=lambda each: each[0])


def judge(
    claim: Claim, scopes: Sequence[Scope], neighbours: Sequence[float]
) -> tuple[Standing, Reading | None]:
    """Give a figure's standing, and the reading that supports it or that it should have been."""
    figure, scales = claim.figure, _Scales(claim.figure)
    cells = [cell for scope in scopes for cell in scope.cells()]
    scales.add_family(cells, CELL_IF_WORKED_OUT if claim.is_worked_out else CELL)
    chance = UNFORESEEN * _width(figure.numbers[0])
    if scales.support > max(scales.doubt, 10 * chance):
        return Standing.SUPPORTED, scales.best[1]
    for scope in scopes:
        _weigh_other_rows(scales, claim, scope, cells)
    quantities = sorted(
        (each for scope in scopes for each in scope.quantities()), key=lambda each: -each.weight
    )
    scales.add_family(readings.as_written(claim, [each for each in quantities if each.how != "cell"]), GROUP)
    scales.add_family(readings.as_written(claim, readings.steps(quantities[:NEAREST])), STEP)
    if scales.support > max(scales.doubt, chance):
        is_plain = scales.support > 10 * chance
        return (Standing.SUPPORTED, scales.best[1]) if is_plain else (Standing.UNKNOWN, None)
    if claim.is_supposed and not scales.support:
        chance *= 30
    if scales.doubt > scales.support + chance:
        scales.add_family(_from_neighbours(figure, neighbours), FROM_NEIGHBOURS, may_accuse=False)
        far = list(readings.steps(quantities[:FARTHEST]))
        scales.add_family(readings.as_written(claim, far), FAR_STEP, may_accuse=False)
        second = readings.second_steps(far, quantities[:FARTHEST])
        scales.add_family(readings.as_written(claim, second), SECOND_STEP, may_accuse=False)
    if scales.doubt > scales.support + chance:
        return Standing.DOUBTFUL, scales.worst[1]
    return Standing.UNKNOWN, None


def _weigh_other_rows(scales: _Scales, claim: Claim, scope: Scope, own: Sequence[Reading]) -> None:
    total = max(sum(each.weight for each in own), 1.0)
    belief = CELL_IF_WORKED_OUT if claim.is_worked_out else CELL
    for other, is_ruled_out in scope.cells_elsewhere():
        measure = other.facts[0].measure
        rivals = [
            each for each in own if each.facts[0].measure is measure and not claim.figure.fits(each.value)
        ]
        # If the sentence gives the named row's value too, this figure is likely about another.
        is_stated = any(figure.fits(each.value) for each in rivals for figure in claim.figures)
        is_ruled_out = is_ruled_out and bool(rivals) and not (is_stated and not claim.is_pinned)
        scales.add_support(other, other.weight * (CELL_RULED_OUT if is_ruled_out else CELL_ELSEWHERE))
        for rival in rivals if is_ruled_out else ():
            scales.add_doubt(
                rival, belief * rival.weight / total * WRONG_ROW / len(scope.source.by_measure[measure])
            )


def _from_neighbours(figure: Figure, neighbours: Sequence[float]) -> Iterable[Reading]:
    """A writer often works from the rounded figures that they have just written."""
    for a, b in itertools.permutations(neighbours, 2):
        values = [abs(a - b), a + b] if figure.unit is not Unit.TIMES else []
        if b and figure.unit is Unit.PERCENT:
            values += [100 * a / b, abs(100 * a / b - 100)]
        elif b and figure.unit is not Unit.POINTS:
            values += [a / b, a * b, a * b / 100]
        yield from (Reading(value, 1, "neighbours") for value in values)
    for a in neighbours:
        yield from (Reading(value, 2, "neighbours") for value in (a, abs(100 - a), a * 12, a / 12))


def _width(number: Number) -> float:
    """How much of a value's magnitude a figure leaves open."""
    return min(1.0, (number.high - number.low) / (number.value or number.step))


def _slip(number: Number, value: float, is_hedged: bool) -> float:
    """Give the chance that a writer who meant this value would write this number."""
    if value <= 0 or number.value <= 0:
        return 0
    written, power = str(round(number.value / number.step)), round(math.log10(number.value / value))
    if power and abs(power) <= 6 and number.low <= value * 10**power <= number.high:
        return WRONG_SCALE * (1 if abs(power) <= 3 else 0.2) * (1 if len(written) > 2 else 0.1)
    if not 0.1 < number.value / value < 10:
        return 0
    invented = INVENTED * _width(number) / 2
    for meant in {str(round(value / number.step)), str(int(value / number.step))}:
        if len(meant) == len(written) > 2:
            wrong = [at for at in range(len(meant)) if meant[at] != written[at]]
            is_swapped = len(wrong) == 2 and wrong[1] == wrong[0] + 1 and sorted(meant) == sorted(written)
            if len(wrong) == 1 or is_swapped:
                return invented + WRONG_DIGIT / (9 * len(meant))
    return invented
