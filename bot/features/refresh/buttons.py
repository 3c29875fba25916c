"""The Refresh choice under a report, and Ask again, for when running the same SQL will not do."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.agents.stored_sql.execution import has_warehouse, read_sql
from bot.features.refresh.kind import Refresh, RefreshKind
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.payloads import Click, Refused
from bot.model import Button, Frame, Query, Report, Request, Run
from bot.render.attached import queries_to_attach
from bot.render.blocks import Message, escape, notice
from bot.render.citations import is_tool_result
from bot.runs import find
from bot.runs.evidence import charts_of
from bot.runs.kinds import NewRun
from bot.runs.stored_sql import could_not_run
from bot.runs.submit import Submitter
from bot.store import controls
from bot.store.database import Database
from bot.store.runs import c
from bot.timers import Timers

REFRESH = "refresh"
ASK_AGAIN = "refresh_ask_again"
UNDER_WAY = "I am refreshing that already."


async def offer_to_ask_again(run: Run) -> Sequence[Button]:
    """Offer it where the SQL could not run, or has fixed dates that a new answer would move on."""
    if run.kind != RefreshKind.name:
        return ()
    queries = run.outcome.queries if isinstance(run.outcome, Report) else ()
    if could_not_run(run) or any([not q.succeeded or (await read_sql(q.sql)).fixed for q in queries]):
        return (Button("Ask again", ASK_AGAIN),)
    return ()


@dataclass(frozen=True)
class RefreshButtons:
    database: Database
    clicked: ClickedRuns
    submitter: Submitter
    agents: Agents
    timers: Timers

    def can_refresh(self, run: Run) -> bool:
        config, report = self.agents.get(run.agent), run.outcome
        if not (config and has_warehouse(config) and isinstance(report, Report)):
            return False
        has_evidence = run.terms is None or run.terms.with_evidence
        return has_evidence and any(query.succeeded and _has_sql(query) for query in report.queries)

    def add_button(self, run: Run, frame: Frame) -> Frame:
        choice = Button("Refresh", REFRESH, in_menu=True)
        return replace(frame, buttons=(*frame.buttons, choice)) if self.can_refresh(run) else frame

    async def on_refresh(self, click: Click) -> Message | None:
        original, report = await self.clicked.readable(click.user, click.value)
        queries = await asyncio.to_thread(_to_refresh, report) if self.can_refresh(original) else []
        if not queries:
            raise Refused("That report has no SQL that I can run again. Ask again for fresh figures.")
        first = Refresh(**original.details).first if original.kind == RefreshKind.name else original.id
        details = Refresh(original.id, first, [query.id for query in queries])
        # Someone else's words are not copied, so that they go when that person is forgotten.
        titles = "; ".join(query.title for query in queries if query.title) or "A report’s queries"
        request = _request(
            click.user, original, _wording(original) if original.user == click.user else escape(titles)
        )
        await self.database.write(self._submit, click, request, details)
        if click.place not in (None, original.place):
            return notice("I am refreshing it in the thread that has the report.")
        return None

    async def on_ask_again(self, click: Click) -> None:
        run = await self.clicked.any(click.value)
        if run.kind != RefreshKind.name:
            raise Refused("That button no longer works.")
        first, _ = await self.clicked.readable(click.user, str(Refresh(**run.details).first))
        # Where a refresh went to its asker's DM, so does the question.
        where = run if run.user == click.user and run.place else first
        request = replace(_request(click.user, where, _wording(first)), echo=True)
        if not await self.submitter.submit(NewRun(f"{run.id}:ask-again:{click.user}", request)):
            raise Refused("You have already asked that again.")

    def _submit(self, connection: Connection, click: Click, request: Request, details: Refresh) -> None:
        controls.claim(connection, click.mark)
        prefix = f"{details.original}:refresh:{request.user}:"
        theirs = (c.user == request.user, c.source.startswith(prefix))
        last = next(iter(find.where(connection, *theirs, limit=1)), None)
        if last and not find.is_delivered(last):
            raise Refused(UNDER_WAY)
        if last and last.report_ts and time.time() - last.created_at < self.timers.double_click:
            raise Refused("I have only just refreshed that.")
        # Named after the one before it, so that two clicks that arrive together make one run.
        new = NewRun(f"{prefix}{last.id if last else 0}", request, RefreshKind.name, asdict(details))
        if not self.submitter.add(connection, new):
            raise Refused(UNDER_WAY)


def _has_sql(query: Query) -> bool:
    return bool(query.sql.strip()) and not is_tool_result(query)


def _to_refresh(report: Report) -> list[Query]:
    """List the queries that a report cites or shows. An agent's others were only steps on its way."""
    shown = {query.id for query in queries_to_attach(report)} | {
        chart.query_id for chart in charts_of(report)
    }
    return [
        query
        for query in report.queries
        if _has_sql(query) and ((query.succeeded and query.id in shown) or not report.is_generated)
    ]


def _wording(run: Run) -> str:
    return run.edited_text or run.request.text or escape(run.question or "")


def _request(user: str, run: Run, text: str) -> Request:
    """Make a request in a run's thread. If privacy was asked for after it was posted, that holds."""
    assert run.place
    is_private = run.request.private and not run.private
    return Request(user, text, run.place.channel, run.place.thread_ts, agent=run.agent, private=is_private)
