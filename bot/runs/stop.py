"""Stopping a run, wherever it is."""

import asyncio
from collections.abc import Container
from dataclasses import dataclass, field

from sqlalchemy import Connection

from bot.model import Run, Stopped
from bot.runs import find, state
from bot.runs.kinds import QUESTION, Registry
from bot.runs.live import LiveRuns
from bot.runs.state import Answered, Asking, Opened, Queue, Queued, Stopping
from bot.runs.workflows import Workflows
from bot.store import waits
from bot.store.database import Database, after_commit
from bot.timers import Timers

CALLED_OFF = "show_called_off"  # The name of a job.


def mark_stopped(connection: Connection, run_id: int, by: str) -> Answered | Stopping | None:
    """End a run that is still waiting, or mark one that is with its agent. None if it is too late."""
    match run := state.lock(connection, run_id):
        case Queued() | Opened():
            return state.hand_over(connection, state.answer(connection, run, Stopped(by)), Queue.FINISH)
        case Asking():
            return state.stop(connection, run, by)
    return run if isinstance(run, Stopping) else None


def is_stopped_question(run: Run) -> bool:
    """Tell whether Retry can undo a stop. Other kinds of run may have acted, and must not do so twice."""
    return isinstance(run.outcome, Stopped) and run.kind == QUESTION


@dataclass(frozen=True)
class Stopper:
    database: Database
    workflows: Workflows
    registry: Registry
    live: LiveRuns
    timers: Timers
    _loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    def stop(self, connection: Connection, run_id: int, by: str) -> bool:
        """Stop a run, or return False if it has its outcome already."""
        run = mark_stopped(connection, run_id, by)
        if run is None:
            return False
        if isinstance(run, Answered):
            self.workflows.enqueue(connection, run)
        after_commit(connection, lambda: self._loop.call_soon_threadsafe(self._interrupt, run_id, by))
        return True

    def call_off(
        self, connection: Connection, root: str, user: str, *, only: Container[int] | None = None
    ) -> bool:
        """End all that a person has running or waiting in a thread, and tell whether there was anything."""
        ended = False
        for run in find.undelivered_of_root(connection, root):
            if run.user == user and (only is None or run.id in only):
                ended |= self.stop(connection, run.id, user)
        for run_id, name in waits.find(connection, root=root, user=user).items():
            if only is None or run_id in only:
                ended |= self.drop_wait(connection, run_id, name)
        return ended

    def drop_wait(self, connection: Connection, run_id: int, name: str) -> bool:
        """End a wait without the reply that it asked for, and tell whether it was open."""
        if was_open := waits.take(connection, run_id):
            if wait := self.registry.waits.get(name):
                wait.dropped(connection, run_id)
            self.workflows.add_job(connection, CALLED_OFF, run_id, run_id)
        return was_open

    async def notice_other_replicas(self) -> None:
        """Honour the Stop clicks that reached them."""
        if self.live:
            for run_id, stopped in (await self.database.read(find.stopping)).items():
                self._interrupt(run_id, stopped.by)

    def _interrupt(self, run_id: int, by: str | None) -> None:
        if live := self.live.get(run_id):
            live.interrupt(by, self.timers.stop_grace)
