"""What follows a report: its late charts, its files, exports on request, and a note on an edited question."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

import structlog

from bot.model import File, Place, Query, Report
from bot.outbox.files import Check
from bot.render.blocks import notice
from bot.render.files import queries_to_attach
from bot.render.footer import edited_reply
from bot.runs import audience, charts, evidence, placement
from bot.runs.services import Bot
from bot.slack.errors import PlaceGone, SlackError
from bot.store import audit
from bot.store import evidence as stored
from bot.store.runs import Run, State

NO_UPLOADS = (
    "Slack refused the files, so the rows are not attached. Sources shows the first rows of each query."
)
WITHHELD = (
    "This answer is now kept from this channel, so its remaining charts and files will not appear here."
)

log = structlog.get_logger()


async def complete(bot: Bot, run: Run, report: Report) -> None:
    """Each of these waits only for the results that it shows."""
    late = await bot.outbox.late_charts(run.id) if evidence.charts_of(report) else []
    await asyncio.gather(
        *(_send_after_report(bot, run, partial(charts.send_late, bot, run, report, chart)) for chart in late),
        _attach_files(bot, run, report),
        bot.evidence.collect_rows(run, report.queries),
    )


async def say_withheld(bot: Bot, run: Run, place: Place) -> None:
    with suppress(SlackError):
        await bot.outbox.post(run.id, "withheld", place, notice(WITHHELD))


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
    """Say that a report answers the earlier wording of its question: in the report, or else in a reply."""
    run = await bot.wait_for(run_id, lambda run: run.report_ts or run.state == State.DONE)
    if not (run.report_ts and run.place) or run.edited_text is None:
        return
    with suppress(audience.Exposed):
        if await bot.outbox.mark_edited(run.id, before_edit=partial(audience.check, bot, run)):
            return
    reply = edited_reply(run.id, await _permalink(bot, run.place.channel, run.report_ts))
    with suppress(SlackError):
        await bot.outbox.post(run.id, "edited", run.place, reply)


async def _exported(bot: Bot, run: Run, report: Report, index: int | None) -> File | None:
    queries = report.queries if index is None else report.queries[index : index + 1]
    await _wait_for_rows(bot, run, queries)
    if index is not None:
        return await bot.files.csv(run.id, report, index)
    url = await _permalink(bot, run.place.channel, run.place.thread_ts or "") if run.place else None
    return await bot.files.workbook(run.id, run.question or "", report, url)


async def _wait_for_rows(bot: Bot, run: Run, queries: Iterable[Query]) -> None:
    """Wait until the snapshot has these results, or is over. It fetches nothing, so it uses no token."""
    wanted = {query.id for query in queries if query.succeeded}
    while run.state != State.DONE and wanted - await bot.database.read(stored.stored_queries, run.id):
        await asyncio.sleep(bot.settings.timers.tick / 4)
        run = await bot.wait_for(run.id, lambda _: True)


async def _attach_files(bot: Bot, run: Run, report: Report) -> None:
    async def send(place: Place, check: Check | None) -> None:
        if not await bot.outbox.attach(run.id, "files", place, attachments, before_share=check):
            await bot.outbox.post(run.id, "no-files", place, notice(NO_UPLOADS))

    if not run.request.with_evidence:
        return
    queries = await asyncio.to_thread(queries_to_attach, report)
    await bot.evidence.collect_rows(run, queries)
    async with bot.uploads:
        if attachments := await bot.files.attachments(run.id, report):
            await _send_after_report(bot, run, send)


async def _send_after_report(
    bot: Bot, run: Run, send: Callable[[Place, Check | None], Awaitable[None]]
) -> None:
    """Send data to the report's thread, or to the asker's DM if the channel is no longer fit for it."""
    if run.place is None:
        return
    with suppress(PlaceGone):
        try:
            await send(run.place, partial(audience.check, bot, run))
        except audience.Exposed as exposed:
            await say_withheld(bot, run, run.place)
            if run.request.shares is None:
                thread, _ = await placement.private_thread(bot, run, str(exposed))
                await send(thread, None)


async def _permalink(bot: Bot, channel: str, ts: str) -> str | None:
    with suppress(SlackError):
        return await bot.directory.permalink(channel, ts)
    return None
