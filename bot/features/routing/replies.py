"""Replies that ask for another agent, or answer "Which agent?" with a name."""

from dataclasses import dataclass, replace

from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.routing import phrases, views
from bot.features.routing.other_agents import NO_SUCH, OtherAgents, went_unanswered
from bot.features.routing.phrases import AgentWish, Sureness
from bot.inbox import options
from bot.inbox.payloads import Refused
from bot.inbox.replies import Replies, or_reason
from bot.model import MAX_QUESTION_CHARS, Request, Run
from bot.render.blocks import Message
from bot.runs import find
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter, source_of
from bot.slack.text import decode
from bot.store.database import Database
from bot.store.threads import Thread

NO_QUESTION = "You have asked nothing in this thread yet. Write “Ask the NAME agent”, and then your question."


@dataclass(frozen=True)
class TypedRequests:
    database: Database
    access: Access
    agents: Agents
    others: OtherAgents
    submitter: Submitter
    replies: Replies

    async def on_reply(self, request: Request, thread: Thread) -> bool:
        if len(self.agents) < 2 or len(request.about) > MAX_QUESTION_CHARS:
            return False
        try:
            typed = options.apply(request, self.agents)
        except Refused:
            return False
        if not (wish := await self._wish(typed, thread)):
            return False
        runs = await self.database.read(find.of_root, thread.root)
        here = (
            run
            for run in runs
            if run.user == request.user and request.place in (run.place, run.request.place)
        )
        last = next(filter(self.others.is_question, here), None)
        if (typed.agent and not last) or not self._is_meant(wish, request, thread, last):
            return False
        self.replies.to_message(request, await or_reason(self._act(wish, typed, last)))
        return True

    async def _wish(self, typed: Request, thread: Thread) -> AgentWish | None:
        if typed.agent:  # With no question beside it, --agent can only be about the last one.
            return None if typed.text else AgentWish(Sureness.SURE, typed.agent)
        if not phrases.read(text := decode(typed.text), self.agents):
            return None
        # Read again, so that an agent which its writer may not use is like one that does not exist.
        return phrases.read(text, await self.access.agents_for(typed.user, thread.origin))

    def _is_meant(self, wish: AgentWish, request: Request, thread: Thread, last: Run | None) -> bool:
        """The less sure the words, the more the thread must point the same way."""
        if wish.sureness is Sureness.SURE:
            return True
        if last is None or last.agent == wish.agent:
            return False
        if last.outcome and self.others.wait.is_needed_by(last.outcome):
            return True
        if wish.sureness is Sureness.LIKELY:
            return set(thread.speakers) <= {request.user}
        return wish.sureness is Sureness.POSSIBLE and went_unanswered(last) and not thread.awaits_reply

    async def _act(self, wish: AgentWish, request: Request, last: Run | None) -> Message | None:
        if wish.is_new_question:
            source = source_of(request.channel, request.message_ts or "")
            await self.submitter.submit(NewRun(source, replace(request, agent=wish.agent)))
            return None
        if last is None:
            raise Refused(NO_QUESTION)
        if wish.agent not in (None, last.agent):
            reply = request if wish.says_more else replace(request, text="")
            await self.others.ask(last, wish.agent or "", reply)
            return None
        lead = f"That question went to {wish.agent} already. " if wish.agent else ""
        lead = f"{NO_SUCH} " if wish.is_unknown else lead
        return views.choices(f"{lead}Which agent shall I ask?", last.id, await self.others.ranked(last))
