"""The check of a report's figures against its rows. No I/O, and no model."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from bot.features.figures.check import facts, numbers
from bot.features.figures.check.claims import Claim, claims_in
from bot.features.figures.check.facts import Facts
from bot.features.figures.check.readings import MANY, Reading, Scope, named_cell
from bot.features.figures.check.sentences import sentences_of
from bot.features.figures.check.verdict import judge, method_of
from bot.model import Report, Standing, Table, Verdict

CITED, UNCITED, EARLIER = 3.0, 1.0, 0.2  # How likely each result is to be a figure's source.
NEIGHBOURS = 5  # On each side of a figure.
MAX_SEARCHES = 150  # Figures in a report that are no named cell and are looked into. The rest stay unknown.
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
    given = {
        *_values_in([question]),
        *(round(float(each) * factor, 9) for each in sql for factor in (1, 100)),
    }
    # The bounds in labels such as "20+ hours" are no figures either.
    labels = (label for each in sources for dimension in each.dimensions for label in dimension[:MANY])
    given |= {float(bound) for label in labels if label[0] != "@" for bound in re.findall(r"\d+", label)}
    can_doubt = all(table.is_whole for table in results)
    verdicts = []
    for claim, (standing, reading) in zip(claims, _judged(claims, sources), strict=True):
        is_a_cell = standing is Standing.SUPPORTED and reading and reading.how == "cell"
        if not is_a_cell and any(round(number.value, 9) in given for number in claim.figure.numbers):
            continue
        if standing is not Standing.SUPPORTED:
            if found := next(filter(claim.figure.fits, quoted), None):
                standing, reading = Standing.SUPPORTED, Reading(found, 1, "passage")
            elif not can_doubt:
                standing, reading = Standing.UNKNOWN, None
        verdicts.append(_verdict(claim, standing, reading))
    return verdicts


def _judged(claims: list[Claim], sources: dict[Facts, float]) -> list[tuple[Standing, Reading | None]]:
    searches = iter(range(MAX_SEARCHES))

    def judged(at: int, method: Hashable = None) -> tuple[Standing, Reading | None]:
        claim = claims[at]
        cited = {citation.query_id for citation in claim.sentence.citations}
        weights = {
            each: CITED if each.table.query_id in cited else weight for each, weight in sources.items()
        }
        likeliest = sorted(weights, key=lambda each: -weights[each])
        if not method and (cell := named_cell(claim, likeliest)):
            return Standing.SUPPORTED, cell
        if next(searches, None) is None:
            return Standing.UNKNOWN, None
        scopes = sorted(
            (Scope(claim, each, weights[each]) for each in likeliest), key=lambda each: -each.weight
        )
        beside = [*claims[max(0, at - NEIGHBOURS) : at], *claims[at + 1 : at + 1 + NEIGHBOURS]]
        return judge(claim, scopes, [each.figure.numbers[0].value for each in beside], method)

    found = [judged(at) for at in range(len(claims))]
    columns = defaultdict(list)
    for at, claim in enumerate(claims):
        columns[claim.sentence.column].append(at)
    columns.pop(None, None)
    # If most of a table's column was got in one way, the others are judged again with that in mind.
    for column in columns.values():
        methods = {
            at: method_of(reading)
            for at in column
            if found[at][0] is Standing.SUPPORTED and (reading := found[at][1])
        }
        for method, count in Counter(methods.values()).most_common(1):
            for at in column if count > 1 and count * 2 > len(column) else ():
                if methods.get(at) != method:
                    found[at] = judged(at, method)
        # If most of it is doubtful, it was more likely got in a way that the check does not know.
        doubted = [at for at in column if found[at][0] is Standing.DOUBTFUL]
        for at in doubted if len(doubted) > max(2, len(column) / 2) else ():
            found[at] = Standing.UNKNOWN, None
    return found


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
