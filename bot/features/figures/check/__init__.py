"""The check of a report's figures against its rows. No I/O, and no model."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from bot.features.figures.check.claims import Claim, claims_in
from bot.features.figures.check.labels import key_of, stem
from bot.features.figures.check.readings import Reading
from bot.features.figures.check.results import Result, each_row
from bot.features.figures.check.search import Search
from bot.features.figures.check.sentences import sentences_of
from bot.features.figures.check.units import apply_unit_of_results
from bot.model import Report, Standing, Table, Verdict
from bot.render.figures import Unit, figures_in

EARLIER = 0.2  # How likely an earlier turn's result is to be a figure's source, against this turn's.
MAX_CELLS_SHOWN = 8  # Four for each side of a share, so that Sources knows if it has over three rows.
_IN_A_LABEL = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:[kK]\b)?")
_IN_SQL = re.compile(r"\d(?<![\w.-]\d)\d{0,20}(?:\.\d+)?")


def check(
    report: Report,
    results: Sequence[Table],
    *,
    question: str = "",
    earlier: Sequence[Table] = (),
    passages: Sequence[str] = (),
) -> list[Verdict]:
    """Judge each figure. `earlier` and `passages` are the results and the words of the conversation so far.

    A result that is not whole can support a figure, but no figure that may come from it is doubtful.
    """
    sources = [*(Result(table, 1) for table in results), *(Result(table, EARLIER) for table in earlier)]
    partial = [table for table in (*results, *earlier) if not table.is_whole]
    claims = list(claims_in(list(sentences_of(report)), sources, question))
    apply_unit_of_results(
        [claim.figure for claim in claims], sources, (query.title for query in report.queries)
    )
    texts = [*passages, *report.passages, *(citation.passage for citation in report.citations)]
    quoted, given = cache(lambda: _values_in(texts)), cache(lambda: _given(report, question, sources))
    findings = Search(claims, sources).findings(lambda claim: _is_given(claim, given()))
    verdicts = []
    for claim, (standing, reading) in zip(claims, findings, strict=True):
        if standing is not Standing.SUPPORTED:
            if _is_given(claim, given()):
                continue
            found = (
                None if _is_plain_error(claim, reading) else next(filter(claim.figure.fits, quoted()), None)
            )
            if found:
                standing, reading = Standing.SUPPORTED, Reading(found, 1, "passage")
            elif reading and any(_may_come_from(table, claim, reading) for table in partial):
                standing, reading = Standing.UNKNOWN, None
        verdicts.append(_verdict(claim, standing, reading))
    return verdicts


def _may_come_from(table: Table, claim: Claim, meant: Reading) -> bool:
    """Tell whether the missing rows of a result could explain a doubtful figure."""
    source = meant.result.table if meant.result else table
    if source is table or table.query_id in claim.sentence.cites:
        return True
    columns = {word for column in table.columns for word in key_of(column.name).split()}
    is_alike = not columns or any(measure.words & columns for measure, _ in meant.cells)
    return source.query_id not in claim.sentence.cites and (is_alike or meant.how != "cell")


def _is_plain_error(claim: Claim, meant: Reading | None) -> bool:
    """Tell whether a figure so plainly stands for a cell that other words cannot excuse it."""
    if not (meant and meant.result and meant.how == "cell"):
        return False
    is_off_in_scale = any(claim.figure.fits(meant.value * 10**power) for power in (-3, -2, -1, 1, 2, 3))
    return meant.result.table.query_id in claim.sentence.cites or claim.is_pinned or is_off_in_scale


def _given(report: Report, question: str, sources: Iterable[Result]) -> set[float]:
    """Collect the numbers of the question, of the SQL, and of text in cells, such as "20+ hours"."""
    sql = _IN_SQL.findall(" ".join(query.sql for query in report.queries))
    texts = " ".join(text for source in sources for text in source.texts)
    bounds = map(stem, _IN_A_LABEL.findall(texts))
    values = (*_values_in([question]), *map(float, [*sql, *bounds]), *(float(each) * 100 for each in sql))
    return {round(value, 9) for value in values}


def _is_given(claim: Claim, given: set[float]) -> bool:
    """A rate such as "2.0%" was measured, and is not the 2 of `ROUND(rate, 2)`."""
    figure = claim.figure
    first = figure.numbers[0]
    is_measured = figure.unit is not Unit.AMOUNT and first.step < 1 and first.value % 1 == 0
    return not is_measured and any(round(number.value, 9) in given for number in figure.numbers)


def _values_in(texts: Sequence[str]) -> list[float]:
    return [number.value for text in texts for each in figures_in(text, "") for number in each.numbers]


def _verdict(claim: Claim, standing: Standing, reading: Reading | None) -> Verdict:
    said = claim.figure.text, claim.sentence.text, standing, claim.sentence.cites
    if reading is None:
        return Verdict(*said)
    query_id = reading.result.table.query_id if reading.result else None
    mistaken = _cells(reading.mistaken)[0] if reading.mistaken else None
    return Verdict(*said, reading.how, reading.value, query_id, _cells(reading), mistaken)


def _cells(reading: Reading) -> tuple[tuple[int, int], ...]:
    """Give the first few cells behind a reading, of those that are in its own result."""
    if not (result := reading.result):
        return ()
    each = max(1, MAX_CELLS_SHOWN // (len(reading.cells) or 1))
    return tuple(
        result.place(measure, row)
        for measure, rows in reading.cells
        if measure in result.measures
        for row in each_row(rows & measure.rows)[:each]
    )
