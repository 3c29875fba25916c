"""Posting a run's outcome where it may go. All of it is safe to repeat."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from bot import metrics
from bot.agents.catalog import Agents
from bot.model import Approval, Failure, Frame, Place, Report
from bot.outbox.outbox import Outbox
from bot.render import notices
from bot.runs import find, state
from bot.runs.attachments import Attachments
from bot.runs.audience import Audience, Exposed
from bot.runs.charts import Charts
from bot.runs.kinds import Registry
from bot.runs.placement import Placement
from bot.runs.state import Answered
from bot.settings import Settings
from bot.slack.directory import Directory
from bot.slack.errors import PlaceGone, SlackError
from bot.store import waits
from bot.store.database import Database

UNDELIVERED = Failure(
    "undelivered",
    "I have an answer, but could not post it. Try again. If it keeps happening, tell an admin.",
    for_operator="A report could not be posted anywhere. The log lines with this run's id say why.",
    retry=True,
)
CANNOT_ASK = Failure(
    "unsupported_pause",
    "The agent needs an approval that I cannot ask you for. Try asking it another way, or tell an admin.",
    for_operator="The agent paused for an approval, and the approvals feature is not in this build.",
)

T = TypeVar("T")


@dataclass(frozen=True)
class Delivery:
    database: Database
    directory: Directory
    outbox: Outbox
    audience: Audience
    placement: Placement
    charts: Charts
    attachments: Attachments
    registry: Registry
    agents: Agents
    settings: Settings

    async def deliver(self, run: Answered) -> tuple[Answered, str | None]:
        """Give the run as it then stands, and the ts of its report's first message if it has one."""
        kind = self.registry.kind_of(run)
        try:
            if run.awaits_thread:
                run = await kind.start_thread(run)
            if reason := await kind.before_delivery(run):
                run = await self.database.write(withhold, run, reason)
            return run, await self._post(run)
        except Exposed as exposed:
            why = str(exposed)
        except PlaceGone:
            why = "I could no longer post where you asked"
        if not ((refusal := kind.reason_not_to_divert(why)) or run.has_moved or run.place is None):
            with suppress(PlaceGone):  # Even the DM is closed.
                if (moved := await self.placement.move(run, why)).place != run.place:
                    return await self.deliver(moved)
        return await self.give_up(run, refusal), None

    async def give_up(self, run: Answered, reason: Failure | None = None) -> Answered:
        """Tell the asker alone that the outcome could not be posted."""
        reason = reason or (run.outcome if isinstance(run.outcome, Failure) else UNDELIVERED)
        run = await self.database.write(withhold, run, reason)
        await self.registry.kind_of(run).tell_asker(run, notices.failure(run.id, reason))
        return run

    async def _post(self, run: Answered) -> str | None:
        outcome = run.outcome
        if wait := self.registry.wait_for(outcome):
            if await self.registry.kind_of(run).should_ask_person(run):
                await wait.ask_person(run)
        elif isinstance(outcome, Failure | Approval):
            await self._post_failure(run, outcome if isinstance(outcome, Failure) else CANNOT_ASK)
        elif isinstance(outcome, Report) and run.place:
            return await self._post_report(run, run.place, outcome)
        return None

    async def _post_failure(self, run: Answered, failure: Failure) -> None:
        buttons = await self._if_ready(self.registry.buttons_after(run)) if run.place else ()
        message = notices.failure(run.id, failure, buttons)
        if run.place:
            await self.audience.check(run)  # A server's words can name tables and values.
            await self.outbox.post(run.id, failure_post(run.place), run.place, message)
        else:
            await self.registry.kind_of(run).tell_asker(run, message)

    async def _post_report(self, run: Answered, place: Place, report: Report) -> str:
        ready, frame = await asyncio.gather(self.charts.ready_in_time(run, place, report), self._frame(run))
        try:
            with self.attachments.collecting_if_slow(run):
                posted = await self.outbox.post_report(
                    run.id, place, report, frame, charts=ready, before_part=partial(self.audience.check, run)
                )
        except Exposed:
            # A part that is already posted may say that a chart follows.
            if await self.outbox.late_charts(run.id):
                await self.attachments.say_withheld(run, place)
            raise
        if run.started_at:
            metrics.ADDED_DELAY.labels("report").observe(time.time() - run.answered_at)
        return posted.ts

    async def _frame(self, run: Answered) -> Frame:
        host, is_edited = self.agents.link_host(run), run.edited_text is not None
        access = run.access if run.access and run.terms and run.terms.personal else ""
        frame = Frame(run.id, run.agent, access, run.answered_at, host, run.notes, question_edited=is_edited)
        # An edit may have taken words out of the question on purpose, so those are not repeated.
        if not is_edited and await self.database.read(find.is_interleaved, run):
            frame = replace(frame, question=run.question or "")
        with suppress(SlackError):  # The check of the asker's rights has just looked them up.
            frame = replace(frame, locale=(await self.directory.person(run.user)).locale)
        frame = self.registry.frame(run, frame)
        # A remark that is not ready follows the report as a reply. A button is left out.
        remarks, buttons = await asyncio.gather(
            self._if_ready(self.registry.remarks_on(run, frame)),
            self._if_ready(self.registry.buttons_after(run)),
        )
        return replace(frame, remarks=remarks, buttons=(*frame.buttons, *buttons))

    async def _if_ready(self, extras: Awaitable[tuple[T, ...]]) -> tuple[T, ...]:
        with suppress(TimeoutError):
            async with asyncio.timeout(self.settings.timers.remark_wait):
                return await extras
        return ()


def failure_post(place: Place) -> str:
    return f"failure:{place.channel}"


def withhold(connection: Connection, run: Answered, reason: Failure) -> Answered:
    waits.take(connection, run.id)
    return state.withhold(connection, run, reason)
