"""Who people are and who can read a channel: cached, and kept up to date by events.

Events may come late or twice, so an event never widens access. It only marks an entry as doubtful, and the
next look-up asks Slack. Entries from before a time when events may have been missed are not used.
"""

import math
import sys
import time
from collections import deque
from collections.abc import Awaitable, Callable, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from cachetools import LRUCache

from bot.model import Place
from bot.slack.cache import Cache
from bot.slack.client import Json, Slack, pages
from bot.slack.errors import PlaceGone, SlackError
from bot.slack.profiles import Channel, Person, Standing, read_channel, read_person
from bot.slack.standings import WORKSPACE, Standings
from bot.store import dms
from bot.store.database import Database
from bot.timers import Timers
from bot.urgency import Urgency, urgency

__all__ = ["EVENTS", "Channel", "Directory", "Person", "Standing"]

V = TypeVar("V")

MEMBER_EVENTS = ("member_joined_channel", "member_left_channel")
PERSON_EVENTS = ("user_change", "team_join")
GROUP_EVENT = "subteam_members_changed"
CHANNEL_EVENTS = (
    "channel_shared",
    "channel_unshared",
    *(f"{kind}_{change}" for kind in ("channel", "group") for change in ("archive", "unarchive", "left")),
)
EVENTS = (*MEMBER_EVENTS, *PERSON_EVENTS, GROUP_EVENT, *CHANNEL_EVENTS, "channel_id_changed")

MAX_THREAD_REPLIES = 100


@dataclass(slots=True)
class _Members:
    listed: frozenset[str]
    joined: set[str] = field(default_factory=set)  # By events since the listing began.
    left: set[str] = field(default_factory=set)

    def note(self, user: str, *, joined: bool) -> None:
        if joined:
            self.joined.add(user)
        else:
            self.joined.discard(user)
            self.left.add(user)


class Directory:
    """Each look-up raises SlackError if it cannot be made in good time."""

    EVENTS = EVENTS

    def __init__(self, slack: Slack, timers: Timers, database: Database | None = None) -> None:
        self.hears_events: Callable[[], bool] = lambda: True
        self._events_missed_until = 0.0
        self._slack = slack
        self._timers = timers
        self._database = database
        self._standings = Standings(slack, timers)
        self._people = self._standings.people
        self._channels = Cache(self._fetch_channel, timers, 10_000)
        self._members = Cache(self._fetch_members, timers, 300_000, lambda found: 20 + len(found.listed))
        self._groups = Cache(self._fetch_group, timers, 200_000, lambda found: 20 + len(found))
        self._group_names = Cache(self._fetch_group_names, timers, 1)
        rarely = {"directory_refresh": timers.admins_refresh, "directory_expiry": math.inf}
        self._admins = Cache(self._fetch_admins, timers.model_copy(update=rarely), 1)
        self._dms = Cache(self._fetch_dm, timers.model_copy(update={"directory_refresh": math.inf}), 20_000)
        self._caches: tuple[Cache[Any], ...] = (
            *(self._people, self._channels, self._members),
            *(self._groups, self._group_names, self._standings.rosters, self._admins, self._dms),
        )
        self._last_digested: LRUCache[str, str] = LRUCache(20_000)  # Each person's last `mark`.

    async def person(self, id: str) -> Person:
        return await self._get(self._people, id)

    async def standing(self, id: str) -> Standing:
        return await self._standings.of(id, self.heard_since())

    async def channel(self, id: str) -> Channel:
        """Describe a channel. One that the bot cannot see is private, with the bot outside it."""
        return await self._get(self._channels, id)

    async def group(self, id: str) -> Set[str]:
        return await self._get(self._groups, id)

    async def group_name(self, id: str) -> str:
        return (await self._get(self._group_names, WORKSPACE)).get(id, "")

    async def admins(self) -> frozenset[str]:
        """List the workspace's admins as they were up to hours ago. The first listing can take minutes."""
        return await self._admins.get(WORKSPACE)

    async def dm(self, user: str) -> str:
        return await self._dms.get(user)

    async def members(self, channel: str) -> Set[str]:
        """List those who are certainly in a channel."""

        async def look_up(since: float) -> Set[str]:
            members = await self._members.get(channel, since)
            if members.joined or members.left:
                members = await self._members.reload(channel, since)
            return members.listed - members.left if members.left else members.listed

        return await self._without_gap(look_up)

    async def has_outsider(self, channel: str, *, max_age: float = math.inf) -> bool:
        """Tell whether a guest, or someone from another organisation, may be in a channel.

        With nothing known, a large channel takes minutes. Only work that can wait is given that long.
        """
        oldest, timers = time.monotonic() - max_age, self._timers
        patience = timers.slack_patience if urgency.get() is Urgency.NOW else timers.access_patience
        async with self._slack.within(patience):
            return await self._without_gap(lambda since: self._has_outsider(channel, max(since, oldest)))

    async def thread(self, place: Place, *, oldest: str | None = None) -> list[Json]:
        """Read a thread's parent and its latest replies, oldest first."""
        parent: list[Json] = []
        replies: deque[Json] = deque(maxlen=MAX_THREAD_REPLIES)
        async with self._slack.within():
            async for page in pages(
                self._slack.ask,
                "conversations.replies",
                "messages",
                channel=place.channel,
                ts=place.thread_ts,
                oldest=oldest,
            ):
                for message in page:
                    if message.get("ts") == place.thread_ts:  # It heads every page.
                        parent = [message]
                    else:
                        replies.append(message)
        return [*parent, *replies]

    async def message(self, channel: str, ts: str, thread_ts: str | None = None) -> Json | None:
        """Read one message, if it still stands."""
        only_it: Json = {"oldest": ts, "latest": ts, "inclusive": True}
        with suppress(PlaceGone):
            reply = await self._slack.ask(
                "conversations.replies", channel=channel, ts=thread_ts or ts, **only_it
            )
            for message in reply.get("messages") or ():
                if message.get("ts") == ts and message.get("subtype") != "tombstone":
                    return dict(message)
        return None

    async def permalink(self, channel: str, ts: str) -> str:
        return str((await self._slack.ask("chat.getPermalink", channel=channel, message_ts=ts))["permalink"])

    def apply(self, event: Json) -> None:
        """Update the caches from one of EVENTS, or from its digest."""
        match self._essentials(event):
            case {"type": kind, "channel": channel, "user": user} if user != self._slack.me.user_id:
                self._members.patch(channel, lambda found: found.note(user, joined=kind == MEMBER_EVENTS[0]))
            case {"channel": channel}:
                self.forget_channel(channel)
            case {"subteam_id": group}:
                self._groups.forget(group)
            case {"user": user, "mark": mark, "standing": standing}:
                self._people.forget(user, unless=lambda person: bool(person.mark == mark))
                self._standings.doubt(user, Standing(standing))
                if self._last_digested.get(user) != mark:
                    self._last_digested.pop(user, None)

    def digest(self, event: Json) -> Json | None:
        """Trim an event to what another replica must apply, if anything."""
        digest = self._essentials(event)
        # Most user_change events only set a status, and need not be passed on. Compare with the last digest,
        # not with our cache, which may be newer than another replica's.
        if digest and "mark" in digest:
            if (
                digest["standing"] == Standing.MEMBER
                and self._last_digested.get(digest["user"]) == digest["mark"]
            ):
                return None
            self._last_digested[digest["user"]] = digest["mark"]
        return digest

    def recheck_channel(self, id: str) -> None:
        """Start to reload a channel, since no event says when another organisation is invited to it."""
        self._channels.refresh_if_older(id, self._timers.channel_recheck)

    def forget_channel(self, id: str) -> None:
        self._channels.forget(id)
        self._members.forget(id)

    def note_gap(self, seconds: float = 0) -> None:
        """Note that events may have been missed until now, and may be for some seconds more."""
        self._events_missed_until = max(self._events_missed_until, time.monotonic() + seconds)
        self._last_digested.clear()

    async def close(self) -> None:
        for cache in self._caches:
            await cache.close()

    @property
    def is_current(self) -> bool:
        """Tell whether events are arriving, so that what is learnt now will be kept true."""
        return self.hears_events() and time.monotonic() >= self._events_missed_until

    def heard_since(self) -> float:
        """Give the time since which no event can have been missed."""
        now = time.monotonic()
        return min(now, self._events_missed_until) if self.hears_events() else now

    def _essentials(self, event: Json) -> Json | None:
        kind = event.get("type")
        if kind in PERSON_EVENTS and isinstance(event.get("user"), dict):
            person = read_person(event["user"], self._slack.me)
            return {"type": kind, "user": person.id, "standing": person.standing.value, "mark": person.mark}
        fields = {
            **dict.fromkeys(MEMBER_EVENTS, ("channel", "user")),
            **dict.fromkeys(PERSON_EVENTS, ("user", "standing", "mark")),
            **dict.fromkeys(CHANNEL_EVENTS, ("channel",)),
            GROUP_EVENT: ("subteam_id",),
        }.get(str(kind))
        if not fields or not all(isinstance(event.get(name), str) for name in fields):
            return None
        return {"type": kind} | {name: event[name] for name in fields}

    async def _get(self, cache: Cache[V], key: str) -> V:
        return await self._without_gap(partial(cache.get, key))

    async def _without_gap(self, look_up: Callable[[float], Awaitable[V]]) -> V:
        """Make a look-up again if events may have been missed while it went on.

        While no events arrive at all, a quick look-up is the best that can be had.
        """
        while True:
            began, since, was_current = time.monotonic(), self.heard_since(), self.is_current
            found = await look_up(since)
            is_quick = time.monotonic() - began <= self._timers.slack_patience
            if self.heard_since() == since or (is_quick and not (was_current or self.is_current)):
                return found

    async def _has_outsider(self, channel: str, since: float) -> bool:
        while True:
            members = await self._members.get(channel, since)
            # People join and change while we learn. So the verdict is on all of them, with no wait in it.
            found = self._standings.sort(members.listed | members.joined, since)
            if found.outsiders - members.left:
                return True
            if found.outsiders:  # An event says that they have left, but only Slack's listing is believed.
                await self._members.reload(channel, since)
            elif found.unknown:
                await self._standings.learn(found.unknown, since)
            else:
                return False

    async def _fetch_channel(self, id: str) -> Channel:
        try:
            return read_channel((await self._slack.ask("conversations.info", channel=id))["channel"])
        except PlaceGone:
            return Channel(id)

    async def _fetch_members(self, channel: str) -> _Members:
        listing = pages(self._slack.ask, "conversations.members", "members", channel=channel)
        return _Members(frozenset([sys.intern(id) async for page in listing for id in page]))

    async def _fetch_group(self, id: str) -> frozenset[str]:
        for team in await self._slack.workspaces():
            try:
                reply = await self._slack.ask("usergroups.users.list", usergroup=id, team_id=team)
                return frozenset(reply["users"])
            except SlackError as error:
                if error.code != "no_such_subteam":
                    raise
        return frozenset()

    async def _fetch_group_names(self, _: str) -> dict[str, str]:
        replies = [
            await self._slack.ask("usergroups.list", team_id=team) for team in await self._slack.workspaces()
        ]
        return {group["id"]: group.get("name") or "" for reply in replies for group in reply["usergroups"]}

    async def _fetch_admins(self, _: str) -> frozenset[str]:
        return frozenset((await self._standings.roster(-math.inf)).admins)

    async def _fetch_dm(self, user: str) -> str:
        database, bot = self._database, self._slack.me.user_id
        if database and (stored := await database.read(dms.get, user, bot)):
            return stored
        channel = str((await self._slack.ask("conversations.open", users=user))["channel"]["id"])
        if database:
            await database.write(dms.add, user, bot, channel)
        return channel
