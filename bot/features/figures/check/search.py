"""Judging all of a report's figures: each by itself, and then a table's columns as wholes."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from bot.features.figures.check.claims import Claim
from bot.features.figures.check.facts import Facts
from bot.features.figures.check.readings import Reading, Scope, named_cell
from bot.features.figures.check.verdict import judge, method_of
from bot.model import Standing

Finding = tuple[Standing, Reading | None]

CITED = 3.0  # How much likelier a result is to be a figure's source if its sentence cites it.
NEIGHBOURS = 5  # On each side of a figure.
MAX_SEARCHES = 150  # Of figures that are no named cell. Any after these stay unknown.


@dataclass
class Search:
    claims: Sequence[Claim]
    sources: Mapping[Facts, float]  # With how likely each is to be meant.
    _searches: int = 0

    def findings(self) -> list[Finding]:
        found = [self._judge(at) for at in range(len(self.claims))]
        columns = defaultdict(list)
        for at, claim in enumerate(self.claims):
            if claim.sentence.column:
                columns[claim.sentence.column].append(at)
        for column in columns.values():
            self._review(column, found)
        return found

    def _judge(self, at: int, method: Hashable = None) -> Finding:
        claim = self.claims[at]
        cited = {citation.query_id for citation in claim.sentence.citations}
        weights = {
            each: CITED if each.table.query_id in cited else weight for each, weight in self.sources.items()
        }
        likeliest = sorted(weights, key=lambda each: -weights[each])
        if not method and (cell := named_cell(claim, likeliest)):
            return Standing.SUPPORTED, cell
        self._searches += 1
        if self._searches > MAX_SEARCHES:
            return Standing.UNKNOWN, None
        scopes = [Scope(claim, each, weights[each]) for each in likeliest]
        scopes.sort(key=lambda scope: -scope.weight)
        beside = [*self.claims[max(0, at - NEIGHBOURS) : at], *self.claims[at + 1 : at + 1 + NEIGHBOURS]]
        return judge(claim, scopes, [each.figure.numbers[0].value for each in beside], method)

    def _review(self, column: list[int], found: list[Finding]) -> None:
        """If most of a column was got in one way, judge the rest again with that in mind."""
        supported = {at: found[at][1] for at in column if found[at][0] is Standing.SUPPORTED}
        methods = {at: method_of(reading) for at, reading in supported.items() if reading}
        for method, count in Counter(methods.values()).most_common(1):
            if count > max(1, len(column) / 2):
                for at in (at for at in column if methods.get(at) != method):
                    found[at] = self._judge(at, method)
        # If most of it is doubtful, it was more likely got in a way that the check does not know.
        doubted = [at for at in column if found[at][0] is Standing.DOUBTFUL]
        if len(doubted) > max(2, len(column) / 2):
            for at in doubted:
                found[at] = Standing.UNKNOWN, None
