"""Giving an agent to a question that was left to the bot to place."""

from collections.abc import Container
from dataclasses import dataclass, replace

from bot.access import rules
from bot.access.identity import Identities
from bot.agents.catalog import Agents
from bot.model import Failure
from bot.runs import find, state
from bot.runs.kinds import Registry
from bot.runs.rights import Rights
from bot.runs.state import Queued
from bot.settings.agents import AUTO
from bot.store.database import Database


def is_auto(name: str | None, agents: Container[str]) -> bool:
    """Tell whether a name leaves the choice to the bot. An agent that is called "auto" keeps its name."""
    return name == AUTO and AUTO not in agents


@dataclass(frozen=True)
class AgentChoice:
    database: Database
    rights: Rights
    registry: Registry
    agents: Agents
    identities: Identities

    async def settle(self, run: Queued, *, is_attended: bool) -> Queued | Failure:
        """Give the run with its agent. That is stored first, so that a restart cannot choose another."""
        chosen = await self._earlier_agent(run) or await self._choose(run, is_attended)
        if isinstance(chosen, Failure):
            return chosen
        await self.database.write(state.assign, run, chosen)
        return replace(run, agent=chosen)

    async def _earlier_agent(self, run: Queued) -> str | None:
        """A thread stays with the agent that was last asked, unless that was someone else's private talk."""
        if run.root == run.source:
            return None
        earlier = await self.database.read(find.of_root, run.root)
        asked = [each for each in earlier if each.place and not each.is_copy]
        # A run with a label, such as a refresh of an older report, is nobody's choice of agent.
        asked.sort(key=lambda each: bool(self.registry.kind_of(each).label))
        return next((each.agent for each in asked if each.user == run.user or not each.private), None)

    async def _choose(self, run: Queued, is_attended: bool) -> str | Failure:
        names = await self.rights.agents_for(run)
        if isinstance(names, Failure):
            return names
        if not names:
            return (
                rules.SIGN_IN_TO_LIST
                if await self.identities.may_find_agents(run.user)
                else rules.NOT_ALLOWED
            )
        choose = next((each.choose_agent for each in self.registry.hooks if each.choose_agent), None)
        if len(names) == 1 or not choose:
            return names[0]
        # A person who would be refused whatever the agent, as during a pause, is not asked to choose one.
        refusal = await self.rights.refusal(replace(run, agent=names[0]), is_attended=is_attended)
        return refusal or await choose(run, names)
