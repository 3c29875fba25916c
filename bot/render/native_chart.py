"""Slack's own chart, for rows that can be read in only one way. In doubt there is no chart."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import Literal

from bot.model import Column, Table
from bot.render import cells
from bot.render.blocks import Block, shorten
from bot.render.columns import PERIOD_WORDS, RELATIVE_WORDS, holds_labels, words_of
from bot.render.document import NativeChart, Series
from bot.render.inert import inert
from bot.render.numerals import ENGLISH, Numerals
from bot.render.tables import column_values

# https://docs.slack.dev/reference/block-kit/blocks/data-visualization-block
MAX_SERIES = 12
MAX_POINTS = 20
LABEL_CHARS = 20
TITLE_CHARS = 50
LARGEST_EXACT = 2**53  # Slack's clients hold a number as a double.

UNIT_WORDS = {"usd", "eur", "gbp", "jpy", "pct", "percent", "count", "seconds", "minutes", "hours", "days"}
# With a label column of such a name, each row has a unit of its own.
MIXED_ROW_WORDS = {"metric", "measure", "kpi", "indicator", "statistic", "stat", "unit", "currency"}
TOTALS = {"total", "grand total", "all", "overall"}  # Such a row would be drawn as if it were one more part.

Values = Sequence[str | None]


def native_chart(title: str, table: Table, numerals: Numerals = ENGLISH) -> NativeChart | None:
    """Chart a whole result that has one column of labels, and figures in one unit."""
    if not table.is_whole or not 2 <= len(table.rows) <= MAX_POINTS:
        return None
    columns = [(column, column_values(table.rows, index)) for index, column in enumerate(table.columns)]
    labelling = [(column, values) for column, values in columns if _is_label_column(column, values)]
    measuring = [(column, values) for column, values in columns if not _is_label_column(column, values)]
    if len(labelling) != 1 or not 1 <= len(measuring) <= MAX_SERIES:
        return None
    [(label_column, label_values)] = labelling
    labels = _labels(label_column, label_values, numerals)
    names = _shortened([column.name for column, _ in measuring])
    figures = [_figures(values) for _, values in measuring]
    if not (labels and names and all(figures) and _share_a_unit([column for column, _ in measuring])):
        return None
    x_label, y_label = label_column.name, measuring[0][0].name if len(measuring) == 1 else ""
    title, x_label, y_label = (shorten(text.strip(), TITLE_CHARS) for text in (title, x_label, y_label))
    if any(inert(text) != text for text in (title, x_label, y_label, *labels, *names)):
        return None  # A table shows such text as it is.
    kind: Literal["bar", "line"] = "line" if _are_evenly_spaced_days(labels) else "bar"
    return NativeChart(kind, title or "Chart", labels, tuple(map(Series, names, figures)), x_label, y_label)


def block(chart: NativeChart) -> Block:
    axis_labels = {"x_label": chart.x_label, "y_label": chart.y_label}
    axes = {"categories": list(chart.labels)} | {key: text for key, text in axis_labels.items() if text}
    series = [
        {
            "name": each.name,
            "data": [{"label": x, "value": y} for x, y in zip(chart.labels, each.values, strict=True)],
        }
        for each in chart.series
    ]
    plot = {"type": chart.kind, "axis_config": axes, "series": series}
    return {"type": "data_visualization", "title": chart.title, "chart": plot}


def _is_label_column(column: Column, values: Values) -> bool:
    if cells.kind_of(column, values) != "number" or column.name.lower() in PERIOD_WORDS:
        return True
    return holds_labels(column.name, [n for value in values if (n := cells.number(value)) is not None])


def _labels(column: Column, values: Values, numerals: Numerals) -> tuple[str, ...]:
    """Give the labels as a table would show them, or nothing if the rows cannot be compared."""
    if None in values or MIXED_ROW_WORDS.intersection(words_of(column.name)):
        return ()
    texts = [cell.text for cell in cells.formatted(column, values, len(values), numerals)]
    return () if TOTALS.intersection(text.strip().lower() for text in texts) else _shortened(texts)


def _shortened(texts: list[str]) -> tuple[str, ...]:
    """Cut texts to Slack's length, or give nothing if one is blank or two then look alike."""
    short = tuple(shorten(" ".join(text.split()), LABEL_CHARS) for text in texts)
    return short if all(short) and len(set(short)) == len(short) else ()


def _figures(values: Values) -> tuple[int | float, ...]:
    """Read a column's numbers, or give nothing if there is a gap."""
    numbers = (cells.number(value) for value in values)
    figures = (cells.sort_value(n) for n in numbers if n is not None and abs(n) <= LARGEST_EXACT)
    found = tuple(figure for figure in figures if figure is not None)
    return found if len(found) == len(values) else ()


def _share_a_unit(columns: list[Column]) -> bool:
    """Trust only names that differ in nothing but a period (`sales_2024`), or end in a unit (`cost_usd`)."""
    names = [words_of(column.name) for column in columns]
    if len(names) == 1:
        return True
    if any("per" in words for words in names):
        return False
    measures = {tuple(word for word in words if word not in PERIOD_WORDS | RELATIVE_WORDS) for words in names}
    endings = {words[-1] if words else "" for words in names}
    has_other_letters = any(not column.name.isascii() for column in columns)  # `words_of` cannot read them.
    return (len(measures) == 1 and not has_other_letters) or (len(endings) == 1 and endings <= UNIT_WORDS)


def _are_evenly_spaced_days(labels: Sequence[str]) -> bool:
    """Tell whether a line chart would be accurate: Slack spaces its points evenly, whatever their dates."""
    if not all(cells.MOMENT.fullmatch(label) for label in labels):
        return False
    try:
        gaps = [(later - day).days for day, later in pairwise(map(date.fromisoformat, labels))]
    except ValueError:
        return False
    return min(gaps) > 0 and max(gaps) * 28 <= min(gaps) * 31  # Months differ this much.
