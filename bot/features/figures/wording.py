"""Saying what the rows hold for a figure. No I/O."""

import math
import re

from bot.features.figures.findings import Excerpt, Finding
from bot.render import cells
from bot.render.inert import inert
from bot.render.numerals import Numerals
from bot.render.tables import column_values

CURRENCY_BEFORE = re.compile(r"[A-Z]{0,2}\$|[€£¥₹￥]|[A-Z]{3}\s?")
CURRENCY_AFTER = re.compile(r"\s?(?:[€£$円]|EUR|USD|euros?|ドル)$")
# The first that matches a figure's end gives its unit. A value in basis points is given in points.
UNITS = {
    " pp": re.compile(r"point|pp|pt|bp|punkt|punto|ポイント", re.IGNORECASE),
    "%": re.compile(r"[%％]|per\s?cent|pct|prozent|pour\s?cent|por\s?ciento|パーセント", re.IGNORECASE),
    "×": re.compile(r"[×倍]|\d\s?x\b|times|fold", re.IGNORECASE),
}
STEPS = {"sum", "mean", "median", "count", "difference", "ratio", "share", "change"}
KEEP_THEIR_SIGN = {"cell", "sum", "mean", "median"}


def what_rows_hold(finding: Finding, numerals: Numerals) -> str:
    """Say, for example, "the rows hold 9,678 for Phuket (bookings)"."""
    if finding.value is None:
        return ""
    amount = _amount(finding, finding.value, numerals)
    if finding.how == "repeat":
        said = "it is given twice, but the rows hold it only once"
    elif finding.how == "cell":
        said = f"the rows hold {amount}"
    else:
        said = f"the rows give {f'a {finding.how} of ' if finding.how in STEPS else ''}{amount}"
    said += _place(finding.excerpt, numerals) if finding.excerpt else ""
    whose = _rows_named(finding.mistaken, numerals) if finding.mistaken else ""
    return f"{said}, and {finding.figure} for {whose}" if whose else said


def rows_in_words(excerpt: Excerpt, numerals: Numerals) -> list[str]:
    names = [_one_line(column.name) for column in excerpt.table.columns]
    rows = [
        " · ".join(f"{name}: {cell}" for name, cell in zip(names, row, strict=True))
        for row in _formatted(excerpt, numerals)
    ]
    return [*rows, "and more rows"] if excerpt.has_more else rows


def _amount(finding: Finding, value: float, numerals: Numerals) -> str:
    """Write a value in full, with the figure's currency or unit."""
    figure = finding.figure
    written = max(map(len, re.findall(r"\d[.,](\d+)(?![.,]?\d)", figure)), default=0)
    significant = 3 - math.floor(math.log10(abs(value))) if value else 0
    places = min(max(2, significant, written if abs(value) < 1_000 else 0), 12)
    digits = f"{abs(value):,.{places}f}".rstrip("0").rstrip(".")
    before, after = CURRENCY_BEFORE.match(figure), CURRENCY_AFTER.search(figure)
    unit = next((unit for unit, pattern in UNITS.items() if pattern.search(figure)), "")
    if (before or after) and len(digits.partition(".")[2]) == 1:
        digits += "0"
    sign = "-" if value < 0 or _is_negative(finding) else ""
    return f"{sign}{before[0] if before else ''}{numerals.rewrite(digits)}{after[0] if after else unit}"


def _is_negative(finding: Finding) -> bool:
    """The check compares sizes, since words often carry the sign. The cells still have it."""
    if not (excerpt := finding.excerpt) or finding.how not in KEEP_THEIR_SIGN:
        return False
    return all((cell or "").startswith("-") for row in excerpt.table.rows for cell in row[excerpt.labels :])


def _rows_named(excerpt: Excerpt, numerals: Numerals) -> str:
    labels = dict.fromkeys(", ".join(row[: excerpt.labels]) for row in _formatted(excerpt, numerals))
    return "" if len(excerpt.table.rows) > 2 else " and ".join(filter(None, labels))


def _place(excerpt: Excerpt, numerals: Numerals) -> str:
    rows = _rows_named(excerpt, numerals)
    measures = ", ".join(_one_line(column.name) for column in excerpt.table.columns[excerpt.labels :])
    return f" for {rows} ({measures})" if rows else f" ({measures})"


def _formatted(excerpt: Excerpt, numerals: Numerals) -> list[list[str]]:
    rows = excerpt.table.rows
    by_column = (
        cells.formatted(column, column_values(rows, at), len(rows), numerals)
        for at, column in enumerate(excerpt.table.columns)
    )
    return [[_one_line(cell.text) for cell in row] for row in zip(*by_column, strict=True)]


def _one_line(text: str) -> str:
    return inert(" ".join(text.split()))
