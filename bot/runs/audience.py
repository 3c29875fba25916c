"""Whether a run's data may still go where it was going."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from bot.access import rules
from bot.model import Approval, Failure, Report
from bot.runs.services import Bot
from bot.slack.errors import SlackError, Unreachable
from bot.store import runs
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


async def refusal(bot: Bot, run: Run, rule: Callable[..., Awaitable[Failure | None]]) -> Failure | None:
    """Apply one of the rules on askers to a run's."""
    present = run.request.channel == run.origin and run.request.schedule_id is None
    try:
        return await patiently(bot, lambda: rule(run.user, run.origin, run.agent, present=present))
    except SlackError:
        return rules.UNCHECKED


async def withhold_if_barred(bot: Bot, run: Run) -> Run:
    """Put a refusal in the place of an answer whose asker has lost the right to it while it was made."""
    is_answer = isinstance(run.outcome, Report | Approval) and run.request.shares is None
    if is_answer and (bar := await refusal(bot, run, bot.access.bar)):
        return await bot.database.write(runs.update, run.id, **runs.ending(bar))
    return run


async def reason_for_privacy(bot: Bot, run: Run, channel: str) -> str | None:
    async def reason() -> str | None:
        if run.request.shares is not None:
            return await bot.access.reason_not_to_share(run.user, channel)
        found = await bot.access.reason_for_privacy(channel, run.agent)
        if found is None and run.request.schedule_id and not await bot.access.is_in(run.user, channel):
            return rules.NOT_IN_CHANNEL  # The schedule's owner has left it.
        return found

    try:
        return await patiently(bot, reason)
    except SlackError:
        return rules.AUDIENCE_UNCHECKED


async def check(bot: Bot, run: Run) -> None:
    """Raise Exposed unless the run's place is still fit for its data."""
    if run.place and not run.private and (reason := await reason_for_privacy(bot, run, run.place.channel)):
        raise Exposed(reason)
