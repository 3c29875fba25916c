"""A report's charts: in its first post if they are ready in time, and after it if they are not.

Slack shows an image that is edited into a message as a placeholder, so no chart ever goes in by an edit.
"""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from bot.model import Chart, Place, Report, Table
from bot.outbox.files import Check
from bot.render.charts import Source, Sources, image_file
from bot.render.limits import TABLE_ROWS
from bot.render.report import draw_late_chart
from bot.runs import audience, evidence
from bot.runs.services import Bot
from bot.slack.errors import SlackError
from bot.store import evidence as stored
from bot.store.runs import Run

log = structlog.get_logger()


async def ready_in_time(bot: Bot, run: Run, place: Place, report: Report) -> Sources:
    """Get the charts ready for the report's first post, and give those that made it."""
    charts = {chart.id: chart for chart in evidence.charts_of(report)}
    if not charts or await bot.outbox.has_begun_report(run.id, place):
        return {}
    await audience.check(bot, run)  # A report that must go elsewhere waits only once, there.
    ready: dict[str, Source] = {}

    async def prepare(chart: Chart) -> None:
        png = await bot.evidence.picture(run, chart)
        with suppress(SlackError):  # The image cannot go in a message, so it follows as a file.
            file_id = await bot.outbox.host_image(image_file(chart, png)) if png else None
            ready[chart.id] = file_id or await _rows(bot, run, report, chart)

    tasks = [bot.tasks.spawn(prepare(chart), run=run.id) for chart in charts.values()]
    try:
        await asyncio.wait(tasks, timeout=bot.settings.timers.chart_wait)
    finally:
        for task in tasks:
            task.cancel()
    return dict(ready)


async def send_late(
    bot: Bot, run: Run, report: Report, chart: Chart, place: Place, check: Check | None
) -> None:
    """Send a chart that its report says will follow: the image, or else whatever can stand in for it."""
    name, png = f"chart:{chart.id}", None
    if not await bot.outbox.has_begun_post(run.id, name):  # After a restart, keep to the earlier choice.
        png = await bot.evidence.picture(run, chart)
    if png and await bot.outbox.attach(run.id, name, place, [image_file(chart, png)], before_share=check):
        return
    rows = await _rows(bot, run, report, chart)
    await bot.outbox.post_drawn(run.id, name, place, partial(draw_late_chart, chart, rows), before_post=check)


async def _rows(bot: Bot, run: Run, report: Report, chart: Chart) -> Table | None:
    """Give the first rows of a chart's query, if any can be had."""
    query = next((query for query in report.queries if query.id == chart.query_id), None)
    holder = run.id
    if run.request.shares and not await bot.database.read(stored.png, run.id, chart.id):
        holder = run.request.shares  # With no image, these rows are the chart that its asker saw and shared.
    found = None
    try:
        await bot.evidence.collect_rows(run, [query] if query else [])
        found = await bot.files.first_rows(holder, chart.query_id or "", TABLE_ROWS)
    except Exception:  # Something must still stand in the chart's place.
        log.exception("chart_rows_unavailable")
    return found or (query.preview if query else None)
