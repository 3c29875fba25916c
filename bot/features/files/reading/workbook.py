"""Workbooks: each visible sheet is a part, with its cells as their reader sees them."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time, timedelta

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from .appearance import Appearances, SheetAppearance, number_text
from .contents import FileContents, ReadOrder, Unreadable, counted
from .parts import table_part

MAX_UNPACKED_BYTES = 100_000_000
MAX_SHEETS = 50
APPEARANCE_UNREAD = "with any hidden rows and without number formats, which I read only in .xlsx"


def read_workbook(data: bytes, order: ReadOrder) -> FileContents:
    appearances = None
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        # An archive can lie about this, and then meets the caps on memory and time.
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise Unreadable(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB")
        appearances = Appearances(archive) if "xl/workbook.xml" in archive.namelist() else None
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError:
        if data.startswith(b"PK"):
            raise
        # Office keeps a locked workbook in its older container, and the library does not say which it met.
        raise Unreadable("it is locked with a password, or is an Office file that is no workbook") from None
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if len(names) > MAX_SHEETS:
        raise Unreadable(f"it has over {MAX_SHEETS} sheets")
    parts = []
    for number, name in enumerate(names):
        appearance = appearances.of(name) if appearances else SheetAppearance()
        if part := table_part(_rows(_sheet(book, name), appearance), number, name, order):
            parts.append(replace(part, caveats=[*part.caveats, *appearance.caveats()]))
    hidden = len(sheets) - len(names)
    caveats = [f"without {counted(hidden, 'hidden sheet')}"] if hidden else []
    return FileContents(
        [replace(parts[0], sheet="")] if len(parts) == 1 else parts,
        caveats if appearances else [*caveats, APPEARANCE_UNREAD],
    )


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        if "limit exceeded" in str(error):  # The empty cells on the way to a stray one count too.
            raise MemoryError from None
        raise


def _rows(sheet: CalamineSheet, appearance: SheetAppearance) -> Iterator[list[str]]:
    if sheet.end is None:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for row, cells in enumerate(rows):
        if row not in appearance.hidden_rows:
            first = sheet.end[1] + 1 - len(cells)  # Empty columns on the left are not given.
            yield [
                ""
                if column in appearance.hidden_columns
                else _text(cell, appearance.numbers.get((row, column)))
                for column, cell in enumerate(cells, first)
            ]


def _text(cell: object, shown_number: str | None) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case int() | float():
            return shown_number or number_text(cell)
        case datetime():
            return str(cell.date() if cell.time() == time() else cell)
        case timedelta():
            minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
            return f"{'-' if cell < timedelta() else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return cell.value
    return str(cell)
