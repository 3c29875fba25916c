"""Making a schedule, or adding a question to one: from Schedule under a report, or from a typed sentence."""

import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.access import rules
from bot.access.rules import Access
from bot.features.schedules import dialog_view, rounds, sentences, store, views
from bot.features.schedules.dialog_view import ADD_TO, NEW, TITLE
from bot.features.schedules.entries import Entries, Entry, audit_details, own
from bot.features.schedules.sentences import Wish
from bot.features.schedules.store import MAX_QUESTIONS, Schedule, ScheduledQuestion
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, objections, replace_with
from bot.inbox.offered import OfferedMessages
from bot.inbox.options import QUICK
from bot.inbox.payloads import Click, Json, Refused, Submission, number
from bot.inbox.replies import or_reason
from bot.model import Button, Frame, Request, Run, is_dm
from bot.recurring.cadence import Cadence
from bot.recurring.form import RepeatForm, is_private
from bot.render.blocks import Block, modal
from bot.render.home import one_line
from bot.runs import find
from bot.runs.kinds import Registry
from bot.runs.submit import Submitter
from bot.slack.directory import Directory
from bot.slack.names import Names
from bot.store import threads
from bot.store.database import Database


@dataclass(frozen=True)
class ScheduleDialog:
    database: Database
    clicked: ClickedRuns
    offered: OfferedMessages
    dialogs: Dialogs
    form: RepeatForm
    entries: Entries
    access: Access
    directory: Directory
    names: Names
    submitter: Submitter
    registry: Registry
    max_schedules: int

    def add_button(self, run: Run, frame: Frame) -> Frame:
        choice = Button("Schedule", views.SCHEDULE, in_menu=True)
        return frame if self._objection_to(run) else replace(frame, buttons=(*frame.buttons, choice))

    async def on_schedule(self, click: Click) -> None:
        run = await self._schedulable(click.user, click.value)
        question = ScheduledQuestion(await self._question_of(run), run.agent)
        await self._open(click, question, Wish(""), run.origin, run.id, private=run.private)

    async def on_typed(self, click: Click) -> None:
        request, report = await self.offered.read(click)
        wish = sentences.read(await self.names.typed(request.text), in_thread=bool(report)) or Wish("")
        if report and not wish.question:
            run = await self._schedulable(click.user, str(report.id))
            question = ScheduledQuestion(await self._question_of(run), request.agent or run.agent)
            await self._open(
                click, question, wish, run.origin, run.id, private=run.private or request.private
            )
            return
        thread = await self.database.read(threads.get, request.place)
        channel = thread.origin if thread else request.channel
        agent = request.agent or await self._usual_agent(request, channel, report.agent if report else None)
        private = request.private or is_dm(request.channel)
        question = ScheduledQuestion((QUICK if request.quick else "") + wish.question, agent)
        await self._open(click, question, wish, channel, None, private=private)

    async def on_submit(self, submission: Submission) -> Json:
        # A dialog that was open during an upgrade has only the first two.
        run_id, zone, channel, agent = (*submission.state.split(":", 3), "", "")[:4]
        found, errors = self.entries.read(submission.values, [agent])
        cadence, about_cadence = self.form.read(submission.values, zone)
        if errors or cadence is None:
            return objections(**errors, **about_cadence)
        return replace_with(
            TITLE, await or_reason(self._save(submission, found[0], cadence, run_id, channel))
        )

    async def _open(
        self,
        click: Click,
        question: ScheduledQuestion,
        wish: Wish,
        channel: str,
        run_id: int | None,
        *,
        private: bool,
    ) -> None:
        user = click.user
        await self.form.require_access(user, channel, question.agent)
        theirs = await self.database.read(store.of_user, user)
        if not (with_room := {each.id: await self._label(each) for each in theirs if each.has_room}):
            self._require_room(theirs)
        cadence = await self.form.suggest(user, wish.days, wish.at)
        blocks = [
            *dialog_view.new_question(question, await self.access.agents_for(user, channel)),
            *dialog_view.add_to(with_room, may_be_new=len(theirs) < self.max_schedules),
            *await self.form.fields(user, channel, cadence, private=private),
        ]
        state = f"{run_id or ''}:{cadence.zone}:{channel}:{question.agent}"
        view = modal(TITLE, blocks, callback=views.SCHEDULE, submit="Schedule", state=state)
        await self.dialogs.open(click.trigger_id, view)

    async def _save(
        self, submission: Submission, entry: Entry, cadence: Cadence, run_id: str, channel: str
    ) -> Block:
        user, question = submission.user, entry.question
        if run_id:
            run = await self._schedulable(user, run_id)
            channel, question = run.origin, replace(question, agent=question.agent or run.agent)
        if (target := submission.values.get(ADD_TO) or NEW) == NEW:
            await self.form.require_access(user, channel, question.agent)
            private = entry.is_private or is_private(submission.values, channel)
            schedule = await self.database.write(
                self._create, submission, question, cadence, channel, private
            )
        else:
            schedule = own(await self.database.read(store.get, number(target)), user)
            await self.form.require_access(user, schedule.channel, question.agent)
            private = entry.is_private or submission.values.get("to") == "dm"
            schedule = await self.database.write(_add_question, schedule, question, private)
        return dialog_view.confirmation("Scheduled", schedule, await self.entries.why_in_dm(schedule))

    def _create(
        self,
        connection: Connection,
        submission: Submission,
        question: ScheduledQuestion,
        cadence: Cadence,
        channel: str,
        private: bool,
    ) -> Schedule:
        theirs = store.of_user(connection, submission.user)
        if made := next((schedule for schedule in theirs if schedule.source == submission.view_id), None):
            return made
        self._require_room(theirs)
        made = store.add(
            connection,
            source=submission.view_id,
            user=submission.user,
            channel=channel,
            private=private,
            questions=(question,),
            cadence=cadence,
            next_at=cadence.next_after(time.time()),
        )
        store.record(connection, made, "create", **audit_details(made))
        return made

    async def _schedulable(self, user: str, value: str) -> Run:
        run, _ = await self.clicked.readable(user, value)
        if objection := self._objection_to(run):
            raise Refused(f"{objection} Ask me the question, then schedule my answer.")
        if await self.database.read(find.rests_on_files, run):
            raise Refused(
                "That answer rests on an attached file, and a schedule cannot keep one. Ask in a new thread "
                "with the values in the question itself, then schedule that answer."
            )
        return run

    def _objection_to(self, run: Run) -> str:
        if run.is_copy:
            return "A shared copy cannot be scheduled."
        kind = self.registry.kind_of(run)
        return "" if kind.is_attended or kind.asks_agent else "An alert has no question to schedule."

    async def _question_of(self, run: Run) -> str:
        # A private question is offered only in the DM thread where it was answered, or once it is shared.
        seen = [
            other
            for other in reversed(await self.database.read(find.of_root, run.root))
            if other.id < run.id and other.report_ts and (not other.private or other.place == run.place)
        ]
        earlier = [] if run.kind == rounds.KIND else seen  # The questions of a digest each stand alone.
        return dialog_view.standing_alone([each.question or "" for each in (*earlier, run)])

    async def _usual_agent(self, request: Request, channel: str, of_thread: str | None) -> str:
        """Choose the agent that the dialog starts with. A schedule keeps one, so it cannot be `auto`."""
        if not (names := await self.access.agents_for(request.user, channel)):
            raise Refused(
                (
                    rules.NOT_ALLOWED if await self.access.is_member(request.user) else rules.NOT_A_MEMBER
                ).message
            )
        usual = of_thread or self.submitter.default_agent(request.user, channel)
        return usual if usual in names else names[0]

    async def _label(self, schedule: Schedule) -> str:
        name = "" if schedule.private else (await self.directory.channel(schedule.channel)).name
        where = "your DM" if schedule.private else f"#{name}" if name else "a channel"
        when = f"{schedule.cadence.days.label} at {schedule.cadence.at:%H:%M}"
        return f"{when}, to {where}: {one_line(schedule.questions[0].text)}"

    def _require_room(self, theirs: list[Schedule]) -> None:
        if len(theirs) >= (most := self.max_schedules):
            raise Refused(
                f"You have reached the limit of {most:,} schedules. Delete one in my Home tab to make room."
            )


def _add_question(
    connection: Connection, seen: Schedule, question: ScheduledQuestion, private: bool
) -> Schedule:
    schedule = own(store.lock(connection, seen.id), seen.user)
    if question in schedule.questions:  # Slack may send a dialog twice.
        return schedule
    if not schedule.has_room:
        raise Refused(f"That schedule has {MAX_QUESTIONS} questions, which is the most. Choose another.")
    if private and not schedule.private:
        raise Refused("You asked for a private answer, and that schedule posts in a channel.")
    schedule = replace(schedule, questions=(*schedule.questions, question))
    store.update(connection, schedule.id, questions=schedule.questions)
    store.record(connection, schedule, "edit", **audit_details(schedule))
    return schedule
