"""The run that a button names. A button holds only an id, which gives no rights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.access.rules import Access
from bot.inbox.feature import Feature
from bot.inbox.payloads import Refused, number
from bot.model import Report, Run
from bot.runs import find
from bot.store.database import Database

EXPIRED = (
    "That has expired: I keep questions, reports and their rows for {days:g} days. "
    "Ask again for fresh figures."
)


@dataclass(frozen=True)
class ClickedRuns:
    database: Database
    access: Access
    features: Sequence[Feature]
    retention_days: float

    async def any(self, value: str) -> Run:
        if run := await self.database.read(find.by_id, number(value.partition(":")[0])):
            return run
        raise Refused(EXPIRED.format(days=self.retention_days))

    async def own(self, user: str, value: str, verb: str) -> Run:
        run = await self.any(value)
        if run.user != user:
            raise Refused(f"Only the person who asked can {verb}.")
        return run

    async def readable(self, user: str, value: str) -> tuple[Run, Report]:
        run = await self.any(value)
        if not isinstance(run.outcome, Report) or not await self.access.may_read(user, run):
            raise Refused("You do not have access to this report’s data. An admin can help if you need it.")
        return run, run.outcome

    async def readable_or_shown(self, user: str, value: str) -> tuple[Run, Report]:
        """Like `readable`, but also for someone whom the asker chose to show it. They may only look."""
        try:
            return await self.readable(user, value)
        except Refused:
            run = await self.any(value)
            for is_shown_to in (each.is_shown_to for each in self.features if each.is_shown_to):
                if isinstance(run.outcome, Report) and await is_shown_to(user, run):
                    # The prompt can quote other private answers, which the asker did not choose to show.
                    return replace(run, prompt=None), run.outcome
            raise
