"""The labels of rows, in one form whether a cell or a sentence gives them, and their other names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

from babel import Locale

from bot.features.figures.check import words
from bot.render.figure_words import MONTHS

# A label is words as `stem` gives them, or a period: "@y2026", "@q1", "@m3" or "@d14".
TOTALS = frozenset(("total", "all", "overall", "grand total", "career"))
WORD = re.compile(r"[^\W\d_]+|\d+(?:[.,:]\d+)*(?:[kK]\b)?")
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_DATE = re.compile(r"((?:19|20)\d\d)-(\d\d)(?:-(\d\d))?(?:[T ]00:00:00\S*)?")
_QUARTER_OR_MONTH = re.compile(rf"\b(?:(q[1-4])|({'|'.join(MONTHS)}))\b")
_NO_PERIOD = re.compile(r"fy|[\W_]")
_SORTING_PREFIX = re.compile(r"^\d\d?[.)] ")
_SHORT_NAMES = {"GB": ["uk", "britain"], "US": ["usa", "u s"], "AE": ["uae"]}


def key_of(text: str) -> str:
    return " ".join(map(stem, WORD.findall(text)))


@lru_cache(4_096)
def stem(word: str) -> str:
    """Drop case and plurals, and write numbers alike: "Stores" is "store", and "50K" is "50000"."""
    word = word.casefold()
    if word[0].isdecimal():
        return word.replace(",", "").replace("k", "000").removesuffix(":00").lstrip("0") or "0"
    if word in words.COUNTS:
        return str(words.COUNTS[word])
    if len(word) > 3 and word.endswith("s"):
        return f"{word[:-3]}y" if word.endswith("ies") else word[:-1]
    return word


def is_period(label: str) -> bool:
    return label.startswith("@")


def labels_of(name: str, cells: Sequence[str | None]) -> list[list[str | None]]:
    """Give a column's label for each row. Dates give several such lists: years, months and days."""
    distinct = [cell for cell in dict.fromkeys(cells) if cell]
    if distinct and (width := len(_periods(name, distinct[0]))):
        periods = {cell: _periods(name, cell) for cell in distinct}
        if len(distinct) > 2 and not periods[last := distinct[-1]]:  # Such as "Total".
            periods[last] = [key_of(last)] * width
        if all(len(each) == width for each in periods.values()):
            return [[periods[cell][at] if cell else None for cell in cells] for at in range(width)]
    # A short number names a row only with its column's words, as in "store 12".
    lead = f"{name} " if all(len(cell) < 4 and cell.isdecimal() for cell in distinct) else ""
    keys = {cell: key_of(lead + _SORTING_PREFIX.sub("", cell[:80])) or "null" for cell in distinct}
    return [[keys[cell] if cell else "null" for cell in cells]]


def periods_in(name: str) -> tuple[str, str, str] | None:
    """Give the year, the quarter and the month in a column's name. Any that it lacks is empty."""
    years, within = YEAR.findall(name), _QUARTER_OR_MONTH.findall(name)
    if len(years) > 1 or len(within) > 1 or not (years or within):
        return None
    quarter, month = within[0] if within else ("", "")
    return f"@y{years[0]}" if years else "", quarter and f"@{quarter}", month and f"@m{MONTHS[month]}"


def without_periods(name: str) -> str:
    return " ".join(_QUARTER_OR_MONTH.sub("", YEAR.sub("", name)).split())


def _periods(name: str, cell: str) -> list[str]:
    if date := _DATE.fullmatch(cell):
        within = f"@q{(int(date[2]) + 2) // 3}" if "quarter" in name else f"@m{int(date[2])}"
        return [f"@y{date[1]}", within, *([f"@d{int(date[3])}"] if date[3] else [])]
    cell = re.sub(r"['’](\d\d)$", r"20\1", cell)  # As in "Q4 '19".
    year = [f"@y{found}" for found in YEAR.findall(cell)[:1]]
    rest = _NO_PERIOD.sub("", YEAR.sub("", cell).lower())
    if year and not rest:
        return year if not cell.isdigit() or re.search("year|yr|fy|jahr|cohort|season", name) else []
    if rest in ("q1", "q2", "q3", "q4"):
        return [*year, f"@{rest}"]
    if rest in MONTHS:
        return [*year, f"@m{MONTHS[rest]}"]
    for word, letter, most in (("month", "m", 12), ("quarter", "q", 4)):
        if word in name.split() and rest.isdecimal() and len(rest) < 3 and 1 <= int(rest) <= most:
            return [*year, f"@{letter}{int(rest)}"]
    return []


@cache
def other_names(language: str) -> Mapping[str, set[str]]:
    """Give what prose in a language may call a country, a continent or a weekday: "de" is "germany"."""
    locales = [Locale("en"), Locale(language)]
    groups = [
        [*([code] if code.isalpha() else []), *_SHORT_NAMES.get(code, ())]
        + [each.territories.get(code, name) for each in locales]
        for code, name in locales[0].territories.items()
    ]
    groups += (
        [
            locales[0].days["format"]["abbreviated"][day],
            *(each.days["format"]["wide"][day] for each in locales),
        ]
        for day in range(7)
    )
    names: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        for key in (keys := set(map(key_of, group))):
            # A code in a sentence is too often something else: "IT", "HR", "PM".
            names[key] |= {
                each for each in keys if len(each) > 2 or each in ("uk", "us") or not each.isascii()
            }
    return dict(names)
