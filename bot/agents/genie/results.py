"""What is fetched after an answer: whole results and charts."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

import structlog
import tenacity
from pydantic import Field

from bot.agents.genie.tables import exact_row
from bot.databricks.client import Caller, segment
from bot.databricks.errors import (
    DatabricksError,
    Forbidden,
    SignInNeeded,
    TooLarge,
    Unavailable,
    UntrustedCertificate,
)
from bot.databricks.wire import Json, Wire, mend_surrogates, parse_object
from bot.model import Column, Row, Table

log = structlog.get_logger()

T = TypeVar("T")

MAX_ROWS = 100_000
MAX_BYTES = 25_000_000
ATTEMPTS = 5
SLICE_CHARS = 100_000  # About a millisecond of decoding, after which other runs get a turn.
PNG = b"\x89PNG\r\n\x1a\n"

_ROWS_START = re.compile(r'"data_array"\s*:\s*\[\s*')
_GAP = re.compile(r"\s*,?\s*")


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


class _Status(Wire):
    state: str = ""


class _Chunk(Wire):
    row_offset: int | None = None
    next_chunk_index: int | None = None
    next_chunk_internal_link: str = ""


class _Statement(Wire):
    statement_id: str = ""
    status: _Status = _Status()
    manifest: _Manifest = _Manifest()
    result: _Chunk = _Chunk()

    def path_after(self, chunk: _Chunk) -> str | None:
        if chunk.next_chunk_internal_link.startswith("/"):
            return chunk.next_chunk_internal_link
        if chunk.next_chunk_index is None:
            return None
        return f"/api/2.0/sql/statements/{segment(self.statement_id)}/result/chunks/{chunk.next_chunk_index}"


async def briefly(
    caller: Caller, request: Callable[[], Awaitable[T]], *, on: type[DatabricksError] = Unavailable
) -> T | None:
    """Make a request that the answer can do without: a few attempts, then None."""
    timers = caller.databricks.timers
    backoff = tenacity.wait_random_exponential(timers.databricks_retry, timers.databricks_retry_max)

    def wait(state: tenacity.RetryCallState) -> float:
        asked_for = getattr(state.outcome and state.outcome.exception(), "retry_after", None) or 0
        return min(asked_for, timers.databricks_timeout) + timers.databricks_retry / 2 + backoff(state)

    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(on)
        & tenacity.retry_if_not_exception_type((Forbidden, SignInNeeded, TooLarge, UntrustedCertificate)),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=wait,
        reraise=True,
    )
    try:
        return await retrying(request)
    except DatabricksError as error:
        log.info("genie_extra_failed", error=type(error).__name__, detail=str(error))
        return None


async def chart(caller: Caller, attachment: str) -> bytes | None:
    async def download() -> bytes:
        headers = {"Accept": "application/octet-stream"}
        async with caller.open("GET", f"{attachment}/download-visualization", headers=headers) as reply:
            image = await reply.read()
        if not image.startswith(PNG):
            raise Unavailable("The chart is not a PNG.")
        return image

    # The image may not be ready at once, and which error says so is unknown.
    return await briefly(caller, download, on=DatabricksError)


async def rows(caller: Caller, attachment: str, query_id: str, *, max_rows: int = MAX_ROWS) -> Table | None:
    """Fetch a result chunk by chunk. Give what was had if a later chunk fails, and None if it expired."""
    first = await briefly(caller, partial(_first_chunk, caller, attachment))
    if first is None:
        return None
    statement, batch = first
    manifest, chunk = statement.manifest, statement.result
    columns = tuple(Column(c.name, c.type_text or c.type_name) for c in manifest.layout.columns)
    if statement.status.state not in ("SUCCEEDED", "") or not columns:
        return None
    kept = _Kept(len(columns), max_rows)
    reached_end = False
    while chunk.row_offset in (None, len(kept.rows)) and await kept.take(batch):
        path = statement.path_after(chunk)
        reached_end = path is None
        if not path or not batch or not (more := await briefly(caller, partial(_read, caller, path))):
            break
        chunk, batch = _Chunk.model_validate(more[0]), more[1]
    total = manifest.total_row_count
    if not kept.rows and (total != 0 or not reached_end):
        return None  # The rows may be in a form that is not read here, so only a count of 0 means none.
    if manifest.truncated:
        # The count may be of the rows that Databricks kept, not of those that the query returned.
        total = total if reached_end and (total or 0) > len(kept.rows) else None
    elif total is None and reached_end:
        total = len(kept.rows)
    return Table(columns, kept.rows, total, cut=total != len(kept.rows), query_id=query_id)


class _Kept:
    """The rows that fit within the limits."""

    def __init__(self, width: int, max_rows: int) -> None:
        self.rows: list[Row] = []
        self._width = width
        self._max_rows = max_rows
        self._bytes = 0

    async def take(self, batch: list[Row]) -> bool:
        """Add rows, and say whether all of them fitted."""
        pause_at = self._bytes + SLICE_CHARS
        for row in batch:
            self._bytes += len("".join(filter(None, row)).encode()) + len(row)
            if len(self.rows) == self._max_rows or self._bytes > MAX_BYTES or len(row) != self._width:
                return False
            self.rows.append(row)
            if self._bytes > pause_at:
                pause_at = self._bytes + SLICE_CHARS
                await asyncio.sleep(0)
        return True


async def _first_chunk(caller: Caller, attachment: str) -> tuple[_Statement, list[Row]]:
    envelope, batch = await _read(caller, f"{attachment}/query-result")
    statement = _Statement.model_validate(envelope.get("statement_response"))
    if statement.status.state in ("PENDING", "RUNNING"):
        raise Unavailable("The result is not ready.")
    return statement, batch


async def _read(caller: Caller, path: str) -> tuple[Json, list[Row]]:
    """Fetch a reply, and give its rows apart from the rest.

    One `json.loads` of 25 MB would hold the interpreter, even in a thread, so rows are decoded one by one.
    """
    async with caller.open("GET", path) as reply:
        text = await reply.text()
    text = mend_surrogates(text)
    start = _ROWS_START.search(text)
    if not start:
        return parse_object(text), []
    decode, batch = json.JSONDecoder(strict=False).raw_decode, []
    at = pause_at = start.end()
    try:
        while text[at] != "]":
            row, at = decode(text, at)
            batch.append(exact_row(row))
            at = gap.end() if (gap := _GAP.match(text, at)) else at
            if at > pause_at:
                pause_at = at + SLICE_CHARS
                await asyncio.sleep(0)
    except (ValueError, IndexError, TypeError):
        raise Unavailable("The rows could not be read.") from None
    return parse_object(text[: start.end()] + text[at:]), batch
