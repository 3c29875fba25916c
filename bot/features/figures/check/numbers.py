"""The figures in a sentence: what each is worth, how exact it claims to be, and what is no figure at all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from bot.features.figures.check import words


class Unit(Enum):
    AMOUNT = auto()
    PERCENT = auto()
    POINTS = auto()
    TIMES = auto()


@dataclass(frozen=True, slots=True)
class Number:
    """One way to read a figure. "1.2M" is 1,200,000 in steps of 100,000."""

    value: float
    step: float
    low: float  # Any true value from `low` up to `high` makes the figure right.
    high: float


@dataclass(frozen=True, slots=True)
class Figure:
    text: str  # As written, with its currency and unit.
    start: int
    end: int
    numbers: tuple[Number, ...]  # The likeliest first. Signs are left out, since words often carry them.
    unit: Unit
    is_money: bool

    def fits(self, value: float) -> bool:
        for number in self.numbers:  # noqa: SIM110  This is the check's innermost loop, and `any` is slower.
            if number.low <= value <= number.high:
                return True
        return False


NEAR = 30  # How many characters beside a figure can bear on how it is read.
_DIGITS = (
    r"\d{1,3}(?:,\d\d)+,\d{3}(?:\.\d+)?(?!\d)"  # Indian grouping.
    r"|[1-9]\d{0,2}(?:[,.'’ \u00a0\u202f\u2009]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)?"
)
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹￥]|(?:USD|EUR|GBP|JPY|CHF|INR)\s?)"
_SCALES = "|".join(sorted(map(re.escape, words.SCALES), key=len, reverse=True))
_FIGURE = re.compile(
    rf"""(?P<currency>{_CURRENCY}\s?[-−]?)? (?<![\dA-Za-z_\#])
         (?P<digits>(?:(?:{_DIGITS})[兆億万千]+)+(?:{_DIGITS})?|{_DIGITS})
         (?:\s?(?P<scale>(?i:{_SCALES}))(?![^\W\d_]))?
         (?:\s?(?P<unit>[%％×倍]|(?i:{words.UNITS})(?![A-Za-z])))?
         (?P<currency_after>\s?(?:[€£$円]|EUR\b|USD\b|euros?\b|ドル))? (?P<plus>\+(?!\d))?""",
    re.VERBOSE,
)
_MONTH = rf"(?:{'|'.join(words.MONTHS)})\.?"
_NOT_FIGURES = re.compile(
    rf"""\d{{4}}-\d\d(?:-\d\d)?\b | \b\d{{1,4}}[/.]\d\d?[/.]\d\d(?:\d\d)?\b(?![.,]\d)  # Dates,
       | \b{_MONTH}\s\d\d?(?:\s?[-–]\s?\d\d?)?\b(?![.,]\d|\s?%)
       | (?<![\d.,])\b\d\d?\.?\s(?:de\s|of\s)?{_MONTH}(?!\w) | \d+(?:年|月|日(?!間)|時(?!間))
       | \b\d+(?::\d\d)+ | \b\d+\s?[ap]m\b | \b\d+\s?[dhm]\s?\d+\s?(?:h|m|min|s)\b
       | \b\d+/\d+\b  # times and fractions,
       | \b\d+(?:st|nd|rd|th|er|e|º|ª)\b | \d+位 | 第\d+  # ranks,
       | \b(?:{words.BEFORE_A_NAME})\s?\d+(?:[-–]\d+)?\b(?![.,]\d|\s?%)
       | \b\d+-[^\W\d]+ | \b[^\W\d]+-\d+[-\d]*\b  # names such as "30-day" and "BR-872",
       | https?://\S+ | \b\d+(?:\.\d+){{2,}}(?<!\.\d{{3}})\b  # addresses and versions.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_JAPANESE = {"千": 1e3, "万": 1e4, "億": 1e8, "兆": 1e12}
_RANGE = re.compile(r"\s?[-–—~〜]\s?|\s(?:to|and|bis|und|bzw\.|à|et|a|y)\s")


def decimal_mark(text: str) -> str:
    """Give the mark that a whole report puts before decimals, or "" if none of its numbers shows it."""
    points = len(re.findall(r"\d\.\d\d?(?![\d.])|\b0\.\d|\d,\d{3}[,.]\d", text))
    commas = len(re.findall(r"\d,\d\d?(?![\d,])|\b0,\d|\d\.\d{3}[,.]\d", text))
    if points == commas:  # Nothing shows decimals, so the language must, or several commas before thousands.
        commas += 2 * (len(words.DECIMAL_COMMA.findall(text)) > 1)
        points += len(re.findall(r"\d,\d{3}", text)) > max(1, len(re.findall(r"\d\.\d{3}", text)))
    return "." if points > commas else "," if commas > points else ""


def figures_in(text: str, mark: str) -> list[Figure]:
    blanked = _NOT_FIGURES.sub(lambda found: "_" * len(found[0]), text)
    matches = [match for match in _FIGURE.finditer(blanked) if _is_figure(match)]
    found = []
    for match, following in zip(matches, [*matches[1:], None], strict=False):
        gap = blanked[match.end() : following.start()] if following else ""
        # In "21-23%" and "from 1.2 to 1.5 million", the second's unit is the first's too.
        shared = following if following and _RANGE.fullmatch(gap) else None
        ends_a_range = re.search(
            r"[\d%KMBk]\s?[-–~〜]\s?$", blanked[max(0, match.start() - 4) : match.start()]
        )
        is_range = (shared and not re.search(r"[^\W\d]", gap)) or ends_a_range
        found.append(_read(match, shared, mark, "about" if is_range else _hedge(match)))
    return found


def _is_figure(match: re.Match[str]) -> bool:
    is_marked = any(match[part] for part in ("currency", "scale", "unit", "currency_after"))
    digits, after = match["digits"], match.string[match.end() : match.end() + NEAR]
    if is_marked:
        return len(digits) < 30
    is_year = bool(re.fullmatch(r"(?:19|20)\d\d", digits))
    is_code = bool(re.match(r"0\d", digits) or re.match(r"[A-Z_]|[a-z]+\d", after))
    return not (is_year or is_code or len(digits) > 29)


def _hedge(match: re.Match[str]) -> str:
    before, after = (
        match.string[max(0, match.start() - NEAR) : match.start()],
        match.string[match.end() : match.end() + NEAR],
    )
    if match["plus"]:
        return "over"
    for hedge, (leading, trailing) in words.HEDGES.items():
        if leading.search(before) or trailing.match(after):
            return hedge
    return ""


def _read(match: re.Match[str], shared: re.Match[str] | None, mark: str, hedge: str) -> Figure:
    is_money = bool(match["currency"] or match["currency_after"])
    is_bare = not (match["scale"] or match["unit"] or match["currency_after"])
    unit = _unit(match["unit"] or (shared["unit"] if shared and is_bare and not is_money else "") or "")
    scale = words.SCALES.get((match["scale"] or "").lower(), 1.0)
    scales = [scale]
    if shared and is_bare and shared["scale"]:
        scales.append(words.SCALES[shared["scale"].lower()])
    if match["scale"] in ("m", "t", "b") and not is_money:  # Metres, tonnes or bytes.
        scales.append(1.0)
    if (match["unit"] or "").lower().startswith(("bp", "basis")):
        scales = [0.01]
    end = (shared if shared and is_bare else match).end("digits")
    converted = words.conversions(match.string[end : end + NEAR])
    numbers = (
        _number(
            value * each * factor,
            step * each * factor,
            hedge,
            may_be_cut=match["digits"][-1] != "0" or step < 1,
        )
        for value, step in _values(match["digits"], mark)
        for each in scales
        for factor in converted
    )
    return Figure(match[0].strip(), match.start(), match.end(), tuple(numbers), unit, is_money)


def rescaled(figure: Figure, scale: float) -> Figure:
    """Add the reading that a heading such as "Revenue ($M)" gives a figure."""
    first = figure.numbers[0]
    scaled = Number(first.value * scale, first.step * scale, first.low * scale, first.high * scale)
    return replace(figure, numbers=(scaled, *figure.numbers))


def _unit(written: str) -> Unit:
    written = written.lower()
    if not written:
        return Unit.AMOUNT
    if re.search("point|pp|pt|bp|punkt|punto|ポイント", written):
        return Unit.POINTS
    return Unit.PERCENT if re.match("[%％]|p|por", written) else Unit.TIMES


def _values(digits: str, mark: str) -> Iterator[tuple[float, float]]:
    """Give each value that the digits can have, with the worth of their last place."""
    if parts := re.findall(r"([\d.,]+)([兆億万千]*)", digits) if re.search("[兆億万千]", digits) else []:
        total = step = 0.0
        for part, units in parts:
            value, step = next(_values(part, "."))
            for unit in units:
                value, step = value * _JAPANESE[unit], step * _JAPANESE[unit]
            total += value
        yield total, step
        return
    bare = re.sub(r"[^\d.,]", "", digits)
    last = max(bare.rfind("."), bare.rfind(","))
    is_ambiguous = bool(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits))
    if is_ambiguous:
        as_decimal = [bare[last] == mark] if mark else [bare[last] == ".", bare[last] != "."]
    else:
        as_decimal = [last >= 0 and bare.count(bare[last]) == 1]
    for has_decimals in as_decimal:
        whole = re.sub(r"\D", "", bare)
        step = 10.0 ** -(len(bare) - last - 1) if has_decimals else 1.0
        # The zeros of "14,000" may be a rounding. Two digits always count, so "1,000" is not "1,400".
        zeros = 0 if has_decimals else min(len(whole) - len(whole.rstrip("0")), max(0, len(whole) - 2))
        yield int(whole) * step, step * 10**zeros


def _number(value: float, step: float, hedge: str, *, may_be_cut: bool) -> Number:
    low, high = value - step * 0.5001, value + step * (0.9999 if may_be_cut else 0.5001)
    # The rounder a hedged figure is, the more room it leaves.
    is_round = value / step < 100 or round(value / step) % 5 == 0
    room = max(step, min(value * (0.12 if is_round else 0.01), step * 5))
    if hedge == "over":
        high = value + max(room, value * 0.25 * (value / step < 100 and round(value / step) % 5 == 0))
    elif hedge == "under":
        low, high = value - room, value + step / 2
    elif hedge == "about":
        low, high = min(low, value - room / 2), max(high, value + room / 2)
    return Number(value, step, low, high)
