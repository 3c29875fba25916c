"""The figures in a text: what each is worth, how exact it claims to be, and what is no figure at all."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from bot.render import figure_words as words


class Unit(Enum):
    AMOUNT = auto()
    PERCENT = auto()
    POINTS = auto()
    TIMES = auto()


@dataclass(slots=True)
class Number:
    """One way to read a figure. "1.2M" is 1,200,000 in steps of 100,000."""

    value: float
    step: float  # The worth of its last digit that is not a rounding's zero.
    low: float  # Any true value from `low` up to `high` makes the figure right.
    high: float

    def times(self, factor: float) -> "Number":
        return Number(self.value * factor, self.step * factor, self.low * factor, self.high * factor)


@dataclass(slots=True, eq=False)
class Figure:
    text: str  # As written, with its currency and unit.
    start: int
    end: int
    numbers: list[Number]  # The likeliest first. Signs are left out, since words often carry them.
    unit: Unit
    is_money: bool
    has_scale: bool

    def fits(self, value: float) -> bool:
        for number in self.numbers:  # noqa: SIM110  This is the check's innermost loop, and `any` is slower.
            if number.low <= value <= number.high:
                return True
        return False


_DIGITS = (
    r"\d{1,3}(?:,\d\d)+,\d{3}(?:\.\d+)?(?!\d)"  # Indian grouping.
    r"|[1-9]\d{0,2}(?:[,.'’ \u00a0\u202f\u2009]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)?"
)
_ASIAN = f"[{''.join(words.ASIAN_SCALES)}]"
_SCALES = "|".join(sorted(map(re.escape, words.SCALES), key=len, reverse=True))
_NUMBER = re.compile(
    rf"""(?: (?P<no_figure>
           \d{{4}}-\d\d(?:-\d\d)?\b | \d{{1,4}}[/.]\d\d?[/.]\d\d(?:\d\d)?\b(?![.,]\d)  # Dates,
         | \d\d?\.?\s(?:de\s|of\s)?(?i:{"|".join(words.MONTHS)})(?!\w)
         | \d++(?: 年 | 月 | 日(?!間) | 時(?!間) | (?::\d\d)+ | \s?(?i:[ap]m)\b  # times,
                 | \s?[dhm]\s?\d+\s?(?:h|m|min|s)\b | /\d+\b  # durations, fractions,
                 | (?:st|nd|rd|th|er|e|º|ª)\b | 位 | -[^\W\d]+  # ranks, names such as "30-day",
                 | (?:\.\d+){{2,}}(?<!\.\d{{3}})\b ))  # and versions.
       | (?P<digits>(?=[\d.,]++{_ASIAN})(?:(?:{_DIGITS}){_ASIAN}+)+(?:{_DIGITS})?|{_DIGITS})
         (?:\s?(?P<scale>(?ai:{_SCALES}))(?![^\W\d_]))?
         (?:\s?(?P<unit>[%％×倍]|(?i:{words.POINTS}|{words.PERCENT}|{words.TIMES})(?![A-Za-z])))?
         (?P<currency>\s?(?:[€£$円]|EUR\b|USD\b|euros?\b|ドル))? (?P<plus>\+(?!\d))? )""",
    re.VERBOSE,
)
_DIGIT = re.compile(r"\d")
_ADDRESS = re.compile(r"https?://\S+")
_CURRENCY_BEFORE = re.compile(r"(?:[A-Z]{0,2}\$|[€£¥₹￥]|USD|EUR|GBP|JPY|CHF|INR)\s?[-−]?$")
_PART_OF_A_NAME = re.compile(
    r"(?<=[A-Za-z_#第])|(?<=\s\.)|(?<=[^\W\d]-)(?<!\d[KMBk]-)[-\d]+\b(?![.,]\d|\s?%)"
)
_WHOLE_NUMBERS = re.compile(r"\d+(?:\s?[-–]\s?\d+)?\b(?![.,]\d|\s?%)")
_YEAR_OR_CODE = re.compile(rf"(?:19|20)\d\d(?![.,]?\d|{_ASIAN})|0\d|[\d.,]++(?:[A-Z_]|[a-z]+\d)")
_HEDGE_AFTER = re.compile(rf"\s?({'|'.join(words.HEDGES_AFTER)})")
_RANGE = re.compile(r"(\s?[-–—~〜]\s?)|\s(?:to|and|bis|und|bzw\.|à|et|a|y)\s")
_MARKS = re.compile(r"[^\d.,]")
_DECIMALS = {
    ".": re.compile(r"\.(?:(?<=\d\.)\d\d?(?![\d.])|(?<=\b0\.)\d|(?<=,\d{3}\.)\d)|,\d{3},\d"),
    ",": re.compile(r",(?:(?<=\d,)\d\d?(?![\d,])|(?<=\b0,)\d|(?<=\.\d{3},)\d)|\.\d{3}\.\d"),
}
_UNITS = ((re.compile(words.POINTS), Unit.POINTS), (re.compile(f"％|{words.PERCENT}"), Unit.PERCENT))


def language_of(text: str) -> str:
    if re.search("[\u3040-\u30ff]", opening := text[:1_000]):
        return "ja"
    used = set(opening.lower().split())
    count, language = max((len(used & each), language) for language, each in words.LANGUAGES.items())
    return language if count > 1 else "en"


def decimal_mark(text: str) -> str:
    """Give the mark that a whole report puts before decimals, or "" if none of its numbers shows it."""
    points, commas = (len(pattern.findall(text)) for pattern in _DECIMALS.values())
    if points == commas:  # Nothing shows decimals, so the language must, or several commas before thousands.
        commas += 2 * (language_of(text) in words.LANGUAGES)
        points += len(re.findall(r"\d,\d{3}", text)) > max(1, len(re.findall(r"\d\.\d{3}", text)))
    return "." if points > commas else "," if commas > points else ""


def figures_in(text: str, mark: str, start: int = 0) -> list[Figure]:
    """`mark` is the text's decimal mark. Without one, "1,234" is read in both ways."""
    if "://" in text:
        text = _ADDRESS.sub(lambda found: "_" * len(found[0]), text)
    found = _candidates(text, start)
    figures, ends_a_range = [], False
    for at, (begin, match, hedge) in enumerate(found, 1):
        # In "21-23%" and "from 1.2 to 1.5 million", the second's unit is the first's too.
        gap = _RANGE.fullmatch(text, match.end(), found[at][0]) if at < len(found) else None
        opens_a_range = bool(gap and gap[1])
        hedge = "about" if opens_a_range or ends_a_range else hedge
        figures.append(_read(begin, match, found[at][1] if gap else match, mark, hedge))
        ends_a_range = opens_a_range
    return figures


def _candidates(text: str, position: int) -> list[tuple[int, re.Match[str], str]]:
    """Give each figure's start, its digits with what follows them, and its hedge."""
    found = []
    while (digit := _DIGIT.search(text, position)) and (match := _NUMBER.match(text, digit.start())):
        start, position = match.span()
        if match["no_figure"] or len(match["digits"]) > 29:
            continue
        if currency := _CURRENCY_BEFORE.search(text, max(0, start - 5), start):
            start = currency.start()
        elif name := _PART_OF_A_NAME.match(text, start):
            position = max(position, name.end())
            continue
        elif match.lastgroup == "digits" and _YEAR_OR_CODE.match(text, start):
            continue
        before = text[max(0, start - 25) : start].rstrip("-+− ").lower().replace("(", " ").split() or [""]
        is_named = before[-1] in words.BEFORE_A_NAME or (
            before[-1].removesuffix(".") in words.MONTHS and len(match["digits"]) < 3
        )
        if is_named and text[start - 1] != "(" and (name := _WHOLE_NUMBERS.match(text, start)):
            position = name.end()
        else:
            found.append((start, match, _hedge(before, match)))
    return found


def _hedge(before: list[str], match: re.Match[str]) -> str:
    if after := _HEDGE_AFTER.match(match.string, match.end()):
        return words.HEDGES_AFTER[after[1]]
    get, last = words.HEDGES_BEFORE.get, before[-1]
    return "over" if match["plus"] else get(" ".join(before[-2:])) or get(last) or get(last[-1:]) or ""


def _read(start: int, match: re.Match[str], partner: re.Match[str], mark: str, hedge: str) -> Figure:
    digits, scale, unit, currency = match.group("digits", "scale", "unit", "currency")
    is_money = bool(currency) or start < match.start()
    scales = [words.SCALES[scale.casefold()] if scale else 1.0]
    if not (scale or unit or currency):
        unit = None if is_money else partner["unit"]
        scales += [words.SCALES[partner["scale"].casefold()]] if partner["scale"] else []
    elif scale in ("m", "t", "b") and not is_money:  # Metres, tonnes or bytes.
        scales.append(1.0)
    if unit and unit[0] in "bB":  # Basis points.
        scales = [0.01]
    numbers = [
        _number(value * each, step * each, hedge, may_be_cut=digits[-1] != "0" or step < 1)
        for value, step in _values(digits, mark)
        for each in scales
    ]
    text = match.string[start : match.end()]
    return Figure(
        text,
        start,
        match.end(),
        numbers,
        _unit(unit),
        is_money,
        has_scale=bool(scale) or not digits[-1].isdecimal(),
    )


def _unit(written: str | None) -> Unit:
    if written in (None, "%"):
        return Unit.PERCENT if written else Unit.AMOUNT
    return next((unit for pattern, unit in _UNITS if pattern.fullmatch(str(written).lower())), Unit.TIMES)


def _values(digits: str, mark: str) -> list[tuple[float, float]]:
    """Give each value that the digits can have, with the worth of their last place."""
    if not digits.isascii() and re.search(_ASIAN, digits):
        total = step = 0.0
        for part, units in re.findall(rf"(\d[\d.,]*)({_ASIAN}*)", digits):
            [(value, step)] = _values(part, ".")
            for unit in units:
                value, step = value * words.ASIAN_SCALES[unit], step * words.ASIAN_SCALES[unit]
            total += value
        return [(total, step)]
    bare = _MARKS.sub("", digits)
    last, whole = max(bare.rfind("."), bare.rfind(",")), bare.replace(",", "").replace(".", "")
    places = len(bare) - last - 1
    as_decimal = (int(whole) / 10**places, 10.0**-places)
    # The zeros of "14,000" may be a rounding. Two digits always count, so "1,000" is not "1,400".
    as_whole = (float(whole), 10.0 ** min(len(whole) - len(whole.rstrip("0")), max(0, len(whole) - 2)))
    if last < 0 or bare.count(bare[last]) > 1:
        return [as_whole]
    if places != 3 or last > 3 or bare[0] == "0" or bare[last] == mark:
        return [as_decimal]
    return [as_whole] if mark else [as_decimal, as_whole] if bare[last] == "." else [as_whole, as_decimal]


def _number(value: float, step: float, hedge: str, *, may_be_cut: bool) -> Number:
    low, high = value - step * 0.5001, value + step * (0.9999 if may_be_cut else 0.5001)
    if not hedge:
        return Number(value, step, low, high)
    # The rounder a hedged figure is, the more room it leaves.
    is_short, is_by_fives = value / step < 100, round(value / step) % 5 == 0
    room = max(step, min(value * (0.12 if is_short or is_by_fives else 0.01), step * 5))
    if hedge == "over":
        return Number(value, step, low, value + max(room, value * 0.25 * (is_short and is_by_fives)))
    if hedge == "under":
        return Number(value, step, value - room, value + step / 2)
    return Number(value, step, min(low, value - room / 2), max(high, value + room / 2))
