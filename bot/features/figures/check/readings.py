"""What a figure may stand for in one result: cells, sums and means, each weighed by how likely it is."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

from bot.features.figures.check.claims import NOTHING, Claim
from bot.features.figures.check.labels import TOTALS
from bot.features.figures.check.results import MANY, Dimension, Measure, Result, each_row
from bot.render.figures import Figure, Unit

FEW = 4  # So few labels can each be meant without being named, as "a year earlier" is.
Own = tuple[frozenset[str], bool]  # The labels that a figure belongs to, and whether that is sure.


@dataclass(slots=True, eq=False)
class Quantity:
    """One value of a measure in some rows, which a step of arithmetic can start from."""

    value: float
    weight: float
    how: str
    measure: Hashable
    groups: frozenset[frozenset[str]]  # The labels chosen in each dimension. They compare across results.
    is_rate: bool
    is_money: bool
    result: Result
    cells: tuple[tuple[Measure, int], ...]  # Each measure that it was made of, with the rows.


@dataclass(slots=True, eq=False)
class Reading:
    value: float  # In the figure's unit, without a sign.
    weight: float
    how: str  # "cell", or the step that gives it, such as "sum".
    result: Result | None = None
    cells: tuple[tuple[Measure, int], ...] = ()
    mistaken: "Reading | None" = None  # The cell of another row that the figure matches instead.

    @property
    def row(self) -> int:
        return self.cells[0][1].bit_length() - 1

    @property
    def method(self) -> Hashable:
        return (self.how, self.cells[0][0], self.cells[-1][0]) if self.cells else None


class Scope:
    """A claim against one result. `implied` is what the figures beside it say of its row."""

    def __init__(self, claim: Claim, result: Result, weight: float, implied: Mapping[Dimension, Own]) -> None:
        self.claim, self.result, self.weight = claim, result, weight
        self.own: dict[Dimension, frozenset[str]] = {}
        self.rows = self.allowed = result.everything  # Those that it belongs to, and those not ruled out.
        for dimension in sorted(result.dimensions, key=lambda each: not claim.own(each)[1]):
            own, is_sure = claim.own(dimension)
            if dimension in implied and not claim.statement.here(dimension):
                own, is_sure = implied[dimension]
            # Names that no row has together cannot all be meant. The sure ones come first.
            self.own[dimension] = own if is_sure or self.rows & dimension.rows(own) else NOTHING
            self.rows &= dimension.rows(own) if self.own[dimension] else -1
            self.allowed &= dimension.rows(own | TOTALS) if is_sure else -1
        self.is_sure = self.allowed != result.everything or not result.dimensions
        wants_money = claim.figure.is_money and any(measure.is_money for measure in result.measures)
        self.measures = {
            measure: (0.05 if wants_money and not measure.is_money else 1)
            + 4 * len(measure.words & claim.words)
            + len(measure.words & claim.statement.words)
            for measure in result.measures
        }

    def cells(self, rows: int) -> list[Reading]:
        """Give the cells of some rows, unless they are too many to tell by."""
        return [
            Reading(
                abs(measure.values[row]) * factor, weight * fit, "cell", self.result, ((measure, 1 << row),)
            )
            for measure, affinity in self.measures.items()
            if 0 < (count := (rows & measure.rows).bit_count()) <= MANY
            for weight in [self.weight * affinity / count]
            for factor, fit in forms(self.claim.figure, measure)
            for row in each_row(rows & measure.rows)
        ]

    def instead_of(self, other: Reading) -> list[Reading]:
        """Give the cells that differ from another row's only by having the names that the sentence gives."""
        measure = other.cells[0][0]
        rows = self.allowed & measure.rows & ~self.result.totals
        for dimension in self.own:
            if label := dimension.by_row[other.row]:
                rows = rows & dimension.rows([label]) or rows
        factor = other.value / abs(measure.values[other.row] or 1)
        return [
            Reading(abs(measure.values[row]) * factor, 1, "cell", self.result, ((measure, 1 << row),), other)
            for row in each_row(rows)[:MANY]
        ]

    def counts(self) -> list[Reading]:
        """Give the number of rows, of those that the sentence names, and of each dimension's labels."""
        result = self.result
        named = (self.rows & (1 << result.height) - 1).bit_count()
        counts = {result.table.row_count, named, *(len(each.labels) for each in result.dimensions)}
        return [Reading(count, self.weight, "count", result) for count in counts if count > 1]

    def quantities(self, limit: int) -> list[Quantity]:
        """Give each measure's value, or its sum and mean, for so many of the likeliest sets of rows."""
        chosen: list[tuple[int, tuple[float, frozenset[frozenset[str]]]]]
        chosen = [(self.result.everything, (self.weight, frozenset()))]
        for dimension, likeliest in self._groups.items():
            options = [
                (more, group, dimension.rows(group) if group else -1) for group, more in likeliest[:limit]
            ]
            longer: dict[int, tuple[float, frozenset[frozenset[str]]]] = {}
            for rows, (weight, groups) in chosen:
                for more, group, its_rows in options:
                    if (both := rows & its_rows) and (both not in longer or longer[both][0] < weight * more):
                        longer[both] = weight * more, groups | {group} if group else groups
            chosen = sorted(longer.items(), key=lambda each: -each[1][0])[:limit]
        result, measures = (
            self.result,
            [(each, math.sqrt(max(fit, 1))) for each, fit in self.measures.items()],
        )
        return [
            Quantity(
                value,
                weight * fit * likely,
                how,
                each,
                groups,
                each.is_rate,
                each.is_money,
                result,
                ((each, rows),),
            )
            for rows, (weight, groups) in chosen
            for each, fit in measures
            for how, value, likely in result.summed_up(each, rows)
        ]

    @cached_property
    def _groups(self) -> dict[Dimension, list[tuple[frozenset[str], float]]]:
        """For each dimension, its groups of labels with their weights, the likeliest first."""
        return {
            dimension: sorted(_groups(self.claim, dimension, own).items(), key=itemgetter(1), reverse=True)
            for dimension, own in self.own.items()
        }


def _groups(claim: Claim, dimension: Dimension, own: frozenset[str]) -> dict[frozenset[str], float]:
    """Weigh the groups of labels that a figure may be worked out from. The empty one stands for all."""
    labels, statement, is_time = dimension.in_order, claim.statement, dimension.is_time
    here = [each.labels for each in statement.here(dimension)]
    nearby = list(dict.fromkeys(each.labels for found in statement.nearby(dimension) for each in found))[:6]
    groups = {NOTHING: 0.5 if here else 0.7 if own else 1.0}

    def add(members: Iterable[str], weight: float) -> None:
        if group := frozenset(members):
            group = group if len(group) < len(labels) else NOTHING
            groups[group] = max(weight, groups.get(group, 0))

    every = NOTHING.union(*here) or own
    add(own, 1.3)
    add(every, 0.6)
    add(dimension.labels - every if every and len(labels) <= MANY else (), 0.12)
    for weight, mentioned in ((0.7, [own, *here]), (0.25, nearby)):
        for group in mentioned:
            add(group, weight)
            for label in sorted(group) if 1 < len(group) <= FEW else ():
                add([label], weight * (1 if group == own else 0.8))
    for label in labels if len(labels) <= FEW else (*labels[:2], labels[-1]):
        add([label], 0.6 if is_time and len(labels) == 2 else 0.1 if here else 0.3)
    if 0 < len(every) <= FEW:  # The row before, as in a funnel or a series, and the periods in between.
        places = sorted(map(labels.index, every))
        add(labels[places[0] - 1 : places[0]], 0.3 if is_time else 0.15)
        add(labels[places[0] : places[-1] + 1] if is_time else (), 0.3)
    for count in {*statement.counts, 2, 3, 5} - {0}:  # "The top three", "the last two".
        weight = 1 if count in statement.counts else 0.03 if here else 0.1
        add(labels[:count], weight)
        add(labels[-count:], weight * 0.7)
    return groups


def forms(figure: Figure, measure: Measure) -> list[tuple[float, float]]:
    """Give the factors by which a measure's value may be written as this figure, and how well each suits."""
    if figure.unit is Unit.AMOUNT:
        fit = 1 if measure.is_money == figure.is_money and (measure.is_money or not measure.is_rate) else 0.1
        return [(1, fit)] if measure.scale == 1 else [(1, fit), (measure.scale, fit)]
    if figure.unit is Unit.TIMES:
        return [(1, 0.3 if measure.is_fraction else 0.02)]
    if figure.unit is Unit.POINTS and not measure.is_rate:  # As in a game, or an index.
        return [(1, 0.1 if measure.words.isdisjoint(("point", "pts", "score")) else 1)]
    fit = (1 if measure.is_rate else 0.02) * (0.1 if figure.unit is Unit.POINTS else 1)
    as_fraction = [(100.0, fit)] if measure.is_fraction else []
    return as_fraction + (
        [(measure.scale, fit / (3 if as_fraction else 1))] if measure.may_be_percent else []
    )


def matching_cells(figure: Figure, result: Result) -> list[Reading]:
    """Give the cells that a figure is a rounding of. Each one's weight is how well its column suits."""
    return [
        Reading(size * factor, fit, "cell", result, ((measure, 1 << row),))
        for factor in (result.scales if figure.unit is Unit.AMOUNT else (*result.scales, 100))
        for number in figure.numbers
        for size, measure, row in result.between(number.low / factor, number.high / factor)[:MANY]
        for each, fit in forms(figure, measure)
        if each == factor
    ]


def sums_and_means(claim: Claim, scopes: Sequence[Scope], quantities: Sequence[Quantity]) -> list[Reading]:
    """Give them as the figure's unit would write them, and what a rate leaves of 100%."""
    figure, cues, found = claim.figure, claim.cues, list[Reading]()
    forms_of = {measure: forms(figure, measure) for scope in scopes for measure in scope.measures}
    for q in quantities:
        measure = q.cells[0][0]
        for factor, fit in forms_of[measure]:
            value, weight = abs(q.value) * factor / measure.scale, q.weight * fit
            if q.how != "cell":
                found.append(Reading(value, weight * cues[q.how], q.how, q.result, q.cells))
            elif q.is_rate and figure.unit is Unit.PERCENT:
                found.append(Reading(abs(100 - value), weight * 0.05, "remainder", q.result, q.cells))
    return found
