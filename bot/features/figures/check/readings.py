"""What a figure may stand for: cells, sums and means. Each reading has a weight for how likely it is."""

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from bot.features.figures.check.claims import Claim, Named
from bot.features.figures.check.facts import TOTALS, Fact, Facts, Measure, Selection
from bot.features.figures.check.numbers import Unit

MAX_SELECTIONS = 40  # Of one result.
MANY = 100
FEW = 4  # So few labels can each be meant without being named, as "a year earlier" is.


class Reading(NamedTuple):
    value: float
    weight: float
    how: str  # "cell", or the step that gives it, such as "sum".
    source: Facts | None = None
    facts: Sequence[Fact] = ()


class Quantity(NamedTuple):
    """A value that a further step can start from."""

    value: float
    weight: float
    how: str
    measure: Hashable
    rows: frozenset[Hashable]  # Each selected group of labels.
    is_rate: bool
    source: Facts
    facts: Sequence[Fact]


class Scope:
    """A claim against one result."""

    def __init__(self, claim: Claim, source: Facts, weight: float) -> None:
        self.claim, self.source = claim, source
        self.named = [claim.named(labels) for labels in source.label_sets]
        self.own: Selection = tuple(each.own or None for each in self.named)
        self.is_sure = any(each.is_sure for each in self.named)
        self.weight = weight * (3 if any(each.in_sentence for each in self.named) else 1)
        beside, anywhere = claim.words, claim.sentence.text.casefold()
        wants_money = claim.figure.is_money and any(measure.is_money for measure in source.by_measure)
        self.measures = {
            measure: (0.05 if wants_money and not measure.is_money else 1)
            + 4 * len(measure.words & beside)
            + sum(word in anywhere for word in measure.words)
            for measure in source.by_measure
        }

    def cells(self) -> Iterator[Reading]:
        """Give the cells of the rows that the figure belongs to, unless they are too many to tell by."""
        for measure, affinity in self.measures.items():
            facts = self.source.select(measure, self.own)
            for factor, fit in forms(self.claim, measure) if len(facts) <= MANY else ():
                weight = self.weight * affinity * fit / max(1, len(facts))
                for fact in facts:
                    yield Reading(abs(fact.value) * factor, weight, "cell", self.source, (fact,))

    def cells_anywhere(self) -> Iterator[tuple[Reading, bool]]:
        """Give the cells that match the figure, and whether the sentence rules each one's row out."""
        total = sum(self.measures.values())
        for cell in matching_cells(self.claim, self.source):
            [fact] = cell.facts
            is_ruled_out = any(
                named.is_sure and label is not None and label not in named.own and label not in TOTALS
                for named, label in zip(self.named, fact.labels, strict=True)
            )
            share = self.measures[fact.measure] / total / len(self.source.by_measure[fact.measure])
            yield cell._replace(weight=cell.weight * share), is_ruled_out

    def quantities(self) -> Iterator[Quantity]:
        """Give each measure's value, or its sum and mean, for the groups of rows that may be meant."""
        options = [
            _groups(named, dimension, self.claim.counts)
            for named, dimension in zip(self.named, self.source.dimensions, strict=True)
        ]
        selections: list[tuple[Selection, float]] = [((), self.weight)]
        for groups in options:
            longer = (
                ((*chosen, group), weight * more)
                for chosen, weight in selections
                for group, more in groups.items()
            )
            selections = sorted(longer, key=lambda each: -each[1])[: MAX_SELECTIONS * 2]
        with_rows = (each for each in selections if self.source.has_rows(each[0]))
        for selection, weight in itertools.islice(with_rows, MAX_SELECTIONS):
            yield from self._of_rows(selection, weight)

    def _of_rows(self, selection: Selection, weight: float) -> Iterator[Quantity]:
        rows = frozenset(filter(None, selection))
        for measure, affinity in self.measures.items():
            for how, value, likely, facts in self.source.summed_up(measure, selection):
                likely *= weight * math.sqrt(max(affinity, 1))
                yield Quantity(value, likely, how, measure, rows, measure.is_rate, self.source, facts)


def matching_cells(claim: Claim, source: Facts) -> Iterator[Reading]:
    """Give the cells that a figure is a rounding of. Each one's weight is how well its column suits."""
    for measure in source.by_measure:
        for factor, fit in forms(claim, measure):
            for number in claim.figure.numbers:
                for fact in source.between(measure, number.low / factor, number.high / factor)[:MANY]:
                    yield Reading(abs(fact.value) * factor, fit, "cell", source, (fact,))


def named_cell(claim: Claim, sources: Iterable[Facts]) -> Reading | None:
    """Find a matching cell in a row that the sentence names. Most figures need no more than this."""
    for source in sources:
        named = None
        for cell in (each for each in matching_cells(claim, source) if each.weight == 1):
            named = named or [claim.named(labels) for labels in source.label_sets]
            pairs = [
                (each.own, label) for each, label in zip(named, cell.facts[0].labels, strict=True) if label
            ]
            is_named = not pairs or any(label in own and len(own) <= FEW for own, label in pairs)
            if is_named and all(label in own or not own for own, label in pairs):
                return cell
    return None


def _groups(named: Named, labels: Sequence[str], counts: Sequence[int]) -> dict[frozenset[str] | None, float]:
    """Weigh the groups of one dimension's labels that a figure may be worked out from."""
    groups: dict[frozenset[str] | None, float] = {}

    def add(group: Sequence[str] | frozenset[str], weight: float) -> None:
        key = frozenset(group) if len(group) < len(labels) else None
        if group and weight > groups.get(key, 0):
            groups[key] = weight

    every = frozenset[str]().union(*named.in_sentence) or named.own
    groups[None] = 0.5 if named.in_sentence else 0.7 if named.own else 1
    add(named.own, 1)
    add(every, 0.6)
    add(frozenset(labels) - every if every and len(labels) <= MANY else (), 0.12)
    for weight, mentioned in ((0.7, [named.own, *named.in_sentence]), (0.25, named.nearby)):
        for group in mentioned:
            add(group, weight)
            for label in group if len(group) <= FEW else ():
                add([label], weight * (1 if group == named.own else 0.8))
    is_time = labels[0][0] == "@"
    for label in labels if len(labels) <= FEW else (*labels[:2], labels[-1]):
        add([label], (0.6 if is_time and len(labels) == 2 else 0.1 if named.in_sentence else 0.3))
    if 0 < len(every) <= FEW:  # The row before, as in a funnel or a series, and the periods in between.
        places = sorted(map(labels.index, every))
        add(labels[places[0] - 1 : places[0]], 0.3 if is_time else 0.15)
        add(labels[places[0] : places[-1] + 1] if is_time else (), 0.3)
    for count in {*counts, 2, 3, 5}:  # "The top three", "the last two".
        weight = 1 if count in counts else 0.03 if named.in_sentence else 0.1
        add(labels[:count], weight)
        add(labels[-count:], weight * 0.7)
    return groups


def forms(claim: Claim, measure: Measure) -> list[tuple[float, float]]:
    """Give the factors by which a measure's value may be written as this figure, and how well each suits."""
    figure = claim.figure
    if figure.unit in (Unit.PERCENT, Unit.POINTS):
        fit = (1 if measure.is_rate else 0.02) * (0.1 if figure.unit is Unit.POINTS else 1)
        as_fraction = [(100.0, fit)] if measure.is_fraction else []
        return as_fraction + (
            [(measure.scale, fit / (3 if as_fraction else 1))] if measure.may_be_percent else []
        )
    if figure.unit is Unit.TIMES:
        return [(1, 0.3 if measure.is_fraction else 0.02)]
    fit = (
        0.1 if measure.is_rate and not measure.is_money else 1 if measure.is_money == figure.is_money else 0.1
    )
    return [(1, fit), *([(measure.scale, fit)] if measure.scale != 1 else [])]


def groups_of_rows(claim: Claim, quantities: Sequence[Quantity]) -> Iterator[Reading]:
    """Give the sums and means as the figure's unit would write them."""
    for each in quantities:
        if each.how != "cell" and isinstance(each.measure, Measure):
            for factor, fit in forms(claim, each.measure):
                value = abs(each.value) * factor / each.measure.scale
                yield Reading(
                    value, each.weight * fit * claim.cues[each.how], each.how, each.source, each.facts
                )


def counts_of_rows(claim: Claim, scopes: Sequence[Scope]) -> Iterator[Reading]:
    """Give how many rows a result has, how many of them the sentence names, and how many labels there are."""
    for scope in scopes if claim.figure.unit is Unit.AMOUNT and not claim.figure.is_money else ():
        source = scope.source
        counts = {source.table.row_count, *map(len, source.dimensions)}
        counts |= {
            len({fact.row for fact in source.select(each, scope.own)}) for each in list(source.by_measure)[:1]
        }
        yield from (Reading(count, scope.weight, "count", source) for count in counts if count > 1)
