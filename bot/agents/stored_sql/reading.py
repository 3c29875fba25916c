"""Read a statement with a SQL parser: may it run, and does it cover fixed dates? No I/O.

sqlglot is slow to import and to run, so `execution.py` imports this module in a thread.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import sqlglot
from sqlglot import exp

MAX_CHARS = 100_000
MAX_DATES_NAMED = 4
# A query can hold these, and each writes, takes a lock or runs a program.
NOT_READING = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock, exp.QueryTransform)
ACTING_FUNCTIONS = {"http_request", "java_method", "reflect", "try_reflect", "remote_query"}
ACTING_FUNCTIONS |= {"identifier"}  # It turns any text into a name, which may be one of these.
# These read something that is no table, or hand rows to a model, which costs money and may be run by others.
OUTSIDE_FUNCTIONS = re.compile(r"(?:try_)?secret|list_secrets|read_\w+|ai_(?!forecast$)\w+")
UNREADABLE = "I cannot read its SQL well enough to be sure that it changes nothing"

_PLAIN_HINT = re.compile(r"/\*\+[\w\s(),.]*\*/")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"""(?:19|20)\d\d (?: [-/][01]?\d(?:[-/][0-3]?\d)?(?=$|[\ T%]) | [-\ ]?(?:Q[1-4]|H[12]|W\d\d)$ )
      | (?: Q[1-4] | H[12] | {_MONTH} ) [-\ ]? (?:19|20)\d\d$
      | [0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d(?=$|\ )
      | FY\ ?(?:20)?\d\d (?:[-\ ]?Q[1-4])?$""",
    re.IGNORECASE | re.VERBOSE,
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?")  # 2025, 202501 or 20250131.
_ABOUT_TIME = re.compile(r"year|date|month|period|yyyy|(?<![a-z])(?:yr|fy|dt)(?![a-z])", re.I)


@dataclass(frozen=True, slots=True)
class Reading:
    refusal: str = ""  # Why it may not run, to follow "because".
    fixed: str = ""  # What stays the same at each run, to follow "it": "always covers 2025".


@lru_cache(maxsize=64)  # A run asks about each of its queries several times.
def read(sql: str) -> Reading:
    if len(sql) > MAX_CHARS:
        return Reading(f"it is longer than {MAX_CHARS:,} characters")
    if _has_doubtful_comment(sql):
        return Reading(UNREADABLE)
    try:
        parsed = sqlglot.parse(sql, read="databricks")
    except Exception:  # The parser raises more than its own errors, such as RecursionError.
        return Reading(UNREADABLE)
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1:
        return Reading("it is not a single statement")
    [query] = statements
    calls = {
        (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
        for call in query.find_all(exp.Func)
    }
    if not isinstance(query, exp.Query) or query.find(*NOT_READING) or calls & ACTING_FUNCTIONS:
        return Reading("it is not a query that only reads")
    if outside := min(filter(OUTSIDE_FUNCTIONS.fullmatch, calls), default=None):
        return Reading(f"it calls {outside[:40]}, which reaches beyond the warehouse’s tables")
    return Reading(fixed=_fixed(query))


def _has_doubtful_comment(sql: str) -> bool:
    """Tell whether Databricks and the parser could disagree on where a comment ends, and so on what is code.

    In Databricks a backslash carries a `--` comment on to the next line, and a hint is no comment.
    """
    return "\\\n" in sql or ("/*+" in sql and "/*" in _PLAIN_HINT.sub("", sql))


def _fixed(query: exp.Query) -> str:
    if any(each.name == "VERSION" for each in query.find_all(exp.Version)):
        return "reads a fixed version of a table"
    found = [(date, each) for each in query.find_all(exp.Literal) if (date := _date_in(each))]
    if not found:
        return "always runs with its first parameters" if query.find(exp.Placeholder) else ""
    dates = sorted({date for date, _ in found})
    if len(dates) > MAX_DATES_NAMED:
        return f"has fixed dates, from {dates[0]} to {dates[-1]}"
    named = " and ".join(filter(None, (", ".join(dates[:-1]), dates[-1])))
    # Only a test for equality is sure to pin a period. After ">= 2020", new rows still come in.
    is_pinned = all(isinstance(each.parent, exp.EQ | exp.In) and _is_filter(each) for _, each in found)
    # A filter on one of several readings of a table says nothing of the others.
    ctes = {cte.alias for cte in query.find_all(exp.CTE)}
    readers = {id(table.parent_select) for table in query.find_all(exp.Table) if table.name not in ctes}
    is_pinned = is_pinned and readers <= {id(each.parent_select) for _, each in found}
    if is_pinned and not query.find(exp.CurrentDate, exp.CurrentTimestamp):
        return f"always covers {named}"
    return f"has {'a fixed date' if len(dates) == 1 else 'fixed dates'} ({named})"


def _date_in(literal: exp.Literal) -> str | None:
    text = literal.name
    if literal.is_string and (date := _DATE.match(text)):
        return date[0]
    if not _YEAR.fullmatch(text.rstrip("-%")):
        return None
    # 2025 may be an amount, so it counts only beside something that is named for a time.
    around = literal.parent
    is_compared = isinstance(around, exp.Predicate | exp.Anonymous | exp.DateFromParts)
    return text.rstrip("-%") if around and is_compared and _ABOUT_TIME.search(around.sql()) else None


def _is_filter(literal: exp.Literal) -> bool:
    return bool(literal.find_ancestor(exp.Where)) and not literal.find_ancestor(exp.Not, exp.Or)
