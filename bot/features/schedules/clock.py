"""Submitting the scheduled questions that are due."""

import time
from dataclasses import asdict, dataclass

import structlog
from sqlalchemy import Connection

from bot.access.identity import Identities
from bot.features.schedules import store
from bot.features.schedules.kind import Occurrence, ScheduledKind, waiting
from bot.features.schedules.store import Schedule
from bot.inbox.options import QUICK
from bot.model import Request, Run
from bot.render.blocks import escape
from bot.runs import find
from bot.runs.kinds import NewRun
from bot.runs.state import Unanswered
from bot.runs.submit import Submitter
from bot.store.database import Database
from bot.zones import local

log = structlog.get_logger()


@dataclass(frozen=True)
class Clock:
    database: Database
    submitter: Submitter
    identities: Identities

    async def submit_due(self) -> None:
        for schedule_id in await self.database.read(store.due, time.time()):
            try:
                if schedule := await self.database.read(store.get, schedule_id):
                    is_signed_out = await self.identities.of(schedule.user, schedule.agent) is None
                    await self.database.write(self._take_turn, schedule, is_signed_out)
            except Exception:  # It stays due for the next tick, and must not hold up the others.
                log.exception("schedule_failed", schedule=schedule_id)

    def run_now(self, connection: Connection, schedule: Schedule) -> Run | None:
        """Run it out of turn, within the owner's limits. Return None if its last run is still going."""
        if isinstance(find.by_id(connection, schedule.last_run or 0), Unanswered):
            return None
        # Named after the run before it, so that a double click makes one run.
        source = f"schedule-now:{schedule.id}:{schedule.last_run}"
        return self._submit(connection, schedule, source, Occurrence(schedule.id, "run_now"))

    def _take_turn(self, connection: Connection, schedule: Schedule, is_signed_out: bool) -> None:
        now, due = time.time(), schedule.next_at
        # The next time is counted from now, so that any length of downtime makes one late run.
        following = schedule.cadence.next_after(now)
        if (
            due is None
            or due > now
            or not store.update(connection, schedule.id, store.c.next_at == due, next_at=following)
        ):
            return
        if not (is_signed_out and waiting(connection, schedule)):
            source = f"schedule:{schedule.id}:{local(due, schedule.cadence.zone):%Y-%m-%dT%H:%M}"
            self._submit(connection, schedule, source, Occurrence(schedule.id, "clock"))

    def _submit(
        self, connection: Connection, schedule: Schedule, source: str, occurrence: Occurrence
    ) -> Run | None:
        question = escape(schedule.question.removeprefix(QUICK))
        request = Request(
            schedule.user,
            question,
            schedule.channel,
            agent=schedule.agent,
            private=schedule.private,
            quick=schedule.question.startswith(QUICK),
        )
        # The limit on schedules bounds the clock's runs. The others would refuse a person's sixth at nine.
        limited = occurrence.started_by != "clock"
        if run := self.submitter.add(
            connection, NewRun(source, request, ScheduledKind.name, asdict(occurrence), limited)
        ):
            store.update(connection, schedule.id, last_run=run.id)
        return run
