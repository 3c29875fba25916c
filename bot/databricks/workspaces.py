"""The workspaces that are set up, each with a client and connections of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bot.databricks.client import Databricks
from bot.model import DEFAULT_WORKSPACE
from bot.settings import Settings
from bot.settings.workspaces import WorkspaceConfig


@dataclass(frozen=True, slots=True)
class Workspace:
    config: WorkspaceConfig
    key: str  # What stored rows know it by. See `store/workspaces.py`.
    databricks: Databricks
    label: str  # Its name, for people and for the audit record. Empty if there is only the default one.

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def title(self) -> str:
        """Name it as in "Sign in to ..."."""
        return f"Databricks ({self.label})" if self.label else "Databricks"

    @property
    def for_audit(self) -> dict[str, Any]:
        return {"workspace": self.label} if self.label else {}


class Workspaces(Mapping[str, Workspace]):
    """By name."""

    def __init__(self, settings: Settings, keys: Mapping[str, str]) -> None:
        has_names = list(settings.workspaces) != [DEFAULT_WORKSPACE]
        self._by_name = {
            name: Workspace(
                config,
                keys[name],
                Databricks(config.host, settings.timers, workspace_id=config.workspace_id),
                name if has_names else "",
            )
            for name, config in settings.workspaces.items()
        }

    def __getitem__(self, name: str) -> Workspace:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    @property
    def discovering(self) -> list[Workspace]:
        return [each for each in self.values() if each.config.discover]

    def with_key(self, key: str, likely: str = "") -> Workspace | None:
        """Find a workspace that is still set up. It can be set up twice, so the `likely` name goes first."""
        found = {each.name: each for each in self.values() if each.key == key}
        return found.get(likely) or next(iter(found.values()), None)

    async def close(self) -> None:
        for workspace in self.values():
            await workspace.databricks.close()
