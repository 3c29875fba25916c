"""Judging a result by a rule, in one pass over its rows. No I/O."""

import heapq
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from bot.features.watches import periods
from bot.features.watches.rule import ROWS_GONE, Comparison, Figure, Key, Look, Period, Problem, Rule
from bot.model import Row, Table
from bot.render import cells
from bot.render.blocks import shorten

MAX_FIGURES = 5
MAX_COMPARED = 1_000  # Rows whose changes one watch follows. Each one's value is kept for the next look.
MAX_LABEL_CHARS = 120
CUT = Problem(
    "cut",
    "The result is too large to read whole, and I do not judge a part of it. Watch a query with fewer rows.",
)

Entry = tuple[Key, str | None]  # A row's labels and its value.


class CannotJudge(Exception):
    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(cause, message)


@dataclass(frozen=True, slots=True)
class Result:
    head: Table
    chunks: Iterable[list[Row]]  # It can be read more than once.
    at: float
    zone: str

    @property
    def names(self) -> list[str]:
        """Name the columns, with a number on each repeat of a name."""
        given = [column.name for column in self.head.columns]
        counts = (given[:index].count(name) for index, name in enumerate(given))
        return [f"{name} ({count + 1})" if count else name for name, count in zip(given, counts, strict=True)]

    def rows(self) -> Iterator[Row]:
        return (row for chunk in self.chunks for row in chunk)

    def index_of(self, name: str) -> int:
        if name not in self.names:
            raise CannotJudge("no_column", f"The result no longer has the column “{shorten(name, 80)}”.")
        return self.names.index(name)


def label_of(key: Key, limit: int = MAX_LABEL_CHARS) -> str:
    """Name a row. A long name keeps its end, which is often what sets it apart."""
    text = " ".join(" · ".join(cells.NULL if part is None else part or "(empty)" for part in key).split())
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2 - 1) :]}"


def judge(rule: Rule, result: Result, baseline: Mapping[str, Decimal]) -> Look:
    """`baseline` is that of the last look which had one."""
    count = result.head.row_count
    is_cut = result.head.cut or count < (result.head.total_rows or 0)
    if rule.comparison is Comparison.ANY_ROW and (count or not is_cut):  # One row settles this rule.
        return Look(count > 0, value=Decimal(count), matches=count, rows=count, has_more_rows=is_cut)
    if is_cut:
        return Look(problem=CUT)
    try:
        return _judge_values(rule, result, baseline)
    except CannotJudge as error:
        return Look(problem=error.problem)


def _judge_values(rule: Rule, result: Result, baseline: Mapping[str, Decimal]) -> Look:
    column, labels = result.index_of(rule.column), [result.index_of(name) for name in rule.labels]
    look, latest, earlier = Look(), None, None
    if rule.period:
        look, latest, earlier = _latest_periods(rule, rule.period, result)

    def entries(period: datetime | None) -> Iterator[Entry]:
        dates = result.index_of(rule.period.column) if rule.period else 0
        for row in result.rows():
            if period is None or periods.moment_of(row[dates]) == period:
                key = tuple([row[index] for index in labels])
                if rule.row is None or key == rule.row:
                    yield key, row[column]

    if not rule.comparison.base:
        found = entries(latest) if rule.row is None else _distinct(entries(latest)).items()
        return _weigh(rule, look, found, {})
    values = _distinct(entries(latest))
    if rule.comparison.base == "look":
        kept = {json.dumps(key): n for key, text in values.items() if (n := cells.number(text)) is not None}
        earlier_values = {tuple(json.loads(key)): value for key, value in baseline.items()}
        return replace(_weigh_changes(rule, look, values, earlier_values), baseline=kept)
    bases = {key: cells.number(text) for key, text in _distinct(entries(earlier)).items()}
    look = _weigh_changes(rule, look, values, bases)
    if look.holds is None:
        raise CannotJudge("no_base", f"The result has no value for {look.base_period} to compare with.")
    return look


def _latest_periods(rule: Rule, period: Period, result: Result) -> tuple[Look, datetime, datetime | None]:
    """Find the latest finished period and the one before it, by their dates and not by the rows' order."""
    index, grain = result.index_of(period.column), period.grain
    now = periods.present(result.at, result.zone, grain)
    moments = {periods.moment_of(text) for text in {row[index] for row in result.rows()}}
    over = heapq.nlargest(3, (each for each in moments if each and periods.end_of(each, grain) <= now))
    if not over:
        raise CannotJudge("no_period", f"The result has no row for a finished {grain}.")
    name = periods.name_of(over[0], grain)
    if periods.is_stale(over[0], grain, now):
        raise CannotJudge("no_period", f"The result has no row for any finished {grain} after {name}.")
    if rule.comparison.base != "period":
        return Look(period=name), over[0], None
    if len(over) < 2:
        raise CannotJudge("no_base", f"The result has no {grain} before {name} to compare with.")
    look = Look(period=name, base_period=periods.name_of(over[1], grain), base_is_first=len(over) == 2)
    return look, over[0], over[1]


def _distinct(entries: Iterable[Entry]) -> dict[Key, str | None]:
    found: dict[Key, str | None] = {}
    for key, text in entries:
        if key in found:
            which = f"is labelled “{label_of(key)}”" if key else "came back, with no label to tell them apart"
            raise CannotJudge("same_labels", f"More than one row {which}, so I cannot tell which is meant.")
        if len(found) == MAX_COMPARED:
            raise CannotJudge(
                "too_many_rows", f"I follow the changes of at most {MAX_COMPARED:,} rows. Choose one row."
            )
        found[key] = text
    return found


def _weigh_changes(
    rule: Rule, look: Look, values: Mapping[Key, str | None], bases: Mapping[Key, Decimal | None]
) -> Look:
    """A group that falls to nothing has no row at all, so the worst fall would otherwise pass in silence."""
    look = _weigh(rule, look, values.items(), bases)
    gone = [key for key, base in bases.items() if base is not None and key not in values]
    if look.problem or not gone or rule.comparison.direction == "rises":
        return look
    names = f"“{label_of(gone[0])}”" + (f" and {len(gone) - 1:,} more" if gone[1:] else "")
    then, now = (
        (f"for {look.base_period}", f"for {look.period}") if look.base_period else ("at the last look", "now")
    )
    message = f"{names} had a value {then}, but no row {now}. That may be a fall to nothing."
    return replace(look, problem=Problem(ROWS_GONE, message))


def _weigh(rule: Rule, look: Look, entries: Iterable[Entry], bases: Mapping[Key, Decimal | None]) -> Look:
    rows = matches = gaps = 0
    first_gap: Key = ()
    nearest: list[tuple[Decimal, int, Key, Decimal]] = []
    for key, text in entries:
        if (value := cells.number(text)) is None:
            gaps, first_gap = gaps + 1, first_gap or key
            continue
        rows += 1
        excess = _excess(rule, value, bases.get(key))
        matches += excess > 0
        keep = heapq.heappush if len(nearest) < MAX_FIGURES else heapq.heappushpop
        keep(nearest, (excess, -rows, key, value))
    problem = _gap_problem(rule, look, gaps, first_gap, is_partial=rows > 0) if gaps else None
    if not rows:
        problem = problem or _missing_row(rule, look)
        raise CannotJudge(problem.cause, problem.message)
    shown = heapq.nlargest(max(matches, 1), nearest)
    figures = [Figure(label_of(key), value, bases.get(key)) for _, _, key, value in shown]
    can_say = not rule.comparison.base or any(figure.base is not None for figure in figures)
    return replace(
        look,
        holds=matches > 0 if can_say else None,
        problem=problem,
        value=_charted(rule, figures, matches),
        figures=tuple(figures),
        matches=matches,
        rows=rows,
    )


def _excess(rule: Rule, value: Decimal, base: Decimal | None) -> Decimal:
    """Say how far past the threshold a value is. The rule holds if that is above zero."""
    if not rule.comparison.base:
        return value - rule.threshold if rule.comparison is Comparison.ABOVE else rule.threshold - value
    if (percent := Figure("", value, base).percent) is None:
        return Decimal("-Infinity")
    sizes = {"falls": -percent, "rises": percent, "changes": abs(percent)}
    # Never minus infinity, so that any row with a base is shown before one with none.
    return max(sizes[rule.comparison.direction] - rule.threshold, Decimal("-1e999"))


def _charted(rule: Rule, figures: Sequence[Figure], matches: int) -> Decimal:
    """The changes of several rows have no one value, so their chart counts those that meet the rule."""
    return Decimal(matches) if rule.row is None and rule.comparison.base else figures[0].value


def _gap_problem(rule: Rule, look: Look, gaps: int, first: Key, *, is_partial: bool) -> Problem:
    where = f" for “{label_of(first)}”" if first else ""
    where += f" and {gaps - 1:,} more" if gaps > 1 and first else ""
    where += f" in {look.period}" if look.period else ""
    rest = " I judge the other rows." if is_partial else ""
    cause = "some_null" if is_partial else "null"
    return Problem(
        cause, f"“{shorten(rule.column, 80)}” is NULL, or not a number{where and ','}{where}.{rest}"
    )


def _missing_row(rule: Rule, look: Look) -> Problem:
    if not rule.row:
        return Problem("no_row", "The query returned no rows.")
    when = f" for {look.period}" if look.period else ""
    return Problem("no_row", f"The result has no row “{label_of(rule.row)}”{when}.")
