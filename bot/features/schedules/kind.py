"""What the end of a scheduled run means for its schedule: failures in a row, and waits for a sign-in."""

import structlog
from sqlalchemy import Connection

from bot.access import rules
from bot.features.schedules import store as schedules
from bot.features.schedules import views as render
from bot.features.schedules.store import MAX_FAILURES, Schedule
from bot.model import Approval, Failure, Report
from bot.runs import placement
from bot.runs.services import Bot
from bot.slack.errors import SlackError
from bot.store import runs
from bot.store.runs import Run

# How the sources of a schedule's runs begin.
BY_CLOCK = "schedule:"
BY_HAND = "schedule-now:"

log = structlog.get_logger()


def note_ending(connection: Connection, bot: Bot, run: Run) -> None:
    """Call this once, as a run closes. It may queue a job."""
    if run.request.schedule_id is None:
        return
    if not (schedule := schedules.get(connection, run.request.schedule_id)):
        if run.source.startswith((BY_CLOCK, BY_HAND)):
            _give_up_waiting(connection, run)
        return
    if isinstance(run.outcome, Report | Approval):
        schedules.update(connection, schedule.id, schedules.c.next_at.is_not(None), failures=0)
    elif run.cause == "sign_in":
        if run.source.startswith(BY_CLOCK):
            _note_wait(connection, bot, schedule, run)
    elif isinstance(run.outcome, Failure) and _is_unattended(run):
        paused = run.cause != rules.PAUSED.cause and _count_failure(connection, schedule)
        # A failure in the owner's DM has told them already.
        if paused or not (run.place and run.private):
            bot.engine.add_job(connection, "tell_owner", run.id, run.id, int(paused))


async def tell_owner(bot: Bot, run_id: int, paused: int) -> None:
    if not (run := await bot.database.read(runs.get, run_id)):
        return
    reason = run.outcome.message if isinstance(run.outcome, Failure) else "I could not post its answer."
    url = render.permalink(bot.slack.me.url, run.place) if run.place else None
    question = run.question or await placement.typed(bot, run.request.text)
    message = render.failed(run.id, question, reason, url, paused=bool(paused))
    try:
        await placement.send_dm(bot, run.user, message, run.id, "schedule-failed")
    except SlackError as error:  # The owner may have left the company.
        log.warning("owner_not_told", run=run.id, error=error.code)


def waiting(connection: Connection, schedule: Schedule) -> list[Run]:
    """Find the schedule's runs that will go on once its owner signs in."""
    theirs = runs.ended_with(connection, schedule.user, "sign_in")
    return [run for run in theirs if run.request.schedule_id == schedule.id]


def stop_waiting(connection: Connection, schedule: Schedule) -> None:
    for run in waiting(connection, schedule):
        _give_up_waiting(connection, run)


def _note_wait(connection: Connection, bot: Bot, schedule: Schedule, run: Run) -> None:
    if schedule.next_at is None:
        _give_up_waiting(connection, run)
    # A signed-out owner gets no second run, so this one is signed in and refused all the same: a failure.
    elif len(waiting(connection, schedule)) > 1 and _count_failure(connection, schedule):
        bot.engine.add_job(connection, "tell_owner", run.id, run.id, 1)


def _give_up_waiting(connection: Connection, run: Run) -> None:
    runs.update_if(connection, run.id, runs.c.cause == "sign_in", cause="unscheduled")


def _is_unattended(run: Run) -> bool:
    """Leave out a Retry or a decision, and a Run now that was refused on the spot: the owner saw those."""
    if run.source.startswith(BY_HAND):
        return run.started_at is not None or run.opener is not None
    return run.source.startswith(BY_CLOCK) or run.source.endswith(":signed-in")


def _count_failure(connection: Connection, schedule: Schedule) -> bool:
    """Say whether this failure paused the schedule."""
    is_active = schedules.c.next_at.is_not(None)
    counted = schedules.update(connection, schedule.id, is_active, failures=schedules.c.failures + 1)
    if counted is None or counted.failures < MAX_FAILURES:
        return False
    schedules.update(connection, schedule.id, next_at=None)
    stop_waiting(connection, schedule)
    schedules.record(connection, schedule, "pause", after_failures=counted.failures)
    return True
