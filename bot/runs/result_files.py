"""Build files from stored results, away from the event loop. Rows are unpacked one chunk at a time."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import count

from bot.memory import Allowance
from bot.model import File, Prose, Report, Row, Table
from bot.render import attached, files
from bot.runs.worker import Write, write_apart
from bot.spool import Spool
from bot.store import evidence
from bot.store.database import Database
from bot.store.packed_rows import PackedRows, unpack

# Each is about 2,000 rows, the bytes when compressed. In a thread, more would slow other people's answers.
MAX_THREAD_BYTES, MAX_THREAD_CELLS = 50_000, 10_000
WORKER_BYTES = 50_000_000


class ResultFiles:
    """Reads only what is stored. A query with no stored result gets the rows that came with its report.

    Large files take turns at a worker process. Answers and exports each have their own, so an answer's files
    never wait for an export.
    """

    def __init__(self, database: Database, allowance: Allowance) -> None:
        self._database = database
        self._allowance = allowance
        self._answers_turn, self._exports_turn = asyncio.Lock(), asyncio.Lock()

    async def attachments(self, run_id: int, report: Report) -> tuple[list[File], attached.Selection]:
        """Write a report's files, and give them with the choice that led to them."""
        heads = await self._database.read(evidence.heads, run_id)
        selection = await asyncio.to_thread(attached.select, report, heads)
        return [await self._csv(run_id, table, self._answers_turn) for table in selection.tables], selection

    async def csv(self, run_id: int, report: Report, index: int) -> File | None:
        """Write the CSV of `report.queries[index]`, or give None if it has no rows at hand."""
        heads = await self._database.read(evidence.heads, run_id)
        table = await asyncio.to_thread(files.table_to_download, report.queries[index], report, heads)
        return await self._csv(run_id, table, self._exports_turn) if table else None

    async def workbook(self, run_id: int, question: str, report: Report, thread_url: str | None) -> File:
        from bot.render.workbook import named_workbook, write_workbook

        heads = await self._database.read(evidence.heads, run_id)
        stored = {
            query.id: await self._database.read(evidence.packed_rows, run_id, query.id)
            for query in report.queries
            if query.id in heads
        }
        write = partial(write_workbook, question, report, heads, thread_url, stored)
        tables = [*heads.values(), *(part for part in report.parts if isinstance(part, Table))]
        prose = sum(len(part.markdown) for part in report.parts if isinstance(part, Prose))
        is_small = prose <= MAX_THREAD_BYTES and are_few(tables, stored.values())
        content = await self._written(write, stored.values(), None if is_small else self._exports_turn)
        return await asyncio.to_thread(named_workbook, question, report, heads, content)

    async def first_rows(self, run_id: int, query_id: str, limit: int) -> Table | None:
        head = (await self._database.read(evidence.heads, run_id)).get(query_id)
        if head is None or not head.is_head:
            return head and replace(head, rows=head.rows[:limit])
        return replace(head, rows=await self.rows_between(run_id, query_id, 0, limit) or head.rows[:limit])

    async def rows_between(self, run_id: int, query_id: str, start: int, end: int) -> list[Row]:
        """Read some of a stored result's rows, holding one chunk at a time."""
        found: list[Row] = []
        passed = 0
        for number in count():
            if not (chunk := await self._database.read(evidence.one_chunk, run_id, query_id, number)):
                break
            rows = await asyncio.to_thread(unpack, chunk)
            found += rows[max(start - passed, 0) : end - passed]
            if (passed := passed + len(rows)) >= end:
                break
        return found

    async def _csv(self, run_id: int, table: Table, turn: asyncio.Lock) -> File:
        if not (table.is_head and table.query_id):
            return await asyncio.to_thread(files.csv_file, table.title, table)
        rows = await self._database.read(evidence.packed_rows, run_id, table.query_id)
        write = partial(files.write_csv, table, rows)
        content = await self._written(write, [rows], None if are_few([table], [rows]) else turn)
        return files.named_csv(table.title, table, content)

    async def _written(self, write: Write, stored: Iterable[PackedRows], turn: asyncio.Lock | None) -> Spool:
        """Write a file in a worker when its turn comes, or at once in a thread if it needs no turn."""
        if turn is None:
            output = Spool()
            await asyncio.to_thread(write, output.file)
            return output
        async with turn, self._allowance.taking(WORKER_BYTES):
            return await write_apart(write, (rows.spool for rows in stored))


def are_few(tables: Iterable[Table], stored: Iterable[PackedRows]) -> bool:
    """Tell whether these results are small enough to work on at once, in a thread."""
    cells = sum(table.row_count * len(table.columns) for table in tables)
    return cells <= MAX_THREAD_CELLS and sum(rows.size for rows in stored) <= MAX_THREAD_BYTES
