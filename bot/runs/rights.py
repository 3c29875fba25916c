"""Whether a run's asker may ask it, and may still have its answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from bot.access import rules
from bot.access.rules import Access
from bot.model import Failure, Place, Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import notice
from bot.runs.audience import retry_after_outage
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.timers import Timers

HELD = "The answer is ready, but I cannot check with Slack who may see it just now. I will keep trying."
STILL_UNCHECKED = replace(
    rules.UNCHECKED,
    message="I could not check your access with Slack, so I did not post the answer. Try again; "
    "if it keeps happening, tell an admin.",
)


@dataclass(frozen=True)
class Rights:
    access: Access
    slack: Slack
    directory: Directory
    outbox: Outbox
    timers: Timers

    async def refusal(self, run: Run, *, is_attended: bool) -> Failure | None:
        """Say why a run's asker may not ask now."""
        present = is_attended and run.request.channel == run.origin
        check = partial(self.access.refusal, run.user, run.origin, run.agent, present=present)
        # Unattended runs come due together and meet Slack's limit on look-ups, and nobody is there to retry.
        return await self._verdict(check, 0 if is_attended else self.timers.access_patience)

    async def agents_for(self, run: Run) -> list[str] | Failure:
        """List the agents that a run's asker may use where they asked, or say why they may use none."""

        async def look_up() -> list[str] | Failure:
            names = await self.access.agents_for(run.user, run.origin)
            if names or await self.access.may_ask_discovered(run.user, run.origin):
                return names
            return rules.NOT_ALLOWED if await self.access.is_member(run.user) else rules.NOT_A_MEMBER

        try:
            return await retry_after_outage(self.slack, look_up)
        except SlackError:
            return rules.UNCHECKED

    async def reason_to_withhold(self, run: Run, place: Place, *, is_attended: bool) -> Failure | None:
        """Say why an asker has lost the right to an answer while it was being made."""
        in_person = is_attended and run.request.channel == run.origin

        async def check() -> Failure | None:
            missing_right = partial(self.access.missing_right, run.user, run.origin, run.agent)
            # A private answer would follow its asker out of the channel that gave them the right to it.
            found = await missing_right(present=in_person and not run.private)
            if found and in_person and not (await self.directory.channel(run.origin)).is_member:
                return await missing_right(present=True)  # No events say who joins a channel without the bot.
            return found

        if (reason := await self._verdict(check, 0)) is rules.UNCHECKED:
            if place.thread_ts:
                with suppress(SlackError):
                    await self.outbox.post(run.id, "held", place, notice(HELD))
            reason = await self._verdict(check, self.timers.access_patience)
        return STILL_UNCHECKED if reason is rules.UNCHECKED else reason

    async def _verdict(
        self, check: Callable[[], Awaitable[Failure | None]], seconds: float
    ) -> Failure | None:
        """Make a check, and fail closed if its look-ups still fail after that many seconds."""
        give_up_at = time.monotonic() + seconds
        while True:
            with suppress(SlackError):
                return await retry_after_outage(self.slack, check)
            if time.monotonic() >= give_up_at:
                return rules.UNCHECKED
            await asyncio.sleep(self.timers.sweep)
