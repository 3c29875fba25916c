"""The one database, reached from worker threads so that the event loop never waits for it."""

import asyncio
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

import structlog
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, OperationalError, TimeoutError

from bot.store import receipts

P = ParamSpec("P")
T = TypeVar("T")

# Faults that pass, or that an operator mends without a restart. Both drivers call others operational too.
SQLITE_OUTAGES = tuple(
    f"SQLITE_{name}" for name in ("BUSY", "LOCKED", "PROTOCOL", "FULL", "IOERR", "CANTOPEN", "READONLY")
)
# Connection, rollback, resources, shutdown, input and output, lock timeout, and read-only during a failover.
POSTGRES_OUTAGES = ("08", "40", "53", "57", "58", "55P03", "25006")
WARNING_INTERVAL = 10

log = structlog.get_logger()


class Database:
    """Runs a function of a connection as one transaction, which takes effect once. Waits out outages."""

    def __init__(self, engine: Engine, *, retry_after: float = 1) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._retry_after = retry_after
        # Outside a transaction a read is one round trip, and no rollback discards prepared statements.
        self._reading = engine if self.is_sqlite else engine.execution_options(isolation_level="AUTOCOMMIT")
        self._warned_at = float("-inf")
        self._readers = ThreadPoolExecutor(4, "database-read")
        # SQLite takes one writer at a time, and a queue is fairer and quicker than its busy-wait.
        self._writers = ThreadPoolExecutor(1 if self.is_sqlite else 6, "database-write")

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            with self._reading.connect() as connection:
                return query(connection, *args, **kwargs)

        return await self._retry(self._readers, run)

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        receipt = secrets.token_hex(12)
        result: T
        callbacks: list[Callable[[], object]] = []

        def run() -> T:
            nonlocal result
            with self.engine.begin() as connection:
                # If an attempt committed and only its reply was lost, its result stands.
                if self.is_sqlite or receipts.is_new(connection, receipt):
                    callbacks.clear()
                    connection.execution_options(after_commit=callbacks)
                    result = change(connection, *args, **kwargs)
            for callback in callbacks:
                callback()
            return result

        return await self._retry(self._writers, run)

    async def _retry(self, threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(threads, work)
            except (DBAPIError, TimeoutError) as error:
                if isinstance(error, DBAPIError) and not _is_outage(error):
                    raise
                if time.monotonic() - self._warned_at > WARNING_INTERVAL:
                    self._warned_at, cause = time.monotonic(), getattr(error, "orig", error)
                    log.warning("database_unavailable", error=_code(cause) or type(cause).__name__)
            await asyncio.sleep(self._retry_after)

    def close(self) -> None:
        for threads in (self._readers, self._writers):
            threads.shutdown(wait=False, cancel_futures=True)
        self.engine.dispose()


def after_commit(connection: Connection, callback: Callable[[], object]) -> None:
    """Have `Database.write` call this, from its thread, once the transaction has committed."""
    connection.get_execution_options()["after_commit"].append(callback)


def _is_outage(error: DBAPIError) -> bool:
    if error.connection_invalidated:
        return True
    if code := _code(error.orig):
        return code.startswith(SQLITE_OUTAGES + POSTGRES_OUTAGES)
    return isinstance(error, OperationalError)  # With no code, no server has answered.


def _code(error: object) -> str | None:
    return getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)
