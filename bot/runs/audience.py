"""Whether a run's data may still go where it was going."""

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

T = TypeVar("T")


class Exposed(Exception):
    """Someone who may not see the data could read it there. The message says why."""


@dataclass(frozen=True)
class Audience:
    database: Database
    slack: Slack
    registry: Registry

    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        kind = self.registry.kind_of(run)
        try:
            return await retry_after_outage(self.slack, lambda: kind.reason_for_privacy(run, channel))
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
