"""Gathering what a report is checked against, from the rows at hand. Nothing is fetched."""

import asyncio
import re
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from bot.features.figures import store
from bot.features.figures.findings import EarlierCells
from bot.model import Approval, Prose, Report, Run, Table
from bot.render.citations import citations_of
from bot.render.files import rows_of, unmatched_tables
from bot.runs import find
from bot.runs.result_files import ResultFiles
from bot.store import evidence, runs
from bot.store.database import Database

MAX_RESULT_CELLS, MAX_CELLS = 20_000, 100_000


@dataclass(slots=True)
class Inputs:
    results: list[Table] = field(default_factory=list)
    earlier: list[Table] = field(default_factory=list)
    earlier_places: dict[str, EarlierCells] = field(default_factory=dict)  # By the ids in `earlier`.
    passages: list[str] = field(default_factory=list)
    has_evidence: bool = False  # Here, or earlier in the conversation.
    has_older_turns: bool = False  # Than those that were read.
    awaits_rows: bool = False
    has_previews: bool = False  # A preview can look whole although Databricks has cut its result.
    cells_left: int = MAX_CELLS


@dataclass(frozen=True)
class InputReader:
    database: Database
    files: ResultFiles

    async def read(self, run: Run, report: Report, most_turns: int) -> Inputs:
        inputs = Inputs()
        heads, turns = await self.database.read(_heads_and_earlier_turns, run)
        for table in _results_of(report, heads):
            inputs.awaits_rows |= not table.is_whole and table.query_id not in heads
            inputs.has_previews |= table.query_id not in heads
            inputs.results.append(await self._within_limits(inputs, run, table))
        for at, table in enumerate(unmatched_tables(report)):
            inputs.results.append(
                await self._within_limits(inputs, run, replace(table, query_id=f"table:{at}"))
            )
        inputs.has_older_turns = len(turns) > most_turns
        for turn in turns[:most_turns]:
            await self._add_turn(inputs, turn)
        has_evidence = map(_has_evidence, [run, *turns])  # It may parse the reports, so it needs a thread.
        inputs.has_evidence = bool(inputs.results) or await asyncio.to_thread(any, has_evidence)
        return inputs

    async def _add_turn(self, inputs: Inputs, turn: Run) -> None:
        if isinstance(turn.outcome, Approval):
            inputs.passages += [turn.outcome.text, *(call.arguments for call in turn.outcome.calls)]
        elif isinstance(report := turn.outcome, Report):
            heads = await self.database.read(evidence.heads, turn.id)
            for table in [*_results_of(report, heads), *unmatched_tables(report)]:
                name = f"earlier:{len(inputs.earlier)}"
                inputs.earlier_places[name] = EarlierCells(turn.id, table.query_id or "")
                inputs.earlier.append(replace(await self._within_limits(inputs, turn, table), query_id=name))
            inputs.passages += [*report.passages, *(citation.passage for citation in report.citations)]
            inputs.passages.append(_undoubted_text(report, await self.database.read(store.get, turn.id)))

    async def _within_limits(self, inputs: Inputs, run: Run, table: Table) -> Table:
        """Give all the rows at hand, or if they are too many only the first, marked as cut."""
        if table.row_count * len(table.columns) > min(MAX_RESULT_CELLS, inputs.cells_left):
            table = replace(
                table, rows=table.rows[: evidence.HEAD_ROWS if inputs.cells_left > 0 else 0], cut=True
            )
        elif table.is_head and table.query_id:
            table = replace(
                table, rows=await self.files.rows_between(run.id, table.query_id, 0, table.row_count)
            )
        inputs.cells_left -= len(table.rows) * len(table.columns)
        return table


def _results_of(report: Report, heads: dict[str, Table]) -> list[Table]:
    """A query with no rows at hand counts as a cut result, since any figure may come from it."""
    return [
        rows_of(query, report, heads) or Table((), [], cut=True, query_id=query.id)
        for query in report.queries
        if query.succeeded
    ]


def _heads_and_earlier_turns(connection: Connection, run: Run) -> tuple[dict[str, Table], list[Run]]:
    return evidence.heads(connection, run.id), _earlier_turns(connection, run)


def _earlier_turns(connection: Connection, run: Run) -> list[Run]:
    """Find the conversation's earlier reports and approvals, newest first."""
    if not run.conversation:
        return []
    same = (runs.c.root == run.root, runs.c.conversation == run.conversation, runs.c.id < run.id)
    found = find.where(connection, *same, limit=find.MAX_EARLIER)
    return [each for each in found if isinstance(each.outcome, Report | Approval)]


def _has_evidence(run: Run) -> bool:
    if not isinstance(report := run.outcome, Report):
        return True  # An agent that asks for an approval is using tools, whose output may be the source.
    return bool(
        any(query.succeeded for query in report.queries)
        or any(isinstance(part, Table) for part in report.parts)
        or report.passages
        or report.citations
        or any(citation.url or citation.title or citation.passage for citation in citations_of(report))
    )


def _undoubted_text(report: Report, check: store.Check | None) -> str:
    """Give a report's words without its doubtful figures, which must not excuse their own repetition."""
    text = "\n\n".join(part.markdown for part in report.parts if isinstance(part, Prose))
    if check and check.findings.has_no_query:
        return ""
    if check and (doubtful := {re.escape(each.figure) for each in check.findings.doubtful}):
        return re.sub(rf"(?<!\d)(?<!\d[.,])(?:{'|'.join(doubtful)})(?![.,]?\d)", "", text)
    return text
