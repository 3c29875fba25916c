"""Slack's own sign that an agent is at work in a thread, which also carries its Stop button."""

import asyncio
import time
from typing import Literal

import structlog

from bot import metrics
from bot.model import Place
from bot.render.blocks import shorten
from bot.slack.client import Json, Slack
from bot.slack.errors import PlaceGone, SlackError, Unreachable
from bot.timers import Timers

Status = Literal["processing", "active", "suspended"]

MAX_TITLE_CHARS = 200
STATUS_LIFETIME = 3600  # By then Slack has ended "processing" by itself, so retrying is pointless.
# The error for a workspace without this feature is not documented, so any error but these is taken for it.
ABOUT_ONE_THREAD = ("not_authorized", "user_not_found", "thread_ts_not_allowed", "invalid_arguments")

log = structlog.get_logger()


class Statuses:
    """Sends each thread's newest status, one call at a time, so that an old one never lands last."""

    def __init__(self, slack: Slack, timers: Timers) -> None:
        self._slack = slack
        self._timers = timers
        self._wanted: dict[Place, Json] = {}
        self._senders: dict[Place, asyncio.Task[None]] = {}
        self._off_until = 0.0

    async def set(self, place: Place, status: Status, title: str, user: str) -> None:
        if not place.thread_ts or time.monotonic() < self._off_until:
            return
        given = {"status": status, "title": shorten(title, MAX_TITLE_CHARS), "initiator_user_id": user}
        self._wanted[place] = self._wanted.get(place, {}) | {key: text for key, text in given.items() if text}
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
            return sent | {"channel_id": place.channel, "thread_ts": place.thread_ts}

        try:
            async with self._slack.within(STATUS_LIFETIME):
                while sent is not self._wanted[place]:
                    await self._slack.retry(lambda: self._slack.send("agents.sessions.setStatus", newest))
        except SlackError as error:
            if not isinstance(error, PlaceGone | Unreachable) and error.code not in ABOUT_ONE_THREAD:
                log.info("agent_status_unavailable", error=error.code)
                metrics.FALLBACKS.labels("status").inc()
                self._off_until = time.monotonic() + self._timers.refusal_memory
        finally:
            del self._wanted[place], self._senders[place]
