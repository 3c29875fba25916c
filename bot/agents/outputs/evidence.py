"""Add outputs to a report: rows as queries, footnotes as citations, and the rest as passages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bot.agents.outputs import json_rows
from bot.agents.outputs.contents import Result
from bot.agents.outputs.passages import bounded, passages_of
from bot.model import Citation, Query, Report, Table
from bot.render.citations import TOOL_RESULT
from bot.render.limits import PROSE_BYTES, size
from bot.render.markdown import parse

MAX_RESULTS = MAX_FOOTNOTES = 100
MAX_ROW_BYTES = 1_000_000  # In all. The rows are stored in the report, which every click on it reads.
SENTENCE_WORDS = 5


@dataclass(frozen=True, slots=True)
class Output:
    """What a tool returned, or a sub-agent said."""

    content: object
    title: str = ""
    sql: str = ""


def with_evidence(report: Report, outputs: Iterable[Output]) -> Report:
    results: list[Result] = []
    texts: list[str] = []
    for output in outputs:
        contents = json_rows.read(output.content)
        texts.append("\n".join(contents.texts))
        for result in contents.results:
            sql = result.sql or (output.sql if len(contents.results) == 1 else "")
            results.append(Result(replace(result.table, title=result.table.title or output.title), sql))
    queries = tuple(_queries(results[:MAX_RESULTS]))
    citations = tuple(_footnotes(texts))
    # A figure in a passage is supported wherever it is written, so a query's own cells must not be in one.
    texts += (_sentences_in(query.preview) for query in queries if query.preview)
    texts += (_cells_of(result.table) for result in results[MAX_RESULTS:])
    return replace(
        report, queries=queries, citations=(*report.citations, *citations), passages=passages_of(texts)
    )


def _queries(results: list[Result]) -> Iterator[Query]:
    room = MAX_ROW_BYTES
    for index, result in enumerate(results):
        query_id = f"{TOOL_RESULT}{index + 1}"
        table, used = _first_rows(result.table, room // min(2, len(results) - index))
        room -= used
        yield Query(query_id, table.title or "Result", result.sql, preview=replace(table, query_id=query_id))


def _first_rows(table: Table, room: int) -> tuple[Table, int]:
    used = 0
    for count, row in enumerate(table.rows):
        needed = sum(size(cell or "") + 4 for cell in row)
        if used + needed > room:
            return replace(table, rows=table.rows[:count], cut=True), used
        used += needed
    return table, used


def _footnotes(texts: list[str]) -> Iterator[Citation]:
    noted = bounded((text for text in dict.fromkeys(texts) if "[^" in text), PROSE_BYTES * 2)
    found = ((mark, footnote) for text in noted for mark, footnote in parse(text).footnotes.items())
    for mark, footnote in list(dict.fromkeys(found))[:MAX_FOOTNOTES]:
        yield Citation(mark, footnote.url or None, footnote.title, passage=footnote.passage)


def _sentences_in(table: Table) -> str:
    """Give the cells that are sentences, since a number inside one is no cell's value."""
    return "\n".join(cell for row in table.rows for cell in row if cell and cell.count(" ") >= SENTENCE_WORDS)


def _cells_of(table: Table) -> str:
    return "\n".join(" | ".join(filter(None, row)) for row in table.rows)
