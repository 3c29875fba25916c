"""DBOS: the queues, the durable workflows and their recovery. It is given ids only, never data.

The workflows have no steps, because a run's row already records how far it has come.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import Context
from datetime import UTC, datetime
from functools import partial
from typing import Any

import structlog
from cachetools import LRUCache
from dbos import DBOS, DBOSClient, EnqueueOptions, ScheduleInput, SetWorkflowID
from sqlalchemy import Connection

from bot.model import Run
from bot.runs.slots import clock_share
from bot.runs.state import Queue, queue_of
from bot.store.database import Database, after_commit

Job = Callable[..., Awaitable[None]]

NAME = "geniebot"
VERSION = "v1"  # DBOS runs only the workflows of its own version, so a new one would drop the queued jobs.
JOBS = "jobs"  # No cap, for short work that must not wait behind questions.
# Each workspace has its own of these, so that runs which wait out its outage take no slot from another's.
CAPPED = (Queue.ANSWER, Queue.CLOCK, Queue.BACKGROUND)
WORKFLOWS = ("advance", "job", "tick")
LIVE = ["ENQUEUED", "PENDING"]
ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
MAX_JOB_RECOVERIES = 10
MAX_IN_BACKGROUND = 4  # On each replica, for each workspace.

log = structlog.get_logger()


class Workflows:
    def __init__(
        self, database: Database, replica: str, workspaces: Sequence[str], workspace_of: Callable[[str], str]
    ) -> None:
        """`workspaces` has the key of each that was ever set up, so that no queue is left with runs in it."""
        self._workspaces = workspaces
        self._workspace_of = workspace_of  # Given an agent's name.
        self._database = database
        self._replica = replica
        self._client = DBOSClient(system_database_engine=database.engine, application_name=NAME, lazy=True)
        self._loop = asyncio.get_running_loop()
        self._running: set[str] = set()
        self._made_here: LRUCache[str, bool] = LRUCache(10_000)

    async def launch(
        self,
        advance: Callable[[int, str], Awaitable[None]],
        jobs: Mapping[str, Job],
        tick: Callable[[], Awaitable[None]],
        *,
        max_runs: int,
        tick_seconds: float,
    ) -> None:
        """Start taking work, first of all whatever the last process left unfinished."""

        @DBOS.workflow(name="advance", max_recovery_attempts=None)
        async def advance_run(run_id: int, workflow: str) -> None:
            self._running.add(identifier := workflow_id(run_id, workflow))
            if (queue := workflow.partition("-")[0]) != Queue.FINISH and (task := asyncio.current_task()):
                # What waits behind this workflow can start once its end is stored, which ends this task.
                task.add_done_callback(lambda _: self._wake_soon([queue], 0))
            try:
                await advance(run_id, workflow)
            finally:
                self._running.discard(identifier)

        @DBOS.workflow(name="job", max_recovery_attempts=MAX_JOB_RECOVERIES)
        async def job(name: str, *arguments: Any) -> None:
            if name in jobs:  # Otherwise its feature has been removed since.
                await jobs[name](*arguments)

        self._advance_run, ticker = advance_run, self._ticker(tick_seconds, tick)
        DBOS(
            config={
                "name": NAME,
                "system_database_engine": self._database.engine,
                "application_version": VERSION,
                "executor_id": self._replica,
                "max_executor_threads": 8,
                "use_listen_notify": False,
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )
        logging.getLogger("dbos").addFilter(_is_worth_logging)
        DBOS.listen_queues(self._names([*Queue, JOBS]))
        DBOS.launch()
        await DBOS.register_queue_async(Queue.OPEN, partition_concurrency=1)
        for name in self._names([Queue.ANSWER]):
            await DBOS.register_queue_async(name, partition_concurrency=1, worker_concurrency=max_runs)
        for name in self._names([Queue.CLOCK]):
            await DBOS.register_queue_async(name, worker_concurrency=clock_share(max_runs))
        await DBOS.register_queue_async(Queue.FINISH)
        for name in self._names([Queue.BACKGROUND]):
            await DBOS.register_queue_async(name, worker_concurrency=MAX_IN_BACKGROUND)
        await DBOS.register_queue_async(JOBS)
        await DBOS.apply_schedules_async([ticker])
        # Recovery puts unfinished work back on its queue meanwhile.
        self._wake_soon([*Queue, JOBS], 0, 0.1, 0.3)

    def enqueue(self, connection: Connection, run: Run) -> None:
        """Queue the workflow that a run's row names, in the transaction that wrote the row."""
        queue, identifier = queue_of(run), workflow_id(run.id, run.workflow)
        name = _name(queue, self._workspace_of(run.agent))
        options = _options("advance", name, identifier)
        if queue in (Queue.OPEN, Queue.ANSWER):
            options["queue_partition_key"] = run.root
        self._client.enqueue_in_transaction(connection, options, run.id, run.workflow)
        self._loop.call_soon_threadsafe(self._made_here.__setitem__, identifier, True)
        after_commit(connection, partial(DBOS.wake_queue, name))

    async def start_here(self, run: Run) -> None:
        """Start the workflow that a run's row names in this process, which knows its edits under way."""
        self._made_here[identifier := workflow_id(run.id, run.workflow)] = True

        async def start() -> None:
            with SetWorkflowID(identifier):
                await DBOS.start_workflow_async(self._advance_run, run.id, run.workflow)

        # In a fresh context, or DBOS would take it for a child of the workflow that is running.
        await asyncio.create_task(start(), context=Context())

    def is_first_start(self, run: Run) -> bool:
        """Tell whether a run's workflow, which is starting, is known never to have been started before."""
        return self._made_here.pop(workflow_id(run.id, run.workflow), False)

    def add_job(self, connection: Connection, name: str, key: object, *arguments: int | str | None) -> None:
        """Queue a job, once for each name and key."""
        self._client.enqueue_in_transaction(
            connection, _options("job", JOBS, f"{name}:{key}"), name, *arguments
        )
        after_commit(connection, partial(DBOS.wake_queue, JOBS))

    async def take_over(self, replicas: list[str]) -> None:
        if await DBOS.recover_workflows_async(replicas):
            self._wake_soon([*Queue, JOBS], 0)

    async def without_live_workflow(self, workflows: Mapping[int, str]) -> dict[int, str]:
        """Pick the runs whose workflow is neither queued nor running, on any replica."""
        ids = {workflow_id(*each): each for each in workflows.items()}
        unsure = ids.keys() - self._running
        return dict(ids[lost] for lost in unsure - await _find(list(unsure), LIVE))

    async def cancel_unknown(self) -> bool:
        """Cancel the workflows that this release has no code for, and say whether there were any."""
        live = await DBOS.list_workflows_async(status=LIVE, load_input=False, load_output=False)
        if unknown := [each.workflow_id for each in live if each.name not in WORKFLOWS]:
            await DBOS.cancel_workflows_async(unknown)
        return bool(unknown)

    async def forget_before(self, before: float, limit: int) -> int:
        end_time = datetime.fromtimestamp(before, UTC).isoformat()
        old = await DBOS.list_workflows_async(
            end_time=end_time, status=ENDED, limit=limit, load_input=False, load_output=False
        )
        if old:
            await DBOS.delete_workflows_async([workflow.workflow_id for workflow in old])
        return len(old)

    def _ticker(self, seconds: float, work: Callable[[], Awaitable[None]]) -> ScheduleInput:
        """Define the one DBOS timer. One replica does the work at each tick, and a missed tick is dropped."""
        past: set[str] = set()

        async def work_and_tidy(own_id: str) -> None:
            await work()
            # Left alone, ticks would add half a million workflows to the history each year.
            if ended := await _find(list(past), ENDED):
                await DBOS.delete_workflows_async(list(ended))
                past.difference_update(ended)
            past.add(own_id)

        @DBOS.workflow(name="tick")
        async def tick(_due: datetime, _context: Any) -> None:
            await DBOS.run_step_async({"name": "work"}, work_and_tidy, DBOS.workflow_id or "")

        cron = f"*/{max(1, int(seconds))} * * * * *" if seconds < 60 else "* * * * *"
        return {"schedule_name": "tick", "workflow_fn": tick, "schedule": cron, "queue_name": JOBS}

    def _names(self, queues: list[str]) -> list[str]:
        return list(dict.fromkeys(_name(queue, key) for queue in queues for key in self._workspaces))

    def _wake_soon(self, queues: list[str], *delays: float) -> None:
        for queue in self._names(queues):
            for delay in delays:
                self._loop.call_later(delay, DBOS.wake_queue, queue, context=Context())


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """DBOS may pick up another release's workflow just before `cancel_unknown` does. That is no error."""
    return "is not a registered workflow function" not in str(record.msg)


def _name(queue: str, workspace: str) -> str:
    return f"{queue}:{workspace}" if workspace and queue in CAPPED else str(queue)


def workflow_id(run_id: int, workflow: str) -> str:
    return f"{run_id:012}-{workflow}"  # Padded, because DBOS breaks ties in a queue by comparing ids as text.


async def _find(ids: list[str], status: list[str]) -> set[str]:
    if not ids:  # To DBOS, an empty list is no filter.
        return set()
    found = await DBOS.list_workflows_async(
        workflow_ids=ids, status=status, load_input=False, load_output=False
    )
    return {workflow.workflow_id for workflow in found}


def _options(workflow: str, queue: str, identifier: str) -> EnqueueOptions:
    return {
        "workflow_name": workflow,
        "queue_name": str(queue),
        "workflow_id": identifier,
        "app_version": VERSION,
    }
