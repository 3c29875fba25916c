"""Find a report's rows, and write them as CSV."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from io import BytesIO
from typing import IO

from bot.model import Column, File, Query, Report, Row, Table
from bot.render import cells
from bot.render.citations import numbers_of_queries
from bot.render.document import text_of
from bot.render.markdown import PipeTable, parsed_prose
from bot.render.tables import extent
from bot.spool import Spool

MAX_FILES = 10
NAME_CHARS = 60
NOT_IN_NAMES = re.compile(r"[^\w\u0300-\u1dff ,.()%+-]+")  # The range keeps combining marks.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # Some editions of Excel part cells at ; or a tab.
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# A sign before nothing but a figure, in either convention, as in -1,250, +3.2% or -1.250,50 €.
SIGNED_FIGURE = re.compile(r"[-+][$€£¥]?[0-9]+(?:[,.][0-9]{3})*(?:[,.][0-9]+)?(?: ?[%€])?")
PHONE_NUMBER = re.compile(r"\+[0-9]{7,}")  # As a number it would lose its plus.


def table_to_download(query: Query, report: Report, heads: Mapping[str, Table]) -> Table | None:
    """Give one query's rows, titled as its file, if any are at hand."""
    table = rows_of(query, report, heads)
    if not (table and has_content(table)):
        return None
    return replace(table, title=numbered(table.title, numbers_of_queries(report).get(query.id, [])))


def numbered(title: str, numbers: list[str]) -> str:
    """Lead a title with the numbers of its citations, so that a reader of [2] finds its file or sheet."""
    return f"{','.join(numbers)} {title}".strip()


def unused(name: str, taken: Iterable[str], limit: int) -> str:
    """Make a name differ from those taken, in more than case. A number in front would read as a citation."""
    used, candidate, count = {each.casefold() for each in taken}, name[:limit].strip(), 1
    while candidate.casefold() in used:
        count += 1
        suffix = f" ({count})"
        candidate = name[: limit - len(suffix)].strip() + suffix
    return candidate


def rows_of(query: Query, report: Report, heads: Mapping[str, Table]) -> Table | None:
    """Give the most rows that are at hand for a query, under its title."""
    shown = [part for part in report.parts if isinstance(part, Table) and part.query_id == query.id]
    found = [table for table in (heads.get(query.id), *shown, query.preview) if table]
    if not found:
        return None
    best = max(found, key=lambda table: table.row_count)
    total = max(table.total_rows or 0 for table in found) or best.total_rows
    return replace(best, title=query.title or best.title, total_rows=total, query_id=query.id)


def has_content(table: Table) -> bool:
    """Tell whether a table is a result, even one of no rows, and not a failure to fetch it."""
    return bool(table.columns and (table.rows or table.is_whole))


def unmatched_tables(report: Report) -> list[Table]:
    """List the tables that came with rows of their own but belong to no known query."""
    known = {query.id for query in report.queries if query.succeeded}
    return [p for p in report.parts if isinstance(p, Table) and p.query_id not in known and has_content(p)]


def written_tables(report: Report) -> Iterator[Table]:
    """Yield the tables that the agent wrote out in Markdown."""
    items = (item for text in parsed_prose(report) for item in text.items)
    for table in (item for item in items if isinstance(item, PipeTable)):
        header, *body = ([_with_plain_minus(text_of(cell)) for cell in row] for row in table.rows)
        header += [""] * (max(map(len, table.rows)) - len(header))
        yield Table(tuple(map(Column, header)), [list(row) for row in body], title="Table")


def _with_plain_minus(text: str) -> str:
    """Replace a figure's typographic minus sign, which a spreadsheet reads as text."""
    plain = text.replace("−", "-")
    return plain if SIGNED_FIGURE.fullmatch(plain) else text


def csv_file(title: str, table: Table) -> File:
    """Write the rows that a table has in memory."""
    write_csv(table, [table.rows], output := BytesIO())
    return named_csv(title, table, output.getvalue())


def write_csv(table: Table, chunks: Iterable[list[Row]], output: IO[bytes]) -> None:
    """Write rows exactly, for Excel to read. The table gives only the columns."""
    output.write(codecs.BOM_UTF8)  # It tells Excel that the file is UTF-8.
    output.write(_csv_lines([[column.name for column in table.columns]]))
    for rows in chunks:
        output.write(_csv_lines(rows))


def named_csv(title: str, table: Table, content: bytes | Spool) -> File:
    return named(title or "Result", extent(table, table.row_count), "csv", content)


def _csv_lines(rows: list[Row]) -> bytes:
    """NULL is nothing, and empty text is a pair of quotes. So is a lone NULL, as a blank line is no row."""
    lines = (",".join(map(_field, row)) or '""' for row in rows)
    return "".join(f"{line}\r\n" for line in lines).encode()


def _field(value: str | None) -> str:
    if value is None:
        return ""
    if FORMULA.match(value) and not _is_figure(value):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if not value or NEEDS_QUOTES.search(value) else value


def _is_figure(value: str) -> bool:
    is_written = SIGNED_FIGURE.fullmatch(value) and not PHONE_NUMBER.fullmatch(value)
    return bool(is_written or cells.NUMBER.fullmatch(value)) or value == "-Infinity"


def named(title: str, missing: str, extension: str, content: bytes | Spool) -> File:
    """Name a file, with `missing` in brackets if it lacks rows."""
    name = stem(title) + (f" ({missing})" if missing else "")
    return File(f"{name}.{extension}", name, content)


def stem(title: str) -> str:
    """Make a title into a name that any system can save."""
    words = NOT_IN_NAMES.sub(" ", title[: 4 * NAME_CHARS]).split()
    return " ".join(words)[:NAME_CHARS].strip(" .") or "Result"
