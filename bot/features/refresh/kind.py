"""A refresh: a run that runs an earlier report's queries, and compares the rows."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

from bot.access import rules
from bot.features.refresh import wording
from bot.features.refresh.compare import Result, compare
from bot.features.refresh.wording import Compared
from bot.memory import Allowance
from bot.model import Failure, Outcome, Report, Run, Table
from bot.runs import find
from bot.runs.result_files import are_few
from bot.runs.state import Answered, Done, Opening, Queued
from bot.runs.stored_sql import Plan, Results, StoredSqlKind, asked_in
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.store import evidence
from bot.store.database import Database
from bot.zones import known_zone, local

COMPARISON_BYTES = 70_000_000  # For the largest result.
EXPIRED = Failure("expired", "That report has expired, so I cannot refresh it. Ask again for fresh figures.")
NO_ACCESS = Failure("not_allowed", "You no longer have access to that report, so I did not refresh it.")


@dataclass(frozen=True, slots=True)
class Refresh:
    """The details of a refresh. Each run is given by its id."""

    original: int  # The report that it was made from, and is compared with. That may be a refresh too.
    first: int  # The report at the start of that chain.
    queries: list[str]


@dataclass(frozen=True)
class RefreshKind(StoredSqlKind):
    name: ClassVar[str] = "refresh"
    label: ClassVar[str] = "refresh"

    database: Database
    directory: Directory
    allowance: Allowance
    _one_large: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def open(self, run: Queued) -> Opening | Outcome | Done:
        # The thread may have gone on to another agent since, and stays with that one.
        return await super().open(replace(run, request=replace(run.request, agent=None)))

    async def plan(self, run: Run) -> Plan | Failure:
        if isinstance(original := await self._original(run), Failure):
            return original
        assert isinstance(original.outcome, Report)
        refresh = Refresh(**run.details)
        by_id = {query.id: query for query in original.outcome.queries}
        queries = tuple(by_id[key] for key in refresh.queries)
        written_in = await self.database.read(asked_in, refresh.first, queries)
        # A copy's readers were given its rows whatever their rights, so only today's terms bind its refresh.
        return Plan(queries, None if original.is_copy else original.terms, written_in)

    async def report(self, run: Run, results: Results) -> Report | Failure:
        if isinstance(original := await self._original(run), Failure):
            return original
        old_heads = await self._old_heads(original, results)
        try:
            compared = {
                key: await self._compare(original.id, run.id, key, old_heads.get(key), new)
                for key, new in results.heads.items()
            }
        except LookupError:  # The earlier rows were deleted meanwhile.
            return EXPIRED
        was_personal, is_personal = (
            bool(original.terms and original.terms.personal),
            self.runner.settings.personal,
        )
        is_same_access = was_personal == is_personal and (original.user == run.user or not is_personal)
        other_access = "" if is_same_access else original.access or ""
        zone, locale = "UTC", ""
        with suppress(SlackError):
            person = await self.directory.person(run.user)
            zone, locale = known_zone(person.tz), person.locale
        since = self._when(original, zone)
        return await asyncio.to_thread(wording.report, results, compared, since, other_access, locale)

    async def before_delivery(self, run: Answered) -> Failure | None:
        if isinstance(run.outcome, Report) and isinstance(reason := await self._original(run), Failure):
            return reason
        return await super().before_delivery(run)

    async def _original(self, run: Run) -> Run | Failure:
        """Give the earlier report, if the person may read its rows now."""
        original = await self.database.read(find.by_id, Refresh(**run.details).original)
        if not (original and isinstance(original.outcome, Report)):
            return EXPIRED
        try:
            return original if await self.steps.access.may_read(run.user, original) else NO_ACCESS
        except SlackError:
            return rules.UNCHECKED

    async def _old_heads(self, original: Run, results: Results) -> dict[str, Table]:
        heads = await self.database.read(evidence.heads, original.id)
        if isinstance(original, Done) or heads.keys() >= results.heads.keys():
            return heads
        # Its own run is still fetching them, as its own asker.
        seconds = self.runner.settings.timers.databricks_timeout
        await find.wait_for(self.database, original.id, lambda now: isinstance(now, Done), seconds=seconds)
        return await self.database.read(evidence.heads, original.id)

    async def _compare(self, old_run: int, new_run: int, key: str, old: Table | None, new: Table) -> Compared:
        if old is None:
            return Compared(None, new, None)
        before, now = [await self.database.read(evidence.packed_rows, id, key) for id in (old_run, new_run)]
        comparing = partial(asyncio.to_thread, compare, Result(old, before), Result(new, now))
        if are_few([old], [before]) and are_few([new], [now]):
            return Compared(old, new, await comparing())
        # A comparison holds a whole result, so large ones take turns. Small ones must not wait behind them.
        async with self._one_large, self.allowance.taking(COMPARISON_BYTES):
            return Compared(old, new, await comparing())

    def _when(self, original: Run, zone: str) -> str:
        """Say when a report's rows were read, as its footer does. A copy keeps its original's time."""
        is_refresh = original.kind == self.name
        at = original.details.get("answered_at") or (
            original.started_at if is_refresh else original.answered_at
        )
        moment = local(at or original.created_at, zone)
        return f"the {'refresh' if is_refresh else 'report'} of {moment.day} {moment:%b %Y, %H:%M %Z}"
