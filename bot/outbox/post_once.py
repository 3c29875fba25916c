"""Post one message exactly once, although Slack has no idempotency key.

Each message carries its intent's token as metadata. After a lost reply, the thread is searched for the token.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import structlog

from bot.render.blocks import Message
from bot.slack.client import NO_UNFURLS, Json, Slack, content, pages
from bot.slack.errors import NotSent, PlaceGone, SlackError, Unreachable
from bot.store.posts import Intent
from bot.timers import Timers

T = TypeVar("T")
Compose = Callable[[], Awaitable[Message]]  # Awaited right before each request.

EVENT_TYPE = "geniebot_post"  # With a dot in it, Slack would drop the metadata and only warn.
MAX_INTERNAL_ERRORS = 8
CLOCK_SKEW = 900  # Seconds by which our clock may be ahead of Slack's.

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Posted:
    channel: str
    ts: str


class Poster:
    def __init__(self, slack: Slack, timers: Timers) -> None:
        self._slack = slack
        self._timers = timers

    async def post(self, intent: Intent, compose: Compose, *, rank: float = 0) -> str:
        """Post a message that is not yet in Slack, through any outage, and return its ts."""
        place = intent.place

        async def arguments(compose: Compose) -> Json:
            return {
                **content(await compose()),
                **NO_UNFURLS,
                "channel": place.channel,
                "thread_ts": place.thread_ts,
                "metadata": {"event_type": EVENT_TYPE, "event_payload": {"token": intent.token}},
            }

        async def attempt(compose: Compose) -> str:
            try:
                reply = await self._slack.send(
                    "chat.postMessage", lambda: arguments(compose), channel=place.channel, rank=rank
                )
            except Unreachable as error:
                if isinstance(error, NotSent) or not (ts := await self.find(intent)):
                    raise
                return ts
            if place.thread_ts and "message" in reply and not reply["message"].get("thread_ts"):
                # The parent was deleted, and Slack has put the reply at channel level.
                await self.delete(place.channel, reply["ts"])
                raise PlaceGone("thread_not_found")
            return str(reply["ts"])

        return await self._retry(attempt, compose)

    async def find(self, intent: Intent) -> str | None:
        """Find the ts of a message that may or may not have been posted."""
        message = await self.find_message(intent)
        return str(message["ts"]) if message else None

    async def find_message(self, intent: Intent) -> Json | None:
        """If Slack refuses the search, give None: posting a message twice is better than losing it."""
        await asyncio.sleep(self._timers.read_back)
        place = intent.place
        try:
            if place.thread_ts:
                return await self._search("conversations.replies", intent, ts=place.thread_ts)
            return await self._search("conversations.history", intent)
        except SlackError as error:
            if error.code != "thread_not_found":
                log.warning("read_back_refused", error=error.code)
                return None
        with suppress(SlackError):
            if stray := await self._search("conversations.history", intent):
                await self.delete(place.channel, stray["ts"])
        raise PlaceGone("thread_not_found")

    async def edit(self, posted: Posted, compose: Compose) -> None:
        """Edit a message, through any outage."""
        await self._retry(lambda compose: self.try_edit(posted, compose, requeue=True), compose)

    async def try_edit(
        self, posted: Posted, compose: Compose, *, rank: float = 0, requeue: bool = False
    ) -> None:
        """Make one attempt at an edit. Slack keeps a message's metadata if an edit sends none."""

        async def arguments() -> Json:
            return content(await compose()) | {"channel": posted.channel, "ts": posted.ts}

        await self._slack.send("chat.update", arguments, rank=rank, requeue=requeue)

    async def delete(self, channel: str, ts: str) -> bool:
        """Delete a message, through any outage, and tell whether it is gone."""
        try:
            await self._slack.call_with_retries("chat.delete", channel=channel, ts=ts)
        except SlackError as error:
            return error.code == "message_not_found"
        return True

    async def _retry(self, attempt: Callable[[Compose], Awaitable[T]], compose: Compose) -> T:
        """Retry through outages. If Slack keeps failing on a message with blocks, treat that as a refusal."""
        failures, has_blocks = 0, False

        async def noted() -> Message:
            nonlocal has_blocks
            message = await compose()
            has_blocks = bool(message.blocks)
            return message

        async def counted() -> T:
            nonlocal failures
            try:
                return await attempt(noted)
            except Unreachable as error:
                failures += has_blocks and error.code in ("internal_error", "fatal_error")
                if failures == MAX_INTERNAL_ERRORS:
                    raise SlackError(error.code) from error
                raise

        return await self._slack.retry(counted)

    async def _search(self, method: str, intent: Intent, *, ts: str | None = None) -> Json | None:
        listing = pages(
            self._slack.call_with_retries,
            method,
            "messages",
            channel=intent.place.channel,
            ts=ts,
            oldest=f"{intent.created_at - CLOCK_SKEW:.6f}",
            include_all_metadata=True,
        )
        async for page in listing:
            for message in page:
                token = ((message.get("metadata") or {}).get("event_payload") or {}).get("token")
                # Anyone can read metadata, so another app could repeat it.
                if token == intent.token and message.get("bot_id") == self._slack.me.bot_id:
                    return dict(message)
        return None
