"""Agent mode's items, and the steps and report that they make. No I/O."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from bot import surrogates
from bot.agents.genie.tables import exact_row, output_table
from bot.agents.genie.volumes import with_files
from bot.databricks.wire import Wire
from bot.model import Chart, Citation, Column, Prose, Query, Report, Step, StepState, Table

SQL_TOOL = "execute_sql"
CHART_TOOL = "generate_visualization"

_ERROR = re.compile(r"(\*\*.*\*\*\s+)?Error:")
_BOLD = re.compile(r"\*\*(.+)\*\*")


class _Viz(Wire):
    attachment_id: str = ""
    query_attachment_id: str | None = None


class _Column(Wire):
    name: str = ""
    type: str = ""


class _Metadata(Wire):
    message_id: str = ""
    viz: _Viz | None = None
    columns: tuple[_Column, ...] = ()
    preview_rows: list[list[Any]] | None = None
    total_row_count: int | None = None
    status: str = ""
    sql: str = ""


class _Annotation(Wire):
    url: str = ""
    title: str = ""


class _Chunk(Wire):
    text: str = ""
    metadata: _Metadata | None = None
    annotations: tuple[_Annotation, ...] = ()


class _Arguments(Wire):
    title: str = ""
    sql: str = ""
    query: str = ""
    query_attachment_id: str | None = None

    @property
    def statement(self) -> str:
        return (self.sql or self.query).strip()


class GenieItem(Wire):
    type: str = ""
    id: str = ""
    call_id: str = ""
    role: str = ""
    status: str = ""
    name: str = ""
    arguments: Any = None
    output: str = ""
    content: tuple[_Chunk, ...] = ()
    metadata: _Metadata | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(chunk.text for chunk in self.content)

    @property
    def is_question(self) -> bool:
        return (self.type, self.role) == ("message", "user")

    @property
    def turn(self) -> str:
        """The id of this item's turn. Older servers give it only in the id of the question."""
        named = self.metadata.message_id if self.metadata else ""
        return named or (self.id.removesuffix("_input") if self.is_question else "")

    @property
    def state(self) -> StepState:
        """How the call went, for an output."""
        if self.status in ("failed", "cancelled", "incomplete") or _ERROR.match(self.output):
            return StepState.FAILED
        return StepState.RUNNING if self.status == "in_progress" else StepState.DONE

    def parsed_arguments(self) -> _Arguments:
        try:
            return _Arguments.model_validate(surrogates.loads(self.arguments))
        except (TypeError, ValueError):
            return _Arguments.model_validate(self.arguments)


class StepTracker:
    """Turns items into steps. It keeps titles only, as thousands of runs may be waiting at once."""

    def __init__(self) -> None:
        self._calls: dict[str, Step] = {}

    def steps(self, *items: GenieItem) -> list[Step]:
        steps = {step.id: step for item in items if (step := self._step(item))}
        return list(steps.values())

    def abandoned(self) -> list[Step]:
        """Give the calls that never got an output, once the turn is over."""
        running = (step for step in self._calls.values() if step.state is StepState.RUNNING)
        return [replace(step, state=StepState.FAILED) for step in running]

    def _step(self, item: GenieItem) -> Step | None:
        if item.type == "reasoning" and item.text.strip():
            state = StepState.RUNNING if item.status == "in_progress" else StepState.DONE
            return Step(f"thought:{item.id}", "thought", item.text, state)
        if item.type == "function_call":
            step = _call_step(item)
            if known := self._calls.get(item.call_id):
                step = replace(known, title=step.title, sql=step.sql)
        elif item.type == "function_call_output" and (known := self._calls.get(item.call_id)):
            table = output_table(item.output) if known.kind == "query" else None
            step = replace(known, state=item.state, row_count=table.total_rows if table else None)
        else:
            return None
        self._calls[item.call_id] = step
        return step


def _call_step(call: GenieItem) -> Step:
    arguments = call.parsed_arguments()
    title = arguments.title
    if call.name == SQL_TOOL:
        return Step(call.call_id, "query", title or "Query", sql=arguments.statement, query_id=call.call_id)
    if call.name == CHART_TOOL:
        return Step(call.call_id, "chart", title or "Chart")
    return Step(call.call_id, "tool", title or call.name.replace("_", " ").capitalize() or "Tool")


def report(items: Sequence[GenieItem], link: Callable[[str], str]) -> Report | None:
    """Build the report of one turn, or None if it has none. `link` gives a query's page."""
    calls = {item.call_id: item for item in items if item.type == "function_call"}
    outputs = {item.call_id: item for item in items if item.type == "function_call_output"}
    queries = {
        call_id: _query(call, outputs.get(call_id), link(call_id))
        for call_id, call in calls.items()
        if call.name == SQL_TOOL
    }
    charts = _charts(calls, outputs)
    answers = (item for item in items if (item.type, item.role) == ("message", "assistant"))
    chunks = [chunk for answer in answers for chunk in answer.content]
    parts = tuple(part for chunk in chunks for part in _parts(chunk, queries, charts))
    if not parts:
        return None
    for part in parts:
        if isinstance(part, Table) and part.query_id and (part.rows or part.is_whole):
            query = queries[part.query_id]
            queries[query.id] = replace(query, succeeded=True, preview=_longer_preview(query, part))
    sources = {note.url: note.title for chunk in chunks for note in chunk.annotations if note.url}
    citations = tuple(Citation(str(n), url, title) for n, (url, title) in enumerate(sources.items(), 1))
    own_tools = {call_id for call_id, call in calls.items() if call.name in (SQL_TOOL, CHART_TOOL)}
    others = (o.output for o in outputs.values() if o.call_id not in own_tools and o.state is StepState.DONE)
    return with_files(Report(parts, tuple(queries.values()), citations), others)


def _longer_preview(query: Query, shown: Table) -> Table:
    """Choose whichever has more rows, the tool's output or the report's table, in case the fetch fails."""
    printed = query.preview
    if printed and len(printed.rows) > len(shown.rows) and len(printed.columns) == len(shown.columns):
        return replace(printed, columns=shown.columns, total_rows=shown.total_rows or printed.total_rows)
    return replace(shown, title=query.title)


def _query(call: GenieItem, output: GenieItem | None, url: str) -> Query:
    arguments = call.parsed_arguments()
    title = arguments.title or "Query"
    succeeded = output is not None and output.state is StepState.DONE
    table = output_table(output.output) if output and succeeded else None
    preview = table and replace(table, title=title, query_id=call.call_id)
    return Query(call.call_id, title, arguments.statement, succeeded, url, preview)


def _charts(calls: dict[str, GenieItem], outputs: dict[str, GenieItem]) -> dict[str, Chart]:
    """Find each chart's title and query, which its chunk in the report leaves out."""
    charts = {}
    for call_id, call in calls.items():
        if call.name == CHART_TOOL:
            arguments, output = call.parsed_arguments(), outputs.get(call_id)
            viz = (output and output.metadata and output.metadata.viz) or _Viz()
            query_id = viz.query_attachment_id or arguments.query_attachment_id
            chart = Chart(viz.attachment_id or call_id, arguments.title, query_id)
            charts[chart.id] = chart
    return charts


def _parts(
    chunk: _Chunk, queries: dict[str, Query], charts: dict[str, Chart]
) -> Iterator[Prose | Table | Chart]:
    metadata = chunk.metadata
    if metadata and metadata.columns:
        yield from _table_parts(chunk.text, metadata, _query_of(metadata.sql, queries))
    elif chunk.text.strip():
        yield Prose(chunk.text)
    if metadata and (viz := metadata.viz) and viz.attachment_id:
        yield charts.get(viz.attachment_id) or Chart(viz.attachment_id, query_id=viz.query_attachment_id)


def _query_of(sql: str, queries: dict[str, Query]) -> Query | None:
    """Find a table's query by its SQL. Of several that match, take the last that succeeded."""
    words = sql.split()
    same = [query for query in queries.values() if words and query.sql.split() == words]
    return max(reversed(same), key=lambda query: query.succeeded, default=None)


def _table_parts(text: str, metadata: _Metadata, query: Query | None) -> Iterator[Prose | Table]:
    """Give a table chunk's table, and any words that stand before or after it."""
    lines = text.strip().split("\n")
    title = _BOLD.fullmatch(lines[0].strip())
    lines = lines[1:] if title else lines
    grid = [number for number, line in enumerate(lines) if "|" in line] or [len(lines)]
    before, after = "\n".join(lines[: grid[0]]).strip(), "\n".join(lines[grid[-1] + 1 :]).strip()
    if before:
        yield Prose(before)
    table = _table(text, metadata, query.preview if query else None)
    yield replace(
        table, title=title[1] if title else query.title if query else "", query_id=query.id if query else None
    )
    if after:
        yield Prose(after)


def _table(text: str, metadata: _Metadata, printed: Table | None) -> Table:
    columns = tuple(Column(column.name, column.type) for column in metadata.columns)
    total = metadata.total_row_count
    if total is None and printed:
        total = printed.total_rows
    if metadata.status != "fetch_failed" and (metadata.preview_rows or total == 0):
        rows = [exact_row(row) for row in metadata.preview_rows or () if len(row) == len(columns)]
        return Table(columns, rows, total, cut=total is None)
    if printed and len(printed.columns) == len(columns):
        return replace(printed, columns=columns, total_rows=printed.total_rows or total or None)
    written = output_table(text)
    rows = written.rows if written and len(written.columns) == len(columns) else []
    return Table(columns, rows, total or None, cut=True)
