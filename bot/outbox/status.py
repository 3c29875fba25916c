"""Slack's own sign that an agent is at work in a thread, which also carries its Stop button."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import structlog
from cachetools import TTLCache

from bot import metrics
from bot.model import Place
from bot.render.blocks import shorten
from bot.slack.client import Json, Slack
from bot.slack.errors import PlaceGone, SlackError, Unreachable
from bot.timers import Timers

Status = Literal["processing", "active", "suspended"]

METHOD = "agents.sessions.setStatus"
SPARE_CALLS = 4  # For a call that must be repeated, or the end of a spinner that another process started.
MAX_TITLE_CHARS = 200
STATUS_LIFETIME = 3600  # By then Slack has ended "processing" by itself, so retrying is pointless.
# The error for a workspace without this feature is not documented, so any error but these is taken for it.
ABOUT_ONE_THREAD = ("not_authorized", "user_not_found", "thread_ts_not_allowed", "invalid_arguments")

log = structlog.get_logger()


class _Outdated(Exception):
    """The run ended while its spinner waited to be sent."""


class Statuses:
    """Sends each thread's newest status, one call at a time, so that an old one never lands last."""

    def __init__(self, slack: Slack, timers: Timers) -> None:
        self._slack = slack
        self._timers = timers
        self._wanted: dict[Place, Json] = {}
        self._senders: dict[Place, asyncio.Task[None]] = {}
        self._is_at_work: dict[Place, Callable[[], bool]] = {}
        self._off_until = 0.0
        self._needs_end: TTLCache[int, bool] = TTLCache(10_000, STATUS_LIFETIME)  # By run.
        self._starting: set[int] = set()  # Runs whose start the budget may not have counted yet.

    def may_start(self, run_id: int, *, may_be_spinning: bool) -> bool:
        """Allow a spinner only if the budget has a call for it now, and one to end it and each of the others.

        A run that gets none still has its progress message, with Stop.
        """
        budget = self._slack.budgets.get(METHOD)
        may_be_spinning |= self._needs_end.pop(run_id, False)
        promised = sum(self._needs_end.values()) + len(self._starting)
        has_room = not budget or budget.left - promised - SPARE_CALLS >= 2
        self._needs_end[run_id] = has_room or may_be_spinning
        if has_room:
            self._starting.add(run_id)
        return has_room

    async def start(
        self, run_id: int, place: Place, title: str, user: str, is_at_work: Callable[[], bool]
    ) -> None:
        """Start a spinner that `may_start` has allowed, unless its run ends before Slack takes the call."""
        try:
            await self.set(place, "processing", title, user, is_at_work)
        finally:
            self._starting.discard(run_id)

    @contextmanager
    def ending(self, run_id: int) -> Iterator[bool]:
        """Tell whether a run's thread may be spinning. A call to end that is kept until the block is left."""
        try:
            yield self._needs_end.get(run_id, True)  # Another process may have started it.
        finally:
            self._needs_end.pop(run_id, None)

    async def set(
        self,
        place: Place,
        status: Status,
        title: str,
        user: str,
        is_at_work: Callable[[], bool] = lambda: True,
    ) -> None:
        if not place.thread_ts or time.monotonic() < self._off_until:
            return
        given = {"status": status, "title": shorten(title, MAX_TITLE_CHARS), "initiator_user_id": user}
        self._wanted[place] = self._wanted.get(place, {}) | {key: text for key, text in given.items() if text}
        self._is_at_work[place] = is_at_work
        if place not in self._senders:
            self._senders[place] = asyncio.create_task(self._send(place))
        await self.sent(place)

    async def sent(self, place: Place) -> None:
        """Wait until this process has no status on its way to a thread."""
        if sender := self._senders.get(place):
            await asyncio.wait([sender])

    async def close(self) -> None:
        senders = list(self._senders.values())
        for sender in senders:
            sender.cancel()
        await asyncio.gather(*senders, return_exceptions=True)

    async def _send(self, place: Place) -> None:
        sent: Json | None = None

        async def newest() -> Json:
            nonlocal sent
            sent = self._wanted[place]
            if not self._is_at_work[place]():
                raise _Outdated
            return sent | {"channel_id": place.channel, "thread_ts": place.thread_ts}

        try:
            async with self._slack.within(STATUS_LIFETIME):
                while sent is not self._wanted[place]:
                    with suppress(_Outdated):
                        await self._slack.retry(lambda: self._slack.send(METHOD, newest))
        except SlackError as error:
            if not isinstance(error, PlaceGone | Unreachable) and error.code not in ABOUT_ONE_THREAD:
                log.info("agent_status_unavailable", error=error.code)
                metrics.FALLBACKS.labels("status").inc()
                self._off_until = time.monotonic() + self._timers.refusal_memory
        finally:
            del self._wanted[place], self._is_at_work[place], self._senders[place]
