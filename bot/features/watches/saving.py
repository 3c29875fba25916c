"""The open dialog: following its choices, and saving the watch."""

import time
from dataclasses import dataclass, field

from sqlalchemy import Connection

from bot.features.watches import dialog_view, store
from bot.features.watches.choices import Draft
from bot.features.watches.preview import EXPIRED, SETUP, Drafts, Setup, by_field
from bot.features.watches.reader import numerals_for
from bot.features.watches.standing import Standing
from bot.features.watches.store import Record, Watch
from bot.features.watches.words import Words
from bot.inbox.dialogs import Dialogs, objections, replace_with
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Json, Refused, Submission, number
from bot.inbox.replies import or_reason
from bot.locks import Locks
from bot.model import Run
from bot.recurring.cadence import Cadence
from bot.recurring.form import RepeatForm, is_private
from bot.render.blocks import Message
from bot.render.numerals import ENGLISH
from bot.runs import find
from bot.settings import Settings
from bot.store.database import Database
from bot.tasks import Tasks


def require_room(theirs: list[Watch], settings: Settings) -> None:
    if len(theirs) >= (most := settings.max_watches):
        raise Refused(
            f"You have reached the limit of {most:,} watches. Delete one in my Home tab to make room."
        )


@dataclass(frozen=True)
class Saver:
    database: Database
    dialogs: Dialogs
    drafts: Drafts
    form: RepeatForm
    home_tab: HomeTab
    tasks: Tasks
    settings: Settings
    _drawing: Locks = field(default_factory=Locks)

    async def preview(self, user: str, state: str) -> tuple[Run, Setup]:
        """Find the run whose rows a dialog shows, if the person may still see them."""
        run = await self.database.read(find.by_id, number(state))
        if run is None or run.kind != store.PREVIEW or run.user != user:
            raise Refused(EXPIRED)
        await self.form.require_access(user, run.origin, run.agent)
        return run, SETUP.validate_python(run.details)

    async def on_choice(self, click: Click) -> None:
        shown = Submission.read({"user": {"id": click.user}, "view": click.view})
        async with self._drawing(shown.view_id):  # In order, so that an older picture never lands last.
            run, setup = await self.preview(click.user, shown.state)
            view = await self.drafts.view(run, setup, by_field(shown.values))
            await self.dialogs.update(shown.view_id, view)

    async def on_submit(self, submission: Submission) -> Json:
        async with self._drawing(submission.view_id):
            answer = await or_reason(self._submit(submission))
        return replace_with(dialog_view.TITLE, answer) if isinstance(answer, Message) else answer

    async def _submit(self, submission: Submission) -> Json:
        run, setup = await self.preview(submission.user, submission.state)
        values = by_field(submission.values)
        draft, _ = await self.drafts.draft(run, setup, values)
        cadence, errors = self.form.read(values, setup.cadence.zone)
        errors |= draft.errors | self._objections(draft, cadence)
        if errors or cadence is None:
            ids = {block_id.partition(":")[0]: block_id for block_id in submission.values}
            return objections(**{ids.get(name, "comparison"): text for name, text in errors.items()})
        identity = await self.drafts.reader.identity(run.user, run.agent)
        private = is_private(values, setup.subject.channel)
        watch = await self.database.write(
            self._save, run, setup, draft, identity, cadence=cadence, private=private
        )
        if setup.watch:
            self.tasks.spawn(self.home_tab.publish(watch.user))
        detour = None if private else await self.form.why_in_dm(setup.subject.channel, watch.agent)
        words = Words(watch.rule, await numerals_for(watch.subject))
        return replace_with(dialog_view.TITLE, dialog_view.confirmation(watch, words, detour))

    def _objections(self, draft: Draft, cadence: Cadence | None) -> dict[str, str]:
        if draft.look and draft.look.value is None and draft.look.problem:
            return {"row": draft.look.problem.message}
        days = self.settings.retention_days
        if cadence and draft.rule.comparison.base == "look" and cadence.days.longest_gap >= days:
            return {
                "days": f"I keep values for {days:g} days, so the last look would be gone. Look more often."
            }
        return {}

    def _save(
        self,
        connection: Connection,
        run: Run,
        setup: Setup,
        draft: Draft,
        identity: str,
        *,
        cadence: Cadence,
        private: bool,
    ) -> Watch:
        theirs, rule = store.of_user(connection, run.user, lock=True), draft.rule
        old = next((each for each in theirs if each.id == setup.watch or each.source == setup.view_id), None)
        if old and not setup.watch:
            return old
        wanted = {"rule": rule, "cadence": cadence, "private": private}
        next_at = cadence.next_after(time.time())
        assert draft.look
        troubles = (draft.look.problem.cause,) if draft.look.problem else ()  # The dialog has told them.
        fresh = {"standing": Standing(), "owed": None, "troubles": troubles}
        if old:
            moved = {"next_at": next_at} if old.next_at and old.cadence != cadence else {}
            store.update(connection, old.id, **wanted, **moved, **(fresh if rule != old.rule else {}))
            watch = store.get(connection, old.id) or old
        elif setup.watch:
            raise Refused(EXPIRED)
        else:
            require_room(theirs, self.settings)
            made = {"source": setup.view_id, "user": run.user, "subject": setup.subject, "next_at": next_at}
            watch = store.add(connection, **made, **wanted, **fresh)
        if not (old and rule.has_values_of(old.rule)):
            store.drop_looks(connection, watch.id)
            store.add_look(connection, Record(run.id, watch.id, run.created_at, identity, draft.look, False))
        details: Json = {
            "rule": Words(rule, ENGLISH).condition,
            "when": cadence.label,
            "sql": [setup.subject.query.sql],
        }
        store.record(
            connection, watch, "edit" if old else "create", agent=watch.agent, private=private, **details
        )
        return watch
