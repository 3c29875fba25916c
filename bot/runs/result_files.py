"""Build files from stored results, away from the event loop. Rows are unpacked one chunk at a time."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, count, islice
from typing import TypeVar, TypeVarTuple

import structlog
from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from bot.model import File, Report, Row, Table
from bot.render import attached, files
from bot.store import evidence
from bot.store.database import Database

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Compressed bytes, about 2,000 rows. In a thread, more would hold the interpreter's lock noticeably.
MAX_THREAD_BYTES = 50_000
WORKER_ATTEMPTS = 3

log = structlog.get_logger()


class WorkerFailed(Exception):
    """The process that builds files died at every attempt, most likely for lack of memory."""


class ResultFiles:
    """Reads only what is stored. A query with no stored result gets the rows that came with its report."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._one_worker = CapacityLimiter(1)
        # A workbook holds all its report's results while it waits for the worker, so they queue before that.
        self._one_workbook = asyncio.Lock()

    async def attachments(self, run_id: int, report: Report) -> tuple[list[File], attached.Selection]:
        """Write a report's files, and give them with the choice that led to them."""
        heads = await self._database.read(evidence.heads, run_id)
        selection = await asyncio.to_thread(attached.select, report, heads)
        return [await self._csv_file(run_id, table) for table in selection.tables], selection

    async def csv(self, run_id: int, report: Report, index: int) -> File | None:
        """Write the CSV of `report.queries[index]`, or give None if it has no rows at hand."""
        heads = await self._database.read(evidence.heads, run_id)
        table = await asyncio.to_thread(files.table_to_download, report.queries[index], report, heads)
        return await self._csv_file(run_id, table) if table else None

    async def workbook(self, run_id: int, question: str, report: Report, thread_url: str | None) -> File:
        from bot.render.workbook import workbook

        async with self._one_workbook:
            heads = await self._database.read(evidence.heads, run_id)
            stored = {
                query.id: await self._database.read(evidence.packed_rows, run_id, query.id)
                for query in report.queries
                if query.id in heads
            }
            return await self._in_worker(workbook, question, report, heads, thread_url, stored)

    async def first_rows(self, run_id: int, query_id: str, limit: int) -> Table | None:
        head = (await self._database.read(evidence.heads, run_id)).get(query_id)
        if head is None or not head.is_head:
            return head and replace(head, rows=head.rows[:limit])
        # Each chunk holds at least one row, so `limit` chunks are enough.
        chunks = await self._database.read(evidence.packed_rows, run_id, query_id, limit)
        rows = await asyncio.to_thread(lambda: list(islice(chain.from_iterable(chunks), limit)))
        return replace(head, rows=rows)

    async def rows_between(self, run_id: int, query_id: str, start: int, end: int) -> list[Row]:
        """Read some of a stored result's rows, holding one chunk at a time."""
        found: list[Row] = []
        passed = 0
        for number in count():
            chunk = await self._database.read(evidence.one_chunk, run_id, query_id, number)
            rows = await asyncio.to_thread(list, chain.from_iterable(chunk))
            found += rows[max(start - passed, 0) : end - passed]
            passed += len(rows)
            if passed >= end or not chunk.packed:
                break
        return found

    async def _csv_file(self, run_id: int, table: Table) -> File:
        if not (table.is_head and table.query_id):
            return await asyncio.to_thread(files.csv_file, table.title, table)
        chunks = await self._database.read(evidence.packed_rows, run_id, table.query_id)
        if chunks.size > MAX_THREAD_BYTES:
            return await self._in_worker(files.csv_file, table.title, table, chunks)
        return await asyncio.to_thread(files.csv_file, table.title, table, chunks)

    async def _in_worker(self, build: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        for _ in range(WORKER_ATTEMPTS):
            try:
                return await to_process.run_sync(build, *arguments, limiter=self._one_worker)
            except (BrokenWorkerProcess, ProcessLookupError, MemoryError):
                log.warning("worker_died")
        raise WorkerFailed
