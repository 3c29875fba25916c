"""A scheduled question, and what its end means for its schedule."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import structlog
from sqlalchemy import Connection

from bot.access import rules
from bot.features.schedules import store, views
from bot.features.schedules.store import MAX_FAILURES, Schedule
from bot.model import Approval, Failure, Report, Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message
from bot.render.home import permalink
from bot.runs import find
from bot.runs.ask import SIGNED_OUT
from bot.runs.kinds import NewRun
from bot.runs.question import QuestionKind
from bot.runs.state import Done
from bot.runs.stop import Stopper
from bot.runs.workflows import Workflows
from bot.slack.client import Slack
from bot.slack.errors import SlackError
from bot.slack.text import decode
from bot.store import waits
from bot.store.database import Database

LIMITS = ("daily_limit", "too_many_unfinished", "backlog")  # Only Run now can meet these.

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Occurrence:
    """The details of a scheduled question."""

    schedule: int
    started_by: Literal["clock", "run_now", "sign_in", "retry"]


@dataclass(frozen=True)
class ScheduledKind(QuestionKind):
    name: ClassVar[str] = "scheduled"
    label: ClassVar[str] = "scheduled question"
    is_attended: ClassVar[bool] = False

    database: Database
    workflows: Workflows
    stopper: Stopper
    slack: Slack
    outbox: Outbox

    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        if reason := await super().reason_for_privacy(run, channel):
            return reason
        return None if await self.steps.access.is_in(run.user, channel) else rules.NOT_IN_CHANNEL

    async def tell_asker(self, run: Run, message: Message) -> None:
        if Occurrence(**run.details).started_by == "retry":  # Otherwise `tell_owner` does, at the run's end.
            await super().tell_asker(run, message)

    def repeated(self, new: NewRun, *, is_retry: bool) -> NewRun:
        return replace(new, details=new.details | {"started_by": "retry" if is_retry else "sign_in"})

    def finished(self, connection: Connection, run: Done) -> None:
        super().finished(connection, run)
        occurrence, outcome = Occurrence(**run.details), run.outcome
        schedule = store.get(connection, occurrence.schedule)
        if isinstance(outcome, Failure) and outcome.cause == SIGNED_OUT.cause:
            self._note_wait(connection, schedule, run, occurrence)
        elif schedule and isinstance(outcome, Report | Approval):
            store.update(connection, schedule.id, store.IS_ACTIVE, failures=0)
            self.call_off_earlier(connection, schedule, before=run.id)
        elif schedule and isinstance(outcome, Failure) and not _owner_saw(outcome, occurrence):
            is_paused = outcome.cause != rules.PAUSED.cause and _count_failure(connection, schedule)
            if is_paused or not (run.place and run.private):  # A failure in the owner's DM has told them.
                self.workflows.add_job(connection, "tell_owner", run.id, run.id, int(is_paused))

    def call_off_earlier(
        self, connection: Connection, schedule: Schedule, *, before: float = math.inf
    ) -> None:
        """End what a schedule's earlier runs still ask of its owner, so that no two requests are open."""
        for run_id, name in waits.find(connection, user=schedule.user).items():
            run = find.by_id(connection, run_id)
            if run and run.id < before and _schedule_of(run) == schedule.id:
                self.stopper.drop_wait(connection, run_id, name)

    async def tell_owner(self, run_id: int, paused: int) -> None:
        if not (run := await self.database.read(find.by_id, run_id)):
            return
        reason = run.outcome.message if isinstance(run.outcome, Failure) else "I could not post its answer."
        url = permalink(self.slack.me.url, run.place) if run.place else None
        message = views.failed(
            run.id, run.question or decode(run.request.text), reason, url, paused=bool(paused)
        )
        try:
            await self.outbox.post(
                run.id, "schedule-failed", await self.steps.messenger.dm(run.user), message
            )
        except SlackError as error:  # The owner may have left the company.
            log.warning("owner_not_told", run=run.id, error=error.code)

    def _note_wait(
        self, connection: Connection, schedule: Schedule | None, run: Run, occurrence: Occurrence
    ) -> None:
        """Keep only the newest run of a schedule waiting for a sign-in, and none if it has been stopped."""
        by_clock = occurrence.started_by == "clock"
        if schedule is None or (by_clock and schedule.next_at is None):
            waits.take(connection, run.id)
            return
        older = [run_id for run_id in waiting(connection, schedule) if run_id < run.id]
        for run_id in older:
            waits.take(connection, run_id)
        # A schedule does not run again while its owner is signed out. A second request to sign in therefore
        # means that Databricks refused a fresh token, so it counts as a failure.
        if by_clock and older and _count_failure(connection, schedule):
            self.workflows.add_job(connection, "tell_owner", run.id, run.id, 1)


def waiting(connection: Connection, schedule: Schedule) -> list[int]:
    """Find the schedule's runs that will go on once its owner signs in."""
    theirs = (
        find.by_id(connection, id) for id in waits.find(connection, user=schedule.user, name=SIGNED_OUT.cause)
    )
    return [run.id for run in theirs if run and _schedule_of(run) == schedule.id]


def stop_waiting(connection: Connection, schedule: Schedule) -> None:
    for run_id in waiting(connection, schedule):
        waits.take(connection, run_id)


def _schedule_of(run: Run) -> int | None:
    return Occurrence(**run.details).schedule if run.kind == ScheduledKind.name else None


def _owner_saw(failure: Failure, occurrence: Occurrence) -> bool:
    """They had pressed Retry, or had pressed Run now and were refused on the spot for one of their limits."""
    return occurrence.started_by == "retry" or failure.cause in LIMITS


def _count_failure(connection: Connection, schedule: Schedule) -> bool:
    """Say whether this failure paused the schedule."""
    counted = store.update(connection, schedule.id, store.IS_ACTIVE, failures=store.c.failures + 1)
    if counted is None or counted.failures < MAX_FAILURES:
        return False
    store.update(connection, schedule.id, next_at=None)
    stop_waiting(connection, schedule)
    store.record(connection, schedule, "pause", after_failures=counted.failures)
    return True
