"""Export a report and all its rows as one Excel workbook."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from itertools import chain
from typing import IO, Any

from bot.model import Column, File, Query, Report, Row, Table
from bot.render import cells, classic
from bot.render.citations import numbers_of_queries
from bot.render.document import Grid, Line, counted, note
from bot.render.drawing import as_lines
from bot.render.files import (
    PHONE_NUMBER,
    has_content,
    named,
    numbered,
    rows_of,
    unmatched_tables,
    unused,
    written_tables,
)
from bot.render.limits import pieces
from bot.render.report import items_of
from bot.render.tables import column_values, extent
from bot.spool import Spool, scratch_folder

# https://support.microsoft.com/office/excel-specifications-and-limits-1672b34d-7043-467e-8e27-269d656771c3
CELL_UNITS = 32_767  # Of UTF-16.
DIGITS, DOUBLE_DIGITS = 15, 17
NAME_CHARS = 31
FIRST_DAY = datetime.fromisoformat("1900-03-01")  # Excel's calendar is wrong before it.
# An emoji would count as two characters.
NOT_IN_NAMES = re.compile(r"[\[\]:*?/\\'\x00-\x1f\ue000-\U0010ffff]")
CUT = " … [cut: too long for Excel]"
WIDTH_SAMPLE = 100


Chunks = Iterable[list[Row]]  # It is read twice: to choose each column's type, and then to write the cells.


def write_workbook(
    question: str,
    report: Report,
    heads: Mapping[str, Table],
    thread_url: str | None,
    stored: Mapping[str, Chunks],
    output: IO[bytes],
) -> None:
    """Write the report's text, its SQL, and a sheet for each result. `stored` has each head's rows."""
    with scratch_folder() as folder:
        book = _Book(output, folder)
        book.add_report(question, report, thread_url)
        book.add_sources(_sources(report, heads), numbers_of_queries(report), stored)
        book.excel.close()


def named_workbook(question: str, report: Report, heads: Mapping[str, Table], content: bytes | Spool) -> File:
    sources = _sources(report, heads)
    tables = [table for query, table in sources if table and (not query or query.succeeded)]
    held = sum(table.row_count for table in tables)
    total = sum(max(table.total_rows or 0, table.row_count) for table in tables)
    unknown = any(query and query.succeeded and not table for query, table in sources)
    unknown |= any(table.cut and table.row_count >= (table.total_rows or 0) for table in tables)
    missing = f"{held:,} of {total:,}{' or more' * unknown} rows" if unknown or held < total else ""
    return named(question or "Report", missing, "xlsx", content)


def _sources(report: Report, heads: Mapping[str, Table]) -> list[tuple[Query | None, Table | None]]:
    ranks = {query_id: rank for rank, query_id in enumerate(numbers_of_queries(report))}
    cited_first = sorted(report.queries, key=lambda query: ranks.get(query.id, len(ranks)))
    others = (*unmatched_tables(report), *written_tables(report))
    return [*((q, rows_of(q, report, heads)) for q in cited_first), *((None, table) for table in others)]


class _Double(float):
    """A float that keeps its 17th digit, which XlsxWriter's own format drops."""

    def __format__(self, _: str) -> str:
        return repr(self)


@dataclass(slots=True)
class _ColumnSurvey:
    """What all of a column's values have in common, learnt one chunk at a time."""

    column: Column
    kinds: set[str] = field(default_factory=set)
    all_written_figures: bool = True
    all_midnight: bool = True
    first_values: list[str | None] = field(default_factory=list)

    def add(self, values: list[str | None]) -> None:
        if any(values):
            self.kinds.add(cells.kind_of(self.column, values))
        self.all_written_figures = (
            self.all_written_figures and not self.column.type and _are_written_figures(values)
        )
        self.all_midnight = self.all_midnight and cells.all_midnight(values)
        self.first_values += values[: WIDTH_SAMPLE - len(self.first_values)]

    @property
    def kind(self) -> str:
        kind = next(iter(self.kinds)) if len(self.kinds) == 1 else "text"
        if kind == "text" and self.all_written_figures:
            return "written"
        return "day" if kind == "moment" and self.all_midnight else kind

    @property
    def width(self) -> int:
        return min(max(len(text or "") for text in (self.column.name, *self.first_values)) + 4, 60)


class _Book:
    def __init__(self, output: IO[bytes], folder: str) -> None:
        import xlsxwriter

        self.excel = xlsxwriter.Workbook(output, {"constant_memory": True, "tmpdir": folder})
        self.bold = self.excel.add_format({"bold": True, "valign": "top"})
        self.wrapped = self.excel.add_format({"text_wrap": True, "valign": "top"})
        self.heading = self.excel.add_format({"bold": True, "bottom": 1, "bg_color": "#F2F2F2"})
        self.day = self.excel.add_format({"num_format": "yyyy-mm-dd"})
        self.time = self.excel.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.time_in_utc = self.excel.add_format({"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'})
        self.whole = self.excel.add_format({"num_format": "0"})  # Or Excel shows long ones with an exponent.
        self.number_format = cache(lambda pattern: self.excel.add_format({"num_format": pattern}))

    def add_report(self, question: str, report: Report, thread_url: str | None) -> None:
        sheet = self.excel.add_worksheet("Report")
        sheet.set_column(0, 0, 12)
        sheet.set_column(1, 1, 110)
        # A table's rows have a sheet of their own.
        lines = as_lines(
            note(f"Table: {i.title or 'see its sheet'}") if isinstance(i, Grid) else i
            for i in items_of(report, "")
        )
        paragraphs = [
            text
            for line in lines
            for text in pieces(classic.file_text([_without_addresses(line)]), CELL_UNITS)
        ]
        fields = {
            "Question": [question],
            "Thread": [thread_url or ""],
            "Report": paragraphs,
            "Notes": report.notes,
        }
        rows = [(label, i, text) for label, texts in fields.items() for i, text in enumerate(texts) if text]
        for row, (label, index, text) in enumerate(rows):
            _write_text(sheet, row, 0, "" if index else label, self.bold)
            if label == "Thread" and text.startswith(("https://", "http://")):
                sheet.write_url(row, 1, text)
            else:
                _write_text(sheet, row, 1, text, self.wrapped)

    def add_sources(
        self,
        sources: list[tuple[Query | None, Table | None]],
        numbers: Mapping[str, list[str]],
        stored: Mapping[str, Chunks],
    ) -> None:
        sheet = self.excel.add_worksheet("Queries")
        for column, (name, width) in enumerate({"Sheet": 32, "Title": 40, "Rows": 24, "SQL": 100}.items()):
            sheet.set_column(column, column, width)
            _write_text(sheet, 0, column, name, self.heading)
        for row, (query, table) in enumerate(sources, 1):
            title = table.title if table else query.title if query else ""
            name, rows = "", "The rows could not be fetched"
            if query and not query.succeeded:
                rows = "The query failed"
            elif table and has_content(table):
                name = self._sheet_name(numbered(title, numbers.get(query.id, []) if query else []))
                rows = extent(table, table.row_count) or counted(table.row_count, "row")
                self.add_rows(name, table, stored[query.id] if query and table.is_head else [table.rows])
            for column, text in enumerate((name, title, rows, query.sql.strip() if query else "")):
                _write_text(sheet, row, column, text, self.wrapped)

    def _sheet_name(self, title: str) -> str:
        taken = [*self.excel.sheetnames, "History"]  # Excel keeps that name for itself.
        return unused(NOT_IN_NAMES.sub(" ", title).strip() or "Result", taken, NAME_CHARS)

    def add_rows(self, name: str, table: Table, chunks: Chunks) -> None:
        sheet = self.excel.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, table.row_count, len(table.columns) - 1)
        surveys = [_ColumnSurvey(column) for column in table.columns]
        for rows in chunks:
            for index, survey in enumerate(surveys):
                survey.add(column_values(rows, index))
        for index, survey in enumerate(surveys):
            sheet.set_column(index, index, survey.width)
            _write_text(sheet, 0, index, survey.column.name, self.heading)
        kinds = [survey.kind for survey in surveys]
        types = [cells.type_name(column) for column in table.columns]
        for row, values in enumerate(chain.from_iterable(chunks), 1):
            for index, (value, kind, type_name) in enumerate(zip(values, kinds, types, strict=False)):
                if value is not None:
                    self.write(sheet, row, index, value, kind, type_name)

    def write(self, sheet: Any, row: int, column: int, value: str, kind: str, type_name: str) -> None:
        """Write a typed cell wherever Excel can hold the value exactly, and text elsewhere."""
        if kind == "number" and (figure := _figure(value, type_name)) is not None:
            sheet.write_number(row, column, figure, self.whole if type_name in cells.WHOLE_TYPES else None)
        elif kind == "written" and (written := _written_figure(value)):
            sheet.write_number(row, column, written[0], self.number_format(written[1]))
        elif kind in ("day", "moment") and (moment := _moment(value)):
            form = self.day if kind == "day" else self.time_in_utc if value.endswith("Z") else self.time
            sheet.write_datetime(row, column, moment, form)
        elif type_name == "BOOLEAN" and value in ("true", "false"):
            sheet.write_boolean(row, column, value == "true")
        else:
            _write_text(sheet, row, column, value, None)


def _without_addresses(line: Line) -> Line:
    """Keep citations short, as they are in Slack."""
    return replace(line, spans=tuple(replace(s, url="") if s.text.startswith("[") else s for s in line.spans))


def _figure(value: str, type_name: str) -> float | None:
    figure = cells.number(value)
    if figure is None or abs(figure.adjusted()) > 300:
        return None
    # Excel holds a DOUBLE bit for bit. As text, 76703.68000000001 would silently drop out of a SUM.
    most = DOUBLE_DIGITS if type_name in cells.FLOAT_TYPES else DIGITS
    digits = "".join(map(str, figure.as_tuple().digits)).rstrip("0")
    if len(digits) > most or figure.adjusted() >= DIGITS:
        return None
    return _Double(value) if len(digits) > DIGITS else float(figure)


def _are_written_figures(values: list[str | None]) -> bool:
    """Tell whether every cell with a digit is a figure. One like 3,2% would put the others in doubt."""
    return all(
        cells.WRITTEN_FIGURE.fullmatch(value)
        and not (cells.LEADING_ZERO.match(value) or PHONE_NUMBER.fullmatch(value))
        for value in values
        if value and any(map(str.isdigit, value))
    )


def _written_figure(value: str) -> tuple[float, str] | None:
    """Give a written figure's value, and the format that makes Excel show it as it was written."""
    parts, number = cells.WRITTEN_FIGURE.fullmatch(value), cells.written_number(value)
    if parts is None or number is None:
        return None
    figure = _figure(str(number.scaleb(-2) if parts["percent"] else number), "")
    places = len(parts["digits"].partition(".")[2])
    currency = f'"{parts["currency"]}"' if parts["currency"] else ""
    pattern = f"{currency}#,##0{'.' * bool(places)}{'0' * places}{parts['percent']}"
    return None if figure is None else (figure, pattern)


def _moment(value: str) -> datetime | None:
    found = cells.MOMENT.fullmatch(value)
    if not found or found[4] not in (None, "Z") or (found[3] or "")[4:].strip("0"):
        return None  # Excel has no time zones, and nothing finer than a millisecond.
    try:
        moment = datetime.fromisoformat(value.removesuffix("Z"))
    except ValueError:
        return None
    return moment if moment >= FIRST_DAY else None


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > CELL_UNITS // 2 and len(units := text.encode("utf-16-le")) > 2 * CELL_UNITS:
        text = units[: 2 * (CELL_UNITS - len(CUT))].decode("utf-16-le", "ignore") + CUT
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML of its own.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, text, style)
