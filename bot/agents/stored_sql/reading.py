"""Read a statement with a SQL parser: may it run, and does it cover fixed dates? No I/O.

sqlglot is slow to import and to run, so `execution.py` imports this module in a thread.
"""

import re
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

MAX_CHARS = 100_000
MAX_DATES_NAMED = 4
# A query can hold these, and each writes, takes a lock or runs a program.
NOT_READING = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock, exp.QueryTransform)
ACTING_FUNCTIONS = {"http_request", "java_method", "reflect", "try_reflect", "remote_query"}

_DATE = re.compile(r"(?:19|20)\d\d-(?:[01]?\d(?:-[0-3]?\d)?(?=$|[ T%])|Q[1-4]$)|FY ?(?:20)?\d\d$", re.I)
_YEAR = re.compile(r"(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?")  # 2025, 202501 or 20250131.
_ABOUT_TIME = re.compile(r"year|date|month|period|yyyy|(?<![a-z])(?:yr|fy|dt)(?![a-z])", re.I)


@dataclass(frozen=True, slots=True)
class Reading:
    refusal: str = ""  # Why it may not run, to follow "because".
    fixed: str = ""  # What stays the same at each run, to follow "it": "always covers 2025".


def read(sql: str) -> Reading:
    if len(sql) > MAX_CHARS:
        return Reading(f"it is longer than {MAX_CHARS:,} characters")
    try:
        parsed = sqlglot.parse(sql, read="databricks")
    except Exception:  # The parser raises more than its own errors, such as RecursionError.
        return Reading("I cannot read its SQL well enough to be sure that it changes nothing")
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1:
        return Reading("it is not a single statement")
    [query] = statements
    calls = {call.name.lower() for call in query.find_all(exp.Anonymous)}
    if not isinstance(query, exp.Query) or query.find(*NOT_READING) or calls & ACTING_FUNCTIONS:
        return Reading("it is not a query that only reads")
    return Reading(fixed=_fixed(query))


def _fixed(query: exp.Query) -> str:
    found = [(date, each) for each in query.find_all(exp.Literal) if (date := _date_in(each))]
    if not found:
        return "always runs with its first parameters" if query.find(exp.Placeholder) else ""
    dates = sorted({date for date, _ in found})
    if len(dates) > MAX_DATES_NAMED:
        return f"has fixed dates, from {dates[0]} to {dates[-1]}"
    named = " and ".join(filter(None, (", ".join(dates[:-1]), dates[-1])))
    # Only a test for equality is sure to pin a period. After ">= 2020", new rows still come in.
    is_pinned = all(isinstance(each.parent, exp.EQ | exp.In) and _is_filter(each) for _, each in found)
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
