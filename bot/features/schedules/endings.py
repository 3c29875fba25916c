"""What the end of a round means for its schedule, and telling the owner what they have not seen."""

import math
from dataclasses import dataclass

import structlog
from sqlalchemy import Connection

from bot.access import rules
from bot.features.schedules import rounds, store, views
from bot.features.schedules.rounds import Occurrence
from bot.features.schedules.store import MAX_FAILURES, Schedule
from bot.model import Approval, Failure, Report, Run
from bot.outbox.outbox import Outbox
from bot.recurring import turns
from bot.runs import find
from bot.runs.ask import SIGNED_OUT
from bot.runs.messenger import Messenger
from bot.runs.state import Done
from bot.runs.stop import Stopper
from bot.runs.workflows import Workflows
from bot.slack.errors import SlackError
from bot.store import waits
from bot.store.database import Database

TELL_OWNER = "tell_owner"  # The name of a job.
LIMITS = ("daily_limit", "too_many_unfinished", "backlog")  # Only Run now can meet these.

log = structlog.get_logger()


@dataclass(frozen=True)
class Endings:
    database: Database
    workflows: Workflows
    stopper: Stopper
    messenger: Messenger
    outbox: Outbox

    def record(self, connection: Connection, run: Done) -> None:
        """Record a run's end. The last of a round counts for them all: it has failed if none was answered."""
        occurrence = Occurrence(**run.details)
        # The lock makes runs that end together take turns, so that one of them sees that it is the last.
        schedule, by_clock = store.lock(connection, occurrence.schedule), occurrence.started_by == "clock"
        if needs_sign_in(run) and (schedule is None or (by_clock and schedule.next_at is None)):
            waits.take(connection, run.id)
        if schedule is None or any(each.state is not Done for each in rounds.statuses(connection, run)):
            return
        runs = rounds.runs(connection, run)
        failures, is_paused = [each for each in runs if _is_failure(each)], False
        was_asked_again = any(map(needs_sign_in, runs)) and stop_waiting(connection, schedule, runs[0].id)
        if any(map(_is_answer, runs)):
            store.update(connection, schedule.id, store.IS_ACTIVE, failures=0)
            self.call_off_earlier(connection, schedule, before=runs[0].id)
        # A schedule does not run again while its owner is signed out. A second request to sign in therefore
        # means that Databricks refused a fresh token, so it counts as a failure.
        elif (by_clock and was_asked_again) or any(each.outcome != rules.PAUSED for each in failures):
            is_paused = _count_failure(connection, schedule)
        if is_paused or _unseen_failures(runs):
            self.workflows.add_job(connection, TELL_OWNER, run.id, run.id, int(is_paused))

    def call_off_earlier(
        self, connection: Connection, schedule: Schedule, *, before: float = math.inf
    ) -> None:
        """End what a schedule's earlier runs still ask of its owner, so that no two requests are open."""
        for run_id, name in waits.find(connection, user=schedule.user).items():
            run = find.by_id(connection, run_id)
            if run and run.id < before and rounds.schedule_of(run) == schedule.id:
                self.stopper.drop_wait(connection, run_id, name)

    async def tell_owner(self, run_id: int, paused: int) -> None:
        if not (run := await self.database.read(find.by_id, run_id)):
            return
        runs = await self.database.read(rounds.runs, run)
        failed = (
            [each for each in runs if isinstance(each.outcome, Failure)] if paused else _unseen_failures(runs)
        )
        occurrence = Occurrence(**run.details)
        message = views.failed(occurrence.schedule, failed or [run], occurrence.size, paused=bool(paused))
        try:
            await self.outbox.post(run.id, "schedule-failed", await self.messenger.dm(run.user), message)
        except SlackError as error:  # The owner may have left the company.
            log.warning("owner_not_told", run=run.id, error=error.code)


def needs_sign_in(run: Run) -> bool:
    return isinstance(run.outcome, Failure) and run.outcome.cause == SIGNED_OUT.cause


def waiting(connection: Connection, schedule: Schedule) -> list[int]:
    """Find the schedule's runs that will go on once its owner signs in."""
    theirs = (
        find.by_id(connection, id) for id in waits.find(connection, user=schedule.user, name=SIGNED_OUT.cause)
    )
    return [run.id for run in theirs if run and rounds.schedule_of(run) == schedule.id]


def stop_waiting(connection: Connection, schedule: Schedule, before: float = math.inf) -> bool:
    """Tell whether any run was waiting."""
    return sum(waits.take(connection, id) for id in waiting(connection, schedule) if id < before) > 0


def _is_answer(run: Run) -> bool:
    return isinstance(run.outcome, Report | Approval)


def _is_failure(run: Run) -> bool:
    """Leave out what the owner met on the spot: a Retry that failed, or a limit on Run now."""
    return (
        isinstance(run.outcome, Failure)
        and run.outcome.cause not in (SIGNED_OUT.cause, *LIMITS)
        and Occurrence(**run.details).started_by != "retry"
    )


def _unseen_failures(runs: list[Run]) -> list[Run]:
    """Pick the failures that stand neither in the owner's DM nor under a digest that has notified them."""
    has_digest = any(map(_is_answer, runs))
    return [
        run
        for run in runs
        if _is_failure(run) and not (run.place and run.place.thread_ts and (run.private or has_digest))
    ]


def _count_failure(connection: Connection, schedule: Schedule) -> bool:
    """Say whether this failure paused the schedule."""
    counted = store.update(connection, schedule.id, store.IS_ACTIVE, failures=store.c.failures + 1)
    if counted is None or counted.failures < MAX_FAILURES:
        return False
    turns.pause(connection, store.table, schedule.id)
    stop_waiting(connection, schedule)
    store.record(connection, schedule, "pause", after_failures=counted.failures)
    return True
