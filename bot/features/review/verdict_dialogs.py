"""The Verify and Correct buttons with their dialogs, and the button that shows a correction's words."""

from dataclasses import dataclass

from bot.features.review import stamps, verdicts
from bot.features.review.extension import Extension
from bot.features.review.judging import Judgement, Judging, Preceded
from bot.features.review.readers import Readers
from bot.features.review.trail import report_id_of
from bot.features.review.verdicts import Verdict
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, objections, replace_with, saying
from bot.inbox.home_tab import HomeTab
from bot.inbox.payloads import Click, Json, Refused, Submission, number
from bot.inbox.replies import or_reason
from bot.model import Run
from bot.render import forms
from bot.render.blocks import Block, Message, context, modal, plain, section
from bot.render.home import one_line
from bot.slack.directory import Directory
from bot.store.database import Database
from bot.tasks import Tasks

# Each names a button and its dialog.
VERIFY, CORRECT = "verify", "correct"
TITLES = {VERIFY: "Verify this report", CORRECT: "Correct this report"}
VERIFYING = "Your name and today’s date will stand on the report, and on each shared copy of it."
CORRECTING = (
    "It goes with your name to the report, its shared copies and refreshes, whoever exported it, and the "
    "agent. Those who may not see the agent’s data are told only that there is a correction."
)


@dataclass(frozen=True)
class VerdictDialogs:
    database: Database
    clicked: ClickedRuns
    dialogs: Dialogs
    directory: Directory
    readers: Readers
    judging: Judging
    extension: Extension
    home_tab: HomeTab
    tasks: Tasks

    async def on_button(self, click: Click) -> None:
        run = await self.clicked.any(click.value)
        await self.readers.require_judge(click.user, run)
        standing = await self.database.read(verdicts.current, report_id_of(run))
        words = standing.words if standing and standing.user == click.user else ""
        await self.dialogs.open(
            click.trigger_id, await self._form(click.action, run, click.user, standing, words)
        )

    async def on_submit(self, action: str, submission: Submission) -> Json | None:
        answer = await or_reason(self._submit(action, submission))
        return replace_with(TITLES[action], answer) if isinstance(answer, Message) else answer

    async def on_read_words(self, click: Click) -> None:
        run = await self.clicked.any(click.value)
        found = await self.database.read(verdicts.of_run, run.id)
        verdict = next((each for each in found if each.report_id == number(click.detail)), None)
        if not (verdict and verdict.words):
            raise Refused("That correction no longer stands.")
        if not await self.readers.person_may_read(click.user, run, verdict):
            raise Refused(f"You do not have access to this correction’s words. {verdict.name} can say more.")
        blocks = [section(plain(verdict.words)), context(plain(stamps.heading(verdict)))]
        await self.dialogs.open(click.trigger_id, modal("Correction", blocks))

    async def _submit(self, action: str, submission: Submission) -> Json | None:
        user, run = submission.user, await self.clicked.any(submission.state)
        await self.readers.require_judge(user, run)
        words = (submission.values.get("words") or "").strip() if action == CORRECT else None
        if words == "":
            return objections(words="Say what is wrong, or what is right.")
        seen = number(submission.state.partition(":")[2])
        said = Judgement(await self.directory.person(user), words, seen, submission.values)
        try:
            verdict = await self.database.write(self.judging.give, run, said)
        except Preceded as first:
            lead = f"{first.verdict.name} was first, so nothing of yours has been sent."
            return replace_with("", await self._form(action, run, user, first.verdict, words or "", lead))
        self.tasks.spawn(self.home_tab.publish(user))  # It may list the request that this has settled.
        return replace_with("", saying(TITLES[action], f"{stamps.heading(verdict)}. Thank you."))

    async def _form(
        self, action: str, run: Run, user: str, standing: Verdict | None, words: str, lead: str = ""
    ) -> Block:
        blocks = [section(plain(lead))] if lead else []
        blocks.append(context(plain(f"The question: {one_line(run.question or '')}")))
        if standing:
            blocks.append(section(plain(f"{stamps.heading(standing)}. Sending yours replaces that verdict.")))
            if standing.words and await self.readers.person_may_read(user, run, standing):
                blocks.append(section(plain(standing.words)))
        if action == CORRECT:
            blocks.append(forms.field("words", "Correction", forms.text_box(words), hint=CORRECTING))
        else:
            blocks += [section(plain(VERIFYING)), *await self.extension.verify_fields(run, user)]
        state = f"{run.id}:{standing.number if standing else 0}"
        submit = "Replace the verdict" if standing else action.capitalize()
        return modal(TITLES[action], blocks, callback=action, submit=submit, state=state)
