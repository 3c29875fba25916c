"""Passing a correction to the agent: with each follow-up in the thread, and as a comment on its answer."""

from contextlib import suppress
from dataclasses import dataclass

from bot.access.identity import Identities
from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.review import stamps, verdicts
from bot.features.review.readers import Readers
from bot.features.review.verdicts import Verdict
from bot.model import Run
from bot.render.home import one_line
from bot.render.limits import size
from bot.runs import erasure, find
from bot.runs.kinds import Material, PendingQuestion
from bot.slack.errors import SlackError
from bot.store.database import Database

CARRIED = "The agent was told of an owner’s correction."
NO_ROOM = "The question is too long for the agent to be told of an owner’s correction as well."


@dataclass(frozen=True)
class ToAgent:
    database: Database
    readers: Readers
    access: Access
    agents: Agents
    identities: Identities

    async def material(self, run: Run, pending: PendingQuestion) -> Material | None:
        """Give the corrections of the answers that a follow-up builds on."""
        earlier = {
            other.id: other
            for other in pending.turn.earlier
            if other.report_ts
            and (
                other.conversation == pending.turn.conversation
                or other.place in (run.place, run.request.place)
            )
        }
        if not earlier:
            return None
        found = await self.database.read(verdicts.of_runs, earlier)
        corrected = {v.report_id: (earlier[run_id], v) for run_id, v in reversed(found) if v.was_corrected}
        texts, notes, room = list[str](), set[str](), pending.room
        for other, verdict in corrected.values():
            with_words = bool(verdict.words) and await self._may_carry(run, other, verdict)
            if size(text := _for_agent(other, verdict, with_words=with_words)) >= room:
                notes.add(NO_ROOM)
                continue
            texts.insert(0, text)
            room -= size(text) + 1
            if with_words:
                notes.add(CARRIED)
                await self.database.write(erasure.note_quoted, run.id, [verdict.user])
        return Material("\n".join(texts), tuple(sorted(notes))) if corrected else None

    async def comment(self, report_id: int) -> None:
        """Comment as the owner would ask: with the bot's identity or their own, and never as the asker."""
        run = await self.database.read(find.by_id, report_id)
        verdict = await self.database.read(verdicts.current, report_id)
        if not (run and run.handle and run.terms and verdict and verdict.was_corrected and verdict.user):
            return
        agent = self.agents.client_of(run)
        if not agent or run.terms.personal != self.access.terms(run.agent).personal:
            return
        if identity := await self.identities.of(verdict.user, run.agent):
            said = verdict.words if verdict.is_correction else "the earlier correction is withdrawn."
            await agent.comment(run.handle, identity.caller, f"{stamps.heading(verdict)}: {said}")

    async def _may_carry(self, run: Run, other: Run, verdict: Verdict) -> bool:
        """The agent may repeat the words, and Sources shows them, so the answer's readers must be fit."""
        with suppress(SlackError):
            if run.private:
                return await self.readers.person_may_read(run.user, other, verdict)
            return other.place == run.place and await self.readers.thread_may_read(other, verdict)
        return False


def _for_agent(other: Run, verdict: Verdict, *, with_words: bool) -> str:
    answer = f"the earlier answer to “{one_line(other.question or '')}”"
    if not verdict.is_correction:
        return f"An owner of this data has withdrawn the correction of {answer}. Disregard that correction."
    if not with_words:
        return f"An owner of this data has marked {answer} as wrong. Do not rely on it."
    quoted = "\n".join(f"> {line}" for line in verdict.words.splitlines())
    return f"An owner of this data has corrected {answer}. Take the correction into account:\n{quoted}"
