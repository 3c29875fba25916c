"""What the check found in a report, in the form that is stored and shown. No I/O."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from bot.model import Column, Report, Standing, Table, Verdict
from bot.render import cells
from bot.render.citations import numbers_of_queries
from bot.render.columns import holds_labels
from bot.render.limits import clip
from bot.render.tables import column_values

# A number in such a sentence is no finding: "I could not run it: it timed out after 300 seconds."
ABOUT_ITSELF = re.compile(
    r"\bI\b|\b(?i:can['’]?t|cannot|could\s?n['’o]t|unable|please|contact|extension|for example)\b"
)
MAX_SUPPORTED = 100
MAX_ROWS, MAX_LABELS = 3, 3
FIGURE_WEIGHT, SENTENCE_WEIGHT, CELL_WEIGHT = 80, 240, 80

Cells = tuple[tuple[int, int], ...]  # Rows and columns.


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The rows behind a figure: first the columns that name them, then those that were used."""

    table: Table
    labels: int  # How many columns name the rows.
    has_more: bool  # More rows were used than these.


@dataclass(frozen=True, slots=True)
class EarlierCells:
    """Cells of an earlier turn. They are not copied, since they have that run's readers and its lifetime."""

    run_id: int
    query_id: str
    cells: Cells = ()


@dataclass(frozen=True, slots=True)
class Finding:
    """A doubtful or a supported figure. All that follows `cited` is evidence."""

    figure: str
    sentence: str
    is_doubtful: bool
    cited: str = ""  # Its sentence's citations, such as "[1] [2]".
    how: str = ""
    value: float | None = None
    query_id: str | None = None
    source: str = ""  # That query's citations, or if it has none, its title.
    is_cited_elsewhere: bool = False  # Its sentence cites only other queries.
    excerpt: Excerpt | None = None
    earlier: EarlierCells | None = None
    mistaken: Excerpt | None = None  # The other row whose value a doubtful figure is.


@dataclass(frozen=True, slots=True)
class Findings:
    doubtful: tuple[Finding, ...] = ()
    supported: tuple[Finding, ...] = ()
    has_figures: bool = False
    has_no_query: bool = False  # It has figures, and nothing stands behind them.
    supported_left_out: int = 0

    @property
    def draws_warning(self) -> bool:
        return bool(self.doubtful) or self.has_no_query


def findings_of(
    report: Report,
    verdicts: Sequence[Verdict],
    results: Sequence[Table],
    earlier: Mapping[str, EarlierCells],
    *,
    has_evidence: bool,
) -> Findings:
    """`earlier` says where each earlier result is stored, by the id under which it was checked."""
    if not verdicts:
        return Findings()
    tables, numbers = {table.query_id: table for table in results}, numbers_of_queries(report)

    naming = cache(lambda query_id: naming_columns(tables[query_id]))

    @cache
    def marks(*query_ids: str) -> str:
        return clip(
            " ".join(f"[{label}]" for each in query_ids for label in numbers.get(each, ())), CELL_WEIGHT
        )

    def finding(verdict: Verdict) -> Finding:
        figure, sentence = clip(verdict.figure, FIGURE_WEIGHT), clip(verdict.sentence, SENTENCE_WEIGHT)
        is_doubtful, query_id = verdict.standing is Standing.DOUBTFUL, verdict.query_id or ""
        said = figure, sentence, is_doubtful, marks(*verdict.cites), verdict.how
        if query_id in earlier:
            return Finding(*said, earlier=replace(earlier[query_id], cells=verdict.cells))
        if not (table := tables.get(query_id)):
            return Finding(*said)
        mistaken = verdict.mistaken_cell
        return Finding(
            *said,
            value=verdict.value,
            query_id=query_id,
            source=marks(query_id) or clip(f"“{table.title or 'Table'}”", CELL_WEIGHT),
            is_cited_elsewhere=bool(verdict.cites) and query_id not in verdict.cites,
            excerpt=excerpt_of(table, verdict.cells, naming(query_id)),
            mistaken=excerpt_of(table, (mistaken,), naming(query_id)) if mistaken else None,
        )

    doubtful = [each for each in verdicts if each.standing is Standing.DOUBTFUL]
    supported = [each for each in verdicts if each.standing is Standing.SUPPORTED and has_evidence]
    return Findings(
        tuple(map(finding, doubtful)),
        tuple(map(finding, supported[:MAX_SUPPORTED])),
        has_figures=True,
        has_no_query=not has_evidence and not all(ABOUT_ITSELF.search(each.sentence) for each in verdicts),
        supported_left_out=len(supported[MAX_SUPPORTED:]),
    )


def excerpt_of(table: Table, used: Cells, naming: Sequence[int]) -> Excerpt | None:
    rows = [table.rows[at] for at in dict.fromkeys(row for row, _ in used) if at < len(table.rows)]
    if not rows:
        return None
    measures = list(dict.fromkeys(column for _, column in used))[:MAX_LABELS]
    labels = [at for at in naming if at not in measures][:MAX_LABELS]
    kept = [*labels, *measures]
    columns = tuple(_clipped(table.columns[at]) for at in kept)
    by_column = [column_values(rows[:MAX_ROWS], at) for at in kept]
    short = [[cell and clip(cell, CELL_WEIGHT) for cell in row] for row in zip(*by_column, strict=True)]
    return Excerpt(Table(columns, short), len(labels), has_more=len(rows) > MAX_ROWS)


def _clipped(column: Column) -> Column:
    name = clip(column.name, CELL_WEIGHT)
    return column if name == column.name else replace(column, name=name)


def naming_columns(table: Table) -> list[int]:
    """Find the first columns that name rows: enough for an excerpt, even if it uses some as measures."""
    return list(islice((at for at in range(len(table.columns)) if _names_rows(table, at)), 2 * MAX_LABELS))


def _names_rows(table: Table, at: int) -> bool:
    column, values = table.columns[at], column_values(table.rows[:10], at)
    if cells.kind_of(column, values) != "number":
        return True
    return holds_labels(
        column.name, [number for value in values if (number := cells.number(value)) is not None]
    )


def for_copy(findings: Findings, query_ids: Collection[str]) -> Findings:
    """Keep the evidence only of the queries whose rows go with a copy."""
    doubtful = (
        each if each.query_id in query_ids else Finding(each.figure, each.sentence, is_doubtful=True)
        for each in findings.doubtful
    )
    supported = tuple(each for each in findings.supported if each.query_id in query_ids)
    return replace(findings, doubtful=tuple(doubtful), supported=supported, supported_left_out=0)
