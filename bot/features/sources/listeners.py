"""The Sources, Download and Export buttons."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog
from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.features.sources import pending, rows_view
from bot.features.sources.export import is_own_dm
from bot.features.sources.view import DOWNLOAD, TURN_PAGE, sources, table_of
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, saying
from bot.inbox.feature import Feature
from bot.inbox.payloads import Click, Refused, number
from bot.model import Button, Frame, Report, Run
from bot.render.blocks import Action, Block, Message, notice
from bot.runs.result_files import ResultFiles
from bot.runs.workflows import Workflows
from bot.settings import Settings
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.store import evidence
from bot.store.database import Database

SOURCES, EXPORT = Action.SOURCES, Action.EXPORT
STALE = "That button no longer works."

log = structlog.get_logger()


def add_buttons(run: Run, frame: Frame) -> Frame:
    if not _has_evidence(run):
        return frame
    own = (Button("Sources", SOURCES), Button("Export", EXPORT, needs_rows=True))
    return replace(frame, has_sources=True, buttons=(*frame.buttons, *own))


@dataclass(frozen=True)
class SourceButtons:
    database: Database
    clicked: ClickedRuns
    dialogs: Dialogs
    directory: Directory
    workflows: Workflows
    files: ResultFiles
    features: Sequence[Feature]
    agents: Agents
    settings: Settings

    async def on_sources(self, click: Click) -> None:
        run, report = await self._report(click)
        drawing = asyncio.create_task(self._draw(click, run, report))
        if click.action == TURN_PAGE and click.view:
            await self.dialogs.update(click.view["id"], await drawing)
            return
        await asyncio.wait([drawing], timeout=self.settings.timers.dialog_answer)
        if drawing.done():
            await self.dialogs.open(click.trigger_id, drawing.result())
        else:  # A click can open a dialog for only three seconds, and a very long report takes longer.
            view_id = await self.dialogs.open(click.trigger_id, saying("Sources", "Gathering the sources…"))
            await self.dialogs.update(view_id, await drawing)

    async def on_rows(self, click: Click) -> None:
        """Turn the dialog to a page of one query's rows."""
        run, report = await self._report(click)
        index, _, start = click.detail.partition(":")
        if not click.view or not 0 <= (at := number(index)) < len(report.queries):
            raise Refused(STALE)
        query, heads = report.queries[at], await self.database.read(evidence.heads, run.id)
        table, first = table_of(query, report, heads), number(start)
        if not (table and query.succeeded and 0 <= first < table.row_count):
            raise Refused(STALE)
        end = first + rows_view.page_size(table)
        rows = (
            await self.files.rows_between(run.id, query.id, first, end)
            if table.is_head
            else table.rows[first:end]
        )
        titled, locale = replace(table, title=query.title), await self._locale(click.user)
        view = await asyncio.to_thread(rows_view.page, run.id, at, titled, first, rows, locale)
        await self.dialogs.update(click.view["id"], view)

    async def on_export(self, click: Click) -> Message:
        """Export gives the workbook; Download, one query's CSV."""
        run, report = await self._report(click)
        index = number(click.detail) if click.action == DOWNLOAD else None
        if index is not None and index >= len(report.queries):
            raise Refused(STALE)
        key = click.trigger_id

        def queue(connection: Connection) -> None:
            if pending.add(connection, click.user, run.id, index, self.settings.timers.double_click):
                self.workflows.add_job(connection, "export", key, run.id, click.user, index, key)

        await self.database.write(queue)
        where = "the report’s thread" if is_own_dm(run, click.user) else "your direct messages"
        return notice(f"The file is on its way to {where}.")

    async def _draw(self, click: Click, run: Run, report: Report) -> Block:
        heads, locale = await self.database.read(evidence.heads, run.id), await self._locale(click.user)
        opening: list[Block] = []
        for section in (feature.sources_section for feature in self.features if feature.sources_section):
            try:
                opening += await section(run, click.user, locale)
            except Exception:  # The SQL and rows can still be shown.
                log.exception("sources_section_failed", run=run.id)
        host, page = self.agents.link_host(run), number(click.detail or "0")
        return await asyncio.to_thread(
            sources, run.id, report, heads, run.prompt or "", host, page, locale, opening
        )

    async def _locale(self, user: str) -> str:
        with suppress(SlackError):  # The check of the reader's rights has just looked them up.
            return (await self.directory.person(user)).locale
        return ""

    async def _report(self, click: Click) -> tuple[Run, Report]:
        run, report = await self.clicked.readable_or_shown(click.user, click.value)
        if not _has_evidence(run):
            raise Refused("The person who shared this report did not share its SQL and rows.")
        return run, report


def _has_evidence(run: Run) -> bool:
    return run.terms is None or run.terms.with_evidence
