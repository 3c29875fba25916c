"""Choosing the agent for a new thread, or waiting for the asker to choose."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.features.routing import phrases, views
from bot.features.routing.ranker import Ranker
from bot.features.routing.sign_in_hint import SignInHint
from bot.model import Failure, Outcome, Run, is_dm
from bot.outbox.outbox import Outbox
from bot.render.blocks import notice
from bot.runs import find
from bot.runs.kinds import Wait
from bot.runs.messenger import Messenger
from bot.runs.placement import Placement
from bot.runs.state import Answered
from bot.runs.workflows import Workflows
from bot.slack.errors import SlackError
from bot.slack.text import decode
from bot.store.database import Database

POST = "choice"
SHOW_ENDING = "show_agent_choice"  # The name of a job.
# The asker normally gets buttons in place of this failure's message.
UNSURE = Failure(
    "choose_agent",
    "I could not tell which agent should answer that. Ask again, and begin with “Ask the NAME agent”.",
    asks_asker=True,
)
NO_QUESTION = Failure(
    "no_question",
    "I cannot tell which question you mean. Reply that in the question’s thread, or write your question "
    "after the agent’s name.",
    asks_asker=True,
)
SEE_DM = notice("I am not sure which agent should answer that, so I have asked you in a direct message.")


@dataclass(frozen=True)
class ChoiceWait(Wait):
    """The run ends before it has a thread, so that privacy is decided for the agent that is then chosen."""

    name: ClassVar[str] = UNSURE.cause

    database: Database
    workflows: Workflows
    agents: Agents
    ranker: Ranker
    hint: SignInHint
    placement: Placement
    messenger: Messenger
    outbox: Outbox

    async def choose(self, run: Run, names: Sequence[str]) -> str | Failure:
        self.ranker.keep_learning()
        self.ranker.descriptions.refresh_later(run.user, names)
        wish = phrases.read(decode(run.request.text), names)
        if wish and wish.agent and wish.sureness is phrases.Sureness.SURE:
            return wish.agent if wish.says_more or run.request.about else NO_QUESTION
        return (await self.ranker.rank(run, names)).clear_choice or UNSURE

    def is_needed_by(self, outcome: Outcome) -> bool:
        return isinstance(outcome, Failure) and outcome.cause == self.name

    async def ask_person(self, run: Answered) -> None:
        request = run.request
        ranking = await self.ranker.rank_for_buttons(run)
        ranked = list(filter(None, map(self.agents.get, ranking.names)))
        hint = await self.hint.words(run.user)
        quoted = views.choices(f"{views.WHICH} {hint}".strip(), run.id, ranked, decode(request.text))
        if not ranked:  # The asker has lost the right to every agent since the question was opened.
            await self.messenger.tell_asker(run, notice(UNSURE.message))
        elif request.message_ts and await self.may_name(run, ranking.names[: views.MAX_OFFERED]):
            lead = f"{views.WHICH} Press one, or reply with its name. {hint}".strip()
            await self.outbox.post(run.id, POST, request.place, views.choices(lead, run.id, ranked))
        else:
            await self.outbox.post(run.id, POST, await self.messenger.dm(run.user), quoted)
            # A slash command has no thread, so the channel gets a copy of the buttons that only the asker
            # sees. Slack drops that copy at a reload, which is why the DM has them too.
            if not is_dm(request.channel):
                await self.messenger.tell(request, SEE_DM if request.message_ts else quoted)

    async def may_name(self, run: Run, names: Sequence[str]) -> bool:
        """Tell whether agents may be named in the run's thread: only where their answers could appear."""
        if run.private or is_dm(run.request.channel):
            return True
        for name in names:
            as_if_chosen = replace(run, agent=name, terms=None)
            if await self.placement.reason_for_privacy(as_if_chosen, quickly=True) is not None:
                return False
        return True

    def dropped(self, connection: Connection, run_id: int) -> None:
        self.end(connection, run_id, None)

    def end(self, connection: Connection, run_id: int, agent: str | None) -> None:
        """Queue the edit that takes the buttons away, for a wait that the caller has just taken."""
        self.workflows.add_job(connection, SHOW_ENDING, run_id, run_id, agent)

    async def show_ending(self, run_id: int, agent: str | None) -> None:
        run = await find.wait_for(self.database, run_id, find.is_delivered)
        words = "That question was called off."
        if agent:
            words = f"Sent to {agent}." if await self.may_name(run, [agent]) else "An agent was chosen."
        with suppress(SlackError):
            await self.outbox.edit(run.id, POST, notice(words))
