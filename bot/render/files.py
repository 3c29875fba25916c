"""Choose the rows that go with a report, and write them as CSV."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from bot.model import Column, File, Prose, Query, Report, Table
from bot.render import cells
from bot.render.citations import citations_of
from bot.render.document import text_of
from bot.render.markdown import PipeTable, parse
from bot.render.tables import extent

MAX_FILES = 10
NAME_CHARS = 60
NOT_IN_NAMES = re.compile(r"[^\w\u0300-\u1dff ,.()%+-]+")  # The range keeps combining marks.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # Some editions of Excel part cells at ; or a tab.
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


def queries_to_attach(report: Report) -> list[Query]:
    """List the queries whose whole results `attachments` can use."""
    return [source for source in _attached(report) if isinstance(source, Query)]


def attachments(report: Report, results: Mapping[str, Table]) -> list[File]:
    """Write a CSV for each table and each cited query that has none, or else for the last query."""
    files: dict[str, File] = {}
    for source in _attached(report):
        table = rows_of(source, report, results) if isinstance(source, Query) else source
        if table and has_content(table):
            file = csv_file(table.title, table)
            if file.name in files:
                file = replace(file, name=f"{len(files) + 1} {file.name}")
            files[file.name] = file
    return list(files.values())


def _attached(report: Report) -> list[Query | Table]:
    succeeded = {query.id: query for query in report.queries if query.succeeded}
    cited = [c.query_id for c in citations_of(report) if c.query_id in succeeded] or list(succeeded)[-1:]
    tabled = dict.fromkeys(
        p.query_id for p in report.parts if isinstance(p, Table) and p.query_id in succeeded
    )
    sources: list[Query | Table] = [succeeded[key] for key in tabled if key]
    sources += unmatched_tables(report)
    sources += (succeeded[key] for key in dict.fromkeys(cited) if key and key not in tabled)
    sources += written_tables(report)  # These are whole in the thread, so they are the first to give way.
    return sources[:MAX_FILES]


def rows_of(query: Query, report: Report, results: Mapping[str, Table]) -> Table | None:
    """Give the most rows that are at hand for a query, under its title."""
    shown = [part for part in report.parts if isinstance(part, Table) and part.query_id == query.id]
    found = [table for table in (results.get(query.id), *shown, query.preview) if table]
    if not found:
        return None
    best = max(found, key=lambda table: len(table.rows))
    total = max(table.total_rows or 0 for table in found) or best.total_rows
    return replace(best, title=query.title or best.title, total_rows=total)


def has_content(table: Table) -> bool:
    """Tell a result, even one of no rows, from a failure to fetch it."""
    return bool(table.columns and (table.rows or table.is_whole))


def unmatched_tables(report: Report) -> list[Table]:
    """List the tables that came with rows of their own but belong to no known query."""
    known = {query.id for query in report.queries if query.succeeded}
    return [p for p in report.parts if isinstance(p, Table) and p.query_id not in known and has_content(p)]


def written_tables(report: Report) -> Iterator[Table]:
    """Yield the tables that the agent wrote out in Markdown."""
    items = (item for part in report.parts if isinstance(part, Prose) for item in parse(part.markdown).items)
    for table in (item for item in items if isinstance(item, PipeTable)):
        header, *body = ([text_of(cell) for cell in row] for row in table.rows)
        header += [""] * (max(map(len, table.rows)) - len(header))
        yield Table(tuple(map(Column, header)), [list(row) for row in body], title="Table")


def csv_file(title: str, table: Table) -> File:
    """Write rows exactly, for Excel to read. NULL is nothing, and empty text is a pair of quotes."""
    lines = [",".join(_field(column.name) for column in table.columns)]
    # A line with nothing on it would be read as no row at all.
    lines += (",".join(map(_field, row)) or '""' for row in table.rows)
    content = "\r\n".join([*lines, ""]).encode(
        "utf-8-sig", errors="replace"
    )  # The mark tells Excel it is UTF-8.
    return named(title or "Result", extent(table), "csv", content)


def _field(value: str | None) -> str:
    if value is None:
        return ""
    if FORMULA.match(value) and not cells.NUMBER.fullmatch(value) and value != "-Infinity":
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if not value or NEEDS_QUOTES.search(value) else value


def named(title: str, missing: str, extension: str, content: bytes) -> File:
    """Name a file so that any system can save it, and so that it owns up to missing rows."""
    stem = (
        " ".join(NOT_IN_NAMES.sub(" ", title[: 4 * NAME_CHARS]).split())[:NAME_CHARS].strip(" .") or "Result"
    )
    stem += f" ({missing})" if missing else ""
    return File(f"{stem}.{extension}", stem, content)
