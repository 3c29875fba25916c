"""Starting looks: those that are due, and one that an owner asks for."""

import asyncio
from dataclasses import dataclass, field

import structlog
from sqlalchemy import Connection

from bot.features.watches import store
from bot.features.watches.store import Watch
from bot.features.watches.words import title_of
from bot.inbox.payloads import Refused
from bot.model import Request
from bot.recurring import turns
from bot.render.blocks import escape
from bot.runs.kinds import NewRun
from bot.runs.sql_runner import SqlRunner
from bot.runs.submit import Submitter
from bot.settings import Settings
from bot.store.database import Database

log = structlog.get_logger()


@dataclass(frozen=True)
class Clock:
    database: Database
    submitter: Submitter
    runner: SqlRunner
    settings: Settings
    _submitting: asyncio.Lock = field(default_factory=asyncio.Lock)

    def require_allowance(self, connection: Connection, user: str) -> None:
        if refusal := self.runner.past_limit(connection, user):
            raise Refused(refusal.message)

    async def submit_due(self) -> None:
        """Start them a few a second, which leaves the processor and the database free for questions."""
        if self._submitting.locked():  # An earlier tick is still at it, and two would double the pace.
            return
        async with self._submitting:
            for watch_id in await self.database.read(turns.due, store.table):
                try:
                    await self.database.write(self._take_turn, watch_id)
                except Exception:  # It stays due for the next tick, and must not hold up the others.
                    log.exception("watch_failed", watch=watch_id)
                await asyncio.sleep(self.settings.timers.look_spacing)

    def look_now(self, connection: Connection, watch: Watch) -> None:
        self.require_allowance(connection, watch.user)
        for now in store.of_user(connection, watch.user, lock=True):
            if now.id == watch.id and not store.is_looking(connection, now):
                self._submit(connection, now, f"after-{now.last_run}", store.LOOK_NOW)
                store.record(connection, now, "look_now")

    def _take_turn(self, connection: Connection, watch_id: int) -> None:
        due = store.get(connection, watch_id)
        if not (due and (turn := turns.take(connection, store.table, due.id, due.cadence, due.next_at))):
            return
        # Read again, now that the row is locked. Looks never overlap, so that alerts keep their order.
        if (watch := store.get(connection, watch_id)) and not store.is_looking(connection, watch):
            self._submit(connection, watch, turn, store.LOOK)

    def _submit(self, connection: Connection, watch: Watch, turn: str, kind: str) -> None:
        text, channel = escape(title_of(watch.subject)), watch.subject.channel
        request = Request(watch.user, text, channel, agent=watch.agent, private=watch.private)
        new = NewRun(f"watch:{watch.id}:{turn}", request, kind, {"watch": watch.id}, limited=False)
        if run := self.submitter.add(connection, new):
            store.update(connection, watch.id, last_run=run.id)
