"""What Databricks says of the agents that the operator has not described. No question waits for it."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from cachetools import LRUCache, TTLCache

from bot.access.identity import Identities
from bot.agents.catalog import Agents
from bot.model import AgentConfig, Failure
from bot.tasks import Tasks

MAX_KEPT = 5_000
FRESH_SECONDS = 3_600
RETRY_SECONDS = 300


@dataclass(frozen=True)
class Descriptions:
    """They are used for ranking and never shown, since one person's access may have fetched them."""

    agents: Agents
    identities: Identities
    tasks: Tasks
    _known: LRUCache[str, str] = field(default_factory=lambda: LRUCache(MAX_KEPT))
    _fresh: TTLCache[str, bool] = field(default_factory=lambda: TTLCache(MAX_KEPT, FRESH_SECONDS))
    _tried: TTLCache[tuple[str, str], bool] = field(default_factory=lambda: TTLCache(MAX_KEPT, RETRY_SECONDS))
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    def of(self, config: AgentConfig) -> str:
        return config.description or self._known.get(config.name, "")

    def refresh_later(self, user: str, names: Iterable[str]) -> None:
        if (wanted := self._wanted(names)) and not self._one_at_a_time.locked():
            self.tasks.spawn(self.refresh(user, wanted))

    async def refresh(self, user: str, names: Iterable[str]) -> None:
        async with self._one_at_a_time:
            for name in self._wanted(names):
                identity, config = await self.identities.of(user, name), self.agents.get(name)
                if not (identity and config) or (identity.key, name) in self._tried:
                    continue
                self._tried[identity.key, name] = True
                profile = await self.agents.client(config).describe(identity.caller)
                if not isinstance(profile, Failure):
                    self._known[name] = f"{profile.title}. {profile.description}"
                    self._fresh[name] = True

    def _wanted(self, names: Iterable[str]) -> list[str]:
        configs = filter(None, map(self.agents.get, names))
        # A discovered agent came with all that Databricks says of it.
        undescribed = (each.name for each in configs if not (each.description or each.is_discovered))
        return [name for name in undescribed if name not in self._fresh]
