"""Numbers as people type them, and as a watch writes them. No I/O."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from bot.render.numerals import Numerals

MAX_CHARS = 40
SIGNIFICANT_DIGITS = 12  # Enough for any threshold, and it hides the noise at the end of a DOUBLE.
_CURRENCY = r"(?:(?:us|[acr])?\$|[€£¥₹]|usd|eur|gbp|jpy|chf|dollars?|euros?|pounds?)"
_SCALES = {"k": 3, "thousand": 3, "m": 6, "mm": 6, "mn": 6, "mio": 6, "million": 6}
_SCALES |= {"b": 9, "bn": 9, "billion": 9}
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?){_CURRENCY}?(?P<late_sign>-?)(?P<digits>[0-9.,]*[0-9])"
    rf"(?:(?P<percent>%|percent|pct)|(?P<scale>{'|'.join(_SCALES)})?{_CURRENCY}?)"
)
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:(?:_[0-9]{3})+|(?:_[0-9]{2})+_[0-9]{3})")  # India groups by two.
_SPACED = re.compile(r"(?<=[0-9])[ '’_](?=[0-9]{3}(?![0-9]))")


@dataclass(frozen=True, slots=True)
class Amount:
    value: Decimal
    is_percent: bool = False


def read(typed: str, numerals: Numerals) -> Amount | None:
    """Read "1,000", "1.000,5", "$1.2M", "10%" or "-5". The locale settles only what is ambiguous."""
    text = unicodedata.normalize("NFKC", typed).casefold().strip().rstrip(".")
    text = _SPACED.sub("", re.sub(r"^minus|[−–]", "-", text))
    if len(text) > MAX_CHARS or re.search(r"[0-9.,]\s+[0-9.,]", text):
        return None
    found = _AMOUNT.fullmatch("".join(text.split()))
    if not found or (found["sign"] and found["late_sign"]):
        return None
    if (value := _digits(found["digits"], numerals)) is None:
        return None
    value = value.scaleb(_SCALES.get(found["scale"], 0))
    return Amount(-value if "-" in (found["sign"], found["late_sign"]) else value, bool(found["percent"]))


def _digits(text: str, numerals: Numerals) -> Decimal | None:
    marks = re.findall(r"[.,]", text)
    is_whole = len(set(marks)) == 1 and (len(marks) > 1 or marks[0] != numerals.decimal)
    if not marks or (is_whole and _GROUPED.fullmatch(text.replace(marks[0], "_"))):
        return Decimal(re.sub(r"[.,]", "", text))
    whole, point, fraction = text.rpartition(marks[-1])
    if point in whole or (len(marks) > 1 and not _GROUPED.fullmatch(whole.replace(marks[0], "_"))):
        return None
    return Decimal(f"{re.sub(r'[.,]', '', whole)}.{fraction}")


def write(value: Decimal, numerals: Numerals) -> str:
    if value and abs(value.adjusted()) > 30:
        return numerals.rewrite(f"{value:.3E}")
    places = max(SIGNIFICANT_DIGITS - 1 - value.adjusted(), 2) if value else 2
    return numerals.rewrite(f"{value:z,.{places}f}".rstrip("0").rstrip("."))
