"""What follows a report: its late charts, its files, and remarks that needed all its rows."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import structlog

from bot.model import Frame, Place, Query, Remark, Report, Run
from bot.outbox.files import Check
from bot.outbox.outbox import Outbox
from bot.render.attached import queries_to_attach
from bot.render.blocks import notice
from bot.render.remarks import as_reply
from bot.runs.audience import Audience, Exposed
from bot.runs.charts import Charts
from bot.runs.evidence import Evidence, charts_of
from bot.runs.kinds import Registry
from bot.runs.placement import Placement
from bot.runs.result_files import ResultFiles
from bot.runs.worker import WorkerFailed
from bot.slack.errors import PlaceGone, SlackError
from bot.tasks import Tasks
from bot.timers import Timers

MAX_UPLOADS = 16  # Files take far more memory than waiting does, so runs take turns at them.
NO_FILES = "{why}, so the rows are not attached. Sources shows the first rows of each query."
WITHHELD = (
    "This answer is now kept from this channel, so its remaining charts and files will not appear here."
)

log = structlog.get_logger()


@dataclass(frozen=True)
class Attachments:
    outbox: Outbox
    audience: Audience
    placement: Placement
    charts: Charts
    evidence: Evidence
    files: ResultFiles
    registry: Registry
    tasks: Tasks
    timers: Timers
    _uploads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_UPLOADS))

    async def send(self, run: Run, place: Place, report: Report) -> None:
        """Each of these waits only for the results that it shows."""
        late = await self.outbox.late_charts(run.id) if charts_of(report) else []
        stored = await self.evidence.stored(run)
        missing = [query for query in report.queries if query.succeeded and query.id not in stored]
        await asyncio.gather(
            *(
                self._send_where_fit(run, place, partial(self.charts.send_late, run, report, chart))
                for chart in late
            ),
            self._send_files(run, place, report, missing),
            self._collect_rows_and_remark(run, place, missing),
        )

    @contextmanager
    def collecting_if_slow(self, run: Run) -> Iterator[None]:
        """Results expire, so they are fetched anyway if Slack is slow to take their report."""
        timer = asyncio.get_running_loop().call_later(
            self.timers.fetch_anyway, lambda: self.tasks.spawn(self.evidence.collect(run), run=run.id)
        )
        try:
            yield
        finally:
            timer.cancel()

    async def say_withheld(self, run: Run, place: Place) -> None:
        with suppress(SlackError):
            await self.outbox.post(run.id, "withheld", place, notice(WITHHELD))

    async def say_not_attached(self, run: Run, place: Place, why: str) -> None:
        await self._say_of_files(run, place, NO_FILES.format(why=why))

    async def _say_of_files(self, run: Run, place: Place, text: str) -> None:
        with suppress(SlackError):
            await self.outbox.post(run.id, "no-files", place, notice(text))

    async def _collect_rows_and_remark(self, run: Run, place: Place, missing: list[Query]) -> None:
        async def send(remark: Remark, frame: Frame, place: Place, check: Check | None) -> None:
            name = f"remark:{place.channel}:{remark.title}"
            await self.outbox.post_drawn(
                run.id, name, place, partial(as_reply, remark, frame), before_post=check
            )

        await self.evidence.collect_rows(run, missing)
        may_remark = any(each.remarks for each in self.registry.hooks)
        if not (may_remark and (frame := await self.outbox.report_frame(run.id))):
            return
        posted = {remark.title: remark.items for remark in frame.remarks}
        for remark in await self.registry.remarks_on(run, frame):
            new = tuple(item for item in remark.items if item not in posted.get(remark.title, ()))
            if new or remark.title not in posted:
                await self._send_where_fit(run, place, partial(send, Remark(remark.title, new), frame))

    async def _send_files(self, run: Run, place: Place, report: Report, missing: list[Query]) -> None:
        async def send(place: Place, check: Check | None) -> None:
            if not await self.outbox.attach(
                run.id, "files", place, attachments, comment=selection.note, before_share=check
            ):
                await self.say_not_attached(run, place, "Slack refused the files")

        if run.terms and not run.terms.with_evidence:
            return
        if missing:
            await self.evidence.collect_rows(run, await asyncio.to_thread(queries_to_attach, report))
        async with self._uploads:
            try:
                attachments, selection = await self.files.attachments(run.id, report)
            except (WorkerFailed, OSError):  # Such as for a full temporary folder.
                log.exception("files_not_made")
                await self.say_not_attached(run, place, f"I could not make the files (run {run.id})")
                return
            if attachments:
                await self._send_where_fit(run, place, send)
                return
        if note := selection.note():
            await self._say_of_files(run, place, note)

    async def _send_where_fit(
        self, run: Run, place: Place, send: Callable[[Place, Check | None], Awaitable[None]]
    ) -> None:
        """Send data to the report's thread, or to the asker's DM if the channel is no longer fit for it."""
        with suppress(PlaceGone):
            try:
                await send(place, partial(self.audience.check, run))
            except Exposed as exposed:
                await self.say_withheld(run, place)
                if not self.registry.kind_of(run).reason_not_to_divert(str(exposed)):
                    thread, _ = await self.placement.private_thread(run, str(exposed))
                    await send(thread, None)
