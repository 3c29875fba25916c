"""From what is chosen in the dialog to a rule, and to what that rule makes of today's rows. No I/O."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice

from bot.features.watches import amounts
from bot.features.watches.judging import Result, judge, label_of
from bot.features.watches.rule import Comparison, Key, Look, Rule
from bot.features.watches.sentences import Wish
from bot.features.watches.shape import SAMPLE_ROWS, Shape
from bot.render.forms import MAX_OPTIONS
from bot.render.numerals import Numerals

ANY, ONLY = "any", "only"
LATEST, EVERY = "latest", "every"
OPTION_CHARS = 68  # Leaves room for a number, within Slack's 75.
MAX_LISTED = MAX_OPTIONS - 3


@dataclass(frozen=True, slots=True)
class Choices:
    """The dialog's fields, each as Slack reports it."""

    comparison: str = Comparison.BELOW
    column: str = "0"  # Its place among the measures.
    period: str = LATEST
    find: str = ""
    row: str = ANY  # Or a row's place in the result.
    threshold: str = ""


@dataclass(frozen=True, slots=True)
class Draft:
    choices: Choices
    shape: Shape
    rule: Rule  # If there are errors, as much of it as has been chosen.
    rows: dict[str, str]  # The options of the Row field. Empty if there is nothing to choose.
    has_more_rows: bool
    errors: dict[str, str]  # By field.
    look: Look | None  # None until a column and a row are chosen.
    remark: str = ""  # On how the threshold was read.


def comparisons_for(shape: Shape) -> list[Comparison]:
    if not shape.measures:
        return [Comparison.ANY_ROW]
    return [each for each in Comparison if shape.period or each.base != "period"]


def words_in(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.casefold())}


def first_choices(result: Result, shape: Shape, wish: Wish) -> Choices:
    """Fill the dialog in from a typed sentence, as far as its words name a column and a row."""
    said, comparison = words_in(wish.subject), wish.direction or Comparison.BELOW
    if comparison in ("falls", "rises", "changes"):
        comparison += ":period" if shape.period and (wish.is_by_period or not said) else ":look"
    scores = [len(said & words_in(name)) for name in shape.measures]
    column = scores.index(max(scores)) if scores else 0
    labels = [
        result.index_of(name) for name in shape.labels if not shape.period or name != shape.period.column
    ]
    named = (
        (len(words), -place)
        for place, row in enumerate(islice(result.rows(), SAMPLE_ROWS))
        if (words := words_in(" ".join(row[index] or "" for index in labels))) and words <= said
    )
    best = max(named, default=None)
    row = str(-best[1]) if best else ONLY if result.head.row_count == 1 else ANY
    choices = Choices(comparison, str(column), LATEST, "", row, wish.amount)
    if shape.period and shape.measures and not comparison.endswith(":period"):
        latest = Rule(Comparison.BELOW, shape.measures[column], period=shape.period)
        return choices if judge(latest, result, {}).period else replace(choices, period=EVERY)
    return choices


def choices_of(rule: Rule, result: Result, shape: Shape, numerals: Numerals) -> Choices:
    """Fill the dialog in from a watch. What the result no longer has is left for the owner to choose."""
    if rule.comparison is Comparison.ANY_ROW:
        return Choices(rule.comparison)
    row = ANY if rule.row is None else "" if rule.labels else ONLY
    if rule.row and set(rule.labels) <= set(result.names):
        labels = [result.index_of(name) for name in rule.labels]
        keys = (tuple(each[index] for index in labels) for each in result.rows())
        row = next((str(place) for place, key in enumerate(keys) if key == rule.row), "")
    column = str(shape.measures.index(rule.column)) if rule.column in shape.measures else ""
    period, threshold = LATEST if rule.period else EVERY, amounts.write(rule.threshold, numerals)
    return Choices(rule.comparison, column, period, "", row, threshold)


def draft_of(
    choices: Choices,
    result: Result,
    shape: Shape,
    numerals: Numerals,
    earlier: tuple[Rule, Mapping[str, Decimal]] | None = None,
) -> Draft:
    """`earlier` is the rule and the baseline of the watch that is being edited."""
    offered = comparisons_for(shape)
    comparison = next((each for each in offered if each == choices.comparison), offered[0])
    choices = replace(choices, comparison=comparison)
    if comparison is Comparison.ANY_ROW:
        return Draft(choices, shape, Rule(comparison), {}, False, {}, judge(Rule(comparison), result, {}))
    period = shape.period if comparison.base == "period" or choices.period == LATEST else None
    labels = tuple(name for name in shape.labels if not period or name != period.column)
    keys, has_more = _listed(result, labels, choices) if labels else ({}, False)
    rows, errors = _options(keys, is_single=result.head.row_count == 1) if labels else {}, {}
    if not labels:
        choices = replace(choices, row=ONLY if period or result.head.row_count == 1 else ANY)
    elif choices.row not in rows:
        errors["row"] = "Choose a row."
    if not (
        column := dict(zip(map(str, range(MAX_OPTIONS)), shape.measures, strict=False)).get(choices.column)
    ):
        errors["column"] = "Choose a column."
    row = () if choices.row == ONLY else keys.get(choices.row)
    rule = Rule(comparison, column or "", Decimal(0), () if row == () else labels, row, period)
    can_look = not errors
    threshold, remark = _threshold(choices.threshold, rule, shape, numerals)
    if threshold is None:
        errors["threshold"], remark = remark, ""
    else:
        rule = replace(rule, threshold=threshold)
    baseline = earlier[1] if earlier and rule.has_values_of(earlier[0]) else {}
    look = judge(rule, result, baseline) if can_look else None
    return Draft(choices, shape, rule, rows, has_more, errors, look, remark)


def _listed(result: Result, labels: tuple[str, ...], choices: Choices) -> tuple[dict[str, Key], bool]:
    """List the chosen row and the first others that match the search, and tell whether there are more."""
    indexes, wanted = [result.index_of(name) for name in labels], choices.find.casefold().split()
    chosen = int(choices.row) if choices.row.isdecimal() else -1
    places: dict[Key, int] = {}
    has_more = False
    for place, row in enumerate(result.rows()):
        if has_more and place > chosen:
            break
        key = tuple([row[index] for index in indexes])
        if place == chosen:
            places[key] = place
        elif not has_more and key not in places:
            text = " ".join(filter(None, key)).casefold()
            if all(word in text for word in wanted) and not (has_more := len(places) >= MAX_LISTED):
                places[key] = place
    return {str(place): key for key, place in places.items()}, has_more


def _options(keys: Mapping[str, Key], *, is_single: bool) -> dict[str, str]:
    options = {ONLY: "The only row, whatever its label"} if is_single else {}
    options[ANY] = "Any row"
    for place, key in keys.items():
        label = label_of(key, OPTION_CHARS) or "(blank)"
        options[place] = f"{label} ({len(options)})" if label in options.values() else label
    return options


def _threshold(typed: str, rule: Rule, shape: Shape, numerals: Numerals) -> tuple[Decimal | None, str]:
    """Give the threshold with any remark on how it was read, or None with what is wrong."""
    amount = amounts.read(typed, numerals)
    if rule.comparison.base:
        if amount is None or (amount.value < 0 and rule.comparison.direction != "falls"):
            return None, "Type the size of the change as a percentage, such as 10%."
        return abs(amount.value), ""
    if amount is None:
        return None, "Type one number, such as 500, -5, 1.2M or 10%."
    if not amount.is_percent:
        return amount.value, ""
    is_fraction = rule.column in shape.fractions
    value = amount.value / 100 if is_fraction else amount.value
    why = "holds fractions of 1" if is_fraction else "does not seem to hold fractions of 1"
    return value, f"I read {typed.strip()} as {amounts.write(value, numerals)}, since this column {why}."
