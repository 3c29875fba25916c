"""What a column's name says about its numbers: whether they measure something, or only name it."""

import re
from collections.abc import Sequence
from decimal import Decimal

WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
ID_WORDS = {"id", "key", "code", "zip", "sku", "no", "nr", "nbr", "num", "number", "phone", "pk", "fk", "sk"}
ID_ENDINGS = ("id", "key", "code", "number")  # For names that run their words together, as `userid` does.
ORDINARY_WORD = re.compile(
    r".*(?:paid|valid)|aid|bid|void|grid|mid|liquid|fluid|solid|hybrid|android|covid|medicaid|madrid"
    r"|turkey|hockey|whiskey|turnkey"
)
AMOUNT_WORDS = {"count", "cnt", "sum", "total", "avg", "per"}
RELATIVE_WORDS = {"this", "last", "next", "previous", "prev", "prior", "current"}
YEAR_WORDS = {"year", "yr", "fy", "yyyy", "cohort", "vintage", "season", "born", "founded", "built"}
YEAR_WORDS |= {"jahr", "jaar", "anno", "ano", "annee"}
PERIOD_WORDS = YEAR_WORDS | {"quarter", "month", "week", "day", "date", "period", "yyyymm", "yyyymmdd"}
TIME_WORDS = PERIOD_WORDS | {"hour", "minute", "weekday", "dayofweek", "dow", "of", "iso", "fiscal"}
YEARS = range(1500, 2200)
PERIOD = re.compile(r"(?:1[5-9]|2[01])[0-9]{3,6}")  # 20241, 202401 or 20240131.


def words_of(name: str) -> list[str]:
    return [word.lower() for word in WORD.findall(name)]


def holds_labels(name: str, numbers: Sequence[Decimal]) -> bool:
    """Tell whether a column's numbers name things, as ids and years do."""
    words = words_of(name) or [""]
    if any(number != number.to_integral_value() for number in numbers) or _names_an_amount(words):
        return False
    if _names_an_id(words):
        return True
    if all(int(number) in YEARS for number in numbers):
        return any(word in YEAR_WORDS or word.endswith("year") for word in words) or _count_up(numbers)
    return bool(PERIOD_WORDS.intersection(words)) and all(PERIOD.fullmatch(f"{n:.0f}") for n in numbers)


def names_rows(name: str, numbers: Sequence[Decimal]) -> bool:
    """Tell whether a column of numbers tells rows apart, and is no measure of them."""
    words = words_of(name)
    is_time = bool(words) and TIME_WORDS.issuperset(words)  # Such as `month`, from 1 to 12.
    return holds_labels(name, numbers) or (is_time and all(n == n.to_integral_value() for n in numbers))


def _names_an_amount(words: list[str]) -> bool:
    """Recognise names such as `count(user_id)`, `num_userid` and `orders_last_year`."""
    is_for_a_period = len(words) > 2 and words[-2] in RELATIVE_WORDS and words[-1] in PERIOD_WORDS
    return words[0] == "num" or is_for_a_period or bool(AMOUNT_WORDS.intersection(words))


def _names_an_id(words: list[str]) -> bool:
    last = words[-1]
    is_run_together = last.endswith(ID_ENDINGS) and not ORDINARY_WORD.fullmatch(last)
    return last in ID_WORDS or words[0] == "id" or is_run_together


def _count_up(numbers: Sequence[Decimal]) -> bool:
    """Tell whether these are three or more consecutive numbers. Years often are, under any name."""
    distinct = set(numbers)
    return len(distinct) >= 3 and max(distinct) - min(distinct) == len(distinct) - 1
