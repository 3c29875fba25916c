"""The stand-in as a whole: its server, the running of the workspace, and ways to wait and look."""

import asyncio
import contextlib
import io
import json
import time
import zipfile
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from aiohttp import web

from bot.sandbox.slack.api import Api, Call
from bot.sandbox.slack.content import Shown
from bot.sandbox.slack.model import (
    APP_ID,
    PARTNER_TEAM_ID,
    TEAM_ID,
    Channel,
    ChannelKind,
    Delivery,
    File,
    Message,
    Role,
    Sharing,
    Timing,
    User,
)
from bot.sandbox.slack.person import Person, tried
from bot.sandbox.slack.shapes import Json
from bot.sandbox.slack.workspace import Workspace

T = TypeVar("T")
MAX_UPLOAD_BYTES = 1024**3
RECHECK_SECONDS = 0.05


class FakeSlack(Workspace):
    """The `add_*` methods set the scene and tell the app nothing. The async ones send it events."""

    def __init__(
        self,
        manifest: Json | None = None,
        *,
        timing: Timing | None = None,
        rate_limits: bool = False,
        grid: bool = False,
    ) -> None:
        super().__init__(manifest, timing or Timing(), grid=grid)
        self.api = Api(self, rate_limits=rate_limits)
        app = web.Application(client_max_size=MAX_UPLOAD_BYTES)
        app.add_routes([*self.api.routes(), web.get("/link", self.sender.serve_socket)])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, max_line_size=65_536)

    async def start(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def stop(self) -> None:
        self.faults.clear()
        await self.sender.close()
        await self._runner.cleanup()

    async def __aenter__(self) -> Self:
        return await self.start()

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    def env(self, *, http: bool = False) -> dict[str, str]:
        """Give the app's settings: for Socket Mode, unless `http` is set or `use_http` was called."""
        env = {"SLACK_API_URL": f"{self.url}/api/", "SLACK_BOT_TOKEN": self.install.bot_token}
        if http or self.sender.urls:
            return env | {"SLACK_SIGNING_SECRET": self.install.signing_secret}
        return env | {"SLACK_APP_TOKEN": self.install.app_token}

    def use_http(self, *urls: str) -> None:
        """Post signed payloads, each to any one of these addresses, in place of Socket Mode."""
        if any(urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1") for url in urls):
            raise ValueError("The stand-in posts to loopback only.")
        self.sender.urls = list(urls)

    def add_person(
        self, name: str, role: Role = "member", *, id: str = "", email: str | None = "", tz: str = "UTC"
    ) -> Person:
        """Add a person or another bot. The email is made from the name, unless given or None."""
        if role == "colleague" and not self.enterprise_id:
            raise ValueError("Colleagues from other workspaces need FakeSlack(grid=True).")
        person = Person(
            id or self.new_id("W" if role == "colleague" else "U"), name, role, email, tz, slack=self
        )
        if email == "" and role != "bot":
            person.email = f"{person.handle}@{'partner.example' if role == 'external' else 'example.com'}"
        self.users[person.id] = person
        return person

    def add_channel(
        self,
        name: str,
        members: Iterable[User] = (),
        *,
        kind: ChannelKind = "public",
        sharing: Sharing | None = None,
        with_bot: bool = True,
        id: str = "",
    ) -> Channel:
        everyone = {user.id: user for user in [*members, *([self.bot] if with_bot else [])]}
        channel = Channel(id or self.new_id("D" if kind == "im" else "C"), name, kind, everyone, sharing)
        self.channels[channel.id] = channel
        return channel

    def add_group(self, members: Iterable[User] = (), *, id: str = "", name: str = "Group") -> str:
        """Add a user group, and return its id."""
        self.groups[id := id or self.new_id("S")] = [user.id for user in members]
        self.group_names[id] = name
        return id

    async def join(self, channel: Channel, user: User) -> list[Delivery]:
        channel.members[user.id] = user
        return await tried(self.emit(_membership("member_joined_channel", channel, user), channel))

    async def leave(self, channel: Channel, user: User) -> list[Delivery]:
        del channel.members[user.id]
        if user is self.bot:
            return await tried(self.emit(_channel_event("left", channel)))
        return await tried(self.emit(_membership("member_left_channel", channel, user), channel))

    async def share(self, channel: Channel) -> list[Delivery]:
        """Make it a Slack Connect channel."""
        channel.sharing = "external"
        event = {"type": "channel_shared", "channel": channel.id, "connected_team_id": PARTNER_TEAM_ID}
        return await tried(self.emit(event, channel))

    async def change_id(self, channel: Channel) -> list[Delivery]:
        """Give a channel a new id, as sharing does to an old private one. The old id is then unknown."""
        old, channel.id = channel.id, self.new_id("C")
        self.channels[channel.id] = self.channels.pop(old)
        event = {"type": "channel_id_changed", "old_channel_id": old, "new_channel_id": channel.id}
        return await tried(self.emit(event, channel))

    async def limit_events(self) -> Delivery:
        """Tell the app that its events are being dropped this minute."""
        body = {"type": "app_rate_limited", "team_id": TEAM_ID, "minute_rate_limited": int(time.time())}
        await self.sender.send(delivery := Delivery("events_api", body | {"api_app_id": APP_ID})).wait()
        return delivery

    async def unshare(self, channel: Channel) -> list[Delivery]:
        channel.sharing = None
        event = {"type": "channel_unshared", "channel": channel.id, "is_ext_shared": False}
        return await tried(self.emit(event | {"previously_connected_team_id": PARTNER_TEAM_ID}, channel))

    async def archive(self, channel: Channel, *, undo: bool = False) -> list[Delivery]:
        channel.archived = not undo
        return await tried(self.emit(_channel_event("unarchive" if undo else "archive", channel), channel))

    async def change_user(self, user: User, **changes: Any) -> list[Delivery]:
        """Change a user's `role`, `deleted`, `email`, `tz` or `name`."""
        vars(user).update(changes)
        return await tried(self.emit({"type": "user_change", "user": self.profile(user)}))

    async def change_group(
        self, group: str, *, add: Iterable[User] = (), remove: Iterable[User] = ()
    ) -> list[Delivery]:
        added, removed = [user.id for user in add], [user.id for user in remove]
        self.groups[group] = [user for user in self.groups[group] + added if user not in removed]
        event = {"type": "subteam_members_changed", "subteam_id": group, "team_id": TEAM_ID}
        return await tried(self.emit({**event, "added_users": added, "removed_users": removed}))

    async def redeliver(self, what: Message | Delivery, *, attempt: int = 1) -> list[Delivery]:
        """Send a payload, or all the events of a person's message, again."""
        copies = [
            Delivery(d.kind, d.body) for d in (what.deliveries if isinstance(what, Message) else [what])
        ]
        return await tried([(copy, self.sender.send(copy, first_attempt=attempt)) for copy in copies])

    @property
    def connections(self) -> int:
        return len(self.sender.sockets)

    async def connected(self, count: int = 1, timeout: float = 30) -> None:
        await self.until(lambda: self.connections >= count, timeout)

    async def refresh_sockets(self, reason: str = "refresh_requested") -> None:
        await self.sender.ask_to_reconnect(reason)

    async def drop_sockets(self) -> None:
        await self.sender.hang_up(self.sender.sockets)

    @property
    def calls(self) -> list[Call]:
        return self.api.calls

    def calls_to(self, method: str) -> list[Call]:
        return self.api.by_method[method]

    @property
    def deliveries(self) -> list[Delivery]:
        return self.sender.deliveries

    def ever_shown(self, where: Channel | User) -> str:
        """Join all that was ever open to a whole channel, or to one person anywhere, to search for leaks.

        It holds every version of every message, with fallback text, metadata, button values and files.
        """
        shown: list[Shown]
        if isinstance(where, Channel):
            shown = [message for message in where.log.values() if not message.only_for]
        else:
            messages = (message for channel in self.channels.values() for message in channel.log.values())
            shown = [*(message for message in messages if message.meant_for(where)), *where.views]
        return "\n".join(text for each in shown for text in self._traces(each))

    def _traces(self, shown: Shown) -> Iterable[str]:
        for version in shown.versions:
            yield from (version.fallback, version.text, json.dumps(version.blocks, ensure_ascii=False))
            yield from (_inside(self.files[i.source]) for i in version.images if i.source in self.files)
        if isinstance(shown, Message):
            yield json.dumps(shown.metadata or "", ensure_ascii=False)
            yield shown.session.title if shown.session else ""
            yield from map(_inside, shown.files)

    async def until(
        self, predicate: Callable[[], T | None], timeout: float = 20, *, thread: Message | None = None
    ) -> T:
        """Wait for the predicate to give something true, and return that.

        It is tried at every change, and now and then for the sake of state outside Slack.
        With `thread` it is tried only when that thread changes, which keeps thousands of waits cheap.
        """
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not (result := predicate()):
                    change = self.next_change(thread)
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(None if thread else RECHECK_SECONDS):
                            await change.wait()
                return result
        raise AssertionError(f"Still not so after {timeout} s.\n{self.describe(thread)}")

    def describe(self, thread: Message | None = None) -> str:
        """Sum up the recent state, for a failing test."""
        everything = (message for channel in self.channels.values() for message in channel.log.values())
        messages = [thread.root, *thread.root.children] if thread else sorted(everything, key=lambda m: m.ts)
        sections: dict[str, list[Any]] = {
            "Messages": messages,
            "Views": list(self.views.values())[-3:],
            "Calls": [
                " ".join([call.method, call.error or "ok", *call.details]) for call in self.calls[-20:]
            ],
            "Not acknowledged": [
                json.dumps(d.body.get("event", d.body))[:200] for d in self.deliveries[-50:] if not d.acked
            ],
        }
        lines = [f"Open sockets: {self.connections}"]
        for title, items in sections.items():
            lines += [f"{title}:", *(f"  {item}" for item in items[-20:])] if items else []
        return "\n".join(lines)


def _channel_event(change: str, channel: Channel) -> Json:
    return {"type": f"{'channel' if channel.kind == 'public' else 'group'}_{change}", "channel": channel.id}


def _membership(kind: str, channel: Channel, user: User) -> Json:
    channel_type = "C" if channel.kind == "public" else "G"
    return {
        "type": kind,
        "user": user.id,
        "channel": channel.id,
        "channel_type": channel_type,
        "team": user.team_id,
    }


def _inside(file: File) -> str:
    text = file.text
    if zipfile.is_zipfile(stream := io.BytesIO(file.data)):  # A workbook hides its cells in an archive.
        with zipfile.ZipFile(stream) as archive:
            text = "\n".join(archive.read(name).decode(errors="replace") for name in archive.namelist())
    return f"{file.name}\n{file.title}\n{text}"
