"""The check of a report's figures against its rows. No I/O, and no model."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from bot.features.figures.check import facts, numbers
from bot.features.figures.check.claims import Claim, claims_in
from bot.features.figures.check.facts import Facts
from bot.features.figures.check.readings import MANY, Reading
from bot.features.figures.check.search import Search
from bot.features.figures.check.sentences import sentences_of
from bot.model import Report, Standing, Table, Verdict

EARLIER = 0.2  # How likely an earlier turn's result is to be a figure's source, against this turn's.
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
    sources = {facts.read(table): 1.0 for table in results} | {
        facts.read(table): EARLIER for table in earlier
    }
    claims = list(claims_in(list(sentences_of(report)), list(sources), question))
    texts = [*passages, *report.passages, *(citation.passage for citation in report.citations)]
    quoted, given = cache(lambda: _values_in(texts)), _given(report, question, sources)
    can_doubt = all(table.is_whole for table in results)
    verdicts = []
    for claim, (standing, reading) in zip(claims, Search(claims, sources).findings(), strict=True):
        is_a_cell = standing is Standing.SUPPORTED and reading and reading.how == "cell"
        if not is_a_cell and any(round(number.value, 9) in given for number in claim.figure.numbers):
            continue
        if standing is not Standing.SUPPORTED:
            if not _is_plain_error(claim, reading) and (
                found := next(filter(claim.figure.fits, quoted()), None)
            ):
                standing, reading = Standing.SUPPORTED, Reading(found, 1, "passage")
            elif not can_doubt:
                standing, reading = Standing.UNKNOWN, None
        verdicts.append(_verdict(claim, standing, reading))
    return verdicts


def _is_plain_error(claim: Claim, meant: Reading | None) -> bool:
    """Tell whether a figure so plainly stands for a cell that other words cannot excuse it."""
    if not (meant and meant.source and meant.how == "cell"):
        return False
    is_cited = any(each.query_id == meant.source.table.query_id for each in claim.sentence.citations)
    is_off_in_scale = any(claim.figure.fits(meant.value * 10**power) for power in (-3, -2, -1, 1, 2, 3))
    return is_cited or claim.is_pinned or is_off_in_scale


def _given(report: Report, question: str, sources: Iterable[Facts]) -> set[float]:
    """Collect the numbers of the question, of the SQL, and of labels such as "20+ hours"."""
    sql = re.findall(r"(?<![\w.-])\d{1,20}(?:\.\d+)?", " ".join(query.sql for query in report.queries))
    labels = (label for each in sources for dimension in each.dimensions for label in dimension[:MANY])
    bounds = re.findall(r"\d+", " ".join(label for label in labels if label[0] != "@"))
    values = (*_values_in([question]), *map(float, [*sql, *bounds]), *(float(each) * 100 for each in sql))
    return {round(value, 9) for value in values}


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
