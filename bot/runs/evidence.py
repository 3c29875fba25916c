"""Take the snapshot of a report's rows and charts. Every later click reads that copy."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

import structlog

from bot.access.identity import Identities
from bot.agents.base import Agent
from bot.agents.catalog import Agents
from bot.databricks.client import Caller
from bot.databricks.errors import DatabricksError, Unavailable
from bot.databricks.retry import Backoff, retry
from bot.locks import Locks
from bot.model import Chart, Handle, Query, Report, Run, Table
from bot.render.files import rows_of
from bot.runs.result_writer import ResultWriter
from bot.store import evidence
from bot.store.database import Database
from bot.timers import Timers

MAX_FETCHES = 16  # Each holds one of Databricks' replies on disk, and a chunk of its rows in memory.

Origin = tuple[Agent, Handle, Caller]

log = structlog.get_logger()


def charts_of(report: Report) -> list[Chart]:
    return [part for part in report.parts if isinstance(part, Chart)]


class Evidence:
    """Every method is safe to repeat or to cancel, and what was stored first stands."""

    def __init__(self, database: Database, agents: Agents, identities: Identities, timers: Timers) -> None:
        self._database = database
        self._agents = agents
        self._identities = identities
        self._timers = timers
        self._locks = Locks()
        # A share for each workspace, so that a slow one cannot hold up another's rows.
        share = max(2, MAX_FETCHES // len(agents.workspaces))
        self._fetches = {each.databricks: asyncio.Semaphore(share) for each in agents.workspaces.values()}

    async def fetch_early(self, run: Run, query_id: str) -> None:
        """Try once to store a finished query's result while its turn still runs.

        Genie may refuse until the turn has ended. Then nothing is stored, and `collect_rows` fetches it.
        """
        async with self._locks(run.id, "rows", query_id):
            if not (origin := await self._origin(run)):
                return
            writer = ResultWriter(self._database, run.id, query_id)
            try:
                await self._fetch(origin, query_id, writer)
            except DatabricksError as error:
                log.info("early_fetch_failed", error=type(error).__name__, detail=str(error))
                await writer.discard()
            await writer.finish()

    async def collect(self, run: Run) -> None:
        """Store all the results and charts of a run's report."""
        if isinstance(report := run.outcome, Report):
            charts = (self.picture(run, chart) for chart in charts_of(report))
            await asyncio.gather(self.collect_rows(run, report.queries), *charts)

    async def stored(self, run: Run) -> set[str]:
        """Give the ids of the queries whose results are stored."""
        return await self._database.read(evidence.stored_queries, run.id)

    async def collect_rows(self, run: Run, queries: Iterable[Query]) -> None:
        """Store each query's result, or its preview if Databricks gives no rows. It waits out an outage."""
        await asyncio.gather(*(self._collect_result(run, query) for query in queries if query.succeeded))

    async def picture(self, run: Run, chart: Chart) -> bytes | None:
        """Give a chart's image, fetching and storing it the first time."""
        async with self._locks(run.id, "chart", chart.id):
            if png := await self._database.read(evidence.png, run.id, chart.id):
                return png
            if not (origin := await self._origin(run)):
                return None
            agent, handle, caller = origin
            try:
                async with asyncio.timeout(self._timers.evidence_timeout):
                    png = await agent.chart(handle, chart.id, caller)
            except Exception:  # The chart's rows can still stand in for it.
                log.exception("chart_unavailable")
            if png:
                await self._database.write(evidence.add_chart, run.id, chart.id, png)
            return png

    async def _collect_result(self, run: Run, query: Query) -> None:
        async with self._locks(run.id, "rows", query.id):
            if query.id in await self.stored(run) or not (origin := await self._origin(run)):
                return
            writer = ResultWriter(self._database, run.id, query.id)
            fetch = partial(self._fetch, origin, query.id, writer)
            try:
                await retry(fetch, Backoff(self._timers, self._timers.rows_outage_limit))
            except DatabricksError as error:
                log.info("rows_unavailable", error=type(error).__name__, detail=str(error))
            except Exception:  # One result that cannot be read must not cost the others.
                log.exception("rows_unavailable")
            report = run.outcome
            if writer.is_empty and isinstance(report, Report) and (preview := rows_of(query, report, {})):
                await writer.add(replace(preview, cut=not preview.is_whole))
            await writer.finish()

    async def _fetch(self, origin: Origin, query_id: str, writer: ResultWriter) -> None:
        agent, handle, caller = origin
        await writer.discard()
        async with self._fetches[caller.databricks], aclosing(agent.rows(handle, query_id, caller)) as chunks:
            while chunk := await self._next_chunk(chunks):
                await writer.add(chunk)

    async def _next_chunk(self, chunks: AsyncGenerator[Table]) -> Table | None:
        try:
            async with asyncio.timeout(self._timers.evidence_timeout):
                return await anext(chunks, None)
        except TimeoutError:
            raise Unavailable("The rows came too slowly.") from None

    async def _origin(self, run: Run) -> Origin | None:
        """Find whom to ask for a run's evidence. None if its agent is gone, or its asker has signed out."""
        agent = self._agents.client_of(run)
        if agent and run.handle and (identity := await self._identities.of(run.user, run.agent)):
            return agent, run.handle, identity.caller
        return None
