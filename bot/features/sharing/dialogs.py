"""The Share button, and the two dialogs that say who will see the report."""

import asyncio
import json
from dataclasses import asdict, dataclass, replace

from bot.access.rules import Access
from bot.features.sharing.kind import Copy, CopyKind
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, replace_with, saying
from bot.inbox.payloads import Click, Json, Refused, Submission
from bot.inbox.replies import or_reason
from bot.model import Button, Frame, Place, Request, Run, is_dm
from bot.render import forms
from bot.render.blocks import Block, modal, mrkdwn, plain, section
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store import threads
from bot.store.database import Database
from bot.tasks import Tasks
from bot.timers import Timers

SHARE = "share"
CHOOSE = "share_choose"
CONFIRM = "share_confirm"
TITLE = "Share this report"


def add_button(run: Run, frame: Frame) -> Frame:
    return replace(frame, buttons=(*frame.buttons, Button("Share", SHARE))) if run.private else frame


@dataclass(frozen=True)
class ShareDialogs:
    database: Database
    clicked: ClickedRuns
    dialogs: Dialogs
    access: Access
    slack: Slack
    directory: Directory
    submitter: Submitter
    tasks: Tasks
    timers: Timers

    async def on_share(self, click: Click) -> None:
        run = await self._shareable(click.user, click.value)
        original = await self._original_thread(run)
        picker = forms.channel_picker(None if original or is_dm(run.origin) else run.origin)
        hint = "Leave this empty to share it in the thread where you asked." if original else ""
        sources = forms.tick_box("Include the SQL and rows that the report cites")
        blocks = [
            forms.field("channel", "Channel", picker, optional=original is not None, hint=hint),
            forms.field("evidence", "Sources", sources, optional=True),
        ]
        await self.dialogs.open(
            click.trigger_id, modal(TITLE, blocks, callback=CHOOSE, submit="Next", state=str(run.id))
        )

    async def on_choice(self, submission: Submission) -> Json:
        """Answer with the confirmation, or while a large channel is counted, with a dialog that awaits it."""

        async def fill_in() -> None:
            await self.dialogs.update(submission.view_id, replace_with(TITLE, await counting)["view"])

        counting = asyncio.create_task(or_reason(self._confirmation(submission)))
        await asyncio.wait([counting], timeout=self.timers.dialog_answer)
        if counting.done():
            return replace_with(TITLE, counting.result())
        self.tasks.spawn(fill_in())
        return replace_with(TITLE, saying(TITLE, "Checking who would see it…"))

    async def on_confirmation(self, submission: Submission) -> Json | None:
        async def share() -> None:
            chosen = json.loads(submission.state)
            run = await self._shareable(submission.user, chosen["run"])
            name = (await self.directory.person(run.user)).name
            copy = Copy(run.id, name, chosen["evidence"], run.answered_at or run.created_at)
            channel, thread_ts = chosen["to"]
            request = Request(run.user, "", channel, thread_ts, agent=run.agent)
            await self.submitter.submit(
                NewRun(f"share:{submission.view_id}", request, CopyKind.name, asdict(copy), limited=False)
            )

        refusal = await or_reason(share())
        return replace_with(TITLE, refusal) if refusal else None

    async def _confirmation(self, submission: Submission) -> Block:
        run = await self._shareable(submission.user, submission.state)
        picked, with_evidence = submission.values.get("channel"), bool(submission.values.get("evidence"))
        if not (target := Place(picked) if picked else await self._original_thread(run)):
            raise Refused("Choose a channel to share it in.")
        self.directory.recheck_channel(target.channel)
        if reason := await self.access.reason_not_to_show(run.user, target.channel):
            raise Refused(f"I cannot share it there, because {reason}. Try another channel, or ask an admin.")
        channel = await self.directory.channel(target.channel)
        count = len(await self.directory.members(channel.id) - {self.slack.me.user_id})
        who = f"The {count:,} {'member' if count == 1 else 'members'} of <#{channel.id}>"
        if await self.directory.has_outsider(channel.id):
            who += ", *guests among them*,"
        later = "anyone who joins it later" if channel.is_private else "anyone who opens or joins it later"
        what = (
            "with the SQL and rows that it cites"
            if with_evidence
            else "but not the SQL or the rows behind it"
        )
        blocks = [
            section(
                mrkdwn(f"{who} will see this, and so will {later}, whatever their own access in Databricks.")
            ),
            section(
                plain(f"They will see your question and the report, with its tables and charts, {what}.")
            ),
        ]
        state = json.dumps(
            {"run": str(run.id), "to": [target.channel, target.thread_ts], "evidence": with_evidence}
        )
        return modal(TITLE, blocks, callback=CONFIRM, submit="Share", state=state)

    async def _shareable(self, user: str, value: str) -> Run:
        await self.clicked.own(user, value, "share this")
        run, _ = await self.clicked.readable(user, value)
        if run.kind == CopyKind.name:
            raise Refused("This is a shared copy. To share it again, press Share on the original report.")
        return run

    async def _original_thread(self, run: Run) -> Place | None:
        thread = await self.database.read(threads.get, run.place) if run.place else None
        return (
            Place(thread.origin, thread.origin_ts)
            if thread and thread.origin_ts and not is_dm(thread.origin)
            else None
        )
