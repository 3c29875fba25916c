"""The odds that a figure is right, against the odds that it is a slip for something else.

A figure with few digits matches much by chance, and one with many matches little. Weighing both sides lets
the check look far for a reason why a figure is right, without excusing every wrong one.
"""

import math
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass, field

from bot.features.figures.check.claims import Claim
from bot.features.figures.check.readings import Reading
from bot.render.figures import Number

# How much each kind of error counts. These were set on the working reports of `benchmarks/figure_check.py`.
WRONG_DIGIT, WRONG_SCALE, INVENTED = 0.7, 0.05, 0.12
WRONG_DIGIT_IF_NO_ROW_IS_NAMED = 0.22  # Some cell of a result is a digit away from many a right figure.
HABIT = 2.0  # A reading is likelier if the figures beside it were got in that way.
TOO_LIGHT_TO_ACCUSE = 0.01


@dataclass(slots=True)
class Odds:
    claim: Claim
    habits: Set[Hashable]
    oddness: float  # From 1 down to nearly 0, for a figure of a size that nobody would write.
    names_a_row: bool = False
    is_placed: bool = False  # Its sentence names one cell for it, so that any other number counts against it.
    support: list[tuple[float, Reading]] = field(default_factory=list)
    doubt: list[tuple[float, Reading]] = field(default_factory=list)
    _unmatched: list[tuple[float, Reading]] = field(default_factory=list)

    def add(
        self, family: Sequence[Reading], belief: float, usual: float = 1e-9, *, accuses: bool = True
    ) -> None:
        """Share a belief among a family. One that weighs less than `usual` in all gets less of it."""
        share, fits = belief / max(sum([each.weight for each in family]), usual), self.claim.figure.fits
        # Among many unlikely readings, one is a digit away from any short figure, and none from a long one.
        too_light = min(TOO_LIGHT_TO_ACCUSE, self.claim.width) * self.oddness
        for each in family:
            if fits(each.value):
                self.support.append((each.weight * share * self._habit(each) * self.oddness, each))
            elif accuses and each.weight * share > too_light:
                self._unmatched.append((each.weight * share, each))

    def _habit(self, reading: Reading) -> float:
        return HABIT if reading.method in self.habits else 1

    def lean_right(self, by: float) -> bool:
        """Tell whether the support outweighs the doubt, and `by` besides."""
        lead = _total(self.support) - _total(self.doubt) - by
        # Slips are weighed only if they could tip the balance.
        if 0 < lead < _total(self._unmatched) * HABIT * max(WRONG_SCALE, WRONG_DIGIT / 27):
            first, *others = self.claim.figure.numbers
            digit = WRONG_DIGIT if self.names_a_row else WRONG_DIGIT_IF_NO_ROW_IS_NAMED
            for weight, each in self._unmatched:
                invented = INVENTED * self.claim.width if self.is_placed and weight > 0.5 else 0
                converted = (_slip(number, each.value, digit, 0) for number in others)
                if slip := max([_slip(first, each.value, digit, invented), *converted]):
                    self.doubt.append((doubt := weight * slip * self._habit(each), each))
                    lead -= doubt
            self._unmatched.clear()
        return lead > 0


def _total(weighed: Sequence[tuple[float, Reading]]) -> float:
    return sum([weight for weight, _ in weighed])


def heaviest(weighed: Sequence[tuple[float, Reading]]) -> Reading:
    return max(weighed, key=lambda each: each[0])[1]


def _slip(number: Number, value: float, digit: float, invented: float) -> float:
    """Give the odds that a writer who meant this value would write this number.

    `digit` is the odds of any wrong digit, and `invented` of a number with only its size in common.
    """
    if not (0 < value < math.inf and number.value > 0):
        return 0
    # A figure that is a million times a cell more likely has a column in millions than a slip.
    power = round(math.log10(number.value) - math.log10(value))
    if power and abs(power) <= 3 and number.low <= value * 10**power <= number.high:
        return WRONG_SCALE * (1 if number.value > 99 * number.step else 0.1)
    if abs(power) > 1:
        return 0
    written = str(round(number.value / number.step))
    meant = str(int(value / number.step + 0.501))  # Writers round a half up, and `round` does not.
    if len(meant) == len(written) > 2:
        wrong = [at for at in range(len(meant)) if meant[at] != written[at]]
        is_swapped = len(wrong) == 2 and wrong[1] == wrong[0] + 1 and sorted(meant) == sorted(written)
        if len(wrong) == 1 or is_swapped:
            return invented + digit / (9 * len(meant))
    return 0 if power else invented
