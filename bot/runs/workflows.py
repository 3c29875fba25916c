"""DBOS: the queues, the durable workflows and their recovery. It is given ids only, never data."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from datetime import UTC, datetime
from typing import Any

from dbos import DBOS, DBOSClient, EnqueueOptions, ScheduleInput
from sqlalchemy import Connection

from bot.store.database import Database

NAME = "geniebot"
# Changing this, a name in this file or the list of steps would strand the runs of the release before.
VERSION = "v1"
STEPS = ("admit", "ask", "deliver", "settle")
RUNS = "runs"  # Capped, and one at a time for each thread.
JOBS = "jobs"  # Uncapped, for short work that must not wait behind questions.
ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Engine:
    def __init__(self, database: Database, replica: str) -> None:
        self._database = database
        self._replica = replica
        self._client = DBOSClient(system_database_engine=database.engine, application_name=NAME, lazy=True)

    async def launch(
        self,
        take_step: Callable[[str, int], Awaitable[None]],
        jobs: Mapping[str, Callable[..., Awaitable[None]]],
        max_runs: int,
        on_tick: Callable[[], Awaitable[None]],
        tick_seconds: float,
    ) -> None:
        """Start taking work, first of all whatever the last process left unfinished."""

        @DBOS.workflow(name="run")
        async def run(run_id: int) -> None:
            for name in STEPS:
                await DBOS.run_step_async({"name": name}, take_step, name, run_id)
            # The thread's next run can start only once this workflow's end is stored.
            for delay in (0.02, 0.2):
                asyncio.get_running_loop().call_later(delay, self.wake, RUNS)

        @DBOS.workflow(name="job")
        async def job(name: str, *arguments: Any) -> None:
            await DBOS.run_step_async({"name": "work"}, jobs[name], *arguments)

        ticker = self._ticker(tick_seconds, on_tick)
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
        DBOS.launch()
        await DBOS.register_queue_async(RUNS, partition_concurrency=1, worker_concurrency=max_runs)
        await DBOS.register_queue_async(JOBS)
        await DBOS.apply_schedules_async([ticker])
        for delay in (0, 0.1, 0.3):  # Recovery puts unfinished runs back on the queue meanwhile.
            asyncio.get_running_loop().call_later(delay, self.wake, RUNS, JOBS)

    def _ticker(self, seconds: float, work: Callable[[], Awaitable[None]]) -> ScheduleInput:
        """Define the one DBOS schedule. One replica does the work at each tick; a missed tick is dropped."""
        past: set[str] = set()

        async def work_and_tidy(own_id: str) -> None:
            await work()
            # Left alone, ticks would add half a million workflows to the history each year.
            if ended := await self._ended(list(past)):
                await DBOS.delete_workflows_async(ended)
                past.difference_update(ended)
            past.add(own_id)

        @DBOS.workflow(name="tick")
        async def tick(_due: datetime, _context: Any) -> None:
            await DBOS.run_step_async({"name": "work"}, work_and_tidy, DBOS.workflow_id or "")

        cron = f"*/{max(1, int(seconds))} * * * * *" if seconds < 60 else "* * * * *"
        return {"schedule_name": "tick", "workflow_fn": tick, "schedule": cron, "queue_name": JOBS}

    def add_run(self, connection: Connection, run_id: int, root: str | None) -> None:
        """Queue a run behind the others of its root, or with no root, at once."""
        options = _options("run", RUNS if root else JOBS, workflow_id(run_id))
        if root:
            options["queue_partition_key"] = root
        self._client.enqueue_in_transaction(connection, options, run_id)

    def add_job(self, connection: Connection, name: str, key: object, *arguments: int | str | None) -> None:
        """Queue a job, once for each name and key."""
        self._client.enqueue_in_transaction(
            connection, _options("job", JOBS, f"{name}:{key}"), name, *arguments
        )

    async def start_job(self, name: str, key: object, *arguments: int | str | None) -> None:
        await self._database.write(self.add_job, name, key, *arguments)
        self.wake(JOBS)

    def wake(self, *queues: str) -> None:
        for queue in queues:
            DBOS.wake_queue(queue)

    async def take_over(self, replicas: list[str]) -> None:
        if await DBOS.recover_workflows_async(replicas):
            self.wake(RUNS, JOBS)

    async def ended(self, run_ids: Collection[int]) -> list[int]:
        """Pick the runs whose workflow will do nothing more."""
        return [int(found) for found in await self._ended([workflow_id(run_id) for run_id in run_ids])]

    async def _ended(self, workflow_ids: list[str]) -> list[str]:
        if not workflow_ids:  # To DBOS, an empty list is no filter.
            return []
        found = await DBOS.list_workflows_async(
            workflow_ids=workflow_ids, status=ENDED, load_input=False, load_output=False
        )
        return [workflow.workflow_id for workflow in found]

    async def forget_before(self, before: float, limit: int) -> int:
        old = await DBOS.list_workflows_async(
            end_time=datetime.fromtimestamp(before, UTC).isoformat(),
            status=ENDED,
            limit=limit,
            load_input=False,
            load_output=False,
        )
        if old:
            await DBOS.delete_workflows_async([workflow.workflow_id for workflow in old])
        return len(old)


def workflow_id(run_id: int) -> str:
    return f"{run_id:012}"  # Padded, because DBOS breaks ties in the queue's order by comparing ids as text.


def _options(workflow: str, queue: str, identifier: str) -> EnqueueOptions:
    return {"workflow_name": workflow, "queue_name": queue, "workflow_id": identifier, "app_version": VERSION}
