"""What a figure may stand for: cells, and what can be worked out from them. Each has a weight for how likely."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from bot.features.figures.check.claims import Claim, Named
from bot.features.figures.check.facts import TOTALS, Fact, Facts, Measure, Selection
from bot.features.figures.check.numbers import Unit

MAX_SELECTIONS = 40  # Of one result.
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
        self.named = [claim.named(dimension) for dimension in source.dimensions]
        self.own: Selection = tuple(each.own or None for each in self.named)
        self.is_sure = any(each.is_sure for each in self.named)
        self.weight = weight * (3 if any(each.in_sentence for each in self.named) else 1)
        beside, anywhere = claim.words, claim.sentence.text.casefold()
        self.measures = {
            measure: 1 + 4 * len(measure.words & beside) + sum(word in anywhere for word in measure.words)
            for measure in source.by_measure
        }

    def cells(self) -> Iterator[Reading]:
        """Give the cells of the rows that the figure belongs to."""
        for measure, affinity in self.measures.items():
            facts = self.source.select(measure, self.own)
            for factor, fit in forms(self.claim, measure):
                weight = self.weight * affinity * fit / max(1, len(facts))
                yield from (
                    Reading(abs(fact.value) * factor, weight, "cell", self.source, (fact,)) for fact in facts
                )

    def cells_elsewhere(self) -> Iterator[tuple[Reading, bool]]:
        """Give the other cells that match the figure, and whether the sentence rules each one's row out."""
        figure = self.claim.figure
        for measure, facts in self.source.by_measure.items():
            for factor, fit in forms(self.claim, measure):
                for fact in facts:
                    if figure.fits(abs(fact.value) * factor):
                        is_ruled_out = any(
                            named.is_sure
                            and label is not None
                            and label not in named.own
                            and label not in TOTALS
                            for named, label in zip(self.named, fact.labels, strict=True)
                        )
                        weight = fit * self.measures[measure] / sum(self.measures.values()) / len(facts)
                        yield (
                            Reading(abs(fact.value) * factor, weight, "cell", self.source, (fact,)),
                            is_ruled_out,
                        )

    def quantities(self) -> Iterator[Quantity]:
        """Give each measure's value, or its sum and mean, for the groups of rows that may be meant."""
        options = [
            _groups(named, dimension)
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
        kept = 0
        for selection, weight in selections:
            rows, found = frozenset(filter(None, selection)), False
            for measure, affinity in self.measures.items():
                facts = self.source.select(measure, selection)
                if len(facts) > 1:
                    facts = [fact for fact in facts if set(TOTALS).isdisjoint(fact.labels)]
                if not facts:
                    continue
                found, total, each = (
                    True,
                    sum(fact.value for fact in facts) * measure.scale,
                    weight * math.sqrt(affinity),
                )
                if len(facts) == 1 or not measure.is_rate:
                    yield Quantity(
                        total,
                        each,
                        "sum" if facts[1:] else "cell",
                        measure,
                        rows,
                        measure.is_rate,
                        self.source,
                        facts,
                    )
                if len(facts) > 1:
                    each *= 1 if measure.is_rate else 0.3
                    yield Quantity(
                        total / len(facts), each, "mean", measure, rows, measure.is_rate, self.source, facts
                    )
            if (kept := kept + found) == MAX_SELECTIONS:
                return


def _groups(named: Named, labels: Sequence[str]) -> dict[frozenset[str] | None, float]:
    """Weigh the groups of one dimension's labels that a figure may be worked out from."""
    groups: dict[frozenset[str] | None, float] = {}

    def add(group: Sequence[str] | frozenset[str], weight: float) -> None:
        key = frozenset(group) if len(group) < len(labels) else None
        if group and weight > groups.get(key, 0):
            groups[key] = weight

    every = frozenset[str]().union(*named.in_sentence) or named.own
    add(labels, 0.5 if named.in_sentence else 0.7 if named.own else 1)
    add(named.own, 1)
    add(every, 0.6)
    add(frozenset(labels) - every if every else (), 0.12)
    for weight, mentioned in ((0.7, [named.own, *named.in_sentence]), (0.25, named.nearby)):
        for group in mentioned:
            add(group, weight)
            for label in group if len(group) <= FEW else ():
                add([label], weight * (1 if group == named.own else 0.8))
    is_time = labels[0][0] == "@"
    for label in labels if len(labels) <= FEW else (*labels[:2], labels[-1]):
        add([label], (0.6 if is_time and len(labels) == 2 else 0.1 if named.in_sentence else 0.3))
    if is_time and 0 < len(every) <= FEW:  # The period before, and those in between.
        places = sorted(map(labels.index, every))
        add(labels[places[0] - 1 : places[0]], 0.3)
        add(labels[places[0] : places[-1] + 1], 0.3)
    for count in (2, 3, 4, 5, 6, 10):  # "The top three", "the last two".
        add(labels[:count], 0.04 if named.in_sentence else 0.15)
        add(labels[-count:], 0.02 if named.in_sentence else 0.08)
    return groups


def forms(claim: Claim, measure: Measure) -> list[tuple[float, float]]:
    """Give the factors by which a measure's value may be written as this figure, and how well each suits."""
    figure = claim.figure
    if figure.unit in (Unit.PERCENT, Unit.POINTS):
        fit = 1 if measure.is_rate else 0.02
        fit *= 0.3 if figure.unit is Unit.POINTS else 1
        return [(100, fit), (1, fit / 10)] if measure.is_fraction else [(measure.scale, fit)]
    if figure.unit is Unit.TIMES:
        return [(1, 0.3 if measure.is_fraction else 0.02)]
    fit = (
        0.1 if measure.is_rate and not measure.is_money else 1 if measure.is_money == figure.is_money else 0.3
    )
    return [(1, fit), *([(measure.scale, fit)] if measure.scale != 1 else [])]


def steps(quantities: Sequence[Quantity]) -> Iterator[Quantity]:
    """Take one step from each pair that shares its measure or its rows."""
    for a, b in itertools.combinations(quantities, 2):
        if a.facts is b.facts and a.measure == b.measure:
            continue
        if a.measure == b.measure:
            # What the two have in common stays, so that "Europe's share" can be compared between years.
            measure: Hashable = (a.measure, a.rows - b.rows, b.rows - a.rows)
            rows, weight = a.rows & b.rows, a.weight * b.weight * (1 if len(a.rows ^ b.rows) <= 2 else 0.2)
        elif a.rows == b.rows:
            measure, rows, weight = (a.measure, b.measure), a.rows, a.weight * b.weight * 0.7
        elif a.source is not b.source and (a.rows < b.rows or b.rows < a.rows):
            measure, rows, weight = (a.measure, b.measure), a.rows | b.rows, a.weight * b.weight * 0.2
        else:
            continue
        facts, is_same = (*a.facts[:3], *b.facts[:3]), a.measure == b.measure
        is_nested = is_same and (a.rows < b.rows or b.rows < a.rows)
        made = [("difference", a.value - b.value, 0.2 if is_nested else 1, a.is_rate and b.is_rate)]
        if a.value and b.value:
            made += [("ratio", a.value / b.value, 1, True), ("inverse ratio", b.value / a.value, 1, True)]
            likely = 0.2 if is_nested and "mean" not in (a.how, b.how) else 1 if is_same else 0.5
            made += [
                ("change", a.value / b.value - 1, likely, True),
                ("change back", b.value / a.value - 1, likely, True),
            ]
        if not is_same:
            made += [("sum", a.value + b.value, 0.3, a.is_rate), ("product", a.value * b.value, 0.2, False)]
            if total := a.value + b.value:
                made += [("share", a.value / total, 0.15, True), ("other share", b.value / total, 0.15, True)]
        for how, value, likely, is_rate in made:
            yield Quantity(value, weight * likely, how, (how, measure), rows, is_rate, a.source, facts)


def second_steps(first: Sequence[Quantity], quantities: Sequence[Quantity]) -> Iterator[Quantity]:
    """Compare one step's result between rows, as "its share rose 4 points" does, or go on from it."""
    by_measure = defaultdict(list)
    for each in first:
        by_measure[each.measure].append(each)
    for alike in by_measure.values():
        yield from steps(alike)
    by_rows = defaultdict(list)
    for each in quantities:
        by_rows[each.rows].append(each)
    for each in sorted(first, key=lambda each: -each.weight)[:150]:
        for other in by_rows[each.rows]:
            yield from (step._replace(weight=step.weight * 0.1) for step in steps([each, other]))


def as_written(claim: Claim, quantities: Sequence[Quantity] | Iterator[Quantity]) -> Iterator[Reading]:
    """Give the values as the figure's unit would write them, and leave out those that it cannot be."""
    unit = claim.figure.unit
    for each in quantities:
        value, weight, how = abs(each.value), each.weight, each.how
        if isinstance(each.measure, Measure):
            for factor, fit in forms(claim, each.measure):
                factor = factor if each.measure.scale == 1 else factor / each.measure.scale
                yield Reading(value * factor, weight * fit, how, each.source, each.facts)
        elif unit is Unit.TIMES:
            if "ratio" in how and value > 0.3:
                yield Reading(value, weight, how, each.source, each.facts)
        elif unit is Unit.AMOUNT:
            if "change" not in how and "share" not in how:
                is_small_ratio = "ratio" in how and value < 1
                yield Reading(value, weight * (0.1 if is_small_ratio else 1), how, each.source, each.facts)
        elif how == "difference":
            likely = 1 if unit is Unit.POINTS else 0.1 if each.is_rate else 0.01
            yield Reading(value, weight * likely, how, each.source, each.facts)
            yield Reading(value * 100, weight * likely * each.is_rate, how, each.source, each.facts)
        elif unit is Unit.PERCENT and value < 20 and (each.is_rate or how == "product"):
            likely = 0.15 if "ratio" in how and value > 1 else 1
            yield Reading(value * 100, weight * likely, how, each.source, each.facts)
