"""What follows a report's text: its charts, its files, and exports on request."""

import asyncio
from contextlib import suppress
from functools import partial

from bot.model import File, Place, Report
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


async def complete(bot: Bot, run: Run, report: Report) -> None:
    await asyncio.gather(_add_charts(bot, run, report), _attach_files(bot, run, report))


async def export(bot: Bot, run_id: int, user: str, index: int | None, key: str) -> None:
    """Send a reader the workbook, or one query's CSV, in their DM: that is safe whoever joins later."""
    run = await bot.wait_for(run_id, lambda run: run.state == State.DONE)
    if not isinstance(report := run.outcome, Report) or run.place is None:
        return
    queries = report.queries if index is None else report.queries[index : index + 1]
    packed = await bot.database.read(stored.packed_results, run.id, [query.id for query in queries])
    file: File | None
    if index is None:
        file = await files.workbook(run.question or "", report, packed, await _thread_url(bot, run.place))
    else:
        file = await files.csv(report, index, packed)
    dm = run.place if run.private else Place(await audience.patiently(bot, lambda: bot.directory.dm(user)))
    if file and await bot.outbox.attach(run.id, f"export:{key}", dm, [file]):
        await bot.database.write(audit.record, "export", user, run.place.channel, run.id, file=file.name)
    else:
        reason = "Slack refused the file" if file else "that query has no rows stored"
        await bot.outbox.post(
            run.id, f"export-failed:{key}", dm, notice(f"I could not send the export: {reason}.")
        )


async def mark_edited(bot: Bot, run_id: int) -> None:
    """Make a report say that it answers the earlier wording of its question."""
    run = await bot.wait_for(run_id, lambda run: run.state == State.DONE)
    if run.report_ts:
        with suppress(audience.Exposed, SlackError):
            await bot.outbox.amend_report(run.id, frame_of(bot, run))


async def _add_charts(bot: Bot, run: Run, report: Report) -> None:
    if not (charts := evidence.charts_of(report)):
        return
    await evidence.collect(bot, run)
    pngs = await bot.database.read(stored.pngs, run.id)
    packed = await bot.database.read(
        stored.packed_results, run.id, [chart.query_id or "" for chart in charts]
    )
    results = {query.id: query.preview for query in report.queries} | await files.first_rows(
        packed, CHART_TABLE_ROWS
    )
    tables = {chart.id: table for chart in charts if (table := results.get(chart.query_id or ""))}
    with suppress(audience.Exposed, SlackError):
        await bot.outbox.amend_report(
            run.id,
            frame_of(bot, run),
            charts={chart.id: pngs.get(chart.id) or tables.get(chart.id) for chart in charts},
            fallback_tables=tables,
            before_part=partial(audience.check, bot, run),
        )


async def _attach_files(bot: Bot, run: Run, report: Report) -> None:
    await evidence.collect_rows(bot, run)
    if run.place is None or not run.request.with_evidence:
        return
    packed = await bot.database.read(
        stored.packed_results, run.id, [query.id for query in queries_to_attach(report)]
    )
    if not (attachments := await files.attachments(report, packed)):
        return
    with suppress(PlaceGone):
        try:
            check = partial(audience.check, bot, run)
            if not await bot.outbox.attach(run.id, "files", run.place, attachments, before_share=check):
                await bot.outbox.post(run.id, "no-files", run.place, notice(NO_UPLOADS))
        except audience.Exposed as exposed:
            if run.request.shares is None:
                thread, _ = await placement.private_thread(bot, run, str(exposed))
                await bot.outbox.attach(run.id, "files-dm", thread, attachments)


async def _thread_url(bot: Bot, place: Place) -> str | None:
    with suppress(SlackError):
        return await bot.directory.permalink(place.channel, place.thread_ts or "")
    return None
