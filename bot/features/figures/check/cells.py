"""The numbers in a column's cells, which may be formatted: "1,250", "(9.5)", "$145M" or "187 (45%)"."""

import math
import re
from collections.abc import Sequence

from bot.render.figures import decimal_mark, figures_in

SAMPLE = 8  # So many cells tell whether a column is text.
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:,\d{3})+(?:\.\d+)?")
_SIGN = re.compile(r"[\s(+~$€£¥₹]*([-−–]?)")
_RANGE_OR_WORD = re.compile(r"\d\s?[-–:/]\s?\D?\d|\d\+|\b(?![mb]illion)[^\W\d]{3}|[\u3040-\u9fff]")


def number_in(cell: str | None) -> float | None:
    text = (cell or "").strip("$€£¥% ")
    try:
        value = float(text.replace(",", "") if "," in text and _GROUPED.fullmatch(text) else text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def plain_numbers(cells: Sequence[str | None]) -> dict[int, float]:
    """Give a column's numbers by row, or nothing if it holds any text."""
    values = {}
    for row, cell in enumerate(cells):
        if (value := number_in(cell)) is not None:
            values[row] = value
        elif cell and cell.lower() not in ("null", "nan"):
            return {}
    return values


def formatted_numbers(cells: Sequence[str | None]) -> list[dict[int, float]]:
    """Give each cell's first number by row, then its second, and so on. Give none if most cells are text."""
    sample = [cell for cell in cells if cell][:SAMPLE]
    if 2 * sum(bool(_numbers_in(cell, "")) for cell in sample) <= len(sample):
        return []
    mark = decimal_mark(" ; ".join(sample)) or "."
    parts: dict[int, dict[int, float]] = {}
    for row, cell in enumerate(cells):
        for at, value in enumerate(_numbers_in(cell or "", mark)[:3]):
            parts.setdefault(at, {})[row] = value
    return list(parts.values())


def _numbers_in(cell: str, mark: str) -> list[float]:
    if mark != "," and (value := number_in(cell)) is not None:
        return [value]
    if _RANGE_OR_WORD.search(cell) or not (figures := figures_in(cell, mark)):
        return []
    sign = _SIGN.match(cell)
    if not sign or figures[0].start > sign.end():
        return []
    first, *others = (figure.numbers[0].value for figure in figures)
    return [-first if sign[1] or "(" in sign[0] else first, *others]
