"""Answering the person who clicked or typed, and nobody else. A listener's error becomes words for them."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import structlog

from bot.access.rules import UNCHECKED
from bot.inbox.dialogs import Dialogs, NotOpened
from bot.inbox.payloads import Click, Refused
from bot.model import Request
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message, modal, notice
from bot.runs.messenger import Messenger
from bot.runs.outcome import INTERNAL
from bot.slack.errors import SlackError
from bot.tasks import Tasks

T = TypeVar("T")
# What to tell the person: words, nothing, or work that goes on after Slack's ack and gives either.
Reply = Message | Awaitable[Message | None] | None

log = structlog.get_logger()


@dataclass(frozen=True)
class Replies:
    outbox: Outbox
    messenger: Messenger
    dialogs: Dialogs
    tasks: Tasks

    def to_message(self, request: Request, reply: Reply) -> None:
        """Answer something typed, in the background."""

        async def send() -> None:
            if message := await words_of(reply):
                await self.messenger.tell(request, message)

        if reply:
            self.tasks.spawn(send())

    async def to_click(self, click: Click, reply: Reply, title: str = "Genie") -> None:
        if not (message := await words_of(reply)):
            return
        if click.place:
            await self.outbox.whisper(
                click.place, click.user, message, has_replies=click.place.thread_ts is not None
            )
            return
        method = "views.push" if click.view and click.view.get("type") == "modal" else "views.open"
        with suppress(NotOpened):
            await self.dialogs.open(click.trigger_id, modal(title, list(message.blocks)), method)
            return
        # A click's time to open a dialog is soon over, and what it did must still be told.
        await self.outbox.whisper(await self.messenger.dm(click.user), click.user, message)


def after_ack(listener: Callable[[Click], Awaitable[Message | None]]) -> Callable[[Click], Awaitable[Reply]]:
    """Wrap the listener of a button that stores nothing, so that Slack's ack does not wait for it."""

    async def later(click: Click) -> Reply:
        return listener(click)

    return later


async def words_of(reply: Reply) -> Message | None:
    return reply if reply is None or isinstance(reply, Message) else await or_reason(reply)


async def or_reason(work: Awaitable[T]) -> T | Message:
    try:
        return await work
    except Refused as refusal:
        return notice(str(refusal))
    except SlackError as error:
        log.warning("listener_failed", error=error.code)
        return notice(UNCHECKED.message)
    except Exception:
        log.exception("listener_failed")
        return notice(INTERNAL.message)
