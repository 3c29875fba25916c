"""The Sources, Download and Export buttons."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.features.sources.view import DOWNLOAD, TURN_PAGE, sources
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, saying
from bot.inbox.payloads import Click, Refused, number
from bot.model import Button, Frame, Report, Run
from bot.render.blocks import Message, notice
from bot.runs.workflows import Workflows
from bot.settings import Settings
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.store import evidence
from bot.store.database import Database

SOURCES = "sources"
EXPORT = "export"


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
    settings: Settings

    async def on_sources(self, click: Click) -> None:
        run, report = await self._report(click)
        heads = await self.database.read(evidence.heads, run.id)
        host, page = self.settings.workspace_host, number(click.detail or "0")
        locale = ""
        with suppress(SlackError):  # The check of the reader's rights has just looked them up.
            locale = (await self.directory.person(click.user)).locale
        drawing = asyncio.create_task(
            asyncio.to_thread(sources, run.id, report, heads, run.prompt or "", host, page, locale)
        )
        if click.action == TURN_PAGE and click.view:
            await self.dialogs.update(click.view["id"], await drawing)
            return
        await asyncio.wait([drawing], timeout=self.settings.timers.dialog_answer)
        if drawing.done():
            await self.dialogs.open(click.trigger_id, drawing.result())
        else:  # A click can open a dialog for only three seconds, and a very long report takes longer.
            view_id = await self.dialogs.open(click.trigger_id, saying("Sources", "Gathering the sources…"))
            await self.dialogs.update(view_id, await drawing)

    async def on_export(self, click: Click) -> Message:
        """Export gives the workbook; Download, one query's CSV."""
        run, report = await self._report(click)
        index = number(click.detail) if click.action == DOWNLOAD else None
        if index is not None and index >= len(report.queries):
            raise Refused("That button no longer works.")
        key = click.trigger_id
        await self.database.write(self.workflows.add_job, "export", key, run.id, click.user, index, key)
        return notice(
            f"The file is on its way to {'the report’s thread' if run.private else 'your direct messages'}."
        )

    async def _report(self, click: Click) -> tuple[Run, Report]:
        run, report = await self.clicked.readable(click.user, click.value)
        if not _has_evidence(run):
            raise Refused("The person who shared this report did not share its SQL and rows.")
        return run, report


def _has_evidence(run: Run) -> bool:
    return run.terms is None or run.terms.with_evidence
