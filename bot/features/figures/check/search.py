"""Judging all of a report's figures: first those that are plainly cells, then the rest with their help."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from bot.features.figures.check.claims import Claim
from bot.features.figures.check.readings import Own, Quantity, Reading, Scope, matching_cells
from bot.features.figures.check.results import Dimension, Result
from bot.features.figures.check.verdict import Context, Finding, judge
from bot.model import Standing
from bot.render.figures import Unit

CITED, NAMED, USED = 3.0, 3.0, 2.0  # A result is likelier if the sentence cites it, names a row, or uses it.
NEIGHBOURS = 5  # On each side of a figure.
IN_ANOTHER_SENTENCE = 0.25  # How much less likely a figure is to be worked on from there.
MAX_SEARCHES = 150  # Of figures that are not plainly cells. Any after these stay unknown.
MAX_RESULTS = 4  # Arithmetic is tried on the likeliest only.
UNKNOWN: Finding = Standing.UNKNOWN, None


class Search:
    def __init__(self, claims: Sequence[Claim], results: Sequence[Result]) -> None:
        self._claims, self._results = claims, results
        self._found: dict[int, Finding] = {}
        self._matched: dict[int, list[Reading]] = {}
        self._cited_first: dict[tuple[str, ...], list[Result]] = {}
        self._columns: dict[Hashable, list[int]] = defaultdict(list)
        for at, claim in enumerate(claims):
            if claim.sentence.column:
                self._columns[claim.sentence.column].append(at)

    def findings(self, is_given: Callable[[Claim], bool]) -> list[Finding]:
        """A number that was given, in the question or the SQL, is not searched for."""
        rest: list[int] = []
        for at, claim in enumerate(self._claims):
            if cell := next((each for each in self._cells(claim) if _is_plain(claim, each)), None):
                self._found[at] = Standing.SUPPORTED, cell
            elif len(rest) < MAX_SEARCHES and not is_given(claim):
                rest.append(at)
        # A figure that matches some cell is judged first, since it may be what another was worked out from.
        for at in sorted(rest, key=lambda at: not self._matches(at)):
            self._found[at] = self._judge(at)
        for column in self._columns.values():
            self._excuse(column)
        self._doubt_repeats()
        return [self._found.get(at, UNKNOWN) for at in range(len(self._claims))]

    def _cells(self, claim: Claim) -> Iterator[Reading]:
        if (cited := claim.sentence.cites) not in self._cited_first:
            self._cited_first[cited] = sorted(
                self._results, key=lambda each: each.table.query_id not in cited
            )
        for result in self._cited_first[cited]:
            yield from matching_cells(claim.figure, result)

    def _matches(self, at: int) -> list[Reading]:
        if at not in self._matched:
            self._matched[at] = list(self._cells(self._claims[at]))
        return self._matched[at]

    def _support(self, at: int) -> Reading | None:
        standing, reading = self._found.get(at, UNKNOWN)
        return reading if standing is Standing.SUPPORTED else None

    def _judge(self, at: int) -> Finding:
        claims, claim = self._claims, self._claims[at]
        beside = [each for each in range(at - NEIGHBOURS, at + NEIGHBOURS + 1) if 0 <= each < len(claims)]
        beside.remove(at)
        paragraph = [each for each in beside if claims[each].sentence.paragraph == claim.sentence.paragraph]
        own = [each for each in paragraph if claim.sentence.column or claims[each].sentence is claim.sentence]
        column = [each for each in self._columns.get(claim.sentence.column, [])[:12] if each != at]
        used = {reading.result for each in (*own, *column) if (reading := self._support(each))}
        implied = self._agreed(column, 3, is_sure=True) | self._agreed(own, 1, is_sure=False)
        implied |= self._agreed(own, 2, is_sure=True) if claim.sentence.column else {}
        weights = {each: _weight(claim, each) * (USED if each in used else 1) for each in self._results}
        matched = {each.result for each in self._matches(at)}
        scopes = [
            Scope(claim, result, weights[result], implied)
            for rank, result in enumerate(sorted(weights, key=lambda each: -weights[each]))
            if rank < MAX_RESULTS or result in matched
        ]
        habits = {
            reading.method
            for each in (*beside, *column)
            if (reading := self._support(each)) and claims[each].figure.unit is claim.figure.unit
        }
        stated = [
            quantity
            for each in beside
            if (each in own or each < at) and (quantity := self._stated(each, is_near=each in own))
        ]
        written = [claims[each].figure.numbers[0].value for each in beside]
        return judge(claim, self._matches(at), Context(scopes, stated, written, habits))

    def _agreed(self, others: Iterable[int], fewest: int, *, is_sure: bool) -> dict[Dimension, Own]:
        """Give the labels that other figures' cells all have. They stand in for a name that is unknown."""
        labels = defaultdict(list)
        for at in others:
            matches = [self._support(at)] if at in self._found else self._matches(at)
            if len(matches) == 1 and (cell := matches[0]) and cell.how == "cell" and cell.result:
                for dimension in cell.result.dimensions:
                    if label := dimension.by_row[cell.row]:
                        labels[dimension].append(label)
        return {
            dimension: (frozenset(found), is_sure)
            for dimension, found in labels.items()
            if len(found) >= fewest and len(set(found)) == 1
        }

    def _stated(self, at: int, *, is_near: bool) -> Quantity | None:
        if not ((reading := self._support(at)) and reading.result and reading.cells):
            return None
        figure, result = self._claims[at].figure, reading.result
        is_rate = figure.unit in (Unit.PERCENT, Unit.POINTS)
        measure: Hashable = reading.cells[0][0] if len(reading.cells) == 1 else (figure.unit, reading.method)
        labels = (
            (each.by_row[reading.row] for each in result.dimensions) if reading.how == "cell" else [str(at)]
        )
        return Quantity(
            reading.value / 100 if is_rate else reading.value,
            1 if is_near else IN_ANOTHER_SENTENCE,
            reading.how,
            measure,
            frozenset(frozenset([label]) for label in labels if label),
            is_rate,
            figure.is_money,
            result,
            reading.cells,
        )

    def _excuse(self, column: list[int]) -> None:
        """If most of a column is doubtful, it was more likely got in a way that the check does not know."""
        doubted = [at for at in column if self._found.get(at, UNKNOWN)[0] is Standing.DOUBTFUL]
        if len(doubted) > max(2, len(column) / 2):
            self._found |= dict.fromkeys(doubted, UNKNOWN)

    def _doubt_repeats(self) -> None:
        """One cell cannot be both sides of a comparison, as in "from 5,827 to 5,827"."""
        for at, (first, second) in enumerate(pairwise(self._claims), 1):
            if first.figure.text == second.figure.text and second.is_set_against(first):
                cell, matches = self._support(at), self._matches(at)
                if cell and cell.how == "cell" and sum(each.method == cell.method for each in matches) == 1:
                    self._found[at] = Standing.DOUBTFUL, replace(cell, how="repeat")


def _weight(claim: Claim, result: Result) -> float:
    weight = CITED if result.table.query_id in claim.sentence.cites else result.weight
    return weight * NAMED if any(map(claim.statement.here, result.dimensions)) else weight


def _is_plain(claim: Claim, cell: Reading) -> bool:
    """Tell whether a matching cell is in the row that the sentence names. Most figures need no more."""
    if cell.weight < 0.1 or not cell.result or (cell.weight < 1 and claim.width > 0.01):
        return False
    row, rows = cell.row, cell.cells[0][0].rows
    for dimension in cell.result.dimensions:
        if (label := dimension.by_row[row]) and (here := claim.statement.here(dimension)):
            own = here[0].labels if len(here) == 1 else claim.own(dimension)[0]
            if label not in own:
                return False
            rows &= dimension.rows(own)
    is_too_exact_for_chance = rows.bit_count() * claim.width < 0.01 and not claim.sentence.column
    return rows.bit_count() == 1 or is_too_exact_for_chance
