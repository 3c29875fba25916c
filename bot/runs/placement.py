"""Where a run is answered: the thread it was asked in, a new one, or a thread in the asker's DM."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from bot.access import rules
from bot.model import Place, Run, is_dm
from bot.outbox.outbox import Outbox
from bot.render import notices
from bot.render.blocks import Message, notice
from bot.runs import state
from bot.runs.audience import CHECKING_AUDIENCE, Audience
from bot.runs.kinds import Registry
from bot.runs.messenger import Messenger
from bot.runs.outcome import mark_answered
from bot.runs.state import R
from bot.slack.errors import PlaceGone
from bot.store import conversations, threads
from bot.store.database import Database
from bot.tasks import Tasks
from bot.timers import Timers

ON_PURPOSE = ""  # A reason for privacy that needs no explaining.


@dataclass(frozen=True)
class Placement:
    database: Database
    outbox: Outbox
    messenger: Messenger
    audience: Audience
    registry: Registry
    tasks: Tasks
    timers: Timers

    async def choose(self, run: Run) -> Place:
        """Choose the run's thread, and start it if need be."""
        request = run.request
        if request.thread_ts and is_dm(request.channel):
            return await self._join_thread(run)
        kind = self.registry.kind_of(run)
        is_late = not request.thread_ts and kind.starts_thread_late
        if is_late or (request.thread_ts and not request.echo):
            reason = await self.known_reason_for_privacy(run)
        else:  # The channel has not seen the question, which is kept from outsiders as data is.
            reason = await self._reason_before_echo(run)
        if is_late:
            return Place(request.channel) if reason is None else await self.messenger.dm(run.user)
        if reason is None:
            if request.thread_ts:
                return await self._join_thread(run)
            with suppress(PlaceGone):
                return await self.start_thread(run, request.channel, self._echo(run))
            reason = rules.ABSENT
        thread, is_new = await self.private_thread(run, reason)
        if kind.is_attended and thread.channel != request.channel:
            self.tasks.spawn(self._point_to_dm(run, reason, is_new=is_new), run=run.id)
        return thread

    async def reason_for_privacy(self, run: Run, *, quickly: bool = False) -> str | None:
        """With `quickly`, the reason is that the audience is unchecked if Slack is slow to tell."""
        request = run.request
        if request.private or is_dm(request.channel):
            return rules.PERHAPS_ASKED_TO if request.private_in_doubt else ON_PURPOSE
        if request.external:
            return rules.SHARED_OUTSIDE
        if run.root != run.source:
            asker = await self.database.read(threads.asker, run.root, run.user)
            if asker and asker.private:  # A private conversation never answers in public.
                return ON_PURPOSE
        check = partial(self.audience.reason_for_privacy, run, request.channel)
        try:
            async with asyncio.timeout(self.timers.audience_wait if quickly else None):
                return await check()
        except TimeoutError:
            self.tasks.spawn(check(), run=run.id)  # It goes on, so that the next check is quick.
            return rules.AUDIENCE_UNCHECKED

    async def known_reason_for_privacy(self, run: Run) -> str | None:
        """Let a run whose audience is unchecked stay for now. It is checked before any data is posted."""
        reason = await self.reason_for_privacy(run, quickly=True)
        return None if reason == rules.AUDIENCE_UNCHECKED else reason

    async def move(self, run: R, reason: str) -> R:
        """Send the rest of a run to the asker's DM, because its place is no longer fit for it."""
        if run.awaits_thread:
            thread = await self.messenger.dm(run.user)
        else:
            thread, _ = await self.private_thread(run, reason)

        def store(connection: Connection) -> R:
            moved = state.move_to_dm(connection, run, thread)
            # The next to ask in the channel must not get it as history.
            if run.conversation and not run.private:
                conversations.update(connection, run.conversation, is_closed=True)
            if moved.outcome:
                mark_answered(connection, moved)
            return moved

        return await self.database.write(store)

    async def start_thread(self, run: Run, channel: str, opening: Message) -> Place:
        posted = await self.outbox.post(run.id, "thread", Place(channel), opening)
        thread = Place(posted.channel, posted.ts)
        await self.database.write(threads.begin, thread, run.root, run.agent)
        return thread

    async def private_thread(self, run: Run, reason: str) -> tuple[Place, bool]:
        """Find or start the DM thread that carries on the run's root, and say whether this run started it."""
        asker = await self.database.read(threads.asker, run.root, run.user)
        if asker and asker.private_place and not await self.outbox.has_begun_post(run.id, "thread-dm"):
            with suppress(PlaceGone):
                await self.outbox.post(run.id, "question-dm", asker.private_place, self._echo(run))
                if not asker.private and reason != rules.AUDIENCE_UNCHECKED:
                    await self.database.write(threads.make_private, run.root, run.user)
                return asker.private_place, False
        origin, label = None if is_dm(run.origin) else run.origin, self.registry.kind_of(run).label
        opening = notices.private_question(run.question or "", origin, reason, label)
        posted = await self.outbox.post(run.id, "thread-dm", await self.messenger.dm(run.user), opening)
        thread = Place(posted.channel, posted.ts)

        def store(connection: Connection) -> None:
            where = {"origin": run.origin, "origin_ts": None if run.private else run.request.thread_ts}
            threads.add(connection, thread, root=run.root, private=True, agent=run.agent, **where)
            if reason == rules.AUDIENCE_UNCHECKED:  # Their next question in the channel is checked afresh.
                threads.note_private_place(connection, run.root, run.user, thread)
            else:
                threads.make_private(connection, run.root, run.user, thread)

        await self.database.write(store)
        return thread, True

    async def _reason_before_echo(self, run: Run) -> str | None:
        checking = asyncio.create_task(self.reason_for_privacy(run))
        await asyncio.wait([checking], timeout=self.timers.optional_look_up)
        if not checking.done() and self.registry.kind_of(run).is_attended:
            self.tasks.spawn(self.messenger.tell(run.request, notice(CHECKING_AUDIENCE)), run=run.id)
        return await checking

    async def _join_thread(self, run: Run) -> Place:
        if run.request.echo:
            await self.outbox.post(run.id, "question", run.request.place, self._echo(run))
        return run.request.place

    async def _point_to_dm(self, run: Run, reason: str, *, is_new: bool) -> None:
        request = run.request
        if is_new and request.thread_ts:
            with suppress(PlaceGone):
                await self.outbox.post(run.id, "pointer", request.place, notices.answered_privately(run.user))
                return
        because = f", because {reason}" if reason else ""
        await self.messenger.tell(request, notice(f"I am answering in a direct message{because}."))

    def _echo(self, run: Run) -> Message:
        label = self.registry.kind_of(run).label
        return notices.introduced(run.user, f"’s {label}" if label else " asked", run.question or "")
