"""What calamine does not tell of an .xlsx sheet: what is hidden, and formats that change a number's meaning.

An id of 42 in the format 00000 is seen as 00042, and a filter hides the rows that its user does not mean.
"""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from .contents import counted

EXACT_DIGITS = 15  # A spreadsheet keeps no more.
MAX_COLUMN = 16_384
BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
TRUE = ("1", "true")
LITERAL = re.compile(r'"[^"]*"|\\.')
# Zeros with fixed text around them, as in 00000, 000-00-0000 and "AC-"0000.
ID_FORMAT = re.compile(rf"(?=.*00)(?:0|[-() /]|{LITERAL.pattern})+")


@dataclass(slots=True)
class SheetAppearance:
    """Rows and columns count from 0."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    numbers: dict[tuple[int, int], str] = field(default_factory=dict)
    # The hidden rows and columns that hold a value. The report mentions only these.
    rows_left_out: set[int] = field(default_factory=set)
    columns_left_out: set[int] = field(default_factory=set)
    long_numbers: int = 0

    def caveats(self) -> list[str]:
        counts = {
            f"without {counted(len(self.rows_left_out), 'hidden row')}": self.rows_left_out,
            f"without {counted(len(self.columns_left_out), 'hidden column')}": self.columns_left_out,
            f"with {counted(self.long_numbers, 'long number')} that may have been rounded": self.long_numbers,
        }
        return [words for words, applies in counts.items() if applies]


class Appearances:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        links = {each.get("Id"): each.get("Target", "") for each in self._xml("xl/_rels/workbook.xml.rels")}
        self._paths = {
            sheet.get("name"): links[link]
            for sheet in self._xml("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id")
        }
        self._formats = self._telling_formats() if "xl/styles.xml" in archive.namelist() else {}

    def of(self, sheet: str) -> SheetAppearance:
        path, scan, parser = self._paths[sheet], _Scan(self._formats), expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = scan.start, scan.text
        with self._archive.open(path[1:] if path.startswith("/") else f"xl/{path}") as stream:
            while chunk := stream.read(2**16):
                parser.Parse(chunk)
        scan.end_cell()
        return scan.appearance

    def _telling_formats(self) -> dict[str, str]:
        """Give the format of each style that shows an id or a percentage."""
        styles = self._xml("xl/styles.xml")
        codes = BUILT_IN_FORMATS | {
            each.get("numFmtId", ""): each.get("formatCode", "").partition(";")[0]
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        used = (codes.get(each.get("numFmtId", ""), "") for each in styles.iterfind("{*}cellXfs/{*}xf"))
        return {
            str(style): code
            for style, code in enumerate(used)
            if ID_FORMAT.fullmatch(code) or "%" in LITERAL.sub("", code)
        }

    def _xml(self, path: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(path))


class _Scan:
    """Follows a sheet's XML as it is parsed."""

    def __init__(self, formats: dict[str, str]) -> None:
        self.appearance, self._formats = SheetAppearance(), formats
        self._row = self._column = -1
        self._cell: dict[str, str] = {}
        self._tag = self._value = ""

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._tag = tag = name.rpartition(":")[2]
        if tag == "c":
            self.end_cell()
            self._cell = attributes
            self._column = _column_of(attributes["r"]) if "r" in attributes else self._column + 1
        elif tag == "row":
            self.end_cell()
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
            if attributes.get("hidden") in TRUE:
                self.appearance.hidden_rows.add(self._row)
        elif tag == "col" and attributes.get("hidden") in TRUE:
            self.appearance.hidden_columns.update(
                range(int(attributes["min"]) - 1, min(int(attributes["max"]), MAX_COLUMN))
            )

    def text(self, text: str) -> None:
        if self._tag in ("v", "t"):
            self._value += text

    def end_cell(self) -> None:
        appearance, value, self._value = self.appearance, self._value.strip(), ""
        if not value:
            return
        if self._row in appearance.hidden_rows:
            appearance.rows_left_out.add(self._row)
        elif self._column in appearance.hidden_columns:
            appearance.columns_left_out.add(self._column)
        elif self._cell.get("t", "n") == "n":
            code, is_long = self._formats.get(self._cell.get("s", "0")), abs(float(value)) >= 10**EXACT_DIGITS
            appearance.long_numbers += is_long
            if code or is_long:
                exact = f"{Decimal(value):f}" if is_long else number_text(float(value))
                appearance.numbers[self._row, self._column] = _formatted(exact, code) if code else exact


def number_text(number: float) -> str:
    """Write a number in full, without an exponent or the noise of binary fractions."""
    return f"{Decimal(f'{number:.{EXACT_DIGITS}g}'):f}" if number % 1 else str(int(number))


def _formatted(number: str, code: str) -> str:
    if not ID_FORMAT.fullmatch(code):
        return f"{(Decimal(number) * 100).normalize():f}%"
    pieces = re.findall(rf"{LITERAL.pattern}|.", code)
    if not (number.isdigit() and (places := pieces.count("0"))):
        return number
    digits = number.zfill(places)
    # If the number has more digits than the format has zeros, the first zero takes the extra ones.
    fill = iter([digits[: len(digits) - places + 1], *digits[len(digits) - places + 1 :]])
    return "".join(next(fill) if piece == "0" else piece.strip('"').removeprefix("\\") for piece in pieces)


def _column_of(address: str) -> int:
    column = 0
    for letter in address.rstrip("0123456789"):
        column = column * 26 + ord(letter) - ord("A") + 1
    return column - 1
