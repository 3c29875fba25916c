"""Telling a person that `auto` could not consider the agents of a workspace where they are not signed in."""

from dataclasses import dataclass

from bot.access.identity import Identities
from bot.agents.catalog import Agents
from bot.model import Run
from bot.runs.choice import is_auto
from bot.runs.kinds import Material, PendingQuestion
from bot.runs.submit import Submitter

MAX_NAMED = 5


@dataclass(frozen=True)
class SignInHint:
    agents: Agents
    identities: Identities
    submitter: Submitter

    async def words(self, user: str) -> str:
        """Give the hint, or nothing if the bot can list all of this person's agents."""
        if not (unlisted := await self.identities.may_find_agents(user)):
            return ""
        names = [each.label or "Databricks" for each in unlisted]
        where = ", ".join(names) if len(names) <= MAX_NAMED else f"{len(names)} workspaces"
        return f"I could not consider your agents in {where}. To include them, sign in on my Home tab."

    async def note_on_report(self, run: Run, question: PendingQuestion) -> Material | None:
        """Add the hint to a thread's first report, if the bot chose its agent. The agent gets nothing."""
        if run.request.agent or any(each.handle for each in question.turn.earlier):
            return None
        if not is_auto(self.submitter.default_agent(run.user, run.origin), self.agents):
            return None
        return Material(notes=(words,)) if (words := await self.words(run.user)) else None
