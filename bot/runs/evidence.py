"""Take the snapshot of a report's rows and charts. Every later click reads that copy."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar
from weakref import WeakValueDictionary

import structlog

from bot.model import Chart, Report
from bot.runs.services import Bot
from bot.store import evidence
from bot.store.runs import Run

T = TypeVar("T")

log = structlog.get_logger()
_collecting: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()


async def collect(bot: Bot, run: Run) -> None:
    await asyncio.gather(collect_rows(bot, run), collect_charts(bot, run))


async def collect_rows(bot: Bot, run: Run) -> None:
    """Store the whole result of each query that lacks one. Where there is none, its preview stands."""
    report, handle, agent = run.outcome, run.handle, bot.agents.get(run.agent)
    wanted = [query.id for query in report.queries if query.succeeded] if isinstance(report, Report) else []
    if not (wanted and handle and agent and (identity := await bot.identities.of(run.user))):
        return

    async def fetch(query_id: str) -> None:
        async with bot.fetches:
            if table := await _optional(bot, agent.rows(handle, query_id, identity.caller)):
                packed = await asyncio.to_thread(evidence.pack, table)
                await bot.database.write(
                    evidence.add_result, run.id, query_id, table.first(evidence.HEAD_ROWS), packed
                )

    async with _collecting.setdefault((run.id, "rows"), asyncio.Lock()):
        stored = await bot.database.read(evidence.heads, run.id)
        await asyncio.gather(*(fetch(query_id) for query_id in wanted if query_id not in stored))


async def collect_charts(bot: Bot, run: Run) -> None:
    report, handle, agent = run.outcome, run.handle, bot.agents.get(run.agent)
    wanted = {chart.id for chart in charts_of(report)} if isinstance(report, Report) else set()
    if not (wanted and handle and agent and (identity := await bot.identities.of(run.user))):
        return

    async def fetch(chart_id: str) -> None:
        if png := await _optional(bot, agent.chart(handle, chart_id, identity.caller)):
            await bot.database.write(evidence.add_chart, run.id, chart_id, png)

    async with _collecting.setdefault((run.id, "charts"), asyncio.Lock()):
        stored = await bot.database.read(evidence.pngs, run.id)
        await asyncio.gather(*map(fetch, wanted - stored.keys()))


def charts_of(report: Report) -> list[Chart]:
    return [part for part in report.parts if isinstance(part, Chart)]


async def _optional(bot: Bot, fetch: Awaitable[T]) -> T | None:
    try:
        return await asyncio.wait_for(fetch, bot.settings.timers.evidence_patience)
    except Exception:  # One result that cannot be had must not cost the others.
        log.exception("evidence_unavailable")
        return None
