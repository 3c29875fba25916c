"""A person's schedules on the Home tab, and their buttons. Stopping one's own takes no right to ask."""

import asyncio
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.access.rules import PAUSED, Access
from bot.features.schedules import rounds, store, views
from bot.features.schedules.clock import Clock
from bot.features.schedules.endings import Endings, stop_waiting
from bot.features.schedules.entries import Entries, own
from bot.features.schedules.store import Schedule
from bot.features.schedules.views import Listed
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Json, Refused, number
from bot.inbox.replies import Replies, Reply
from bot.model import Failure, Run
from bot.recurring import turns
from bot.render.blocks import Block
from bot.render.home import Home
from bot.runs import find
from bot.runs.state import Opened, Queued
from bot.runs.stop import Stopper
from bot.store.database import Database
from bot.timers import Timers


@dataclass(frozen=True)
class ScheduleList:
    database: Database
    access: Access
    entries: Entries
    clock: Clock
    endings: Endings
    stopper: Stopper
    home_tab: HomeTab
    replies: Replies
    timers: Timers

    async def home_section(self, home: Home) -> list[Block]:
        async def listed(schedule: Schedule) -> Listed:
            is_running = bool(await self.database.read(rounds.unanswered, schedule))
            return Listed(schedule, await self.entries.why_in_dm(schedule), is_running)

        theirs = await self.database.read(store.of_user, home.user)
        return (
            views.home_section(home, await asyncio.gather(*map(listed, theirs)))
            if theirs or home.agents
            else []
        )

    async def on_change(self, click: Click) -> Reply:
        schedule = await self._own(click)
        if click.action == views.RESUME:
            await self._require_any(schedule, is_for_now=False)
        changes = {
            views.PAUSE: _pause,
            views.RESUME: _resume,
            views.STOP: self._stop,
            views.DELETE: self._delete,
        }
        await self.database.write(changes[click.action], schedule)
        return self.home_tab.publish(click.user)

    async def on_run_now(self, click: Click) -> Reply:
        schedule = await self._own(click)
        await self._require_any(schedule, is_for_now=True)
        if not (runs := await self.database.write(self.clock.run_now, schedule)):
            raise Refused("I am working on that one already.")
        return self._say_where(click, runs)

    async def on_channel_id_changed(self, envelope: Json) -> None:
        event = envelope["event"]
        await self.database.write(store.move_channel, event["old_channel_id"], event["new_channel_id"])

    async def _require_any(self, schedule: Schedule, *, is_for_now: bool) -> None:
        """Refuse only if none of its questions may be asked."""
        user, channel = schedule.user, schedule.channel
        for agent in schedule.agents:
            if not (refusal := await self.access.refusal(user, channel, agent, present=False)):
                return
            if refusal is PAUSED and not is_for_now:
                return
            words = refusal.message
        raise Refused(words)

    async def _say_where(self, click: Click, runs: list[Run]) -> None:
        def has_begun(run: Run) -> bool:
            return not isinstance(run, Queued | Opened)

        seconds = self.timers.dialog_answer
        runs = await asyncio.gather(
            *(find.wait_for(self.database, run.id, has_begun, seconds=seconds) for run in runs)
        )
        refusals = [run.outcome for run in runs if isinstance(run.outcome, Failure) and not run.handle]
        if len(refusals) == len(runs):
            raise Refused(refusals[0].message)
        place = next((run.place for run in runs if run.place), None)
        await self.replies.to_click(click, views.running(place, next(iter(refusals), None)), "Running now")
        await self.home_tab.publish(click.user)

    def _stop(self, connection: Connection, schedule: Schedule) -> None:
        for run_id in rounds.unanswered(connection, schedule):
            self.stopper.stop(connection, run_id, schedule.user)

    def _delete(self, connection: Connection, schedule: Schedule) -> None:
        self._stop(connection, schedule)
        if store.remove(connection, schedule.id):
            self.endings.call_off_earlier(connection, schedule)
            store.record(connection, schedule, "delete")

    async def _own(self, click: Click) -> Schedule:
        schedule = await self.database.read(store.get, number(click.value))
        if schedule is None or schedule.user != click.user:
            await self.home_tab.publish(click.user)
        return own(schedule, click.user)


def _pause(connection: Connection, schedule: Schedule) -> None:
    if turns.pause(connection, store.table, schedule.id):
        stop_waiting(connection, schedule)
        store.record(connection, schedule, "pause")


def _resume(connection: Connection, schedule: Schedule) -> None:
    if turns.resume(connection, store.table, schedule.id, schedule.cadence):
        store.update(connection, schedule.id, failures=0)
        store.record(connection, schedule, "resume")
