"""Format a column's values for reading. Figures are handled as decimals, never as floats."""

import re
from collections.abc import Iterable, Sequence
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Literal

from bot.model import Column
from bot.render.columns import holds_labels
from bot.render.document import Cell
from bot.render.numerals import ENGLISH, Numerals

NULL = "NULL"
NUMBER = re.compile(r"-?(?:[0-9]{1,60}(?:\.[0-9]{0,60})?|\.[0-9]{1,60})(?:[eE][-+]?[0-9]{1,3})?")
LEADING_ZERO = re.compile(r"-?0[0-9]")
MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d)(\.\d+)?(Z|[-+]\d\d:?\d\d)?)?", re.ASCII)
# A figure as an agent writes it in a table: -1,250, $3.50 or +4%.
WRITTEN_FIGURE = re.compile(
    r"(?P<sign>[-+]?)(?P<currency>[$€£¥]?)"
    r"(?P<digits>(?:[0-9]{1,3}(?:,[0-9]{3}){1,9}|[0-9]{1,30})(?:\.[0-9]{1,30})?)(?P<percent>%?)"
)

WHOLE_TYPES = {"TINYINT", "BYTE", "SMALLINT", "SHORT", "INT", "INTEGER", "BIGINT", "LONG"}
DECIMAL_TYPES = {"DECIMAL", "DEC", "NUMERIC"}
FLOAT_TYPES = {"FLOAT", "REAL", "DOUBLE"}
NUMBER_TYPES = WHOLE_TYPES | DECIMAL_TYPES | FLOAT_TYPES

SIGNIFICANT_DIGITS = 4
SMALLEST_PLAIN, LARGEST_PLAIN = -9, 38  # Powers of ten. Beyond them a figure is shown with its exponent.

ValueKind = Literal["number", "moment", "text"]


def kind_of(column: Column, values: Iterable[str | None]) -> ValueKind:
    """Go by the column's type, or by its values where the source gave no type."""
    if name := type_name(column):
        return (
            "number" if name in NUMBER_TYPES else "moment" if name.startswith(("DATE", "TIMES")) else "text"
        )
    present = [value for value in values if value]
    if all(NUMBER.fullmatch(value) and not LEADING_ZERO.match(value) for value in present):
        return "number"
    return "moment" if all(MOMENT.fullmatch(value) for value in present) else "text"


def number(value: str | None) -> Decimal | None:
    """Read a finite number."""
    return Decimal(value) if value and NUMBER.fullmatch(value) else None


def written_number(text: str) -> Decimal | None:
    """Read a written figure, without its currency or percent sign."""
    figure = WRITTEN_FIGURE.fullmatch(text)
    return Decimal(figure["sign"] + figure["digits"].replace(",", "")) if figure else None


def all_midnight(values: Iterable[str | None]) -> bool:
    moments = (MOMENT.fullmatch(value) for value in values if value)
    return all(moment and not f"{moment[2] or ''}{moment[3] or ''}".strip("0:.") for moment in moments)


def formatted(
    column: Column, values: Sequence[str | None], count: int, numerals: Numerals = ENGLISH
) -> list[Cell]:
    """Format the first `count` values of a column, all in the same way."""
    shown = values[:count]
    match kind_of(column, shown):
        case "number":
            return _numbers(column, shown, numerals)
        case "moment":
            dates = all_midnight(values)
            return [_moment(value, dates) for value in shown]
        case "text":
            return [_text(value) for value in shown]


def sort_value(figure: Decimal) -> int | float | None:
    if abs(figure.adjusted()) > 300:  # JSON has no infinity.
        return None
    return int(figure) if figure == figure.to_integral_value() and abs(figure) < 2**63 else float(figure)


def type_name(column: Column) -> str:
    return column.type.partition("(")[0].strip().upper()


def _text(value: str | None) -> Cell:
    return Cell(NULL if value is None else value)


def _moment(value: str | None, as_date: bool) -> Cell:
    if not (moment := MOMENT.fullmatch(value or "")):
        return _text(value)
    day, time, fraction, zone = moment.groups("")
    if as_date or not time:
        return Cell(day)
    return Cell(f"{day} {time}{fraction if fraction.strip('.0') else ''} {zone.replace('Z', 'UTC')}".rstrip())


def _numbers(column: Column, values: Sequence[str | None], numerals: Numerals) -> list[Cell]:
    figures = [number(value) for value in values]
    plain = [figure for figure in figures if figure is not None and _is_plain(figure)]
    form = ".0f" if holds_labels(column.name, plain) else f"z,.{_places(column, plain)}f"
    with localcontext(rounding=ROUND_HALF_UP):
        return [
            _text(value)
            if figure is None
            else Cell(
                numerals.rewrite(format(figure, form if _is_plain(figure) else ".3E")), sort_value(figure)
            )
            for value, figure in zip(values, figures, strict=True)
        ]


def _is_plain(figure: Decimal) -> bool:
    return not figure or SMALLEST_PLAIN <= figure.adjusted() <= LARGEST_PLAIN


def _places(column: Column, figures: Sequence[Decimal]) -> int:
    """Choose enough decimal places for the smallest figure, but none that are zero all the way down."""
    fractions = [f"{figure:f}".partition(".")[2] for figure in figures]
    scale = max(map(len, fractions), default=0)
    if type_name(column) in DECIMAL_TYPES and scale <= SIGNIFICANT_DIGITS:
        return scale  # Money, or the like: chosen by whoever wrote the query.
    smallest = min((figure.adjusted() for figure in figures if figure), default=0)
    needed = max(2, SIGNIFICANT_DIGITS - 1 - smallest)
    return min(needed, max((len(fraction.rstrip("0")) for fraction in fractions), default=0))
