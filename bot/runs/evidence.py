"""Take the snapshot of a report's rows and charts. Every later click reads that copy."""

import asyncio
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from typing import TypeVar

import structlog

from bot.locks import Locks
from bot.model import Chart, Query, Report
from bot.render.files import rows_of
from bot.runs.services import Bot
from bot.store import evidence
from bot.store.runs import Run, State

T = TypeVar("T")

log = structlog.get_logger()
_collecting = Locks()


async def collect(bot: Bot, run: Run) -> None:
    if isinstance(report := run.outcome, Report):
        charts = (picture(bot, run, chart) for chart in charts_of(report))
        await asyncio.gather(collect_rows(bot, run, report.queries), *charts)


async def collect_rows(bot: Bot, run: Run, queries: Iterable[Query]) -> None:
    """Store the whole result of each of these queries that lacks one, or failing that its preview."""
    await asyncio.gather(*(_collect_result(bot, run, query) for query in queries if query.succeeded))


async def picture(bot: Bot, run: Run, chart: Chart) -> bytes | None:
    """Give a chart's image, fetching and storing it the first time."""
    async with _collecting(run.id, "chart", chart.id):
        if png := await bot.database.read(evidence.png, run.id, chart.id):
            return png
        handle, agent = run.handle, bot.agents.get(run.agent)
        if not (handle and agent and (identity := await bot.identities.of(run.user))):
            return None
        if png := await _optional(bot, agent.chart(handle, chart.id, identity.caller)):
            await bot.database.write(evidence.add_chart, run.id, chart.id, png)
        return png


async def wait_for_rows(bot: Bot, run: Run, queries: Iterable[Query]) -> None:
    """Wait until the snapshot has these results, or is over. It fetches nothing, so it uses no token."""
    wanted = {query.id for query in queries if query.succeeded}
    while run.state != State.DONE and wanted - await bot.database.read(evidence.stored_queries, run.id):
        await asyncio.sleep(bot.settings.timers.tick / 4)
        run = await bot.wait_for(run.id, lambda _: True)


def charts_of(report: Report) -> list[Chart]:
    return [part for part in report.parts if isinstance(part, Chart)]


async def _collect_result(bot: Bot, run: Run, query: Query) -> None:
    async with _collecting(run.id, "rows", query.id), bot.fetches:
        if query.id in await bot.database.read(evidence.stored_queries, run.id):
            return
        handle, agent = run.handle, bot.agents.get(run.agent)
        if not (handle and agent and (identity := await bot.identities.of(run.user))):
            return
        table = await _optional(bot, agent.rows(handle, query.id, identity.caller))
        if not table and isinstance(run.outcome, Report):
            table = rows_of(query, run.outcome, {})
        if table:
            packed = await asyncio.to_thread(evidence.pack, table)
            head = replace(table.first(evidence.HEAD_ROWS), at_least=len(table.rows))
            await bot.database.write(evidence.add_result, run.id, query.id, head, packed)


async def _optional(bot: Bot, fetch: Awaitable[T]) -> T | None:
    try:
        return await asyncio.wait_for(fetch, bot.settings.timers.evidence_patience)
    except Exception:  # One result that cannot be had must not cost the others.
        log.exception("evidence_unavailable")
        return None
