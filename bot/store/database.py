"""The one database, reached from worker threads so that the event loop never waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

import structlog
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import InterfaceError, OperationalError, TimeoutError

P = ParamSpec("P")
T = TypeVar("T")

OUTAGE = (OperationalError, InterfaceError, TimeoutError)

log = structlog.get_logger()


class Database:
    """Runs a function of a connection as one transaction, and waits out outages.

    A transaction whose commit was cut off runs again, so each must be safe to repeat.
    """

    def __init__(self, engine: Engine, *, retry_after: float = 1) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._retry_after = retry_after
        self._readers = ThreadPoolExecutor(4, "database-read")
        # SQLite takes one writer at a time, and a queue is fairer and quicker than its busy-wait.
        self._writers = ThreadPoolExecutor(1 if self.is_sqlite else 6, "database-write")

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            with self.engine.connect() as connection:
                return query(connection, *args, **kwargs)

        return await self._persist(self._readers, run)

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            with self.engine.begin() as connection:
                return change(connection, *args, **kwargs)

        return await self._persist(self._writers, run)

    async def _persist(self, threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(threads, work)
            except OUTAGE as error:
                log.warning("database_unavailable", error=type(getattr(error, "orig", error)).__name__)
                await asyncio.sleep(self._retry_after)

    def close(self) -> None:
        for threads in (self._readers, self._writers):
            threads.shutdown(wait=False, cancel_futures=True)
        self.engine.dispose()
