"""A look: run the watch's query in silence, judge it, and post only if the rule has started or stopped."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from sqlalchemy import Connection

from bot.access import rules
from bot.features.watches import store
from bot.features.watches.alert import HISTORY, Alert
from bot.features.watches.judging import judge
from bot.features.watches.reader import Reader, numerals_for
from bot.features.watches.rule import Look
from bot.features.watches.store import Record, Watch
from bot.features.watches.troubles import Troubles, problem_of
from bot.features.watches.words import Words
from bot.model import Button, Failure, Frame, Outcome, Place, Report, Run, is_dm
from bot.outbox.outbox import Outbox
from bot.recurring.cadence import HOUR
from bot.render.blocks import Message, without
from bot.runs import state
from bot.runs.audience import Exposed
from bot.runs.open import NOWHERE
from bot.runs.placement import ON_PURPOSE, Placement
from bot.runs.result_writer import ResultWriter
from bot.runs.state import Done, Opening, Queued
from bot.runs.stored_sql import Plan, Results, SilentSqlKind, fixed_notes
from bot.runs.workflows import Workflows
from bot.slack.errors import PlaceGone
from bot.store import problems, threads
from bot.store.database import Database

ASK_WHY = "watch_why"
REDRAW_HOME = "redraw_watches"  # The job.
CHARTED_LOOKS = 750  # A month of hourly looks, which may make only a few points if it watches periods.
DELETED = Failure("watch_deleted", "That watch was changed or deleted before I could post its details.")


@dataclass(frozen=True)
class LookKind(SilentSqlKind):
    name: ClassVar[str] = store.LOOK
    label: ClassVar[str] = "watch"

    database: Database
    workflows: Workflows
    reader: Reader
    troubles: Troubles
    placement: Placement
    outbox: Outbox

    async def plan(self, run: Run) -> Plan | Failure:
        watch = await self._watch(run)
        return await self.reader.plan(watch.subject) if watch else DELETED

    async def has_news(self, run: Queued, found: Results | Failure) -> bool:
        if not (watch := await self._watch(run)):
            return False
        identity = await self.reader.identity(run.user, run.agent)
        if isinstance(found, Failure):
            look = Look(problem=problem_of(found))
        else:
            result = await self.reader.result(run, watch.subject, watch.cadence.zone)
            baseline = (
                await self.database.read(store.baseline, watch.id, identity)
                if watch.rule.comparison.base
                else {}
            )
            look = await asyncio.to_thread(judge, watch.rule, result, baseline) if result else Look()
        record = Record(run.id, watch.id, run.created_at, identity, look, has_news=False)
        advice = found.for_operator if isinstance(found, Failure) else ""
        return await self.database.write(self._take_in, watch, record, advice) and isinstance(found, Results)

    async def open_thread(self, run: Queued) -> Opening | Outcome:
        """Unlike a question, the first message holds data, so the audience is checked as it is sent."""
        if not is_dm(run.origin):
            self.steps.opener.directory.recheck_channel(run.origin)
        if refusal := await self.steps.rights.refusal(run, is_attended=False):
            return refusal
        if not (alert := await self._alert(run)):
            return DELETED
        await self.database.write(_name_original, run, alert.watch)
        name = alert.words.name(alert.watch.subject)  # Lists of answers show it, so it holds no value.
        reason = ON_PURPOSE if alert.watch.private else await self.placement.reason_for_privacy(run)
        if reason is None:
            try:
                return Opening(await self._open_in_channel(run, alert), name)
            except Exposed as exposed:
                reason = str(exposed)
            except PlaceGone:
                reason = rules.ABSENT
        with suppress(PlaceGone):
            thread, _ = await self.placement.private_thread(replace(run, question=alert.summary), reason)
            return Opening(thread, name, private=True)
        return NOWHERE

    async def report(self, run: Run, results: Results) -> Report | Failure:
        if not (alert := await self._alert(run)):
            return DELETED
        chart = alert.chart_rows(await self.database.read(store.history, alert.watch.id, CHARTED_LOOKS))
        writer = ResultWriter(self.database, run.id, HISTORY)
        await writer.add(chart)
        await writer.finish()
        owed = alert.watch.owed
        missed = await self.database.read(store.look_of, owed) if owed and owed != run.id else None
        is_theirs = missed and missed.identity == alert.record.identity
        return alert.report(chart, missed if is_theirs else None, fixed_notes(results))

    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        if reason := await super().reason_for_privacy(run, channel):
            return reason
        return None if await self.steps.access.is_in(run.user, channel) else rules.NOT_IN_CHANNEL

    def frame(self, run: Run, frame: Frame) -> Frame:
        frame = replace(frame, answered_at=run.created_at)
        return replace(frame, buttons=(*frame.buttons, Button("Ask why", ASK_WHY)))

    async def tell_asker(self, run: Run, message: Message) -> None:
        """An alert that fails is owed, and `finished` has the owner told of any other failure."""

    def finished(self, connection: Connection, run: Done) -> None:
        super().finished(connection, run)
        if run.opened_in:  # The first message of its thread has the value and the rule.
            store.update(connection, run.details["watch"], owed=None)
        elif (
            isinstance(run.outcome, Failure)
            and run.outcome != DELETED
            and (watch := store.get(connection, run.details["watch"]))
        ):
            look = Look(problem=problem_of(run.outcome))
            self._take_in(connection, watch, Record(run.id, watch.id, run.created_at, "", look, False), "")
        store.hurry_if_owed(connection, run.details["watch"], time.time() + HOUR)
        if not self.is_background:
            self.workflows.add_job(connection, REDRAW_HOME, run.id, run.id)

    def _take_in(self, connection: Connection, judged: Watch, record: Record, advice: str) -> bool:
        """Store a look with all that follows from it, once for each run, and say whether it has news."""
        theirs = store.of_user(connection, judged.user, lock=True)
        if earlier := store.look_of(connection, record.run_id):
            return earlier.has_news
        watch = next((each for each in theirs if each.id == judged.id), None)
        if watch is None or watch.rule != judged.rule or (watch.next_at is None and self.is_background):
            return False
        if watch.last_run != record.run_id and store.is_looking(connection, watch):  # A Retry has met a look.
            return False
        look, standing, has_news = record.look, watch.standing, False
        if look.holds is not None:
            standing = standing.after(look.holds, record.at)
            if watch.owed:  # What is said late must be what is true now.
                standing = replace(standing, holds=look.holds)
            has_news = standing.holds != watch.standing.holds or watch.owed is not None
        owed = watch.owed or (record.run_id if has_news else None)
        store.add_look(connection, replace(record, has_news=has_news))
        store.update(connection, watch.id, standing=standing, owed=owed, last_run=record.run_id)
        if has_news:
            store.record(connection, watch, "start" if standing.holds else "stop", record.run_id)
        if advice and look.problem:
            problems.add(connection, watch.agent, look.problem.cause, advice, record.run_id, record.at)
        self.troubles.note(connection, record, watch, theirs)
        return has_news

    async def _open_in_channel(self, run: Run, alert: Alert) -> Place:
        async def check() -> None:
            if reason := await self.placement.audience.reason_for_privacy(run, run.origin):
                raise Exposed(reason)

        draw = partial(without, alert.opening())
        posted = await self.outbox.post_drawn(run.id, "thread", Place(run.origin), draw, before_post=check)
        thread = Place(posted.channel, posted.ts)
        await self.database.write(threads.begin, thread, run.root, run.agent)
        return thread

    async def _watch(self, run: Run) -> Watch | None:
        return await self.database.read(store.get, run.details["watch"])

    async def _alert(self, run: Run) -> Alert | None:
        watch, record = await self._watch(run), await self.database.read(store.look_of, run.id)
        if not (watch and record):
            return None
        return Alert(watch, record, Words(watch.rule, await numerals_for(watch.subject)))


def _name_original(connection: Connection, run: Queued, watch: Watch) -> None:
    """Link an alert to the one before it, or to the watch's report, so that a correction reaches it."""
    original = store.last_alert(connection, watch.id) or watch.subject.report
    state.change_kind(connection, run, run.kind, run.details | {"original": original})


@dataclass(frozen=True)
class LookNowKind(LookKind):
    """Its owner is waiting, so it does not queue behind the clock's looks."""

    name: ClassVar[str] = store.LOOK_NOW
    is_background: ClassVar[bool] = False
