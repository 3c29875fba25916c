"""Whether a run's data may still go where it was going."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from bot.access import rules
from bot.runs.services import Bot
from bot.slack.errors import SlackError, Unreachable
from bot.store.runs import Run

T = TypeVar("T")


class Exposed(Exception):
    """Someone who may not see the data could read it there. The message says why."""


async def patiently(bot: Bot, check: Callable[[], Awaitable[T]]) -> T:
    """Make a check on access with what all replicas know, waiting for as long as Slack as a whole is away."""
    await bot.controls.refresh()
    try:
        return await check()
    except Unreachable:
        await bot.slack.ask("auth.test", patience=float("inf"))
        await bot.controls.refresh()
        return await check()


async def reason_for_privacy(bot: Bot, run: Run, channel: str) -> str | None:
    try:
        if run.request.shares is not None:
            return await patiently(bot, lambda: bot.access.reason_not_to_share(run.user, channel))
        return await patiently(bot, lambda: bot.access.reason_for_privacy(channel, run.agent))
    except SlackError:
        return rules.AUDIENCE_UNCHECKED


async def check(bot: Bot, run: Run) -> None:
    """Raise Exposed unless the run's place is still fit for its data."""
    if run.place and not run.private and (reason := await reason_for_privacy(bot, run, run.place.channel)):
        raise Exposed(reason)
