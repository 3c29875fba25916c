"""Tell whether a report already shows a result of one row, which then needs no file. In doubt it does not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bot.model import Column, Prose, Report, Table
from bot.render import cells, tables
from bot.render.document import Line
from bot.render.markdown import parse

POWERS_OF_TEN = {"k": 3, "thousand": 3, "万": 4, "億": 8}
POWERS_OF_TEN |= dict.fromkeys(("m", "mn", "million", "millions", "millionen", "mio"), 6)
POWERS_OF_TEN |= dict.fromkeys(("b", "bn", "billion", "milliarden", "mrd"), 9)
SPACES = " \u00a0\u202f"
# Digits that are joined to a word, a date or a time are no figure: Q3, 2025-07-30, 10:30.
FIGURE = re.compile(
    r"(?<![\w.,])(?<!\w[-/:])(?P<minus>[-−][$€£¥]?)?"
    rf"(?P<digits>\d{{1,3}}(?:[{SPACES}'’]\d{{3}}){{1,12}}(?:[.,]\d{{1,30}})?|\d{{1,40}}(?:[.,]\d{{1,30}}){{0,12}})"
    rf"(?:[{SPACES}]?(?P<unit>%|{'|'.join(POWERS_OF_TEN)}))?(?!\w|[-/:.,]\d)",
    re.ASCII | re.IGNORECASE,
)
NO_FIGURE = re.compile(
    r"(?<![\d.,])(?:19|20)\d\d(?![.,]?\d)|\b(?:top|bottom|first|last|past|next) \d+", re.IGNORECASE
)
# Prose follows the language of the question, so a figure is read with a decimal point and with a comma.
CONVENTIONS = (
    re.compile(rf"(\d+|[1-9]\d{{0,2}}(?:[,{SPACES}'’]\d{{2,3}})*[,{SPACES}'’]\d{{3}})(?:\.(\d+))?"),
    re.compile(rf"(\d+|[1-9]\d{{0,2}}(?:[.{SPACES}'’]\d{{3}})+)(?:,(\d+))?"),
)


@dataclass(frozen=True, slots=True)
class _Figure:
    value: Decimal
    margin: Decimal  # How far the exact value may be from it, given the digits that were written.


class OneRowResults:
    def __init__(self, report: Report) -> None:
        self._report = report

    def is_shown(self, result: Table) -> bool:
        """Tell whether a result is one row, and the report has it as a table or has each of its values."""
        if not result.is_whole or len(result.rows) != 1:
            return False
        values = zip(result.columns, result.rows[0], strict=False)
        return self._is_a_table(result) or all(self._is_in_prose(*value) for value in values)

    def _is_a_table(self, result: Table) -> bool:
        return any(
            isinstance(part, Table)
            and (part.rows == result.rows or (part.query_id and part.query_id == result.query_id))
            and (len(part.rows), len(part.columns)) == (1, len(result.columns))
            and not tables.grid(part).note
            for part in self._report.parts
        )

    def _is_in_prose(self, column: Column, value: str | None) -> bool:
        if not value or not value.strip():
            return False
        if cells.kind_of(column, [value]) == "number" and (exact := cells.number(value)) is not None:
            return any(abs(exact - figure.value) <= figure.margin for figure in self._figures)
        [cell] = cells.formatted(column, [value], 1)  # A date loses its time of midnight.
        if cell.text not in self._prose:
            return False
        return bool(re.search(rf"(?<!\w)(?<!\d[.,]){re.escape(cell.text)}(?!\w|[.,]\d)", self._prose))

    @cached_property
    def _prose(self) -> str:
        """The agent's words, with those in its own tables, but without code, citations or addresses."""
        texts = (parse(part.markdown) for part in self._report.parts if isinstance(part, Prose))
        lines = []
        for item in (item for text in texts for item in text.items):
            if not isinstance(item, Line):
                lines += [cell for row in item.rows for cell in row]
            elif item.kind != "code":
                lines.append(item.spans)
        return "\n".join(
            "".join("\n" if span.cite or span.text == span.url else span.text for span in spans)
            for spans in lines
        )

    @cached_property
    def _figures(self) -> set[_Figure]:
        return {
            figure
            for written in FIGURE.finditer(NO_FIGURE.sub(" ", self._prose))
            for figure in _readings(written)
        }


def _readings(written: re.Match[str]) -> Iterator[_Figure]:
    unit = (written["unit"] or "").lower()
    powers = (0, -2) if unit == "%" else (POWERS_OF_TEN.get(unit, 0),)  # 21.5% may be 21.5 or 0.215.
    for convention in CONVENTIONS:
        if parts := convention.fullmatch(written["digits"]):
            fraction = parts[2] or ""
            if len(fraction) == 3 and re.fullmatch(r"[1-9]\d{0,2}", parts[1]):
                continue  # "9,678" is far more often thousands than decimals.
            digits = re.sub(r"\D", "", parts[1]) + fraction
            is_rough = len(digits.lstrip("0")) < 2  # A lone digit could be a rounding of too many things.
            for power in (power - len(fraction) for power in powers):
                value = Decimal(f"{'-' if written['minus'] else ''}{digits}E{power}")
                yield _Figure(value, Decimal(0 if is_rough else f"5E{power - 1}"))
