"""Whether a run's data may still go where it was going."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from bot.access import rules
from bot.model import Run
from bot.runs import find
from bot.runs.kinds import Registry
from bot.slack.client import Slack
from bot.slack.errors import SlackError, Unreachable
from bot.store.database import Database
from bot.timers import Timers
from bot.urgency import Urgency, no_sooner_than

T = TypeVar("T")

CHECKING_AUDIENCE = "I am checking who can read this channel. In a large one that can take some minutes."


class Exposed(Exception):
    """Someone who may not see the data could read it there. The message says why."""


@dataclass(frozen=True)
class Audience:
    database: Database
    slack: Slack
    registry: Registry
    timers: Timers

    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        """Wait for as long as Slack's budgets need, which can be minutes, and fail closed."""
        kind, quick = self.registry.kind_of(run), self.timers.audience_wait
        try:
            with no_sooner_than(Urgency.SOON):
                while True:
                    began = time.monotonic()
                    reason = await retry_after_outage(
                        self.slack, lambda: kind.reason_for_privacy(run, channel)
                    )
                    if reason or time.monotonic() - began <= quick:
                        return reason
                    # After a slow check, make a quick one: another replica may have heard of a change.
                    quick = self.timers.slack_patience
        except SlackError:
            return rules.AUDIENCE_UNCHECKED

    async def check(self, run: Run) -> None:
        """Raise Exposed unless the run's place is still fit for its data."""
        if run.place is None or run.private:
            return
        if reason := await self.reason_for_privacy(run, run.place.channel):
            raise Exposed(reason)
        # The asker can ask for privacy at any moment, and any replica may be the one that hears it.
        if await self.database.read(find.is_asked_privately, run.id):
            raise Exposed(rules.ASKED_TO)


async def retry_after_outage(slack: Slack, look_up: Callable[[], Awaitable[T]]) -> T:
    """Make a look-up, and if Slack as a whole is away, once more when it is back."""
    try:
        return await look_up()
    except Unreachable:
        await slack.ask("auth.test", patience=float("inf"))
        return await look_up()
