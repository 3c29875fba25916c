"""The check of a report's figures against its rows. No I/O, and no model."""

import re
from collections.abc import Sequence

from bot.features.figures.check import facts, numbers
from bot.features.figures.check.claims import Claim, claims_in
from bot.features.figures.check.readings import Reading, Scope
from bot.features.figures.check.sentences import sentences_of
from bot.features.figures.check.verdict import judge
from bot.model import Report, Standing, Table, Verdict

CITED, UNCITED, EARLIER = 3.0, 1.0, 0.2  # How likely each result is to be a figure's source.
NEIGHBOURS = 5  # On each side of a figure.
MAX_CELLS_SHOWN = 6


def check(
    report: Report,
    results: Sequence[Table],
    *,
    question: str = "",
    earlier: Sequence[Table] = (),
    passages: Sequence[str] = (),
) -> list[Verdict]:
    """Judge each figure. `earlier` and `passages` are the results and the words of the conversation so far.

    A result that is not whole can support a figure, but while there is one no figure is doubtful.
    """
    sources = {facts.read(table): UNCITED for table in results} | {
        facts.read(table): EARLIER for table in earlier
    }
    claims = list(claims_in(list(sentences_of(report)), list(sources), question))
    quoted = _values_in([*passages, *report.passages, *(citation.passage for citation in report.citations)])
    sql = re.findall(r"(?<![\w.-])\d+(?:\.\d+)?", " ".join(query.sql for query in report.queries))
    given = {*_values_in([question]), *(float(each) * factor for each in sql for factor in (1, 100))}
    can_doubt = all(table.is_whole for table in results)
    verdicts = []
    for at, claim in enumerate(claims):
        cited = {citation.query_id for citation in claim.sentence.citations}
        scopes = [
            Scope(claim, each, CITED if each.table.query_id in cited else weight)
            for each, weight in sources.items()
        ]
        beside = [*claims[max(0, at - NEIGHBOURS) : at], *claims[at + 1 : at + 1 + NEIGHBOURS]]
        standing, reading = judge(claim, scopes, [each.figure.numbers[0].value for each in beside])
        if standing is not Standing.SUPPORTED:
            if any(number.value in given for number in claim.figure.numbers):
                continue
            if found := next(filter(claim.figure.fits, quoted), None):
                standing, reading = Standing.SUPPORTED, Reading(found, 1, "passage")
            elif not can_doubt:
                standing, reading = Standing.UNKNOWN, None
        verdicts.append(_verdict(claim, standing, reading))
    return verdicts


def _values_in(texts: Sequence[str]) -> list[float]:
    return [
        number.value for text in texts for each in numbers.figures_in(text, "") for number in each.numbers
    ]


def _verdict(claim: Claim, standing: Standing, reading: Reading | None) -> Verdict:
    cites = tuple(dict.fromkeys(each.query_id for each in claim.sentence.citations if each.query_id))
    if reading is None:
        return Verdict(claim.figure.text, claim.sentence.text, standing, cites)
    query_id = reading.source.table.query_id if reading.source else None
    cells = tuple((fact.row, fact.column) for fact in reading.facts[:MAX_CELLS_SHOWN])
    return Verdict(
        claim.figure.text, claim.sentence.text, standing, cites, reading.how, reading.value, query_id, cells
    )
