"""Fetch a query's result, a chunk at a time."""

import asyncio
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from functools import partial

from pydantic import Field

from bot.agents.genie.result_reply import ResultReply
from bot.databricks.client import Caller, segment
from bot.databricks.errors import Unavailable
from bot.databricks.retry import Backoff, retry
from bot.databricks.wire import Wire
from bot.model import Column, Row, Table

MAX_ROWS = 100_000
MAX_BYTES = 25_000_000

# Threads of their own: in the default pool, a few large results would hold up reports and the job engine.
_decoders = ThreadPoolExecutor(2, "rows")


class _Column(Wire):
    name: str = ""
    type_text: str = ""
    type_name: str = ""


class _Schema(Wire):
    columns: tuple[_Column, ...] = ()


class _Manifest(Wire):
    layout: _Schema = Field(default_factory=_Schema, alias="schema")
    total_row_count: int | None = None
    truncated: bool = False

    def total_rows(self, fetched: int, *, is_all: bool) -> int | None:
        """Say how many rows the query returned, if that is known. `is_all` means that none are left."""
        if self.truncated:
            # The count may be of the rows that Databricks kept, not of those that the query returned.
            return self.total_row_count if is_all and (self.total_row_count or 0) > fetched else None
        return fetched if is_all and self.total_row_count is None else self.total_row_count


class _Error(Wire):
    message: str = ""


class _Status(Wire):
    state: str = ""
    error: _Error = _Error()


class _Page(Wire):
    """The rows of one reply. Databricks calls them a chunk, but they can be far larger than ours."""

    row_offset: int | None = None
    next_chunk_index: int | None = None
    next_chunk_internal_link: str = ""


class Statement(Wire):
    statement_id: str = ""
    status: _Status = _Status()
    manifest: _Manifest = _Manifest()
    result: _Page = _Page()

    @property
    def is_running(self) -> bool:
        return self.status.state in ("PENDING", "RUNNING")

    def path_after(self, page: _Page) -> str | None:
        if page.next_chunk_internal_link.startswith("/"):
            return page.next_chunk_internal_link
        if page.next_chunk_index is None:
            return None
        return f"/api/2.0/sql/statements/{segment(self.statement_id)}/result/chunks/{page.next_chunk_index}"


async def chunks(
    caller: Caller, attachment: str, query_id: str, *, max_rows: int = MAX_ROWS
) -> AsyncGenerator[Table]:
    """Yield a result as `Agent.rows` describes, up to the limits in rows and bytes."""
    statement, reply = await read_statement(caller, "GET", f"{attachment}/query-result")
    if statement.is_running:
        raise Unavailable("The result is not ready.")
    async with aclosing(chunks_of(caller, statement, reply, query_id, max_rows=max_rows)) as tables:
        del reply
        async for table in tables:
            yield table


async def read_statement(caller: Caller, method: str, path: str) -> tuple[Statement, ResultReply]:
    """Read a statement's state and first rows, from Genie or from the Statement Execution API."""
    reply = await _read(caller, path, method)
    return Statement.model_validate(reply.fields.get("statement_response", reply.fields)), reply


async def chunks_of(
    caller: Caller, statement: Statement, reply: ResultReply, query_id: str, *, max_rows: int = MAX_ROWS
) -> AsyncGenerator[Table]:
    """Yield the rows of a statement that has ended, or nothing if it has none to give."""
    manifest = statement.manifest
    columns = tuple(Column(c.name, c.type_text or c.type_name) for c in manifest.layout.columns)
    if statement.status.state not in ("SUCCEEDED", "") or not columns:
        return
    limit = _Limit(len(columns), max_rows)
    async with aclosing(_rows(caller, statement, reply)) as batches:
        del reply  # Otherwise its body would be kept while the later pages are read.
        async for rows, is_last in batches:
            kept = limit.take(rows)
            total = manifest.total_rows(limit.rows, is_all=is_last and len(kept) == len(rows))
            # The rows may be in a form that is not read here, so only a count of 0 means that there are none.
            if limit.rows or (is_last and not rows and manifest.total_row_count == 0):
                yield Table(columns, kept, total, cut=total != limit.rows, query_id=query_id)
            if len(kept) < len(rows):
                return


class _Limit:
    """Counts the rows that are kept, and stops at the first that is over a limit or of the wrong width."""

    def __init__(self, width: int, max_rows: int) -> None:
        self.rows = 0
        self._bytes = 0
        self._width = width
        self._max_rows = max_rows

    def take(self, rows: list[Row]) -> list[Row]:
        for index, row in enumerate(rows):
            self._bytes += len("".join(filter(None, row)).encode()) + len(row)
            if self.rows == self._max_rows or self._bytes > MAX_BYTES or len(row) != self._width:
                return rows[:index]
            self.rows += 1
        return rows


async def _rows(
    caller: Caller, statement: Statement, reply: ResultReply
) -> AsyncGenerator[tuple[list[Row], bool]]:
    """Yield each chunk of each page, and whether it is the last. Stop at a page that leaves a gap."""
    page, count = statement.result, 0
    while page.row_offset in (None, count):
        path = statement.path_after(page)
        for chunk in reply.chunks:
            rows = await asyncio.get_running_loop().run_in_executor(_decoders, reply.rows, chunk)
            count += len(rows)
            yield rows, path is None and chunk == reply.chunks[-1]
        if not reply.chunks:
            yield [], path is None
        if path is None or not reply.chunks:
            return
        reply = await retry(partial(_read, caller, path), Backoff.brief(caller.databricks.timers))
        page = _Page.model_validate(reply.fields)


async def _read(caller: Caller, path: str, method: str = "GET") -> ResultReply:
    async with caller.open(method, path) as reply:
        body = await reply.spooled()
    return await asyncio.get_running_loop().run_in_executor(_decoders, ResultReply.parse, body)
