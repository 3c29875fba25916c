"""Who answers for an agent: the owners that it names, or else the admins.

Being an owner gives no right to read any answer. Each check raises SlackError if it cannot be made.
"""

from contextlib import suppress
from dataclasses import dataclass

from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.slack.directory import Directory
from bot.slack.errors import SlackError


@dataclass(frozen=True)
class Owners:
    agents: Agents
    access: Access
    directory: Directory
    named_admins: frozenset[str]

    async def owns(self, user: str, agent: str) -> bool:
        if not (config := self.agents.get(agent)) or self.agents.is_hidden_from(user, agent):
            return False
        if not (named := config.owners):
            return await self.access.is_admin(user)
        if not await self.access.is_member(user):
            return False
        return user in named.users or any([user in await self.directory.group(id) for id in named.groups])

    async def agents_of(self, user: str) -> list[str]:
        """List a person's own agents, without any whose owners cannot be looked up."""
        owned: list[str] = []
        for agent in list(self.agents):
            with suppress(SlackError):
                owned += [agent] if await self.owns(user, agent) else []
        return owned

    async def of(self, agent: str) -> list[str]:
        """List the owners to write to. Listing a workspace is slow, so named admins stand for all."""
        if not (config := self.agents.get(agent)):
            return []
        if named := config.owners:
            listed = named.users.union(*[await self.directory.group(id) for id in named.groups])
        else:
            listed = self.named_admins or await self.directory.admins()
        return [user for user in sorted(listed) if await self.owns(user, agent)]
