"""A report's charts: in its first post if they are ready in time, and after it if they are not.

Slack shows an image that is edited into a message as a placeholder, so no chart ever goes in by an edit.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

import structlog

from bot.model import Chart, Place, Report, Run, Table
from bot.outbox.files import Check
from bot.outbox.outbox import Outbox
from bot.render.charts import Source, Sources, image_file
from bot.render.limits import TABLE_ROWS
from bot.render.report import draw, late_chart
from bot.runs.audience import Audience
from bot.runs.evidence import Evidence, charts_of
from bot.runs.result_files import ResultFiles
from bot.slack.errors import SlackError
from bot.tasks import Tasks
from bot.timers import Timers

log = structlog.get_logger()


@dataclass(frozen=True)
class Charts:
    outbox: Outbox
    audience: Audience
    evidence: Evidence
    files: ResultFiles
    tasks: Tasks
    timers: Timers

    async def ready_in_time(self, run: Run, place: Place, report: Report) -> Sources:
        """Get the charts ready for the report's first post, and give those that made it."""
        charts = {chart.id: chart for chart in charts_of(report)}
        if not charts or await self.outbox.has_begun_report(run.id, place):
            return {}
        await self.audience.check(run)  # A report that must go elsewhere waits only once, there.
        ready: dict[str, Source] = {}

        async def prepare(chart: Chart) -> None:
            png = await self.evidence.picture(run, chart)
            with suppress(SlackError):  # The image cannot go in a message, so it follows as a file.
                file_id = await self.outbox.host_image(image_file(chart, png)) if png else None
                ready[chart.id] = file_id or await self.rows(run, report, chart)

        tasks = [self.tasks.spawn(prepare(chart), run=run.id) for chart in charts.values()]
        try:
            await asyncio.wait(tasks, timeout=self.timers.chart_wait)
        finally:
            for task in tasks:
                task.cancel()
        return dict(ready)

    async def send_late(
        self, run: Run, report: Report, chart: Chart, place: Place, check: Check | None
    ) -> None:
        """Send a chart that its report says will follow: the image, or else whatever can stand in for it."""
        name, png = f"chart:{chart.id}", None
        if not await self.outbox.has_begun_post(run.id, name):  # After a restart, keep to the earlier choice.
            png = await self.evidence.picture(run, chart)
        if png and await self.outbox.attach(
            run.id, name, place, [image_file(chart, png)], before_share=check
        ):
            return
        rows, frame = await self.rows(run, report, chart), await self.outbox.report_frame(run.id)
        if frame is None:  # The run was erased meanwhile.
            return
        part = await asyncio.to_thread(late_chart, chart, rows, report, frame)
        await self.outbox.post_drawn(
            run.id, name, place, lambda refused: draw(part, None, refused=refused), before_post=check
        )

    async def rows(self, run: Run, report: Report, chart: Chart) -> Table | None:
        """Give the first rows of a chart's query, if any can be had."""
        query = next((query for query in report.queries if query.id == chart.query_id), None)
        found = None
        try:
            await self.evidence.collect_rows(run, [query] if query else [])
            found = await self.files.first_rows(run.id, chart.query_id or "", TABLE_ROWS)
        except Exception:  # Something must still stand in the chart's place.
            log.exception("chart_rows_unavailable")
        return found or (query.preview if query else None)
