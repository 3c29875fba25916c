"""A person's schedules on the Home tab, and their buttons. Stopping one's own takes no right to ask."""

import asyncio
import time
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.features.schedules import store, views
from bot.features.schedules.clock import Clock
from bot.features.schedules.dialog import require_access, why_in_dm
from bot.features.schedules.kind import ScheduledKind, stop_waiting
from bot.features.schedules.store import Schedule
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Json, Refused, number
from bot.inbox.replies import Replies, Reply
from bot.model import Failure
from bot.render.blocks import Block
from bot.render.home import Home
from bot.runs import find
from bot.runs.state import Opened, Queued
from bot.store.database import Database
from bot.timers import Timers


@dataclass(frozen=True)
class ScheduleList:
    database: Database
    access: Access
    clock: Clock
    kind: ScheduledKind
    home_tab: HomeTab
    replies: Replies
    timers: Timers

    async def home_section(self, home: Home) -> list[Block]:
        theirs = await self.database.read(store.of_user, home.user)
        detours = await asyncio.gather(*(why_in_dm(self.access, each, self.timers) for each in theirs))
        return (
            views.home_section(home, list(zip(theirs, detours, strict=True))) if theirs or home.agents else []
        )

    async def on_change(self, click: Click) -> Reply:
        schedule = await self._own(click)
        if click.action == views.RESUME:
            await require_access(self.access, click.user, schedule.channel, schedule.agent)
        change = {views.PAUSE: _pause, views.RESUME: _resume, views.DELETE: self._delete}[click.action]
        await self.database.write(change, schedule)
        return self.home_tab.publish(click.user)

    async def on_run_now(self, click: Click) -> Reply:
        schedule = await self._own(click)
        if refusal := await self.access.refusal(click.user, schedule.channel, schedule.agent, present=False):
            raise Refused(refusal.message)
        if not (run := await self.database.write(self.clock.run_now, schedule)):
            raise Refused("I am working on that one already.")
        return self._say_where(click, run.id)

    async def on_channel_id_changed(self, envelope: Json) -> None:
        event = envelope["event"]
        await self.database.write(store.move_channel, event["old_channel_id"], event["new_channel_id"])

    async def _say_where(self, click: Click, run_id: int) -> None:
        seconds = self.timers.dialog_answer
        run = await find.wait_for(
            self.database, run_id, lambda run: not isinstance(run, Queued | Opened), seconds=seconds
        )
        if isinstance(run.outcome, Failure) and not run.handle:
            raise Refused(run.outcome.message)
        await self.replies.to_click(click, views.running(run.place), "Running now")

    def _delete(self, connection: Connection, schedule: Schedule) -> None:
        if store.remove(connection, schedule.id):
            self.kind.call_off_earlier(connection, schedule)
            store.record(connection, schedule, "delete")

    async def _own(self, click: Click) -> Schedule:
        schedule = await self.database.read(store.get, number(click.value))
        if schedule is None or schedule.user != click.user:
            await self.home_tab.publish(click.user)
            raise Refused("I cannot find that schedule. It may have been deleted.")
        return schedule


def _pause(connection: Connection, schedule: Schedule) -> None:
    if store.update(connection, schedule.id, store.IS_ACTIVE, next_at=None):
        stop_waiting(connection, schedule)
        store.record(connection, schedule, "pause")


def _resume(connection: Connection, schedule: Schedule) -> None:
    """Start again from now: the time spent paused is not made up for."""
    if store.update(
        connection,
        schedule.id,
        ~store.IS_ACTIVE,
        next_at=schedule.cadence.next_after(time.time()),
        failures=0,
    ):
        store.record(connection, schedule, "resume")
