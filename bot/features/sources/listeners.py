"""Sources, Download and Export: a report's evidence, from the stored copy."""

import asyncio

from bot.features.sources.view import sources
from bot.inbox.payloads import (
    Click,
    Refused,
    number,
    open_dialog,
    readable_report,
    reply,
    saying,
    update_dialog,
)
from bot.model import Report
from bot.render.blocks import Action, notice
from bot.runs.services import Bot
from bot.store import evidence
from bot.store.runs import Run

NOT_SHARED = "The person who shared this report did not share its SQL and rows."


async def on_sources(bot: Bot, click: Click) -> None:
    run, report = await _report_with_evidence(bot, click)
    heads = await bot.database.read(evidence.heads, run.id)
    host = bot.settings.workspace_host
    page = number(click.detail or "0")
    drawing = asyncio.create_task(
        asyncio.to_thread(sources, run.id, report, heads, run.prompt or "", host, page)
    )
    if click.action == Action.SOURCES_PAGE and click.view:
        await update_dialog(bot, click.view["id"], await drawing)
        return
    await asyncio.wait([drawing], timeout=bot.settings.timers.dialog_answer)
    if drawing.done():
        await open_dialog(bot, click.trigger_id, drawing.result())
    else:  # A click can open a dialog for only three seconds, and a very long report takes longer to read.
        view_id = await open_dialog(bot, click.trigger_id, saying("Sources", "Gathering the sources…"))
        await update_dialog(bot, view_id, await drawing)


async def on_export(bot: Bot, click: Click) -> None:
    """Export gives the workbook; Download, one query's CSV."""
    run, report = await _report_with_evidence(bot, click)
    index = number(click.detail) if click.action == Action.DOWNLOAD else None
    if index is not None and index >= len(report.queries):
        raise Refused("That button no longer works.")
    await bot.engine.start_job("export", click.trigger_id, run.id, click.user, index, click.trigger_id)
    where = "the report’s thread" if run.private else "your direct messages"
    await reply(bot, click, notice(f"The file is on its way to {where}."))


async def _report_with_evidence(bot: Bot, click: Click) -> tuple[Run, Report]:
    run, report = await readable_report(bot, click.user, click.value)
    if not run.request.with_evidence:
        raise Refused(NOT_SHARED)
    return run, report
