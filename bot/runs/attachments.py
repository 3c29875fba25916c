"""What follows a report's text: its charts, its files, and exports on request."""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from bot.model import Chart, File, Place, Query, Report, Table
from bot.render.blocks import notice
from bot.render.files import queries_to_attach
from bot.runs import audience, evidence, files, placement
from bot.runs.deliver import frame_of
from bot.runs.services import Bot
from bot.slack.errors import PlaceGone, SlackError
from bot.store import audit
from bot.store import evidence as stored
from bot.store.runs import Run, State

CHART_TABLE_ROWS = 200  # No table in Slack shows more.
NO_UPLOADS = (
    "Slack refused the files, so the rows are not attached. Sources shows the first rows of each query."
)
WITHHELD = "Who can read this channel has changed, so the remaining charts and files will not appear here."

log = structlog.get_logger()


async def complete(bot: Bot, run: Run, report: Report) -> None:
    """Each of these waits only for the results that it shows."""
    await asyncio.gather(
        _add_charts(bot, run, report),
        _attach_files(bot, run, report),
        evidence.collect_rows(bot, run, report.queries),
    )


async def export(bot: Bot, run_id: int, user: str, index: int | None, key: str) -> None:
    """Send a reader the workbook, or one query's CSV, in their DM: that is safe whoever joins later."""
    run = await bot.wait_for(run_id, lambda run: run.outcome)
    if not isinstance(report := run.outcome, Report) or run.place is None:
        return
    try:
        file, problem = await _exported(bot, run, report, index), "that query has no rows stored"
    except Exception:
        log.exception("export_failed", run=run.id)
        file, problem = None, f"something went wrong while making it (run {run.id}). Try again"

    async def send(place: Place) -> None:
        if file and await bot.outbox.attach(run.id, f"export:{key}", place, [file]):
            channel = run.place.channel if run.place else run.origin
            await bot.database.write(audit.record, "export", user, channel, run.id, file=file.name)
        else:
            message = notice(f"I could not send the export: {'Slack refused the file' if file else problem}.")
            await bot.outbox.post(run.id, f"export-failed:{key}", place, message)

    if run.private:
        with suppress(PlaceGone):
            await send(run.place)
            return
    await send(Place(await audience.patiently(bot, lambda: bot.directory.dm(user))))


async def mark_edited(bot: Bot, run_id: int) -> None:
    """Make a report say that it answers the earlier wording of its question."""
    run = await bot.wait_for(run_id, lambda run: run.report_ts or run.state == State.DONE)
    if run.report_ts:
        with suppress(audience.Exposed, SlackError):
            await bot.outbox.amend_report(
                run.id, frame_of(bot, run), before_part=partial(audience.check, bot, run)
            )


async def _exported(bot: Bot, run: Run, report: Report, index: int | None) -> File | None:
    queries = report.queries if index is None else report.queries[index : index + 1]
    await evidence.wait_for_rows(bot, run, queries)
    packed = await bot.database.read(stored.packed_results, run.id, [query.id for query in queries])
    if index is not None:
        return await files.csv(report, index, packed)
    url = await _thread_url(bot, run.place) if run.place else None
    return await files.workbook(run.question or "", report, packed, url)


async def _add_charts(bot: Bot, run: Run, report: Report) -> None:
    """Edit charts in as they come. Edits are scarce, so those that come close together share one."""
    async with asyncio.TaskGroup() as group:
        coming = {group.create_task(_chart(bot, run, report, chart)) for chart in evidence.charts_of(report)}
        while coming:
            await asyncio.wait(coming, return_when=asyncio.FIRST_COMPLETED)
            ready, coming = await asyncio.wait(coming, timeout=bot.settings.timers.tick)
            with suppress(SlackError):
                await _show_charts(bot, run, [task.result() for task in ready])


async def _show_charts(bot: Bot, run: Run, found: list[tuple[Chart, bytes | None, Table | None]]) -> None:
    try:
        await bot.outbox.amend_report(
            run.id,
            frame_of(bot, run),
            charts={chart.id: png or table for chart, png, table in found},
            fallback_tables={chart.id: table for chart, _, table in found if table},
            before_part=partial(audience.check, bot, run),
        )
    except audience.Exposed as exposed:
        pictures = [File("chart.png", chart.title or "Chart", png) for chart, png, _ in found if png]
        await _send_privately(bot, run, f"charts-dm:{found[0][0].id}", pictures, str(exposed))


async def _send_privately(bot: Bot, run: Run, name: str, attachments: list[File], reason: str) -> None:
    """Give the asker what may no longer follow the report in its channel."""
    if attachments and run.request.shares is None:
        thread, _ = await placement.private_thread(bot, run, reason)
        await bot.outbox.attach(run.id, name, thread, attachments)
    if run.place:
        await bot.outbox.post(run.id, "withheld", run.place, notice(WITHHELD))


async def _chart(
    bot: Bot, run: Run, report: Report, chart: Chart
) -> tuple[Chart, bytes | None, Table | None]:
    """Give a chart's image, and the rows to show if it has none or Slack refuses it."""
    png = await evidence.picture(bot, run, chart)
    query = next((query for query in report.queries if query.id == chart.query_id), None)
    if not png and query:
        await evidence.collect_rows(bot, run, [query])
    packed = await bot.database.read(stored.packed_results, run.id, [chart.query_id or ""])
    table = (await files.first_rows(packed, CHART_TABLE_ROWS)).get(chart.query_id or "")
    return chart, png, table or (query.preview if query else None)


async def _attach_files(bot: Bot, run: Run, report: Report) -> None:
    if run.place is None or not run.request.with_evidence:
        return
    queries = await asyncio.to_thread(queries_to_attach, report)
    await evidence.collect_rows(bot, run, queries)
    async with bot.uploads:
        await _upload(bot, run, run.place, report, queries)


async def _upload(bot: Bot, run: Run, place: Place, report: Report, queries: list[Query]) -> None:
    packed = await bot.database.read(stored.packed_results, run.id, [query.id for query in queries])
    if not (attachments := await files.attachments(report, packed)):
        return
    with suppress(PlaceGone):
        try:
            check = partial(audience.check, bot, run)
            if not await bot.outbox.attach(run.id, "files", place, attachments, before_share=check):
                await bot.outbox.post(run.id, "no-files", place, notice(NO_UPLOADS))
        except audience.Exposed as exposed:
            await _send_privately(bot, run, "files-dm", attachments, str(exposed))


async def _thread_url(bot: Bot, place: Place) -> str | None:
    with suppress(SlackError):
        return await bot.directory.permalink(place.channel, place.thread_ts or "")
    return None
