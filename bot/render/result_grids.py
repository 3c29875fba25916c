"""A report's results as its readers see them: in the asker's locale, and saying where the rest is."""

from dataclasses import replace
from functools import cached_property

from bot.model import Frame, Query, Report, Table
from bot.render import tables
from bot.render.attached import candidates
from bot.render.document import Grid
from bot.render.files import MAX_FILES
from bot.render.limits import TABLE_WEIGHT
from bot.render.numerals import Numerals, numerals_of

IN_FILE = "See the attached file for more."
IN_EXPORT = "Use Export for more."
NOT_SHARED = "The rest was not shared."


class ResultGrids:
    def __init__(self, report: Report, frame: Frame) -> None:
        self._report = report
        self._frame = frame
        self._queries = {query.id: query for query in report.queries if query.succeeded}

    @property
    def numerals(self) -> Numerals:
        return numerals_of(self._frame.locale)

    def of_table(self, table: Table) -> Grid:
        """Show one of the report's tables. If it has a query, more of its rows are fetched later."""
        query = self._queries.get(table.query_id or "")
        return self._grid(table, query or table, TABLE_WEIGHT, may_grow=query is not None)

    def of_stored_rows(self, table: Table, query_id: str | None, budget: int) -> Grid:
        return self._grid(table, self._queries.get(query_id or ""), budget, may_grow=False)

    def _grid(self, table: Table, source: Query | Table | None, budget: int, *, may_grow: bool) -> Grid:
        grid = tables.grid(table, self.numerals, budget=budget)
        # The note of a table that has rows says what is missing. That may be columns, or the end of a cell.
        has_more = may_grow or table.row_count > len(grid.rows) or not grid.cut
        if not (grid.rows and grid.note):
            return grid
        return replace(grid, note=f"{grid.note} {self._where_to_look(source if has_more else None)}".rstrip())

    def _where_to_look(self, source: Query | Table | None) -> str:
        """Say where the rest of a result is, if anywhere. Without a source, no file or sheet has more."""
        frame = self._frame
        if frame.shared_by and not (frame.has_sources and source):
            return NOT_SHARED
        if any(source is attached for attached in self._attached):
            return IN_FILE
        return IN_EXPORT if frame.has_sources and source else ""

    @cached_property
    def _attached(self) -> list[Query | Table]:
        return candidates(self._report)[:MAX_FILES]
