"""Settings made in Slack, held in memory. They lag those of other replicas by at most a tick."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection

from bot.slack.directory import Directory
from bot.store import audit, controls, signins
from bot.store.database import Database

SLACK = "slack"  # Stands in the audit record for a change that no person made.


class Mode(StrEnum):
    """What an admin has decided for a channel."""

    DEFAULT = "default"
    OPEN = "open"
    PRIVATE = "private"
    OFF = "off"


class Controls:
    def __init__(self, database: Database, directory: Directory) -> None:
        self._database = database
        self._directory = directory
        self._values: dict[tuple[str, str], str | None] = {}
        self._seen = 0
        self.followers: dict[str, Callable[[dict[str, Any]], None]] = {}  # For other changes, by type.

    @property
    def paused(self) -> bool:
        return bool(self._values.get(("paused", "")))

    def mode(self, channel: str) -> Mode:
        return Mode(self._of_channel("mode", channel) or Mode.DEFAULT)

    def agent(self, channel_or_user: str) -> str | None:
        return self._of_channel("agent", channel_or_user)

    def current_id(self, channel: str) -> str:
        """Give the id that a channel has now. Sharing gives some private channels a new one."""
        return self._values.get(("new_id", channel)) or channel

    async def load(self) -> None:
        self._seen, self._values = await self._database.read(controls.everything)

    async def refresh(self) -> None:
        """Catch up with what other replicas were told. `Access` does so before each decision."""
        if self._database.is_sqlite:
            return
        for number, change in await self._database.read(controls.changes_after, self._seen):
            if number > self._seen:  # Another refresh may have got here first.
                self._seen = number
                self._apply(change)

    async def set(self, name: str, scope: str, value: str | None, *, by: str) -> None:
        change = {"type": "control", "name": name, "scope": scope, "value": value}

        def store(connection: Connection) -> None:
            controls.publish(connection, change)
            controls.set_value(connection, name, scope, value)
            audit.record(connection, "setting", by, setting=name, scope=scope, value=value)

        await self._database.write(store)
        if self._database.is_sqlite:
            self._apply(change)
        else:  # In the database's order, or it could undo a later change made on another replica.
            await self.refresh()

    async def notice(self, event: dict[str, Any]) -> None:
        """Take in a change to the workspace's people or channels, and pass it on."""
        self._directory.apply(event)
        if not self._database.is_sqlite and (digest := self._directory.digest(event)):
            await self._database.write(controls.publish, digest)
        match event:
            case {"type": "user_change", "user": {"id": str(user), "deleted": True}}:
                await self._database.write(signins.sign_out, user, cause="deactivated")
            case {"type": "channel_id_changed", "old_channel_id": str(old), "new_channel_id": str(new)}:
                await self._follow_channel(old, new)

    async def _follow_channel(self, old: str, new: str) -> None:
        await self.refresh()
        for name in ("mode", "agent"):
            if (name, old) in self._values and (name, new) not in self._values:
                await self.set(name, new, self._values[name, old], by=SLACK)
        await self.set("new_id", old, new, by=SLACK)

    def _of_channel(self, name: str, channel: str) -> str | None:
        return self._values.get((name, self.current_id(channel)))

    def _apply(self, change: dict[str, Any]) -> None:
        if change["type"] == "control":
            self._values[change["name"], change["scope"]] = change["value"]
        else:
            self.followers.get(change["type"], self._directory.apply)(change)
