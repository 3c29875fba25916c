"""The Schedule button and its dialog."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import time as time_of_day

from sqlalchemy import Connection

from bot.access import rules
from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.schedules import store, views
from bot.features.schedules.store import Schedule
from bot.inbox import options
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, objections, replace_with
from bot.inbox.options import Options
from bot.inbox.payloads import Click, Json, Refused, Submission
from bot.inbox.replies import or_reason
from bot.model import MAX_QUESTION_CHARS, Button, Frame, Run, is_dm
from bot.recurring.cadence import Cadence
from bot.render.blocks import Block, escape
from bot.runs import find
from bot.settings import Settings
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.slack.text import decode
from bot.store.database import Database
from bot.timers import Timers
from bot.zones import known_zone


def add_button(run: Run, frame: Frame) -> Frame:
    choice = Button("Schedule", views.SCHEDULE, in_menu=True)
    return frame if run.is_copy else replace(frame, buttons=(*frame.buttons, choice))


async def require_access(access: Access, user: str, channel: str, agent: str) -> None:
    """Make the check that each run will. A paused bot is no reason to refuse a plan for later."""
    refusal = await access.refusal(user, channel, agent, present=False)
    if refusal and refusal is not rules.PAUSED:
        raise Refused(refusal.message)


async def why_in_dm(access: Access, schedule: Schedule, timers: Timers) -> str | None:
    """Say why a schedule for a channel would be answered in the DM today, if Slack tells in time."""
    with suppress(SlackError, TimeoutError):
        async with asyncio.timeout(timers.dialog_answer):
            if not schedule.private:
                return await access.reason_for_privacy(schedule.channel, access.terms(schedule.agent))
    return None


@dataclass(frozen=True)
class ScheduleDialog:
    database: Database
    clicked: ClickedRuns
    dialogs: Dialogs
    access: Access
    directory: Directory
    agents: Agents
    settings: Settings

    async def on_schedule(self, click: Click) -> None:
        run = await self._schedulable(click.user, click.value)
        self._require_room(await self.database.read(store.of_user, click.user))
        # A private question is offered only in the DM thread where it was answered, or once it is shared.
        seen = [
            other
            for other in reversed(await self.database.read(find.of_root, run.root))
            if other.id < run.id and other.report_ts and (not other.private or other.place == run.place)
        ]
        question, name = views.standing_alone([each.question or "" for each in (*seen, run)]), None
        if not is_dm(run.origin):
            channel = await self.directory.channel(run.origin)
            name = (
                f"#{channel.name}"
                if channel.name and not channel.is_mpim
                else "The conversation it was asked in"
            )
        zone = known_zone((await self.directory.person(click.user)).tz)
        await self.dialogs.open(
            click.trigger_id,
            views.dialog(question, zone, name, private=run.private, state=f"{run.id}:{zone}"),
        )

    async def on_submit(self, submission: Submission) -> Json:
        values, errors = submission.values, {}
        try:
            typed = options.parse(escape(values.get("question") or ""), self.agents)
            if not 0 < len(decode(typed.text)) <= MAX_QUESTION_CHARS:
                raise Refused(f"Type a question, of at most {MAX_QUESTION_CHARS:,} characters.")
        except Refused as refusal:
            errors["question"] = str(refusal)
        if values.get("days") not in views.CHOICES:
            errors["days"] = "Choose how often."
        try:
            at = time_of_day.fromisoformat(values.get("at") or "")
        except ValueError:
            errors["at"] = "Choose a time."
        if errors:
            return objections(**errors)
        cadence = Cadence(views.CHOICES[values["days"]], at, known_zone(submission.state.partition(":")[2]))
        return replace_with(views.TITLE, await or_reason(self._create(submission, typed, cadence)))

    async def _create(self, submission: Submission, typed: Options, cadence: Cadence) -> Block:
        user, source = submission.user, submission.view_id
        run = await self._schedulable(user, submission.state, typed.agent)
        wanted = {
            "question": (options.QUICK if typed.quick else "") + decode(typed.text),
            "agent": typed.agent or run.agent,
            "private": typed.private or is_dm(run.origin) or submission.values.get("to") != "channel",
        }

        def add(connection: Connection) -> Schedule:
            theirs = store.of_user(connection, user)
            if made := next((schedule for schedule in theirs if schedule.source == source), None):
                return made
            self._require_room(theirs)
            when = {"cadence": cadence, "next_at": cadence.next_after(time.time())}
            channel = run.origin
            made = store.add(connection, source=source, user=user, channel=channel, **when, **wanted)
            store.record(connection, made, "create", when=views.when(cadence), **wanted)
            return made

        schedule = await self.database.write(add)
        return views.confirmation(schedule, await why_in_dm(self.access, schedule, self.settings.timers))

    async def _schedulable(self, user: str, value: str, agent: str | None = None) -> Run:
        run, _ = await self.clicked.readable(user, value)
        if run.is_copy:
            raise Refused("A shared copy cannot be scheduled. Ask me the question, then schedule my answer.")
        if await self.database.read(find.rests_on_files, run):
            raise Refused(
                "That answer rests on an attached file, and a schedule cannot keep one. Ask in a new thread "
                "with the values in the question itself, then schedule that answer."
            )
        await require_access(self.access, user, run.origin, agent or run.agent)
        return run

    def _require_room(self, theirs: list[Schedule]) -> None:
        if len(theirs) >= (most := self.settings.max_schedules):
            raise Refused(
                f"You have reached the limit of {most:,} schedules. Delete one in my Home tab to make room."
            )
