"""Opening a question: check its asker and choose its thread. Both are looked at again when its turn comes."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.model import MAX_QUESTION_CHARS, Failure, Outcome, Place, Run, Stopped, is_dm
from bot.runs import find, state
from bot.runs.choice import AgentChoice, is_auto
from bot.runs.placement import Placement
from bot.runs.rights import Rights
from bot.runs.state import Opened, Opening, Queued
from bot.settings import Settings
from bot.slack.directory import Directory
from bot.slack.errors import PlaceGone
from bot.slack.names import Names
from bot.store import audit, threads
from bot.store.database import Database

THREAD_DELETED = ("thread_not_found", "invalid_thread_ts")
NOWHERE = Failure(
    "nowhere_to_answer",
    "Slack does not let me post the answer, so I did not take the question. Try another channel, or tell an "
    "admin.",
    for_operator="Slack refused a post. If it was a DM, turn on the Messages tab in the app's settings.",
)


@dataclass(frozen=True)
class Opener:
    database: Database
    directory: Directory
    names: Names
    rights: Rights
    choice: AgentChoice
    placement: Placement
    settings: Settings

    async def open(self, run: Queued, *, is_attended: bool) -> Opening | Outcome:
        if is_auto(run.agent, self.choice.agents):
            if isinstance(settled := await self.choice.settle(run, is_attended=is_attended), Failure):
                if not settled.asks_asker:
                    await self.database.write(_turn_away, run, settled)
                return settled
            run = settled
        if refusal := await self._refusal(run, is_attended):
            return refusal
        question, request = await self.names.typed(run.request.text), run.request
        try:
            place = await self.placement.choose(replace(run, question=question))
        except PlaceGone as error:
            return _ending(error)
        if request.agent:
            await self.database.write(self._keep_agent, run, place)
        return Opening(place, question, is_dm(place.channel), follows=await self._recent_answer(run))

    async def review(self, run: Opened, *, is_attended: bool) -> Opened | Outcome:
        """Take in what has changed while a run waited: its asker's rights, its wording and its audience."""
        if refusal := await self._refusal(run, is_attended):
            return refusal
        if run.edited_text and run.handle is None:
            question = await self.names.typed(run.edited_text)
            if len(question) <= MAX_QUESTION_CHARS:
                run = await self.database.write(state.take_edit, run, run.edited_text, question)
        if run.private or (reason := await self.placement.known_reason_for_privacy(run)) is None:
            return run
        try:
            return await self.placement.move(run, reason)
        except PlaceGone as error:
            return _ending(error)

    def _keep_agent(self, connection: Connection, run: Run, place: Place) -> None:
        """Keep a thread with an agent that was named. One left to `auto` stays so: see `AgentChoice`."""
        for each in {place, run.request.place}:
            thread = threads.get(connection, each)
            if thread and not is_auto(thread.agent, self.choice.agents):
                threads.update(connection, each, agent=run.agent)

    async def _refusal(self, run: Queued | Opened, is_attended: bool) -> Failure | None:
        if not is_dm(run.request.channel):  # Begun first, so that it overlaps the look-up of the asker.
            self.directory.recheck_channel(run.request.channel)
        if refusal := await self.rights.refusal(run, is_attended=is_attended):
            await self.database.write(_turn_away, run, refusal)
        return refusal

    async def _recent_answer(self, run: Run) -> int | None:
        """Find the answer that a new top-level DM may have been meant to follow."""
        request = run.request
        if not is_dm(request.channel) or not request.message_ts or request.message_ts != request.thread_ts:
            return None
        since = run.created_at - self.settings.timers.follow_up_offer
        asked_since = since - self.settings.run_deadline_minutes * 60
        for earlier in await self.database.read(find.reports_of, run.user, since=asked_since, limit=1):
            if (
                earlier.place
                and earlier.place.channel == request.channel
                and (earlier.answered_at or 0) > since
            ):
                return earlier.id
        return None


def _ending(error: PlaceGone) -> Outcome:
    return Stopped() if error.code in THREAD_DELETED else NOWHERE


def _turn_away(connection: Connection, run: Queued | Opened, refusal: Failure) -> None:
    """Give a refused person no say in the thread's agent, and stop taking their replies as questions."""
    state.make_uncounted(connection, run)
    audit.record(connection, "refused", run.user, run.origin, run.id, agent=run.agent, cause=refusal.cause)
    if not any(other.place and other.user == run.user for other in find.of_root(connection, run.root)):
        threads.remove_asker(connection, run.root, run.user)
    if run.root == run.source:
        threads.update(connection, run.request.place, agent=None)
