"""The Sources dialog: the SQL and rows behind each citation, and the question as it was sent."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.model import Citation, Query, Report, Table
from bot.render import tables
from bot.render.blocks import (
    Block,
    actions,
    button,
    context,
    escape,
    header,
    modal,
    mrkdwn,
    plain,
    section,
)
from bot.render.citations import by_number, citations_of
from bot.render.document import Grid, Line, Span, counted
from bot.render.files import has_content, rows_of
from bot.render.limits import SECTION_CHARS, VIEW_BLOCKS, VIEW_BYTES, clip, pieces
from bot.render.links import link
from bot.render.numerals import Numerals, numerals_of
from bot.render.rich import rich_text

TURN_PAGE = "sources_page"  # Its value is "<run>:<page>".
DOWNLOAD = "download"  # Its value is "<run>:<index in report.queries>".
ROWS = "sources_rows"  # Its value is "<run>:<index in report.queries>:<first row>".
FIRST_ROWS, FIRST_WIDE_ROWS = 5, 3
DIALOG_CHARS = 72  # About what a line of code holds in a dialog.
ROWS_WEIGHT = 1_500
TITLE_WEIGHT = 300
PASSAGE_WEIGHT = 12_000
CODE_WEIGHT = SECTION_CHARS - 10  # With a fence around it, it can still step down to a section.
PAGE_BLOCKS, PAGE_BYTES = VIEW_BLOCKS - 4, VIEW_BYTES * 4 // 5  # The rest is for the way between pages.
SNAPSHOT = (
    "The rows are as they were when the question was answered. "
    "A link to Databricks may open only for the identity that asked."
)
HIDDEN_QUERIES = "This agent does not show its SQL or rows, so any queries that it ran are not listed."
UNMATCHED = "The agent did not say which source this is."


def sources(
    run_id: int,
    report: Report,
    results: Mapping[str, Table],
    question_sent: str,
    workspace_host: str,
    page: int = 0,
    locale: str = "",
    opening: Sequence[Block] = (),
) -> Block:
    """Draw one page of the dialog. `results` may hold only each query's first rows."""
    entries = list(_entries(run_id, report, results, workspace_host, numerals_of(locale)))
    if report.hides_queries:
        entries.append([section(plain(HIDDEN_QUERIES))])
    elif not entries:
        entries.append([section(plain("The agent ran no query and cited no source for this answer."))])
    elif report.queries:
        entries.append([context(plain(SNAPSHOT))])
    if question_sent:
        entries.append([{"type": "divider"}, header("The question, as it was sent"), *code(question_sent)])
    pages = _paged([*([block] for block in opening), *entries])
    page = min(max(page, 0), len(pages) - 1)
    blocks = pages[page]
    if len(pages) > 1:
        ways = {"Previous": page - 1, "Next": page + 1}
        buttons = [
            button(label, f"{TURN_PAGE}:{label.lower()}", f"{run_id}:{target}")
            for label, target in ways.items()
            if 0 <= target < len(pages)
        ]
        blocks = [*blocks, context(plain(f"Page {page + 1} of {len(pages)}")), actions(*buttons)]
    return modal("Sources", blocks)


def _entries(
    run_id: int, report: Report, results: Mapping[str, Table], host: str, numerals: Numerals
) -> Iterator[list[Block]]:
    places = {query.id: index for index, query in enumerate(report.queries)}
    groups: dict[int | Citation, list[Citation]] = {}
    for citation in sorted(citations_of(report), key=by_number):
        groups.setdefault(places.get(citation.query_id or "", citation), []).append(citation)
    groups |= {index: [] for index in places.values() if index not in groups}

    for position, (source, citations) in enumerate(groups.items()):
        labels = " ".join(dict.fromkeys(f"[{citation.label}]" for citation in citations))
        if isinstance(source, Citation):
            blocks = _document(source, host)
        else:
            query = report.queries[source]
            url = _address_of(query, citations)
            table = table_of(query, report, results)
            blocks = _query(replace(query, url=url), labels, table, f"{run_id}:{source}", host, numerals)
        for passage in dict.fromkeys(citation.passage.strip() for citation in citations):
            blocks += _quote(clip(passage, PASSAGE_WEIGHT))
        yield [{"type": "divider"}, *blocks] if position else blocks


def _address_of(query: Query, citations: list[Citation]) -> str | None:
    """Prefer the address that the agent cited to one that we put together, unless it leads elsewhere."""
    page = (query.url or "").partition("?")[0]
    return next((c.url for c in citations if c.url and c.url.startswith(page and f"{page}?")), query.url)


def table_of(query: Query, report: Report, results: Mapping[str, Table]) -> Table | None:
    if stored := results.get(query.id):
        return stored
    preview = rows_of(query, report, {})
    return preview and replace(preview, cut=not preview.is_whole)


def _document(citation: Citation, host: str) -> list[Block]:
    spans = [Span(clip(f"[{citation.label}] {citation.title}".strip(), TITLE_WEIGHT), ("bold",))]
    if citation.url:
        spans += [Span("\n"), *link("Open", clip(citation.url, 20_000), host)]
    elif not citation.title:
        spans.append(Span(f" {UNMATCHED}"))
    return [rich_text([Line("paragraph", tuple(spans))])]


def _query(
    query: Query, labels: str, table: Table | None, value: str, host: str, numerals: Numerals
) -> list[Block]:
    table = table if query.succeeded and table and has_content(table) else None
    title = escape(clip(" ".join(f"{labels} {query.title or 'Query'}".split()), TITLE_WEIGHT))
    count = (
        numerals.rewrite(row_count(table))
        if table
        else "Its rows are not available"
        if query.succeeded
        else "The query failed"
    )
    download = button("Download", DOWNLOAD, value) if table else None
    facts = [Span(count if labels else f"Not cited · {count}")]
    if query.url:
        facts += [Span(" · "), *link("Open in Databricks", query.url, host)]
    blocks = [section(mrkdwn(f"*{title}*"), download), rich_text([Line("paragraph", tuple(facts))])]
    blocks += code(query.sql.strip(), "sql")
    if table and table.rows:
        blocks += _first_rows(table, value, numerals)
    return blocks


def _first_rows(table: Table, value: str, numerals: Numerals) -> list[Block]:
    first = tables.grid(table, numerals, budget=ROWS_WEIGHT, max_rows=FIRST_ROWS)
    text = tables.as_text(first)
    if is_too_wide(text):  # Wrapped columns cannot be read, so list each value.
        first = tables.grid(table, numerals, budget=2 * ROWS_WEIGHT, max_rows=FIRST_WIDE_ROWS)
        text = as_records(first)
    blocks = [*code(text), *([context(plain(first.note))] if first.note else [])]
    has_more = table.row_count > len(first.rows)
    return [*blocks, actions(button("All rows", ROWS, f"{value}:0"))] if has_more else blocks


def as_records(grid: Grid) -> str:
    pairs = (zip(grid.header, row, strict=True) for row in grid.rows)
    return "\n\n".join("\n".join(f"{name.text}: {cell.text}" for name, cell in row) for row in pairs)


def is_too_wide(text: str) -> bool:
    return max(map(len, text.split("\n"))) > DIALOG_CHARS


def row_count(table: Table) -> str:
    rows = counted(max(table.total_rows or 0, table.at_least, len(table.rows)), "row")
    if not table.cut:
        return rows
    return f"{rows}, not all of them kept" if table.total_rows else f"At least {rows}, and there may be more"


def _quote(text: str) -> list[Block]:
    return [
        rich_text([Line("paragraph", (Span(piece),), quoted=True)]) for piece in pieces(text, CODE_WEIGHT)
    ]


def code(text: str, language: str = "") -> list[Block]:
    lines = (Line("code", (Span(piece),), language=language) for piece in pieces(text, CODE_WEIGHT))
    return [rich_text([line]) for line in lines]


def _paged(entries: list[list[Block]]) -> list[list[Block]]:
    """Start an entry on a new page if it does not fit. Only one that fills a page alone is divided."""
    pages: list[list[Block]] = [[]]
    used = 0
    for entry in entries:
        sizes = [len(json.dumps(block)) for block in entry]
        for index, block in enumerate(entry):
            blocks, needed = (1, sizes[index]) if index else (len(entry), sum(sizes))
            if pages[-1] and (len(pages[-1]) + blocks > PAGE_BLOCKS or used + needed > PAGE_BYTES):
                pages.append([])
                used = 0
            pages[-1].append(block)
            used += sizes[index]
    return pages
