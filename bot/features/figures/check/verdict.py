"""Judging one figure: are the readings that match it likelier than those of which it would be a slip?

A figure with few digits matches much by chance, and one with many matches little. Weighing both sides lets
the check look far for a reason why a figure is right, without excusing every wrong one.
"""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from bot.features.figures.check import readings, steps
from bot.features.figures.check.claims import Claim
from bot.features.figures.check.facts import Measure
from bot.features.figures.check.numbers import Figure, Number, Unit
from bot.features.figures.check.readings import Reading, Scope
from bot.model import Standing

# How likely a right figure is to come from each family of readings, and from none of them. These and the
# odds of each error were set on the working reports of `benchmarks/figure_check.py`.
CELL, CELL_ELSEWHERE, CELL_RULED_OUT = 1.0, 0.3, 0.004
COUNT, GROUP, STEP = 0.1, 0.2, 0.5
FAR_STEP, SECOND_STEP, FROM_NEIGHBOURS = 0.05, 0.05, 0.05
FROM_ITS_SENTENCE, MAX_IN_SENTENCE = 0.05, 8
UNFORESEEN = 0.04
BY_CHANCE = 0.01  # A match with less support than a few times this is not offered as evidence.
WRONG_DIGIT, WRONG_SCALE, WRONG_ROW, INVENTED = 0.4, 0.025, 0.3, 0.08
TOO_LIGHT_TO_ACCUSE = 0.01
IF_LIKE_A_CELL = 0.2  # The share of its belief that arithmetic then keeps.
AS_ITS_SIBLINGS = 40  # How much likelier a reading is if the rest of its column was got the same way.
MAX_SCOPES = 6  # Arithmetic is tried on the likeliest results only.
NEAREST, FARTHEST = 14, 36  # How many values a step may start from.


def method_of(reading: Reading) -> Hashable:
    return reading.how, frozenset(fact.measure for fact in reading.facts)


@dataclass(slots=True)
class _Scales:
    """The weight for a figure and against it. Each reading has its share of that."""

    figure: Figure
    method: Hashable
    is_placed: bool  # Its own sentence names its row or there is only one, and nothing else gives that cell.
    support: list[tuple[float, Reading]] = field(default_factory=list)
    doubt: list[tuple[float, Reading]] = field(default_factory=list)
    _unmatched: list[tuple[float, Reading]] = field(default_factory=list)

    def add(self, family: Iterable[Reading], belief: float, usual: float, *, may_accuse: bool = True) -> None:
        """Share a belief among a family. One that weighs less than `usual` in all gets less of it."""
        found = list(family)
        share, fits = belief / max(sum(each.weight for each in found), usual), self.figure.fits
        # Among many unlikely readings, one is a digit away from any short figure, and none from a long one.
        too_light = min(TOO_LIGHT_TO_ACCUSE, _width(self.figure.numbers[0]))
        for each in found:
            weight = each.weight * share
            if self.method and method_of(each) == self.method:
                weight *= AS_ITS_SIBLINGS
            if fits(each.value):
                self.support.append((weight, each))
            elif may_accuse and weight > too_light:
                self._unmatched.append((weight, each))

    def leans_right(self, by: float) -> bool:
        """Tell whether the support outweighs the doubt, and `by` besides."""
        support = sum(weight for weight, _ in self.support)
        if support < by + sum(weight for weight, _ in (*self._unmatched, *self.doubt)) * WRONG_SCALE:
            for weight, each in self._unmatched:
                if slip := max(
                    _slip(number, each.value, is_sole=self.is_placed and weight > 0.5)
                    for number in self.figure.numbers
                ):
                    self.doubt.append((weight * slip, each))
            self._unmatched.clear()
        return support > by + sum(weight for weight, _ in self.doubt)


def judge(
    claim: Claim, scopes: Sequence[Scope], neighbours: Sequence[float], method: Hashable = None
) -> tuple[Standing, Reading | None]:
    """Give a figure's standing, and the reading that supports it or that it should have been."""
    is_placed = any(scope.is_sure or not scope.source.dimensions for scope in scopes[:1])
    cells = [cell for scope in scopes for cell in scope.cells()]
    # If the report has just stated the likeliest cell, a number nothing like it is about something else.
    likeliest = max(cells, key=lambda each: each.weight).value if cells else 0
    is_stated = any(abs(each - likeliest) <= likeliest / 100 for each in neighbours)
    scales = _Scales(claim.figure, method, is_placed and not is_stated)
    chance = BY_CHANCE * _width(claim.figure.numbers[0])
    usual = max((scope.weight for scope in scopes), default=1)
    scales.add(cells, CELL * claim.cues["cell"], usual)
    if scales.leans_right(10 * chance):
        return Standing.SUPPORTED, _heaviest(scales.support)
    for scope in scopes:
        _weigh_other_rows(scales, claim, scope, cells)
    worked_out = IF_LIKE_A_CELL if _is_like_a_cell(claim, cells) else 1
    quantities = sorted(
        (each for scope in scopes[:MAX_SCOPES] for each in scope.quantities()), key=lambda each: -each.weight
    )
    scales.add(readings.counts_of_rows(claim, scopes), COUNT * worked_out, usual)
    scales.add(readings.groups_of_rows(claim, quantities), GROUP * worked_out, usual)
    if not scales.leans_right(30 * chance):
        scales.add(steps.one_step(claim, quantities[:NEAREST]), STEP * worked_out, usual)
    if scales.leans_right(10 * chance):
        return Standing.SUPPORTED, _heaviest(scales.support)
    if claim.is_supposed and not claim.sentence.figures_from:
        return Standing.UNKNOWN, None
    benefit = -UNFORESEEN * _width(claim.figure.numbers[0]) * worked_out
    in_sentence = [
        each.numbers[0].value for each in claim.figures[:MAX_IN_SENTENCE] if each is not claim.figure
    ]
    for family, belief in (
        (_from_neighbours(claim.figure, in_sentence), FROM_ITS_SENTENCE),
        (_from_neighbours(claim.figure, neighbours), FROM_NEIGHBOURS),
        (steps.one_step(claim, quantities[:FARTHEST]), FAR_STEP),
        (steps.two_steps(claim, quantities[:FARTHEST]), SECOND_STEP),
    ):
        if not scales.leans_right(benefit):
            scales.add(family, belief * worked_out, 1e-9, may_accuse=False)
    if scales.leans_right(benefit) or not scales.doubt:
        return Standing.UNKNOWN, None
    return Standing.DOUBTFUL, _heaviest(scales.doubt)


def _is_like_a_cell(claim: Claim, cells: Sequence[Reading]) -> bool:
    """Tell whether a figure stands by its row's name, with no word of arithmetic, and is of a cell's size."""
    value = claim.figure.numbers[0].value
    is_plain = claim.is_pinned and claim.cues["cell"] == 1
    return is_plain and any(each.weight >= 1 and each.value / 10 < value < each.value * 10 for each in cells)


def _heaviest(weighed: Sequence[tuple[float, Reading]]) -> Reading:
    return max(weighed, key=lambda each: each[0])[1]


def _weigh_other_rows(scales: _Scales, claim: Claim, scope: Scope, own: Sequence[Reading]) -> None:
    share = CELL * claim.cues["cell"] / max(sum(each.weight for each in own), 1.0)
    rivals: dict[Measure, list[Reading]] = {}
    for each in own:
        if not claim.figure.fits(each.value):
            rivals.setdefault(each.facts[0].measure, []).append(each)
    for other, is_ruled_out in scope.cells_anywhere():
        measure = other.facts[0].measure
        # If the sentence gives the named row's value too, this figure is likely about another.
        is_stated = all(
            any(figure.fits(each.value) for figure in claim.figures) for each in rivals.get(measure, ())
        )
        if is_ruled_out and measure in rivals and (claim.is_pinned or not is_stated):
            odds = WRONG_ROW / len(scope.source.by_measure[measure])
            scales.doubt += [(rival.weight * share * odds, rival) for rival in rivals[measure]]
            scales.support.append((other.weight * CELL_RULED_OUT, other))
        else:
            scales.support.append((other.weight * CELL_ELSEWHERE, other))


def _from_neighbours(figure: Figure, neighbours: Sequence[float]) -> Iterable[Reading]:
    """A writer often works from the rounded figures that they have just written."""
    for a, b in itertools.permutations(neighbours, 2):
        values = [abs(a - b), a + b] if figure.unit is not Unit.TIMES else []
        if b and figure.unit is Unit.PERCENT:
            values += [100 * a / b, abs(100 * a / b - 100)]
        elif b and figure.unit is not Unit.POINTS:
            values += [a / b, a * b, a * b / 100]
        yield from (Reading(value, 1, "neighbours") for value in values)
    for a, b, c in itertools.combinations(neighbours, 3) if figure.unit is Unit.AMOUNT else ():
        sums = (a + b + c, a + b - c, a - b + c, a - b - c)
        yield from (Reading(abs(value), 0.3, "neighbours") for value in sums)
    for a in neighbours:
        values = [abs(100 - a)] if figure.unit is Unit.PERCENT else [a * 12, a / 12, a / 2]
        yield from (Reading(value, 1, "neighbours") for value in values)


def _width(number: Number) -> float:
    """How much of a value's magnitude a figure leaves open."""
    return min(1.0, (number.high - number.low) / (number.value or number.step))


def _slip(number: Number, value: float, *, is_sole: bool) -> float:
    """Give the odds that a writer who meant this value would write this number.

    A number that is nothing like it counts against it only if it is the sole likely reading.
    """
    if not (0 < value < math.inf and number.value > 0):
        return 0
    written = str(round(number.value / number.step))
    power = round(math.log10(number.value) - math.log10(value))
    if power and abs(power) <= 6 and number.low <= value * 10**power <= number.high:
        return WRONG_SCALE * (1 if abs(power) <= 3 else 0.2) * (1 if len(written) > 2 else 0.1)
    if abs(power) > 1:
        return 0
    invented = INVENTED * _width(number) if is_sole and not power else 0
    meant = str(round(value / number.step))
    if len(meant) == len(written) > 2:
        wrong = [at for at in range(len(meant)) if meant[at] != written[at]]
        is_swapped = len(wrong) == 2 and wrong[1] == wrong[0] + 1 and sorted(meant) == sorted(written)
        if len(wrong) == 1 or is_swapped:
            return invented + WRONG_DIGIT / (9 * len(meant))
    return invented
