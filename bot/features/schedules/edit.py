"""Edit, on the Home tab."""

import hashlib
import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.features.schedules import dialog_view, rounds, store, views
from bot.features.schedules.dialog_view import EDIT_TITLE
from bot.features.schedules.endings import stop_waiting
from bot.features.schedules.entries import Entries, audit_details, own
from bot.features.schedules.store import Schedule
from bot.inbox.dialogs import Dialogs, objections, replace_with
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Json, Refused, Submission, number
from bot.inbox.replies import or_reason
from bot.recurring.form import RepeatForm, is_private
from bot.render.blocks import Message, modal
from bot.store.database import Database
from bot.tasks import Tasks

CHANGED = "This schedule has changed since you opened it. Copy what you need, and press Edit again."


@dataclass(frozen=True)
class EditDialog:
    database: Database
    dialogs: Dialogs
    form: RepeatForm
    entries: Entries
    access: Access
    home_tab: HomeTab
    tasks: Tasks

    async def on_edit(self, click: Click) -> None:
        schedule = own(await self.database.read(store.get, number(click.value)), click.user)
        blocks = [
            *dialog_view.stored_questions(
                schedule, await self.access.agents_for(click.user, schedule.channel)
            ),
            *await self.form.fields(click.user, schedule.channel, schedule.cadence, private=schedule.private),
        ]
        state = f"{schedule.id}:{_version(schedule)}"
        view = modal(EDIT_TITLE, blocks, callback=views.EDIT, submit="Save", state=state)
        await self.dialogs.open(click.trigger_id, view)

    async def on_submit(self, submission: Submission) -> Json:
        answer = await or_reason(self._save(submission))
        return replace_with(EDIT_TITLE, answer) if isinstance(answer, Message) else answer

    async def _save(self, submission: Submission) -> Json:
        """What can be put right is said beside its field, so that nothing typed is lost."""
        values, (schedule_id, _, version) = submission.values, submission.state.partition(":")
        schedule = own(await self.database.read(store.get, number(schedule_id)), submission.user)
        agents = [question.agent for question in (*schedule.questions, schedule.questions[-1])]
        found, errors = self.entries.read(values, agents[: store.MAX_QUESTIONS])
        cadence, about_cadence = self.form.read(values, schedule.cadence.zone)
        for entry in found:
            try:
                await self.form.require_access(schedule.user, schedule.channel, entry.question.agent)
            except Refused as refusal:
                errors[entry.field] = str(refusal)
        if errors or cadence is None:
            return objections(**errors, **about_cadence)
        wanted = replace(
            schedule,
            questions=tuple(dict.fromkeys(entry.question for entry in found)),
            cadence=cadence,
            private=is_private(values, schedule.channel) or any(entry.is_private for entry in found),
        )
        if not (saved := await self.database.write(_change, wanted, version)):
            return objections(question=CHANGED)
        self.tasks.spawn(self.home_tab.publish(saved.user))
        return replace_with(
            EDIT_TITLE, dialog_view.confirmation("Saved", saved, await self.entries.why_in_dm(saved))
        )


def _change(connection: Connection, wanted: Schedule, version: str) -> Schedule | None:
    """Store an edit, unless that would undo a change made since its dialog opened."""
    now = own(store.lock(connection, wanted.id), wanted.user)
    if _version(now) == _version(wanted):  # Nothing was changed, or Slack has sent the dialog twice.
        return now
    if _version(now) != version:
        return None
    if (now.questions, now.private) != (wanted.questions, wanted.private):
        stop_waiting(connection, now)  # A sign-in would otherwise ask the old questions, in the old place.
    if wanted.private and not now.private:
        rounds.make_private(connection, now)
    is_moved = now.next_at is not None and now.cadence != wanted.cadence
    store.record(connection, now, "edit", **audit_details(wanted))
    return store.update(
        connection,
        now.id,
        questions=wanted.questions,
        cadence=wanted.cadence,
        private=wanted.private,
        next_at=wanted.cadence.next_after(time.time()) if is_moved else now.next_at,
    )


def _version(schedule: Schedule) -> str:
    return hashlib.sha256(repr((schedule.questions, schedule.cadence, schedule.private)).encode()).hexdigest()
