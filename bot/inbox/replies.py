"""Turn whatever stops a listener into words for the person who is waiting."""

from collections.abc import Awaitable
from typing import TypeVar

import structlog

from bot.access.rules import UNCHECKED
from bot.inbox.payloads import Refused
from bot.render.blocks import Message, notice
from bot.runs.placement import tell
from bot.runs.services import Bot
from bot.slack.errors import SlackError
from bot.store.runs import Request

T = TypeVar("T")

log = structlog.get_logger()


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
        return notice(
            "Something went wrong inside the bot. Try again; if it keeps happening, tell whoever runs it."
        )


async def answer_privately(bot: Bot, request: Request, answer: Message | Awaitable[Message | None]) -> None:
    if message := answer if isinstance(answer, Message) else await or_reason(answer):
        await tell(bot, request, message)
