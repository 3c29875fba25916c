"""The jobs that send a request to the owners, send it again, and show them that it is settled."""

import asyncio
import time
from dataclasses import dataclass, field

from sqlalchemy import Connection

from bot.access.owners import Owners
from bot.features.review import request_views as views
from bot.features.review import requests, trail, verdicts
from bot.features.review.requests import ExpertRequest
from bot.features.review.sending import passes, unless_refused
from bot.locks import Locks
from bot.model import Report, Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import notice
from bot.render.headline import headline
from bot.render.report import items_of
from bot.runs import find
from bot.runs.messenger import Messenger
from bot.runs.workflows import Workflows
from bot.slack.names import Names
from bot.store.database import Database

SEND = "send_request"
NAME = "request:"  # Begins the name of each DM.
NOBODY = "I could not send your request: {agent} has no other owner whom I can reach. Tell an admin."


@dataclass(frozen=True)
class RequestJobs:
    database: Database
    owners: Owners
    names: Names
    outbox: Outbox
    messenger: Messenger
    workflows: Workflows
    _locks: Locks = field(default_factory=Locks)

    async def send(self, run_id: int, is_reminder: int) -> None:
        run, request = await self.database.read(find.by_id, run_id), await self._open_request(run_id)
        if not (run and request and isinstance(run.outcome, Report)):
            return
        if not await self._send_to_owners(run, run.outcome, request, bool(is_reminder)) and not is_reminder:
            with unless_refused():
                dm, message = await self.messenger.dm(run.user), notice(NOBODY.format(agent=run.agent))
                await self.outbox.post(run_id, f"no-owner:{request.at}", dm, message)
            await self.database.write(requests.withdraw, request)
        await self.settle(run_id)  # A verdict may have come while the last DM was on its way.

    async def settle(self, run_id: int) -> None:
        async with self._locks(run_id):
            shown = None
            while (verdict := await self.database.read(verdicts.current, run_id)) and verdict != shown:
                if await self._open_request(run_id) or not (
                    run := await self.database.read(find.by_id, run_id)
                ):
                    return
                message = views.settled(run, verdict, has_sources=await self._has_sources(run))
                for sent in await self.database.read(trail.sent, [run_id], NAME):
                    if (
                        not await passes(self.outbox.edit(run_id, sent.name, message))
                        and sent.thread.thread_ts
                    ):
                        with unless_refused():
                            name = f"settled:{verdict.number}:{sent.name}"
                            await self.outbox.post(run_id, name, sent.thread, message)
                shown = verdict

    async def remind(self) -> None:
        def queue(connection: Connection) -> None:
            for each in requests.take_due(connection, time.time()):
                self.workflows.add_job(connection, SEND, f"{each.run_id}:{each.number}", each.run_id, 1)

        if await self.database.read(requests.has_due, time.time()):
            await self.database.write(queue)

    async def _send_to_owners(
        self, run: Run, report: Report, request: ExpertRequest, is_reminder: bool
    ) -> bool:
        """Say whether any owner has it, or has settled it."""
        opening = await asyncio.to_thread(lambda: headline(tuple(items_of(report, ""))))
        asker, has_sources = await self.names.of(run.user, "Someone"), await self._has_sources(run)
        message = views.for_owner(
            run, request, asker, opening, has_sources=has_sources, is_reminder=is_reminder
        )
        owners, is_sent = list[str](), False
        with unless_refused():
            owners = await self.owners.of(run.agent)
        for owner in owners:
            if not await self._open_request(run.id):
                return True
            with unless_refused():
                # An outage can come between two of these, so each owner is checked at their turn.
                if owner != run.user and await self.owners.owns(owner, run.agent):
                    dm = await self.messenger.dm(owner)
                    await self.outbox.post(
                        run.id, f"{NAME}{request.number}:{is_reminder:d}:{dm.channel}", dm, message
                    )
                    is_sent = True
        return is_sent

    async def _open_request(self, run_id: int) -> ExpertRequest | None:
        request = await self.database.read(requests.get, run_id)
        return request if request and request.is_open else None

    async def _has_sources(self, run: Run) -> bool:
        frame = await self.outbox.report_frame(run.id)
        return bool(frame and frame.has_sources)
