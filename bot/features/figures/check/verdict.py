"""Judging one figure: the likeliest families of readings first, and others only while it is in doubt."""

from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass

from bot.features.figures.check import readings, steps
from bot.features.figures.check.claims import Claim
from bot.features.figures.check.odds import Odds, heaviest
from bot.features.figures.check.readings import Quantity, Reading, Scope
from bot.model import Standing
from bot.render.figures import Unit

Finding = tuple[Standing, Reading | None]

# How likely a right figure is to come from each family of readings, and from none of them. These were set
# on the working reports of `benchmarks/figure_check.py`.
CELL, CELL_ELSEWHERE, CELL_RULED_OUT, WRONG_ROW = 1.0, 0.3, 0.004, 1.5
COUNT, GROUP, STEP, FROM_STATED = 0.03, 0.3, 0.5, 0.4
FAR_GROUP, FAR_STEP, SECOND_STEP = 0.05, 0.1, 0.05
FROM_ITS_SENTENCE, FROM_NEIGHBOURS = 0.05, 0.05
UNFORESEEN, UNFORESEEN_IF_SHORT = 0.015, 0.1  # Short figures are often not from the rows: "29 days".
BY_CHANCE = 0.1  # A match with less support than this, for its width, is not offered as evidence.
IF_LIKE_A_CELL = 0.08  # The share of its belief that arithmetic then keeps.
# How many results, sets of rows, values and pairs of values a search starts from.
NEAR, FAR = (2, 6, 10, 14), (4, 30, 28, 150)
SHORT = 0.02  # The width of a figure of two digits.
ALIKE = 50  # Rows that differ by a larger factor are not mixed up.
MAX_IN_SENTENCE = 8


@dataclass(slots=True)
class Context:
    """What the figures around one have turned out to be."""

    scopes: Sequence[Scope]  # The likeliest first.
    stated: Sequence[Quantity]  # Those that are supported. The ones in its own sentence weigh 1.
    written: Sequence[float]
    habits: Set[Hashable]  # The methods by which they were got.


def judge(claim: Claim, matches: Sequence[Reading], context: Context) -> Finding:
    """Give a figure's standing, and the reading that supports it or that it should have been."""
    scopes, chance = context.scopes, BY_CHANCE * claim.width
    odds, usual = Odds(claim, context.habits, _oddness(claim, scopes)), scopes[0].weight if scopes else 1
    cells = [cell for scope in scopes for cell in scope.cells(scope.rows)]
    odds.names_a_row = any(scope.is_sure for scope in scopes[:1])
    odds.is_placed = bool(cells) and odds.names_a_row and _stands_for(claim, cells, context.written)
    odds.add(cells, CELL * claim.cues["cell"], usual)
    for scope in scopes:
        _weigh_other_rows(odds, scope, [each for each in matches if each.result is scope.result], usual)
    if odds.lean_right(3 * chance):
        return Standing.SUPPORTED, heaviest(odds.support)
    worked_out = IF_LIKE_A_CELL if _is_like_a_cell(claim, cells) else 1
    unforeseen = UNFORESEEN_IF_SHORT if claim.width > SHORT else UNFORESEEN
    benefit = -unforeseen * claim.width * worked_out * odds.oddness
    odds.add(steps.from_stated(claim, context.stated), FROM_STATED * worked_out, 1)
    if odds.lean_right(3 * chance):
        return Standing.SUPPORTED, heaviest(odds.support)
    if claim.figure.unit is Unit.AMOUNT and not claim.figure.is_money:
        odds.add([each for scope in scopes for each in scope.counts()], COUNT * worked_out, usual)
    for (results, sets, values, pairs), group, step in ((NEAR, GROUP, STEP), (FAR, FAR_GROUP, FAR_STEP)):
        quantities = [each for scope in scopes[:results] for each in scope.quantities(sets)]
        quantities.sort(key=lambda each: -each.weight)
        odds.add(readings.sums_and_means(claim, scopes, quantities), group * worked_out, usual)
        if not odds.lean_right(3 * chance):
            odds.add(steps.one_step(claim, quantities[:values], pairs), step * worked_out, usual)
        if odds.lean_right(chance):
            return Standing.SUPPORTED, heaviest(odds.support)
        # No far reading could tell for or against a figure of one or two digits.
        if claim.is_supposed or (claim.width > SHORT and odds.lean_right(benefit)):
            return Standing.UNKNOWN, None
    for scope in scopes[:2]:
        others = scope.cells(scope.allowed & ~scope.rows)
        odds.add([each for each in others if not claim.figure.fits(each.value)], CELL_ELSEWHERE, usual)
    in_sentence = [each.numbers[0].value for each in claim.statement.figures if each is not claim.figure]
    odds.add(
        steps.from_written(claim.figure, in_sentence[:MAX_IN_SENTENCE]), FROM_ITS_SENTENCE * worked_out, 1
    )
    if not odds.lean_right(benefit):
        odds.add(steps.from_written(claim.figure, context.written), FROM_NEIGHBOURS * worked_out, 1)
        odds.add(steps.two_steps(claim, quantities[:values]), SECOND_STEP * worked_out, accuses=False)
    if odds.lean_right(benefit) or not odds.doubt:
        return Standing.UNKNOWN, None
    return Standing.DOUBTFUL, heaviest(odds.doubt)


def _stands_for(claim: Claim, cells: Sequence[Reading], written: Sequence[float]) -> bool:
    """Tell whether the words give the likeliest cell's column, and no figure nearby gives its value."""
    cell = max(cells, key=lambda each: each.weight)
    is_named = len(cells) == 1 or not cell.cells[0][0].words.isdisjoint(claim.words)
    return is_named and all(abs(each - cell.value) > cell.value / 100 for each in written)


def _oddness(claim: Claim, scopes: Sequence[Scope]) -> float:
    """Few right figures are 1,270%, 0.0128, or far above all that the rows add up to."""
    figure = claim.figure
    value = figure.numbers[0].value
    if figure.unit is Unit.AMOUNT:
        most = max((each.result.ceiling for each in scopes), default=0) * 3
        least = 0.1
    else:
        most, least = 150, 0.3
    if not (value and most):
        return 1
    return max(0.01, min(1, most / value, value / least) ** 2)


def _is_like_a_cell(claim: Claim, cells: Sequence[Reading]) -> bool:
    """Tell whether a figure stands by its row's name, with no word of arithmetic, and is of a cell's size."""
    value = claim.figure.numbers[0].value
    is_plain = claim.cues["cell"] == 1 and claim.is_pinned
    return is_plain and any(each.weight >= 1 and each.value / 10 < value < each.value * 10 for each in cells)


def _weigh_other_rows(odds: Odds, scope: Scope, matches: Sequence[Reading], usual: float) -> None:
    """A matching cell in a row that the sentence does not name supports a figure, unless it is ruled out."""
    claim, total = odds.claim, sum(scope.measures.values())
    for other in matches:
        [(measure, row)] = other.cells
        weight = other.weight * scope.weight / usual * scope.measures[measure] / total / len(measure.values)
        meant = [] if row & scope.allowed else scope.instead_of(other)
        # Rows of quite another size are other things, as in a list of metrics, and are not mixed up.
        meant = [each for each in meant if each.value / ALIKE <= other.value <= each.value * ALIKE]
        # If the sentence gives the named row's value too, this figure is likely about another.
        unstated = [each for each in meant if not any(f.fits(each.value) for f in claim.statement.figures)]
        if rivals := unstated or (meant if meant and claim.is_pinned else []):
            slip = weight * WRONG_ROW * claim.cues["cell"] / len(rivals)
            odds.doubt += [(slip, each) for each in rivals if not claim.figure.fits(each.value)]
        odds.support.append((weight * (CELL_RULED_OUT if rivals else CELL_ELSEWHERE), other))
