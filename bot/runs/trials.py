"""Finding the run that keeps killing the process, as by using too much memory, and sparing the others.

A resumed run is on trial. Its count of attempts goes up before it starts, and back to nothing once the
process has survived it for a while. The higher its count, the fewer are on trial with it, until it is alone.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy import Connection

from bot.model import Run
from bot.runs import state
from bot.store.database import Database
from bot.tasks import Tasks
from bot.timers import Timers

ROOM = 10_000
SPACE_NEEDED = (1, 1, ROOM // 250, ROOM // 16, ROOM)  # By the number of attempts so far.
MAX_ATTEMPTS = len(SPACE_NEEDED)


class Trials:
    def __init__(self, database: Database, tasks: Tasks, timers: Timers) -> None:
        self._database = database
        self._tasks = tasks
        self._timers = timers
        self._on_trial: dict[tuple[int, str], Run] = {}
        self._room = ROOM
        self._front_of_line = asyncio.Lock()
        self._someone_left = asyncio.Event()

    @asynccontextmanager
    async def of(self, run: Run) -> AsyncIterator[None]:
        space, key = SPACE_NEEDED[min(run.attempts, MAX_ATTEMPTS - 1)], (run.id, run.workflow)

        def leave() -> None:
            if self._on_trial.pop(key, None):
                self._room += space
                self._someone_left.set()

        async def clear_in_time() -> None:
            await asyncio.sleep(self._timers.crash_trial)
            await self._database.write(state.count_attempts, run, 0)
            leave()

        async with self._front_of_line:
            while self._room < space:
                self._someone_left.clear()
                await self._someone_left.wait()
            self._room -= space
            self._on_trial[key] = run
        clearing = self._tasks.spawn(clear_in_time(), run=run.id)
        try:
            await self._database.write(state.count_attempts, run, run.attempts + 1)
            yield
        finally:
            clearing.cancel()
            leave()

    async def call_off(self) -> None:
        """Take back the attempts under way, because the process is stopping of its own accord."""
        runs = list(self._on_trial.values())

        def take_back(connection: Connection) -> None:
            for run in runs:
                state.count_attempts(connection, run, run.attempts)

        if runs:
            await self._database.write(take_back)
