"""What stands in a chart's place: its image, Slack's own chart, its rows, or a word that there is none."""

from collections.abc import Mapping
from dataclasses import replace

from bot.model import Chart, File, Table
from bot.render.document import Item, Line, Picture, note
from bot.render.files import has_content, named
from bot.render.native_chart import native_chart
from bot.render.result_grids import ResultGrids

Source = str | Table | None  # The Slack file id of a chart's image, or else its rows, or else nothing.
Sources = Mapping[str, Source]  # By chart id. A chart that is not here follows its report.

TABLE_WEIGHT = 3_000


def item_for(chart: Chart, source: Source, grids: ResultGrids) -> Item:
    if isinstance(source, str):
        return Picture(chart, source)
    if source is None or not has_content(source):
        return note(f"Could not show the chart{_quoted_title(chart)}.")
    title = chart.title or source.title
    grid = grids.of_stored_rows(replace(source, title=title), chart.query_id, TABLE_WEIGHT)
    why = f"The chart could not be shown, so here is its data. {grid.note}".strip()
    return replace(grid, note=why, chart=native_chart(title, source, grids.numerals))


def follows(chart: Chart) -> Line:
    return note(f"The chart{_quoted_title(chart)} follows below.")


def image_file(chart: Chart, png: bytes) -> File:
    return named(chart.title or "Chart", "", "png", png)


def _quoted_title(chart: Chart) -> str:
    return f" “{chart.title}”" if chart.title else ""
