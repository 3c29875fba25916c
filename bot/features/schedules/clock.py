"""Scheduled questions: making and changing them, submitting those that are due, and their failures.

A due run is submitted first and the schedule moved on after. Its source is the schedule and the local time,
so a crash between the two, or a second replica, finds the run already there.
"""

import time
from typing import Any

import structlog
from sqlalchemy import Connection

from bot.features.schedules import kind as streaks
from bot.features.schedules import store as schedules
from bot.features.schedules import views as render
from bot.features.schedules.cadence import Cadence, local
from bot.features.schedules.store import Schedule
from bot.render.blocks import escape
from bot.runs.services import Bot
from bot.runs.submit import submit
from bot.store import runs
from bot.store.runs import Request, Run

log = structlog.get_logger()


async def create(bot: Bot, source: str, user: str, cadence: Cadence, **values: Any) -> Schedule | None:
    """Store a schedule, or return None if its owner has as many as they may."""

    def store(connection: Connection) -> Schedule | None:
        theirs = {schedule.source: schedule for schedule in schedules.of_user(connection, user)}
        if source in theirs or len(theirs) >= bot.settings.max_schedules:
            return theirs.get(source)
        first = cadence.next_after(time.time())
        made = schedules.add(connection, source=source, user=user, cadence=cadence, next_at=first, **values)
        details = {"agent": made.agent, "question": made.question, "private": made.private}
        schedules.record(connection, made, "create", when=render.when(cadence), **details)
        return made

    return await bot.database.write(store)


def pause(connection: Connection, schedule: Schedule) -> None:
    if schedules.update(connection, schedule.id, schedules.c.next_at.is_not(None), next_at=None):
        streaks.stop_waiting(connection, schedule)
        schedules.record(connection, schedule, "pause")


def resume(connection: Connection, schedule: Schedule) -> None:
    """Start again from now: the time spent paused is not made up for."""
    afresh = {"next_at": schedule.cadence.next_after(time.time()), "failures": 0}
    if schedules.update(connection, schedule.id, schedules.c.next_at.is_(None), **afresh):
        schedules.record(connection, schedule, "resume")


def delete(connection: Connection, schedule: Schedule) -> None:
    if schedules.remove(connection, schedule.id):
        streaks.stop_waiting(connection, schedule)
        schedules.record(connection, schedule, "delete")


async def run_now(bot: Bot, schedule: Schedule) -> Run | None:
    """Run it out of turn, within the owner's limits. Return None if its last run is still going."""
    last = await bot.database.read(runs.get, schedule.last_run or 0)
    if last and not last.outcome:
        return None
    # Named after the run before it, so that a double click makes one run.
    return await _submit(bot, schedule, f"{streaks.BY_HAND}{schedule.id}:{schedule.last_run}", limited=True)


async def submit_due(bot: Bot) -> None:
    for schedule_id in await bot.database.read(schedules.due, time.time()):
        try:
            await _take_turn(bot, schedule_id)
        except Exception:  # It stays due for the next tick, and must not hold up the others.
            log.exception("schedule_failed", schedule=schedule_id)


async def _take_turn(bot: Bot, schedule_id: int) -> None:
    schedule = await bot.database.read(schedules.get, schedule_id)  # It may have changed while others went.
    if schedule is None or schedule.next_at is None or schedule.next_at > time.time():
        return
    if not await _waits_for_sign_in(bot, schedule):
        due = local(schedule.next_at, schedule.cadence.zone)
        # The limit on schedules bounds these. The others would refuse a person's sixth at nine o'clock.
        await _submit(bot, schedule, f"{streaks.BY_CLOCK}{schedule.id}:{due:%Y-%m-%dT%H:%M}", limited=False)
    # Counted from now, so that any length of downtime makes one late run.
    following = schedule.cadence.next_after(time.time())
    unchanged = schedules.c.next_at == schedule.next_at
    await bot.database.write(schedules.update, schedule.id, unchanged, next_at=following)


async def _waits_for_sign_in(bot: Bot, schedule: Schedule) -> bool:
    is_signed_out = await bot.identities.of(schedule.user) is None
    return is_signed_out and bool(await bot.database.read(streaks.waiting, schedule))


async def _submit(bot: Bot, schedule: Schedule, source: str, *, limited: bool) -> Run | None:
    request = Request(
        schedule.user,
        escape(schedule.question),
        schedule.channel,
        agent=schedule.agent,
        private=schedule.private,
        schedule_id=schedule.id,
    )
    run = await submit(bot, source, request, limited=limited)
    if stored := run or await bot.database.read(runs.by_source, source):
        await bot.database.write(schedules.update, schedule.id, last_run=stored.id)
    return run
