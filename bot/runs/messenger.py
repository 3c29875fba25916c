"""Saying something to one person alone."""

import time
from contextlib import suppress
from dataclasses import dataclass

from bot.model import Place, Request, Run, is_dm
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message
from bot.runs.audience import retry_after_outage
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.timers import Timers


@dataclass(frozen=True)
class Messenger:
    slack: Slack
    directory: Directory
    outbox: Outbox
    timers: Timers

    async def tell(self, request: Request, message: Message) -> None:
        """Say something where the person has just spoken."""
        if request.response_url:
            with suppress(SlackError):
                await self.slack.respond(request.response_url, message)
                return
        has_replies = request.thread_ts not in (None, request.message_ts) and not request.about
        await self.outbox.whisper(request.place, request.user, message, has_replies=has_replies)

    async def tell_asker(self, run: Run, message: Message) -> None:
        """Say how a run ended. An ephemeral message reaches only someone who is still looking."""
        request = run.request
        with suppress(SlackError):
            if request.thread_ts and is_dm(request.channel):
                await self.outbox.post(run.id, "refusal", request.place, message)
                return
            if time.time() - run.created_at > self.timers.still_looking:
                await self.outbox.post(run.id, "told", await self.dm(run.user), message)
                return
        await self.tell(request, message)

    async def dm(self, user: str) -> Place:
        return Place(await retry_after_outage(self.slack, lambda: self.directory.dm(user)))
