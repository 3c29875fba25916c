"""Buttons that stop a run or start another from it. Each of the latter works once."""

import hashlib
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.payloads import Click, Json, Refused, number
from bot.inbox.replies import Replies, Reply, or_reason
from bot.model import Approval, Button, Failure, Frame, Report, Request, Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import Action, escape
from bot.runs import find
from bot.runs.kinds import NewRun
from bot.runs.stop import Stopper, is_stopped_question
from bot.runs.submit import Submitter, in_its_thread
from bot.slack.directory import Directory
from bot.store import controls, threads
from bot.store.database import Database

ALREADY = "That has already been asked again."
NEW_CONVERSATION = (
    "This started a new conversation. The ⋯ menu can ask it as a follow-up to your last answer."
)


def add_follow_up(run: Run, frame: Frame) -> Frame:
    if run.follows is None:
        return frame
    choice = Button("Ask as a follow-up instead", Action.AS_FOLLOW_UP, in_menu=True)
    return replace(frame, notes=(*frame.notes, NEW_CONVERSATION), buttons=(*frame.buttons, choice))


@dataclass(frozen=True)
class Buttons:
    database: Database
    clicked: ClickedRuns
    access: Access
    directory: Directory
    submitter: Submitter
    stopper: Stopper
    outbox: Outbox
    replies: Replies

    async def on_stop(self, click: Click) -> None:
        if not await self._stop(await self.clicked.any(click.value), click.user):
            raise Refused("That has already finished.")

    async def on_slacks_stop(self, envelope: Json) -> None:
        """Slack's own Stop button names a thread and not a run."""
        event = envelope["event"]
        request = Request(event["user"], "", event["channel"], event.get("thread_ts"))

        async def stop() -> Reply:
            thread = await self.database.read(threads.get, request.place)
            running = await self.database.read(find.undelivered_of_root, thread.root) if thread else []
            if here := [run for run in running if request.place in (run.place, run.request.place)]:
                await self._stop(here[-1], request.user)
                return None
            return self.outbox.status(request.place, "active")  # Slack's spinner runs until told otherwise.

        self.replies.to_message(request, await or_reason(stop()))

    async def on_retry(self, click: Click) -> None:
        run = await self.clicked.own(click.user, click.value, "retry")
        is_lost_report = isinstance(run.outcome, Report) and run.was_never_shown
        may_pass = isinstance(run.outcome, Failure) and run.outcome.retry
        if not (is_lost_report or may_pass or is_stopped_question(run)):
            raise Refused("I cannot retry that one. Type the question again if you still want it.")
        if is_stopped_question(run) and await self._was_deleted(run.request):  # That may be what stopped it.
            raise Refused("That question was deleted. Type it again if you still want it.")
        await self._submit(click, self.submitter.repeat(run, f"{run.id}:retry", is_retry=True))

    async def on_ask_again(self, click: Click) -> None:
        run = await self.clicked.own(click.user, click.value, "ask this again")
        if run.edited_text is None:
            raise Refused(ALREADY)
        wording = hashlib.sha256(run.edited_text.encode()).hexdigest()[:12]
        await self._submit(
            click, NewRun(f"{run.id}:edited:{wording}", replace(in_its_thread(run), echo=True))
        )

    async def on_as_follow_up(self, click: Click) -> None:
        """Call a new DM off, and ask it in the thread of the answer before it."""
        run = await self.clicked.own(click.user, click.value, "move this question")

        def move(connection: Connection) -> None:
            earlier = find.by_id(connection, run.follows or 0)
            if not earlier or not (thread := earlier.place):
                raise Refused(ALREADY)
            self.stopper.call_off(connection, run.root, run.user)
            outcomes = [other.outcome for other in find.of_root(connection, run.root)]
            if any(isinstance(outcome, Approval) and outcome.approved for outcome in outcomes):
                raise Refused(
                    "You have approved a request in this thread, so I will not ask it a second time."
                )
            where = replace(run.request, channel=thread.channel, thread_ts=thread.thread_ts, message_ts=None)
            request = replace(where, text=run.edited_text or run.request.text, echo=True)
            if not self.submitter.add(connection, NewRun(f"{run.id}:follow-up", request)):
                raise Refused(ALREADY)

        await self.database.write(move)

    async def on_suggestion(self, click: Click) -> None:
        (run, report), index = await self.clicked.readable(click.user, click.value), number(click.detail)
        if run.place is None or index >= len(report.suggestions):
            raise Refused("That button no longer works.")
        text = escape(report.suggestions[index])
        request = Request(
            click.user, text, run.place.channel, run.place.thread_ts, agent=run.agent, echo=True
        )
        await self._submit(
            click,
            NewRun(f"{run.id}:suggestion:{index}:{click.user}", request),
            "You have already asked that.",
        )

    async def _was_deleted(self, asked: Request) -> bool:
        ts = asked.message_ts
        return ts is not None and not await self.directory.message(asked.channel, ts, asked.thread_ts)

    async def _stop(self, run: Run, user: str) -> bool:
        if user != run.user and not await self.access.is_admin(user):
            raise Refused("Only the person who asked, or an admin, can stop this.")
        return await self.database.write(self.stopper.stop, run.id, user)

    async def _submit(self, click: Click, new: NewRun, if_repeated: str = ALREADY) -> None:
        def submit(connection: Connection) -> None:
            controls.claim(connection, click.mark)
            if not self.submitter.add(connection, new):
                raise Refused(if_repeated)

        await self.database.write(submit)
