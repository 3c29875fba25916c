"""A person's watches on the Home tab, and their buttons. Stopping one's own takes no right to ask."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.features.watches import store
from bot.features.watches.clock import Clock
from bot.features.watches.reader import Reader, numerals_for
from bot.features.watches.store import Record, Watch
from bot.features.watches.words import FIRST_LOOK, Words
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Json, Refused, number
from bot.inbox.replies import Reply
from bot.recurring import turns, views
from bot.recurring.form import RepeatForm
from bot.render.blocks import Block, actions, button, context, escape, mrkdwn, plain, section
from bot.render.home import Home, moment
from bot.runs import find
from bot.slack.errors import SlackError
from bot.store.database import Database

# The value of each is the watch's id.
PAUSE, RESUME, DELETE = "watch_pause", "watch_resume", "watch_delete"
LOOK_NOW, EDIT = "watch_look", "watch_edit"
PAGE_SIZE = 5
HIDDEN = "Its value is hidden, since I cannot confirm that you may still see it."
EMPTY = "None yet. To hear when a figure crosses a line, open More under its report and choose Watch."


@dataclass(frozen=True)
class WatchList:
    database: Database
    access: Access
    form: RepeatForm
    reader: Reader
    clock: Clock
    home_tab: HomeTab

    async def section(self, home: Home) -> list[Block]:
        theirs = await self.database.read(store.of_user, home.user)
        if not (theirs or home.agents):
            return []
        page = theirs[home.skip("watches", PAGE_SIZE) :][: PAGE_SIZE + 1]
        items = await asyncio.gather(*(self._item(watch, home.zone) for watch in page))
        return home.paged("Your watches", "watches", PAGE_SIZE, items, EMPTY)

    async def on_change(self, click: Click) -> Reply:
        watch = await self.own(click)
        if click.action in (RESUME, LOOK_NOW):
            await self.form.require_access(click.user, watch.subject.channel, watch.agent)
        change = {PAUSE: _pause, RESUME: _resume, DELETE: _delete, LOOK_NOW: self.clock.look_now}[
            click.action
        ]
        await self.database.write(change, watch)
        return self.home_tab.publish(click.user)

    async def redraw(self, run_id: int) -> None:
        if (run := await self.database.read(find.by_id, run_id)) and run.user:
            await self.home_tab.publish(run.user)

    async def on_channel_id_changed(self, envelope: Json) -> None:
        event = envelope["event"]
        await self.database.write(store.move_channel, event["old_channel_id"], event["new_channel_id"])

    async def own(self, click: Click) -> Watch:
        watch = await self.database.read(store.get, number(click.value))
        if watch is None or watch.user != click.user:
            await self.home_tab.publish(click.user)
            raise Refused("I cannot find that watch. It may have been deleted.")
        return watch

    async def _item(self, watch: Watch, zone: str) -> list[Block]:
        def read(connection: Connection) -> tuple[list[Record], bool]:
            return store.history(connection, watch.id, 1), store.is_looking(connection, watch)

        latest, is_looking = await self.database.read(read)
        words, channel = Words(watch.rule, await numerals_for(watch.subject)), watch.subject.channel
        name, found = words.name(watch.subject), "No look is on record."
        for record in latest:
            may_see = record.look.value is None or await self._may_see(watch, record)
            found = f"Last look, {moment(record.at, zone)}: {_state(record, words) if may_see else HIDDEN}"
        if watch.next_at is None:
            state, switch = "*Paused*", button("Resume", RESUME, watch.id, style="primary")
        else:
            state, switch = f"Next: {moment(watch.next_at, zone)}", button("Pause", PAUSE, watch.id)
        state += " · *Looking now…*" if is_looking else " · *An alert is undelivered*" if watch.owed else ""
        plan = views.describe(watch.cadence, channel, private=watch.private)
        facts = f"{plan}\n`{escape(watch.agent)}` · {state}"
        detour = None if watch.private else await self.form.why_in_dm(channel, watch.agent)
        delete = views.delete_button(DELETE, watch.id, "watch", name)
        return [
            section(plain(f"{name}\n{found}")),
            context(mrkdwn(facts), *views.detour(detour)),
            actions(button("Look now", LOOK_NOW, watch.id), switch, button("Edit", EDIT, watch.id), delete),
        ]

    async def _may_see(self, watch: Watch, record: Record) -> bool:
        with suppress(SlackError):
            if await self.access.may_ask(watch.user, watch.subject.channel, watch.agent, present=False):
                return record.identity == await self.reader.identity(watch.user, watch.agent)
        return False


def _state(record: Record, words: Words) -> str:
    look = record.look
    if look.value is None:
        return f"It did not work. {words.finding(look)}"
    verdict = {True: "The rule holds.", False: "The rule does not hold.", None: FIRST_LOOK}[look.holds]
    return " ".join([words.finding(look), verdict, *([look.problem.message] if look.problem else [])])


def _pause(connection: Connection, watch: Watch) -> None:
    if turns.pause(connection, store.table, watch.id):
        store.record(connection, watch, "pause")


def _resume(connection: Connection, watch: Watch) -> None:
    if turns.resume(connection, store.table, watch.id, watch.cadence):
        store.record(connection, watch, "resume")


def _delete(connection: Connection, watch: Watch) -> None:
    if store.remove(connection, watch.id):
        store.record(connection, watch, "delete")
