"""The state of the workspace, and the events that changes to it give rise to."""

import asyncio
import itertools
import time
import weakref
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.sandbox.slack.content import Content
from bot.sandbox.slack.events import PayloadSender
from bot.sandbox.slack.faults import Faults
from bot.sandbox.slack.install import Install
from bot.sandbox.slack.model import (
    APP_ID,
    BOT_USER_ID,
    ENTERPRISE_ID,
    TEAM_ID,
    Channel,
    Delivery,
    File,
    Message,
    Timing,
    User,
    View,
)
from bot.sandbox.slack.shapes import Json


@dataclass
class Grant:
    """What a trigger id or a response URL stands for."""

    user: User
    issued_at: float
    channel: Channel | None = None
    message: Message | None = None
    uses: int = 0


class Workspace:
    def __init__(self, manifest: Json | None, timing: Timing, *, grid: bool) -> None:
        self.url = ""
        self.socket_url = ""  # Where the sockets are, if not at `url`. Slack has them on another host.
        self.install = Install(manifest)
        self.timing = timing
        self.faults = Faults()
        self.sender = PayloadSender(self.install, timing, self.faults, self.changed)
        self.enterprise_id = ENTERPRISE_ID if grid else None
        self.bot = User(BOT_USER_ID, self.install.bot_name, "bot")
        self.users: dict[str, User] = {BOT_USER_ID: self.bot}
        self.channels: dict[str, Channel] = {}
        self.groups: dict[str, list[str]] = {}
        self.group_names: dict[str, str] = {}
        self.files: dict[str, File] = {}
        self.views: dict[str, View] = {}
        self.triggers: dict[str, Grant] = {}
        self.response_urls: dict[str, Grant] = {}
        self._dms: dict[str, Channel] = {}
        self._serial = itertools.count(1)
        self._last_microsecond = 0
        self._watchers: weakref.WeakValueDictionary[Message | None, asyncio.Event] = (
            weakref.WeakValueDictionary()
        )

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._serial):010X}"

    def new_ts(self) -> str:
        self._last_microsecond = max(self._last_microsecond + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._last_microsecond, 1_000_000))

    def next_change(self, thread: Message | None = None) -> asyncio.Event:
        """Get an event that is set at the next change to a thread, or to anything."""
        return self._watchers.setdefault(thread and thread.root, asyncio.Event())

    def changed(self, message: Message | None = None) -> None:
        for key in (None, message and message.root):
            if watcher := self._watchers.pop(key, None):
                watcher.set()

    def dm_with(self, user: User) -> Channel:
        if user.id not in self._dms:
            channel = Channel(
                self.new_id("D"), f"dm-{user.handle}", "im", {user.id: user, BOT_USER_ID: self.bot}
            )
            channel.sharing = "external" if user.role == "external" else None
            self._dms[user.id] = self.channels[channel.id] = channel
        return self._dms[user.id]

    def profile(self, user: User) -> Json:
        profile = {"real_name": user.name, "display_name": user.name, "team": user.team_id}
        if user.email and "users:read.email" in self.install.scopes:
            profile["email"] = user.email
        body: Json = {"id": user.id, "team_id": user.team_id, "name": user.handle, "profile": profile}
        body |= {"deleted": user.deleted, "is_bot": user.role == "bot"}
        if user.role == "external":
            return body
        offset = datetime.now(ZoneInfo(user.tz)).utcoffset()
        body |= {
            "real_name": user.name,
            "tz": user.tz,
            "tz_offset": int(offset.total_seconds()) if offset else 0,
        }
        body |= {"is_admin": user.role in ("admin", "owner"), "is_owner": user.role == "owner"}
        body |= {
            "is_restricted": "guest" in user.role,
            "is_ultra_restricted": user.role == "single_channel_guest",
        }
        if self.enterprise_id:
            body["enterprise_user"] = {
                "id": user.id,
                "enterprise_id": self.enterprise_id,
                "teams": [user.team_id],
            }
        return body

    def emit(self, event: Json, channel: Channel | None = None) -> list[tuple[Delivery, asyncio.Event]]:
        """Send an event if the app hears its kind, and return each copy with the signal from `send`."""
        name = f"message.{channel.scope_family}" if channel and event["type"] == "message" else event["type"]
        if not self.install.hears(name) or (channel and not channel.has_bot):
            return []
        authorization = {"enterprise_id": self.enterprise_id, "team_id": TEAM_ID, "user_id": BOT_USER_ID}
        body = {
            "type": "event_callback",
            "team_id": TEAM_ID,
            "api_app_id": APP_ID,
            "event_id": self.new_id("Ev"),
            "event_time": int(time.time()),
            "is_ext_shared_channel": bool(channel and channel.sharing == "external"),
            "authorizations": [authorization | {"is_bot": True, "is_enterprise_install": False}],
            "event": {"event_ts": event.get("ts") or self.new_ts(), **event},
        } | ({"enterprise_id": self.enterprise_id} if self.enterprise_id else {})
        copies = [Delivery("events_api", body) for _ in range(1 + self.faults.copies_of_event())]
        return [(copy, self.sender.send(copy)) for copy in copies]

    def add(self, message: Message) -> Message:
        """Put a message in its place, without telling the app."""
        message.channel.log[message.ts] = message
        if message.parent:
            message.parent.children.append(message)
        if not message.only_for:
            message.notified = self._alerted_by(message)
            if not message.parent:
                message.channel.roots.append(message)
        elif not message.invisible:
            message.only_for.ephemerals.append(message)
        self.changed(message)
        return message

    def _alerted_by(self, message: Message) -> set[str]:
        mentions, members = message.mentions, message.channel.members
        alerted = {user for mention in mentions for user in self.groups.get(mention, [mention])}
        if message.channel.kind in ("im", "mpim") or mentions & {"here", "channel", "everyone"}:
            alerted.update(members)
        if message.parent:
            alerted.update(each.author.id for each in (message.parent, *message.parent.replies))
        return {user for user in alerted if user in members} - {message.author.id}

    def message_event(self, message: Message) -> Json:
        event = message.wire() | {"channel": message.channel.id, "channel_type": message.channel.event_type}
        if message.channel.sharing in ("external", "org"):
            event |= {"user_team": message.author.team_id, "source_team": message.author.team_id}
        return event

    def publish(self, message: Message) -> Message:
        """Add one of the app's messages. Those that all can see come back to it as events."""
        self.add(message)
        if not message.only_for:
            self.emit(self.message_event(message), message.channel)
        return message

    def revise(self, message: Message, content: Content) -> list[tuple[Delivery, asyncio.Event]]:
        before = message.wire()
        message.versions.append(content)
        return self._announce(message, before, {"subtype": "message_changed", "message": message.wire()})

    def remove(self, message: Message) -> list[tuple[Delivery, asyncio.Event]]:
        before = message.wire()
        message.deleted = True
        if message.only_for and message in message.only_for.ephemerals:
            message.only_for.ephemerals.remove(message)
        if message.replies:
            return self._announce(message, before, {"subtype": "message_changed", "message": message.wire()})
        return self._announce(message, before, {"subtype": "message_deleted", "deleted_ts": message.ts})

    def _announce(self, message: Message, before: Json, change: Json) -> list[tuple[Delivery, asyncio.Event]]:
        self.changed(message)
        if message.only_for:
            return []
        channel = message.channel
        event = {"type": "message", "hidden": True, "ts": self.new_ts(), "previous_message": before}
        return self.emit(
            event | change | {"channel": channel.id, "channel_type": channel.event_type}, channel
        )
