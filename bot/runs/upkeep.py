"""What a replica does by the clock: its heartbeat, the search for runs without a workflow, and retention."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from sqlalchemy import Connection

from bot import metrics
from bot.outbox.outbox import Outbox
from bot.runs import find, state
from bot.runs.outcome import INTERNAL
from bot.runs.replicas import Replica
from bot.runs.state import Delivered, Opened, Overtaken, Queue, Queued
from bot.runs.submit import Submitter
from bot.runs.trials import MAX_ATTEMPTS
from bot.runs.workflows import Workflows
from bot.settings import Settings
from bot.store import backups, lifetimes, replicas
from bot.store.connections import empty_journal
from bot.store.database import Database
from bot.store.lifetimes import DAY
from bot.store.runs import c
from bot.tasks import Tasks

BATCH = 200  # Small enough that a new question never waits long for the database.

log = structlog.get_logger()


@dataclass(frozen=True)
class Upkeep:
    database: Database
    workflows: Workflows
    submitter: Submitter
    replica: Replica
    outbox: Outbox
    tasks: Tasks
    settings: Settings
    _taking_over: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def heartbeat(self) -> None:
        async def take_over(dead: list[str]) -> None:
            async with self._taking_over:
                await self.workflows.take_over(dead)
                await self.database.write(replicas.forget_long_dead, dead)

        dead = await self.replica.beat()
        self.outbox.replicas = len(self.replica.alive)
        # In the background, since a thousand runs take longer to move than a lease lasts.
        if dead and not self._taking_over.locked():
            self.tasks.spawn(take_over(dead))

    async def open_overdue(self) -> None:
        """Show that they wait, if runs that were expected to start at once have found no slot."""
        metrics.QUEUE_DEPTH.set(waiting := await self.database.read(find.count_waiting))
        if waiting:
            await self.database.write(
                self.submitter.open_first, c.created_at < time.time() - self.settings.timers.sweep
            )

    async def requeue_stranded(self) -> None:
        """The row is the truth: an unfinished run without a live workflow is queued again."""
        if not (lost := await self.workflows.without_live_workflow(await self.database.read(find.workflows))):
            return
        await asyncio.sleep(self.settings.timers.tick)  # A workflow may have been about to start.
        for run_id, workflow in sorted((await self.workflows.without_live_workflow(lost)).items()):
            with suppress(Overtaken):
                await self.database.write(self._requeue, run_id, workflow)

    async def clean_up(self) -> None:
        """Delete what has outlived its retention."""
        now, settings = time.time(), self.settings
        before = now - settings.retention_days * DAY
        while await self.database.write(_delete_old_runs, before) + await self.workflows.forget_before(
            before, BATCH
        ):
            await asyncio.sleep(settings.timers.row_poll)
        await self.database.write(lifetimes.expire, settings, now)
        await self.database.write(lifetimes.delete_runs, await self.database.read(lifetimes.gone_runs))
        if self.database.is_sqlite:
            oldest = max(before, now - settings.audit_retention_days * DAY)
            await asyncio.to_thread(backups.remove_before, self.database.engine, oldest)
            await self.database.write(empty_journal)

    def _requeue(self, connection: Connection, run_id: int, workflow: str) -> None:
        run = find.by_id(connection, run_id)
        if run is None or run.workflow != workflow or isinstance(run, state.Done):
            return
        if run.attempts > 2 * MAX_ATTEMPTS:  # Even saying that it has failed keeps failing.
            log.error("run_abandoned", run=run.id)
            state.abandon(connection, run, INTERNAL)
            return
        first = Queue.OPEN if isinstance(run, Queued | Opened) else Queue.ANSWER
        queue = Queue.FINISH if isinstance(run, Delivered) or workflow.startswith(Queue.FINISH) else first
        if workflow.startswith((Queue.CLOCK, Queue.BACKGROUND)):
            queue = state.queue_of(run)
        self.workflows.enqueue(connection, state.requeue(connection, run, queue))


def _delete_old_runs(connection: Connection, before: float) -> int:
    if run_ids := find.expired(connection, before, BATCH):
        if connection.dialect.name == "sqlite":
            backups.change_each(connection.engine, lambda copy: lifetimes.delete_runs(copy, run_ids))
        lifetimes.delete_runs(connection, run_ids)
    return len(run_ids)
