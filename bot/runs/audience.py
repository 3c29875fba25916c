"""Whether a run's data may still go where it was going."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bot.access import rules
from bot.model import Approval, Failure, Report
from bot.render.blocks import notice
from bot.runs.services import Bot
from bot.slack.errors import SlackError, Unreachable
from bot.store import runs
from bot.store.runs import Run

T = TypeVar("T")

HELD = "The answer is ready, but Slack will not confirm the asker's access just now. I will keep trying."
STILL_UNCHECKED = replace(
    rules.UNCHECKED,
    message="I could not check your access with Slack, so I did not post the answer. Try again; "
    "if it keeps happening, tell a workspace admin.",
)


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


async def refusal(bot: Bot, run: Run) -> Failure | None:
    """Say why a run's asker may not ask now."""

    async def check() -> Failure | None:
        return await bot.access.refusal(run.user, run.origin, run.agent, present=_asked_in_person(run))

    # Many schedules come due together and meet Slack's limit on look-ups, and nobody is there to retry.
    patience = bot.settings.timers.access_patience if run.request.schedule_id else 0
    return await _verdict(bot, check, patience)


async def withhold_if_barred(bot: Bot, run: Run) -> Run:
    """Put a refusal in the place of an answer whose asker has lost the right to it while it was made."""
    if not (run.place and isinstance(run.outcome, Report | Approval)) or run.request.shares is not None:
        return run

    async def check() -> Failure | None:
        bar = partial(bot.access.bar, run.user, run.origin, run.agent)
        # A private answer would follow its asker out of the channel that gave them the right to it.
        found = await bar(present=_asked_in_person(run) and not run.private)
        if found and _asked_in_person(run) and not (await bot.directory.channel(run.origin)).is_member:
            return await bar(present=True)  # No events say who joins a channel that the bot is not in.
        return found

    if (bar := await _verdict(bot, check, 0)) is rules.UNCHECKED:
        with suppress(SlackError):
            await bot.outbox.post(run.id, "held", run.place, notice(HELD))
        bar = await _verdict(bot, check, bot.settings.timers.access_patience)
    if bar is None:
        return run
    return await bot.database.write(
        runs.update, run.id, **runs.ending(STILL_UNCHECKED if bar is rules.UNCHECKED else bar)
    )


async def reason_for_privacy(bot: Bot, run: Run, channel: str) -> str | None:
    async def reason() -> str | None:
        if run.request.shares is not None:
            return await bot.access.reason_not_to_share(run.user, channel)
        found = await bot.access.reason_for_privacy(channel, bot.access.terms(run.agent, run.terms))
        if found is None and run.request.schedule_id and not await bot.access.is_in(run.user, channel):
            return rules.NOT_IN_CHANNEL  # The schedule's owner has left it.
        return found

    try:
        return await patiently(bot, reason)
    except SlackError:
        return rules.AUDIENCE_UNCHECKED


async def check(bot: Bot, run: Run) -> None:
    """Raise Exposed unless the run's place is still fit for its data."""
    if run.place is None or run.private:
        return
    if reason := await reason_for_privacy(bot, run, run.place.channel):
        raise Exposed(reason)
    # The asker can ask for privacy at any moment, and any replica may be the one that hears it.
    if await bot.database.read(runs.is_asked_privately, run.id):
        raise Exposed(rules.ASKED_TO)


async def _verdict(
    bot: Bot, check: Callable[[], Awaitable[Failure | None]], patience: float
) -> Failure | None:
    """Make a check on an asker, and fail closed if its look-ups still fail after `patience` seconds."""
    give_up_at = time.monotonic() + patience
    while True:
        with suppress(SlackError):
            return await patiently(bot, check)
        if time.monotonic() >= give_up_at:
            return rules.UNCHECKED
        await asyncio.sleep(bot.settings.timers.sweep)


def _asked_in_person(run: Run) -> bool:
    return run.request.channel == run.origin and run.request.schedule_id is None
