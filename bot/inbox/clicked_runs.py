"""The run that a button names. A button holds only an id, which gives no rights."""

from dataclasses import dataclass

from bot.access.rules import Access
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
