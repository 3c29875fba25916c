"""Finding the run that keeps killing the process, as by using too much memory, and sparing the others.

A resumed run is on trial. Its count of attempts goes up before it starts, and back to nothing once it has
got further. The higher its count, the fewer are on trial with it, until it is alone.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.model import Run
from bot.runs import state
from bot.store.database import Database
from bot.tasks import Tasks
from bot.timers import Timers

MOST_AT_ONCE = (10_000, 10_000, 250, 16, 1)  # By the number of attempts so far.
MAX_ATTEMPTS = len(MOST_AT_ONCE)
ROOM = max(MOST_AT_ONCE)


class Trials:
    def __init__(self, database: Database, tasks: Tasks, timers: Timers) -> None:
        self._database = database
        self._tasks = tasks
        self._timers = timers
        self._counted: dict[tuple[int, str], Run] = {}  # Each has an attempt counted for this process.
        self._unstored: dict[tuple[int, str], int] = {}
        self._next_batch: asyncio.Task[None] | None = None  # It will store those.
        self._storing = asyncio.Lock()
        self._room = ROOM
        self._front_of_line = asyncio.Lock()
        self._someone_left = asyncio.Event()

    @asynccontextmanager
    async def of(self, run: Run) -> AsyncIterator[None]:
        space, key = ROOM // MOST_AT_ONCE[min(run.attempts, MAX_ATTEMPTS - 1)], (run.id, run.workflow)

        def make_room() -> None:
            nonlocal space
            self._room, space = self._room + space, 0
            self._someone_left.set()

        async def end_in_time() -> None:
            await asyncio.sleep(self._timers.crash_trial)
            # Only the wait for an agent is long by nature, and its deadline ends it in any case. Other work
            # that is still going on may be slowly using up memory, so its count stays.
            if isinstance(run, state.Unanswered):
                del self._counted[key]
                await self._store({key: 0})
            make_room()

        async with self._front_of_line:
            while self._room < space:
                self._someone_left.clear()
                await self._someone_left.wait()
            self._room -= space
            self._counted[key] = run
        ending = self._tasks.spawn(end_in_time(), run=run.id)
        try:
            await self._store({key: run.attempts + 1})
            yield
        finally:
            ending.cancel()
            self._counted.pop(key, None)
            make_room()

    async def take_back_attempts(self) -> None:
        """Uncount the attempts under way, because the process is stopping of its own accord."""
        if self._counted:
            await self._store({key: run.attempts for key, run in self._counted.items()})

    async def _store(self, counts: dict[tuple[int, str], int]) -> None:
        """Store these counts with any others that wait, so that a thousand resumed runs need few commits."""
        self._unstored |= counts
        self._next_batch = self._next_batch or asyncio.create_task(self._store_batch())
        await asyncio.shield(self._next_batch)

    async def _store_batch(self) -> None:
        async with self._storing:
            # DBOS resumes runs one by one, and slowly once the first are at work. So for as long as more keep
            # coming, they wait for each other. A lone run does not wait.
            gathered, until = 1, time.monotonic() + self._timers.tick
            while len(self._unstored) > gathered and time.monotonic() < until:
                gathered = len(self._unstored)
                await asyncio.sleep(self._timers.row_poll)
            batch, self._unstored, self._next_batch = self._unstored, {}, None
            await self._database.write(state.count_attempts, batch)
