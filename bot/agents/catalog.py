"""The agents that can be asked now."""

from collections.abc import Callable, Iterator, Mapping

from bot.agents.base import Agent
from bot.model import AgentConfig, Run
from bot.settings import Settings


class Agents(Mapping[str, AgentConfig]):
    """Each agent's description, by its name. Agents may come and go while the bot runs, so keep no copy."""

    def __init__(self, settings: Settings, build: Callable[[AgentConfig], Agent]) -> None:
        self._settings = settings
        self._build = build
        self._configs = dict(settings.agents)
        self._clients = {name: build(config) for name, config in self._configs.items()}

    def __getitem__(self, name: str) -> AgentConfig:
        return self._configs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._configs)

    def __len__(self) -> int:
        return len(self._configs)

    def client(self, config: AgentConfig) -> Agent:
        """Give what speaks to an agent, which may be one that is no longer set up."""
        return self._clients[config.name] if self.get(config.name) == config else self._build(config)

    def client_of(self, run: Run) -> Agent | None:
        """Give what a run's handle may be passed to, or None if its agent is gone or has moved."""
        return self._clients.get(run.agent)

    def link_host(self, run: Run) -> str:
        """Give the host of the workspace that a run was asked in. Links to any other show their address."""
        return self._settings.workspace_host
