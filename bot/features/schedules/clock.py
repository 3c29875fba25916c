"""Submitting the scheduled questions that are due."""

from collections.abc import Container
from dataclasses import asdict, dataclass

import structlog
from sqlalchemy import Connection

from bot.access.identity import Identities
from bot.features.schedules import rounds, store
from bot.features.schedules.endings import waiting
from bot.features.schedules.rounds import Occurrence
from bot.features.schedules.store import Schedule
from bot.inbox.options import QUICK
from bot.model import Request, Run
from bot.recurring import turns
from bot.render.blocks import escape
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter
from bot.store.database import Database

log = structlog.get_logger()


@dataclass(frozen=True)
class Clock:
    database: Database
    submitter: Submitter
    identities: Identities

    async def submit_due(self) -> None:
        for schedule_id in await self.database.read(turns.due, store.table):
            try:
                if schedule := await self.database.read(store.get, schedule_id):
                    signed_out = [
                        agent
                        for agent in schedule.agents
                        if not await self.identities.of(schedule.user, agent)
                    ]
                    await self.database.write(self._take_turn, schedule_id, signed_out)
            except Exception:  # It stays due for the next tick, and must not hold up the others.
                log.exception("schedule_failed", schedule=schedule_id)

    def run_now(self, connection: Connection, schedule: Schedule) -> list[Run]:
        """Run it out of turn, within the owner's limits. Start nothing if its last round is still going."""
        if rounds.unanswered(connection, schedule):
            return []
        # Named after the run before it, so that a double click makes one round.
        name = f"schedule-now:{schedule.id}:{schedule.last_run}"
        return self._submit(
            connection, schedule, Occurrence(schedule.id, "run_now", name, len(schedule.questions))
        )

    def _take_turn(self, connection: Connection, schedule_id: int, signed_out: list[str]) -> None:
        if not (schedule := store.lock(connection, schedule_id)):
            return
        if turn := turns.take(connection, store.table, schedule.id, schedule.cadence, schedule.next_at):
            occurrence = Occurrence(
                schedule.id, "clock", f"schedule:{schedule.id}:{turn}", len(schedule.questions)
            )
            is_asked_to_sign_in = signed_out and waiting(connection, schedule)
            self._submit(connection, schedule, occurrence, signed_out if is_asked_to_sign_in else ())

    def _submit(
        self, connection: Connection, schedule: Schedule, occurrence: Occurrence, skipped: Container[str] = ()
    ) -> list[Run]:
        # The limit on schedules bounds the clock's runs. The others would refuse a person's sixth at nine.
        limited, started = occurrence.started_by != "clock", []
        for number, question in enumerate(schedule.questions, 1):
            request = Request(
                schedule.user,
                escape(question.text.removeprefix(QUICK)),
                schedule.channel,
                agent=question.agent,
                private=schedule.private,
                quick=question.text.startswith(QUICK),
            )
            new = NewRun(f"{occurrence.round}:{number}", request, rounds.KIND, asdict(occurrence), limited)
            if question.agent not in skipped and (run := self.submitter.add(connection, new)):
                started.append(run)
        if started:
            store.update(connection, schedule.id, last_run=started[-1].id)
        return started
