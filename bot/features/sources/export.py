"""Sending a reader the workbook, or one query's CSV. Their DM is safe whoever joins the channel later."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog
from sqlalchemy import Connection

from bot.features.sources import pending
from bot.inbox.feature import Feature
from bot.model import File, Place, Remark, Report, Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message, escape, notice, plain, section
from bot.render.home import permalink
from bot.runs import find
from bot.runs.kinds import Registry
from bot.runs.messenger import Messenger
from bot.runs.result_files import ResultFiles
from bot.runs.state import Done
from bot.slack.client import Slack
from bot.slack.errors import PlaceGone, SlackError
from bot.store import audit, evidence
from bot.store.database import Database
from bot.timers import Timers

NO_DM = "I could not send the export: Slack does not let me write to your DM. Tell a workspace admin."

log = structlog.get_logger()


def is_own_dm(run: Run, user: str) -> bool:
    return run.private and run.user == user


@dataclass(frozen=True)
class Exporter:
    database: Database
    files: ResultFiles
    outbox: Outbox
    messenger: Messenger
    slack: Slack
    registry: Registry
    features: Sequence[Feature]
    timers: Timers

    async def export(self, run_id: int, user: str, index: int | None, key: str) -> None:
        try:
            await self._export(run_id, user, index, key)
        except Exception:  # Not a cancellation, after which the job runs again.
            await self.database.write(pending.drop_unsent, user, run_id, index)
            raise

    async def _export(self, run_id: int, user: str, index: int | None, key: str) -> None:
        run = await self.database.read(find.by_id, run_id)
        if not (run and run.place and isinstance(report := run.outcome, Report)):
            await self.database.write(pending.drop_unsent, user, run_id, index)
            return
        thread = run.place
        try:
            # A CSV has no place for a remark.
            inside = await self._remarks_for(run, user) if index is None else []
            file = await self._make(run, thread, report, index, inside)
            problem = "that query has no rows stored"
        except Exception:
            log.exception("export_failed", run=run.id)
            file, problem = None, f"something went wrong while making it (run {run.id}). Try again"

        def record(connection: Connection, file: File) -> None:
            audit.record(connection, "export", user, thread.channel, run_id, file=file.name)
            pending.mark_sent(connection, user, run_id, index)

        async def send(place: Place) -> None:
            if file and await self.outbox.attach(run_id, f"export:{key}", place, [file]):
                await self.database.write(record, file)
                # These are read again, since one may have been made while the file was.
                if rest := [each for each in await self._remarks_for(run, user) if each not in inside]:
                    said = Message(
                        escape(rest[0].title), tuple(section(plain(each)) for each in _texts(rest))
                    )
                    await self.outbox.post(run_id, f"export-remarks:{key}", place, said)
            else:
                await self.database.write(pending.drop_unsent, user, run_id, index)
                message = notice(
                    f"I could not send the export: {'Slack refused the file' if file else problem}."
                )
                await self.outbox.post(run_id, f"export-failed:{key}", place, message)

        if is_own_dm(run, user):
            with suppress(PlaceGone):
                await send(thread)
                return
        try:
            await send(await self.messenger.dm(user))
        except SlackError:
            await self.database.write(pending.drop_unsent, user, run_id, index)
            await self.outbox.whisper(thread, user, notice(NO_DM), has_replies=True)

    async def _remarks_for(self, run: Run, user: str) -> list[Remark]:
        sources = (feature.export_remarks for feature in self.features if feature.export_remarks)
        return [remark for source in sources for remark in await source(run, user)]

    async def _make(
        self, run: Run, thread: Place, report: Report, index: int | None, remarks: list[Remark]
    ) -> File | None:
        queries = report.queries if index is None else report.queries[index : index + 1]
        await self._wait_for_rows(run, {query.id for query in queries if query.succeeded})
        if index is not None:
            return await self.files.csv(run.id, report, index)
        if frame := await self.outbox.report_frame(run.id):
            remarks = [*remarks, *await self.registry.remarks_on(run, frame)]
        report = replace(report, notes=(*report.notes, *_texts(remarks)))
        return await self.files.workbook(
            run.id, run.question or "", report, permalink(self.slack.me.url, thread)
        )

    async def _wait_for_rows(self, run: Run | None, wanted: set[str]) -> None:
        """Wait until the run has stored these results, or is over. An export uses nobody's token."""
        while (
            run
            and not isinstance(run, Done)
            and wanted - await self.database.read(evidence.stored_queries, run.id)
        ):
            await asyncio.sleep(self.timers.tick / 4)
            run = await self.database.read(find.by_id, run.id)


def _texts(remarks: Sequence[Remark]) -> list[str]:
    return [text for remark in remarks for text in (remark.title, *remark.items)]
