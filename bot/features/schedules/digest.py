"""The message that starts a round's thread, with each answer's headline.

A round has at most one in its channel and one in its owner's DM. Whichever run is ready first posts it, and
the others find it posted. A request for approval gets a thread to itself, where a reply can decide it.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.features.schedules import rounds
from bot.features.schedules.digest_view import Digest, Entry, headline_of
from bot.features.schedules.endings import needs_sign_in
from bot.features.schedules.rounds import Occurrence
from bot.model import Approval, Failure, Frame, Place, Report, Run, Stopped
from bot.outbox.outbox import Outbox
from bot.runs import state
from bot.runs.audience import Audience, Exposed
from bot.runs.deliver import withhold
from bot.runs.kinds import Registry
from bot.runs.outcome import mark_answered
from bot.runs.rights import Rights
from bot.runs.state import Answered
from bot.slack.errors import SlackError
from bot.store import posts, threads
from bot.store.database import Database
from bot.timers import Timers

UNFIT = "the answer could not go to that channel"


class _NoAnswer(Exception):
    """The digest would hold no answer, so it is not posted."""


@dataclass
class _Withheld(Exception):
    """The owner has lost the right to the answer of the run that is posting."""

    reason: Failure


@dataclass(frozen=True)
class Digests:
    database: Database
    outbox: Outbox
    audience: Audience
    rights: Rights
    registry: Registry
    timers: Timers

    async def join(self, run: Answered) -> Answered:
        """Give a run its digest's thread. One with nothing to show gets none."""
        assert run.place
        if isinstance(run.outcome, Stopped) or needs_sign_in(run):
            return await self.database.write(_enter, run, None)
        if not isinstance(run.outcome, Approval):
            await self._wait_for_others(run)
        try:
            thread = await self._post(run, run.place)
        except _NoAnswer:
            thread = None
        except _Withheld as withheld:
            run, thread = await self.database.write(withhold, run, withheld.reason), None
        return await self.database.write(_enter, run, thread)

    async def _wait_for_others(self, run: Answered) -> None:
        """Wait, within limits, for the round's other outcomes and for the earlier questions' reports."""
        pause = self.timers.row_poll
        while True:
            statuses = await self.database.read(rounds.statuses, run)
            first_at = min((each.answered_at for each in statuses if each.answered_at), default=0)
            is_complete = all(each.answered_at for each in statuses)
            is_next = not any(each.id < run.id and each.state is Answered for each in statuses)
            is_overdue = time.time() > first_at + self.timers.digest_wait
            is_held_up = time.time() > run.answered_at + 2 * self.timers.digest_wait
            if ((is_complete or is_overdue) and is_next) or is_held_up:
                return
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, self.timers.tick)

    async def _post(self, run: Answered, place: Place) -> Place:
        digest = Digest(run.user, run.origin, Occurrence(**run.details).size, is_private=run.private)
        first = (await self._members(run))[0]
        what = "request" if isinstance(run.outcome, Approval) else "digest"
        name = f"{what}:{'dm' if run.private else 'channel'}"

        async def fill() -> None:
            """Choose what it says at the last moment, since Slack may keep a post waiting."""
            entries = [await self._entry(each, run) for each in await self._members(run)]
            digest.entries = [entry for entry in entries if entry]
            if run.private and not run.request.private:
                digest.why_private = await self.audience.reason_for_privacy(run, run.origin) or UNFIT
            if refusal := await self.rights.reason_to_withhold(run, place, is_attended=False):
                raise _Withheld(refusal)
            await self.audience.check(run)
            if not any(entry.is_answer for entry in digest.entries):
                raise _NoAnswer

        posted = await self.outbox.post_drawn(first.id, name, place, digest.draw, before_post=fill)
        post = await self.database.read(posts.find_post, first.id, name)
        is_late = run.has_moved or (post is not None and post.intent.created_at < run.answered_at)
        if is_late and not digest.entries:
            with suppress(SlackError, _NoAnswer):  # The report matters more than its headline.
                await self.outbox.edit_drawn(first.id, name, digest.draw, before_edit=fill)
        return Place(posted.channel, posted.ts)

    async def _members(self, run: Answered) -> list[Run]:
        return [run] if isinstance(run.outcome, Approval) else await self.database.read(rounds.runs, run)

    async def _entry(self, run: Run, poster: Answered) -> Entry | None:
        """Give a run's line in the digest that `poster` is posting, or None if it does not belong there."""
        question, outcome = run.question or "", run.outcome
        if run.id != poster.id and not await self._goes_with(run, poster):
            return None
        if isinstance(outcome, Report):
            headline = await asyncio.to_thread(headline_of, outcome)
            return Entry(question, headline, await self._warning(run), is_answer=True)
        if isinstance(outcome, Approval):
            return Entry(question, remark="It needs an approval.", is_answer=True)
        if isinstance(outcome, Failure):
            return Entry(question, remark="Not answered. The reason is in the thread.")
        return Entry(question, remark="Not ready yet when this was posted.")

    async def _goes_with(self, run: Run, poster: Answered) -> bool:
        """Make the checks that the run's own delivery will."""
        if run.place is None or isinstance(run.outcome, Approval | Stopped) or needs_sign_in(run):
            return False
        if await self.rights.reason_to_withhold(run, Place(run.place.channel), is_attended=False):
            return False
        try:
            await self.audience.check(run)
        except Exposed:
            return poster.private and run.awaits_thread
        return run.private == poster.private

    async def _warning(self, run: Run) -> str:
        """A headline must not pass for sound when its report carries a warning."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.timers.optional_look_up):
                remarks = await self.registry.remarks_on(run, Frame(run.id, run.agent, "", 0, ""))
                if any(remark.is_warning for remark in remarks):
                    return "See the warning under this report before you rely on it."
        return ""


def _enter(connection: Connection, run: Answered, thread: Place | None) -> Answered:
    """Make the run part of a thread, so that follow-ups there can build on it."""
    if thread is None:
        return state.give_thread(connection, run, None, run.root)
    threads.add(
        connection,
        thread,
        root=run.root,
        origin=run.origin,
        origin_ts=None if run.private else thread.thread_ts,
        private=run.private,
        agent=run.agent,
    )
    stored = threads.get(connection, thread)
    entered = state.give_thread(connection, run, thread, stored.root if stored else run.root)
    if run.private:
        threads.make_private(connection, entered.root, run.user, thread)
    mark_answered(connection, entered)
    return entered
