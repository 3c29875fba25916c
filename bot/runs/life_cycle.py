"""What a run's workflows do. Each takes the run from the state in its row, until it hands the run over.

    queue       takes a run from    to           and
    open        Queued              Opened       shows that it waits
    answer      Queued or Opened    Delivered    then frees its thread and its slot
    clock       Opened              Answered     then frees its slot
    finish      Delivered           Done

A person's run goes by `open` only if it has to wait for its turn.
A run that the clock has started goes by `open` and `clock`, where it gets a slot only after people.
A run that nobody waits for goes by `background` instead of those two, and may end there with nothing said.
A run that ends early, as when it is refused, goes straight to `finish`, which delivers it.
Only so many runs are delivered at once, and only so many finished. The others wait as no more than an id.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import TypeVar

import structlog
from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.locks import Locks
from bot.model import Failure, Outcome, Run
from bot.runs import find, state
from bot.runs.backlog import Backlog
from bot.runs.deliver import Delivery, withhold
from bot.runs.finish import Finisher
from bot.runs.kinds import Registry
from bot.runs.outcome import INTERNAL, conclude
from bot.runs.progress import Progress
from bot.runs.replicas import Replica
from bot.runs.slots import Slots
from bot.runs.state import (
    Answered,
    Asking,
    Delivered,
    Done,
    Opened,
    Opening,
    Overtaken,
    Queue,
    Queued,
    Stopping,
    Unanswered,
    queue_of,
)
from bot.runs.trials import MAX_ATTEMPTS, Trials
from bot.runs.workflows import Workflows
from bot.settings import Settings
from bot.store.database import Database
from bot.urgency import Urgency, no_sooner_than

CRASHED = "This was too much for me, even after several tries"
KEEPS_CRASHING = Failure(
    "keeps_crashing",
    f"{CRASHED}. The result may be too large, so try a narrower question.",
    retry=True,
    for_operator="The bot's process died several times in a row during this run, so it was given up. "
    "Check whether the bot ran out of memory.",
)

WITH_SLOT = (Queue.ANSWER, Queue.CLOCK)

T = TypeVar("T")

log = structlog.get_logger()


@dataclass(frozen=True)
class LifeCycle:
    database: Database
    workflows: Workflows
    registry: Registry
    progress: Progress
    delivery: Delivery
    finisher: Finisher
    trials: Trials
    replica: Replica
    agents: Agents
    settings: Settings
    to_deliver: Backlog
    to_finish: Backlog  # Apart from the other, so that no report waits for an earlier one's files.
    _slots: dict[str, Slots] = field(default_factory=dict)  # By workspace.
    _posting: Locks = field(default_factory=Locks)

    async def advance(self, run_id: int, workflow: str) -> None:
        structlog.contextvars.bind_contextvars(run=run_id)
        with suppress(Overtaken):
            run = await self._read(run_id, workflow)
            is_urgent = self.registry.kind_of(run).is_attended or run.counted
            with no_sooner_than(Urgency.NOW if is_urgent else Urgency.LATER):
                if queue_of(run) is not Queue.FINISH:
                    await self._in_its_turn(run)
                    return
                # A run that must wait lets go of its report, and reads it again when its turn comes.
                in_hand = run if self.to_finish.has_room else None
                del run
                async with self.to_finish.turn():
                    await self._work_on(in_hand or await self._read(run_id, workflow))

    async def _read(self, run_id: int, workflow: str) -> Run:
        await self.replica.hold()
        run = await self.database.read(find.by_id, run_id)
        if run is None or run.workflow != workflow:
            raise Overtaken
        return run

    async def _in_its_turn(self, run: Run) -> None:
        if queue_of(run) not in WITH_SLOT:
            await self._work_on(run)
            return
        slots = self._slots.setdefault(self.agents.workspace_key(run.agent), Slots(self.settings.max_runs))
        async with slots.one(is_by_clock=queue_of(run) is Queue.CLOCK) as has_waited:
            await self._work_on(await self._read(run.id, run.workflow) if has_waited else run)

    async def _work_on(self, run: Run) -> None:
        """Do all that is this workflow's to do."""
        run_id, workflow, is_first = run.id, run.workflow, self.workflows.is_first_start(run)
        async with nullcontext() if is_first else self.trials.of(run):
            if run.attempts >= MAX_ATTEMPTS:
                run = await self._cut_short(run)
            elif isinstance(run, Opened | Asking | Stopping) and queue_of(run) in WITH_SLOT:
                if not is_first:
                    self.progress.post_if_missing(run)
                run = await self._review(run) if isinstance(run, Opened) else run
            while run.workflow == workflow and not isinstance(run, Done):
                if not (isinstance(run, Answered) and queue_of(run) in WITH_SLOT):
                    run = await self._next(run)
                    continue
                in_hand = run if self.to_deliver.has_room else None  # As in `advance`.
                del run
                async with self.to_deliver.turn():
                    run = await self._next(in_hand or await self._read(run_id, workflow))

    async def _next(self, run: Run) -> Run:
        kind = self.registry.kind_of(run)
        match run:
            case Queued():
                return await self._open(run)
            case Opened() if queue_of(run) is Queue.OPEN and kind.waits_its_turn:  # It was queued again.
                return await self.database.write(self._queue_for_answer, run)
            case Opened() | Asking() | Stopping():
                answer = await _or_internal(kind.answer(run))
                return answer if isinstance(answer, Answered) else await self._conclude(run, answer)
            case Answered() if queue_of(run) is Queue.OPEN:  # Its thread's next run must not wait for Slack.
                return await self._finish_apart(run)
            case Answered() if run.awaits_thread and queue_of(run) in WITH_SLOT:  # It may wait for others.
                return await self._finish_apart(run)
            case Answered():
                return await self._deliver(run)
            case _:
                assert isinstance(run, Delivered)
                return await self.finisher.finish(run)

    async def _open(self, run: Queued) -> Run:
        kind = self.registry.kind_of(run)
        if isinstance(opening := await _or_internal(kind.open(run)), Done):
            return opening
        if not isinstance(opening, Opening):
            return await self._conclude(run, opening)
        if queue_of(run) is Queue.OPEN and kind.waits_its_turn:
            return await self.database.write(lambda c: self._queue_for_answer(c, state.open(c, run, opening)))
        opened = await self.database.write(state.open, run, opening)
        self.progress.post(opened)
        return await self._review(opened) if opened.edited_text or opened.request != run.request else opened

    async def _review(self, run: Opened) -> Opened | Answered:
        reviewed = await _or_internal(self.registry.kind_of(run).review(run))
        return reviewed if isinstance(reviewed, Opened) else await self._conclude(run, reviewed)

    async def _cut_short(self, run: Run) -> Run:
        """Skip the work that was under way each time that the process died."""
        log.error("run_keeps_crashing", attempts=run.attempts)
        if isinstance(run, Delivered):
            return await self.finisher.finish(run, why_no_files=CRASHED)
        if isinstance(run, Answered):
            return await self.database.write(withhold, run, KEEPS_CRASHING)
        assert isinstance(run, Unanswered)
        return await self._conclude(run, KEEPS_CRASHING)

    def _queue_for_answer(self, connection: Connection, run: Opened) -> Opened:
        is_by_clock = find.is_by_clock(run, self.registry.unattended)
        handed = state.hand_over(connection, run, Queue.CLOCK if is_by_clock else Queue.ANSWER)
        self.workflows.enqueue(connection, handed)
        if not run.awaits_thread:
            self.progress.post_by_job(connection, handed.id)
        return handed

    async def _conclude(self, run: Unanswered, outcome: Outcome) -> Answered:
        return await self.database.write(conclude, self.registry, run, outcome)

    async def _deliver(self, run: Answered) -> Run:
        # A report that Slack keeps failing on must not hold its thread for ever. `finish` goes on trying.
        seconds = None if queue_of(run) is Queue.FINISH else self.settings.run_deadline_minutes * 60
        # Two workspaces can answer in one thread at once, and their reports' parts must not mix.
        turn = self._posting(run.root) if queue_of(run) is Queue.ANSWER else nullcontext()
        try:
            async with asyncio.timeout(seconds), turn:
                run, report_ts = await self.delivery.deliver(run)
        except TimeoutError:
            return await self._finish_apart(run)
        except Overtaken:
            raise
        except Exception:
            log.exception("undelivered")
            run, report_ts = await self.delivery.give_up(run), None
        delivered = await self.database.write(self._record_delivery, run, report_ts)
        if delivered.workflow != run.workflow:
            await self.workflows.start_here(delivered)
        return delivered

    def _record_delivery(self, connection: Connection, run: Answered, report_ts: str | None) -> Delivered:
        delivered = state.deliver(connection, run, report_ts)
        for hooks in self.registry.hooks:
            if hooks.on_delivery:
                hooks.on_delivery(connection, delivered)
        return delivered

    async def _finish_apart(self, run: Answered) -> Answered:
        handed = await self.database.write(state.hand_over, run, Queue.FINISH)
        await self.workflows.start_here(handed)
        return handed


async def _or_internal(work: Awaitable[T]) -> T | Failure:
    """An error that left the workflow would leave its asker waiting, so it becomes the run's outcome."""
    try:
        return await work
    except Overtaken:
        raise
    except Exception:
        log.exception("run_failed")
        return INTERNAL
