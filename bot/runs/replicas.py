"""This process among the others: its heartbeat, its lease on its runs, and who has died."""

import asyncio
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import structlog
from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine

from bot.store import replicas
from bot.store.database import Database
from bot.timers import Timers

P = ParamSpec("P")
T = TypeVar("T")

log = structlog.get_logger()


class Replica:
    """The only process, as on SQLite."""

    def __init__(self) -> None:
        self.id = "local"
        self.alive = {self.id}
        self.evicted = asyncio.Event()
        self._renewed = asyncio.Event()
        self._lease_end = float("inf")
        self._is_stopping = False

    @property
    def has_lease(self) -> bool:
        """Tell whether this process is sure that its runs are still its own."""
        return time.monotonic() < self._lease_end

    async def hold(self) -> None:
        """Call this before any outside effect. It waits for the lease, and for good once stopping."""
        while self._is_stopping or not self.has_lease:
            await self.renewal()

    async def renewal(self) -> None:
        self._renewed.clear()
        await self._renewed.wait()

    async def join(self) -> None:
        pass

    async def beat(self) -> list[str]:
        """Renew the lease, and list the replicas whose runs need a new home."""
        return []

    def stop_acting(self) -> None:
        self._is_stopping = True

    async def leave(self) -> None:
        pass


class SharedReplica(Replica):
    """One of several processes on PostgreSQL."""

    def __init__(self, database: Database, timers: Timers) -> None:
        super().__init__()
        self.id = uuid.uuid4().hex[:12]
        self.alive = {self.id}
        self._database = database
        self._expiry = timers.replica_expiry
        self._unbroken_since = self._last_beat = time.monotonic()
        self._presence = FileLock(_presence_file(self.id), thread_local=False)

    async def join(self) -> None:
        self._presence.acquire()
        began = time.monotonic()
        await self._database.write(replicas.join, self.id)
        self._renew_lease(began)

    async def beat(self) -> list[str]:
        began = time.monotonic()
        if not await self._database.write(replicas.beat, self.id):
            log.warning("This replica was silent for so long that others took its runs; it starts afresh")
            self._lease_end = float("-inf")
            self.evicted.set()
            return []
        self._renew_lease(began)
        now = time.monotonic()
        if now - self._last_beat > self._expiry / 2:
            self._unbroken_since = now
        self._last_beat = now
        # After an outage of the database everyone looks silent, so they get time to be heard.
        silent_for = self._expiry if now - self._unbroken_since >= self._expiry else None
        known = await self._database.write(replicas.bury, silent_for=silent_for, exited=())
        if exited := [
            other for other, dead in known.items() if not dead and other != self.id and _has_exited(other)
        ]:
            known = await self._database.write(replicas.bury, silent_for=None, exited=exited)
        self.alive = {other for other, dead in known.items() if not dead}
        return [other for other, dead in known.items() if dead]

    async def leave(self) -> None:
        """Let the others take over without waiting for the lease to run out."""
        await self._database.write(replicas.join, self.id, dead=True)
        _presence_file(self.id).unlink(missing_ok=True)

    def _renew_lease(self, since: float) -> None:
        # The lease ends well before the others may take over, so the two never overlap.
        self._lease_end = since + self._expiry * 0.75
        self._renewed.set()


class _Lapsed(Exception):
    pass


class FencedDatabase(Database):
    """Commits only under a replica's lease, so that one which wakes cannot undo its successor's work."""

    def __init__(self, engine: Engine, replica: Replica, *, retry_after: float) -> None:
        super().__init__(engine, retry_after=retry_after)
        self._replica = replica

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def fenced(connection: Connection) -> T:
            result = change(connection, *args, **kwargs)
            if not self._replica.has_lease:  # It may have run out while the write waited for the database.
                raise _Lapsed
            return result

        while True:
            while not self._replica.has_lease:
                await self._replica.renewal()
            with suppress(_Lapsed):
                return await super().write(fenced)


def _presence_file(replica: str) -> Path:
    return Path(tempfile.gettempdir(), f"geniebot-{replica}.lock")


def _has_exited(replica: str) -> bool:
    """Tell whether a replica ran on this machine and is gone: the system frees its lock when it dies."""
    path = _presence_file(replica)
    if not path.exists():
        return False
    try:
        with FileLock(path, blocking=False):
            path.unlink(missing_ok=True)
    except (Timeout, OSError):
        return False
    return True
