"""Store a query's result a chunk at a time."""

import asyncio
import secrets
from dataclasses import replace

from sqlalchemy import Connection

from bot.model import Table
from bot.store import evidence
from bot.store.database import Database


class ResultWriter:
    """Nothing that is added can be read until `finish`.

    The latest chunk is held back and written with the head, so a small result takes one transaction.
    """

    def __init__(self, database: Database, run_id: int, query_id: str) -> None:
        self._database = database
        self._fetch = evidence.Fetch(run_id, query_id, secrets.token_hex(8))
        self._head: Table | None = None
        self._latest = b""
        self._written = 0

    @property
    def is_empty(self) -> bool:
        return self._head is None

    async def add(self, chunk: Table) -> None:
        if self._head:
            await self._database.write(evidence.add_chunk, self._fetch, self._written, self._latest)
            self._written += 1
        self._latest = await asyncio.to_thread(evidence.pack, chunk.rows)
        earlier, count = (self._head.rows, self._head.row_count) if self._head else ([], 0)
        first_rows = (earlier + chunk.rows)[: evidence.HEAD_ROWS]
        self._head = replace(chunk, rows=first_rows, at_least=count + len(chunk.rows))

    async def discard(self) -> None:
        """Drop all that was added, so that the result can be fetched again from its start."""
        if self._written:
            await self._database.write(evidence.discard, self._fetch)
        self._head, self._written = None, 0

    async def finish(self) -> None:
        def store(connection: Connection, head: Table) -> None:
            evidence.add_chunk(connection, self._fetch, self._written, self._latest)
            evidence.add_head(connection, self._fetch, head)

        if self._head:
            await self._database.write(store, self._head)
