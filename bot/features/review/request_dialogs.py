"""Ask an expert: the asker's dialog, and the owners' ways to read what was sent."""

import asyncio
import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.features.review import request_views as views
from bot.features.review import requests
from bot.features.review.extension import Extension
from bot.features.review.readers import Readers
from bot.features.review.request_jobs import SEND
from bot.features.review.requests import ExpertRequest
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, replace_with
from bot.inbox.payloads import Click, Json, Refused, Submission
from bot.inbox.replies import or_reason
from bot.model import Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import Block, Message, notice
from bot.render.home import Home
from bot.render.report_dialog import report_dialog
from bot.runs import state
from bot.runs.kinds import Registry
from bot.runs.workflows import Workflows
from bot.slack.directory import Directory
from bot.store import audit
from bot.store.database import Database
from bot.zones import known_zone

MAX_OPEN = 10  # For one asker. Each request is a DM to every owner.
PAGE_SIZE = 3
ALREADY_SENT = "The owners have this report already. I will tell you when one of them answers."
NOT_THEIRS = (
    "Only the person who asked can send this report to an expert, since that lets the owners read it. "
    "If you doubt it, give it a thumbs down: the owners can read your reason."
)


@dataclass(frozen=True)
class RequestDialogs:
    database: Database
    clicked: ClickedRuns
    dialogs: Dialogs
    directory: Directory
    readers: Readers
    agents: Agents
    outbox: Outbox
    registry: Registry
    workflows: Workflows
    extension: Extension

    async def on_ask(self, click: Click) -> None:
        run = await self._own_report(click.user, click.value)
        await self.database.read(_earlier_request, run)
        owners, more = await self.readers.owners_in_words(run.agent), await self.extension.request_fields(run)
        await self.dialogs.open(click.trigger_id, views.form(run, owners, more))

    async def on_submit(self, submission: Submission) -> Json:
        return replace_with(views.TITLE, await or_reason(self._submit(submission)))

    async def on_read(self, click: Click) -> None:
        """Show the report, with any warning that its asker got."""
        run, report = await self.clicked.readable_or_shown(click.user, click.value)
        if frame := await self.outbox.report_frame(run.id):
            remarks = await self.registry.remarks_on(run, frame)
            report = replace(report, notes=(*report.notes, *(" ".join((r.title, *r.items)) for r in remarks)))
        lead, host = "The asker chose to show this to the agent’s owners.", self.agents.link_host(run)
        view = await asyncio.to_thread(
            report_dialog, "Report to check", lead, run.question or "", report, host
        )
        await self.dialogs.open(click.trigger_id, view)

    async def home_section(self, home: Home) -> list[Block]:
        if not home.owned:
            return []
        skip = home.skip("requests", PAGE_SIZE)
        found = await self.database.read(requests.open_for, home.owned, skip=skip, limit=PAGE_SIZE + 1)
        items = [views.on_home(home, *each) for each in found]
        return home.paged("Requests for an expert", "requests", PAGE_SIZE, items) if items or skip else []

    async def _submit(self, submission: Submission) -> Message:
        run, now = await self._own_report(submission.user, submission.state), time.time()
        remind_at = requests.after_a_working_day(now, known_zone((await self.directory.person(run.user)).tz))
        note = (submission.values.get("note") or "").strip()

        def store(connection: Connection) -> None:
            state.lock(connection, run.id)
            number = earlier.number + 1 if (earlier := _earlier_request(connection, run)) else 1
            requests.save(connection, ExpertRequest(run.id, number, run.agent, note, now, True, remind_at))
            audit.record(connection, "ask_expert", run.user, run.origin, run.id, agent=run.agent, note=note)
            self.extension.on_request(connection, run, submission.values)
            self.workflows.add_job(connection, SEND, submission.view_id, run.id, 0)

        await self.database.write(store)
        return notice("It is on its way to the owners. I will tell you when one of them answers.")

    async def _own_report(self, user: str, value: str) -> Run:
        if (await self.clicked.any(value)).user != user:
            raise Refused(NOT_THEIRS)
        run, _ = await self.clicked.readable(user, value)
        if run.is_copy:
            raise Refused("This is a shared copy. Ask an expert from the original report.")
        return run


def _earlier_request(connection: Connection, run: Run) -> ExpertRequest | None:
    """Give the report's settled request, if it has one. Refuse if no new one can be made."""
    if (earlier := requests.get(connection, run.id)) and earlier.is_open:
        raise Refused(ALREADY_SENT)
    if requests.count_open(connection, run.user) >= MAX_OPEN:
        raise Refused(f"You have {MAX_OPEN} requests waiting. Send this one once an owner has answered one.")
    return earlier
