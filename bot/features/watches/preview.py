"""The dialog's own run of the query. Its rows are stored, so any replica can answer the next choice."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

from pydantic import TypeAdapter

from bot.agents.stored_sql.execution import read_sql
from bot.features.watches import choices, dialog_view, sentences, store
from bot.features.watches.choices import Choices, Draft
from bot.features.watches.reader import Reader, numerals_for
from bot.features.watches.rule import Subject
from bot.features.watches.sentences import Wish
from bot.features.watches.shape import shape_of
from bot.features.watches.store import Watch
from bot.features.watches.words import Words
from bot.inbox.dialogs import Dialogs
from bot.inbox.payloads import Refused
from bot.inbox.replies import or_reason
from bot.model import Failure, Run
from bot.recurring.cadence import Cadence
from bot.recurring.form import RepeatForm, is_private
from bot.render.blocks import Block, Message, modal
from bot.render.home import moment
from bot.runs.ask import SIGNED_OUT
from bot.runs.outcome import INTERNAL
from bot.runs.state import Queued
from bot.runs.stored_sql import Plan, Results, SilentSqlKind
from bot.store.database import Database

EXPIRED = "That window has expired. Close it, and open it again."
SIGN_IN_FIRST = "A watch runs with your own Databricks access. Send me “login” to sign in, and try again."


@dataclass(frozen=True, slots=True)
class Setup:
    """The details of a preview."""

    view_id: str
    subject: Subject
    titles: tuple[str, ...]  # Of the report's queries.
    chosen: int
    cadence: Cadence
    private: bool
    sentence: str = ""  # What was typed to ask for it.
    watch: int | None = None  # The one that is being edited.

    @property
    def heading(self) -> Block:
        return dialog_view.heading(self.subject.report, self.titles, self.chosen)


SETUP = TypeAdapter(Setup)


def by_field(values: Mapping[str, Any]) -> dict[str, Any]:
    return {block_id.partition(":")[0]: value for block_id, value in values.items()}


@dataclass(frozen=True)
class Drafts:
    database: Database
    reader: Reader
    form: RepeatForm

    async def draft(
        self, run: Run, setup: Setup, values: Mapping[str, Any] | None
    ) -> tuple[Draft, Watch | None]:
        """Judge today's rows by what is chosen. With no values, choose from the watch or the sentence."""
        result = await self.reader.result(run, setup.subject, setup.cadence.zone)
        watch = await self.database.read(store.get, setup.watch) if setup.watch else None
        if result is None or (setup.watch and not watch):
            raise Refused(EXPIRED)
        numerals, earlier = await numerals_for(setup.subject), None
        if watch:
            identity = await self.reader.identity(run.user, run.agent)
            earlier = watch.rule, await self.database.read(store.baseline, watch.id, identity)

        def work() -> Draft:
            shape = shape_of(result)
            if watch:
                chosen = choices.choices_of(watch.rule, result, shape, numerals)
            else:
                chosen = choices.first_choices(result, shape, sentences.read(setup.sentence) or Wish())
            names = {each.name for each in fields(Choices)}
            chosen = replace(
                chosen, **{name: value or "" for name, value in (values or {}).items() if name in names}
            )
            return choices.draft_of(chosen, result, shape, numerals, earlier)

        return await asyncio.to_thread(work), watch

    async def view(self, run: Run, setup: Setup, values: Mapping[str, Any] | None = None) -> Block:
        draft, watch = await self.draft(run, setup, values)
        subject, cadence, private = setup.subject, setup.cadence, setup.private
        if values:
            cadence = self.form.read(values, cadence.zone)[0] or cadence
            private = is_private(values, subject.channel)
        repeat = await self.form.fields(
            run.user, subject.channel, replace(cadence, zone=setup.cadence.zone), private=private
        )
        status = dialog_view.status(
            draft,
            Words(draft.rule, await numerals_for(subject)),
            moment(run.created_at, cadence.zone),
            (await read_sql(subject.query.sql)).fixed,
            is_announced=bool(watch and watch.rule == draft.rule and watch.standing.holds),
        )
        return dialog_view.dialog(setup.heading, draft, status, repeat, str(run.id))


@dataclass(frozen=True)
class PreviewKind(SilentSqlKind):
    name: ClassVar[str] = store.PREVIEW
    is_background: ClassVar[bool] = False  # Someone is looking at the dialog.
    keeps_rows: ClassVar[bool] = True

    database: Database
    drafts: Drafts
    dialogs: Dialogs

    async def plan(self, run: Run) -> Plan | Failure:
        return await self.drafts.reader.plan(SETUP.validate_python(run.details).subject)

    async def has_news(self, run: Queued, found: Results | Failure) -> bool:
        setup = SETUP.validate_python(run.details)
        if isinstance(found, Failure):
            why = SIGN_IN_FIRST if found.cause == SIGNED_OUT.cause else found.message
            view = dialog_view.saying(setup.heading, f"I cannot watch this query now. {why}", str(run.id))
        else:
            drawn = await or_reason(self.drafts.view(run, setup))
            view = modal(dialog_view.TITLE, list(drawn.blocks)) if isinstance(drawn, Message) else drawn
        with suppress(Refused):
            await self.dialogs.update(setup.view_id, view)
        return False

    async def report(self, run: Run, results: Results) -> Failure:
        return INTERNAL  # Only a run with news gets here.
