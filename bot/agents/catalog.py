"""The agents that can be asked now: those in the settings, and those that have been discovered."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from bot.agents.base import Agent
from bot.databricks.workspaces import Workspace, Workspaces
from bot.model import AgentConfig, Run
from bot.settings import Settings
from bot.store.listings import SHARED, Found, Listing


class Agents(Mapping[str, AgentConfig]):
    """Each agent's description, by its name. Agents may come and go while the bot runs, so keep no copy.

    A discovered agent stays here when it is no longer listed, so that its runs and reports keep working.
    Show a person only those that are `offered_to` them. The database's threads read this too, so each
    change replaces a whole dictionary.
    """

    def __init__(
        self, settings: Settings, workspaces: Workspaces, build: Callable[[AgentConfig], Agent]
    ) -> None:
        self.workspaces = workspaces
        self.wanted_at: dict[str, float] = {}  # When each person last needed to know their agents.
        self._settings = settings
        self._build = build
        self._configured = {
            name: replace(config, workspace_key=workspaces[config.workspace].key)
            for name, config in settings.agents.items()
        }
        self._configs = self._configured
        self._found: dict[tuple[str, str], Found] = {}
        self._listings: dict[tuple[str, str], frozenset[str]] = {}
        self._clients: dict[str, Agent] = {}

    def __getitem__(self, name: str) -> AgentConfig:
        return self._configs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._configs)

    def __len__(self) -> int:
        return len(self._configs)

    def offered_to(self, user: str) -> list[str]:
        """Name the configured agents, and then those that the person's identity lists."""
        lister = user if self._settings.personal else SHARED
        if lister and self.workspaces.discovering:
            self.wanted_at[user] = time.monotonic()
        return [
            name
            for name, config in self._configs.items()
            if not config.is_discovered or config.id in self._listings.get((lister, config.workspace_key), ())
        ]

    def is_hidden_from(self, user: str, name: str) -> bool:
        """Tell whether only other people's sign-ins list an agent. Even its name may then be a secret."""
        config = self.get(name)
        if not (config and config.is_discovered and self._settings.personal):
            return False
        return config.id not in self._listings.get((user, config.workspace_key), ())

    def lists_any(self, user: str, workspace: Workspace) -> bool:
        return bool(self._listings.get((user, workspace.key)))

    def workspace_of(self, name: str) -> Workspace | None:
        return self.workspaces[config.workspace] if (config := self.get(name)) else None

    def workspace_key(self, name: str) -> str:
        return config.workspace_key if (config := self.get(name)) else ""

    def elsewhere_than(self, name: str) -> list[str]:
        """Name the agents that are not in this one's workspace. None are, while no agent has been chosen."""
        if name not in self or len(self.workspaces) == 1:
            return []
        key = self.workspace_key(name)
        return [other.name for other in self._configs.values() if other.workspace_key != key]

    def client(self, config: AgentConfig) -> Agent:
        """Give what speaks to an agent, which may be one that is no longer set up."""
        if self.get(config.name) != config:
            return self._build(config)
        if config.name not in self._clients:
            self._clients[config.name] = self._build(config)
        return self._clients[config.name]

    def client_of(self, run: Run) -> Agent | None:
        """Give what a run's handle may be passed to, or None if its agent is gone or has moved."""
        config = self.get(run.agent)
        return self.client(config) if config and config.workspace_key == self._asked_in(run) else None

    def link_host(self, run: Run) -> str:
        """Give the host of the workspace that a run was asked in. Links to any other show their address."""
        workspace = self.workspaces.with_key(self._asked_in(run))
        return (workspace and urlsplit(workspace.config.host).hostname) or ""

    def take_in(self, found: Iterable[Found], listings: Iterable[Listing]) -> None:
        for listing in listings:  # Many people list the same agents, whose ids are then held once.
            self._listings[listing.user, listing.workspace] = frozenset(map(sys.intern, listing.ids))
        if changed := {(each.workspace, each.id): each for each in found}:
            self._found |= changed
            self._configs = self._configured | self._discovered()
            self._clients = {name: each for name, each in self._clients.items() if name in self._configured}

    def _discovered(self) -> dict[str, AgentConfig]:
        """Leave out those that are configured, or a second name would get round their allow lists."""
        workspaces = {each.key: each.name for each in self.workspaces.discovering}
        configured_ids = {config.id for config in self._configured.values()}
        return {
            each.name: AgentConfig(
                each.name,
                "genie",
                id=each.id,
                description=each.description,
                owners=self._settings.owners,
                workspace=workspaces[each.workspace],
                workspace_key=each.workspace,
                is_discovered=True,
            )
            for each in sorted(self._found.values(), key=lambda each: each.name)
            if each.workspace in workspaces
            and each.id not in configured_ids
            and each.name not in self._configured
        }

    def _asked_in(self, run: Run) -> str:
        if run.terms:
            return run.terms.workspace
        return "" if run.handle else self.workspace_key(run.agent)  # The oldest runs may have no terms.
