"""Approve and Reject, pressed or typed."""

import re
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.features.approvals.views import APPROVE, REJECT
from bot.features.approvals.wait import ApprovalWait, DecisionKind, part_name
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.payloads import STOP_WORDS, Click, Refused, reply_word
from bot.inbox.replies import Replies, or_reason
from bot.model import Approval, Request, Run
from bot.render.blocks import notice
from bot.runs import find
from bot.runs.kinds import NewRun
from bot.runs.state import Unanswered
from bot.runs.stop import Stopper
from bot.runs.submit import Submitter, in_its_thread
from bot.slack import meaning
from bot.slack.meaning import Meaning
from bot.store import posts, waits
from bot.store.database import Database
from bot.store.threads import Thread
from bot.timers import Timers

NOT_OPEN = "That request is no longer open: it has already been decided."
TOO_EARLY = (
    "Your reply came before the request was shown, so it is still open. Have a look, then reply again."
)
# A reply with one of these may be meant as a decision, and a guess could make or drop a call.
DECIDING = re.compile(
    r"^\W*(?:y|ye[sp]|yeah|yup|sure|ok(?:ay)?|fine|alright|go|continue|please do|agreed?|ja|oui)\b"
    r"|^\W*(?:no|nope|nah)\W*$"
    r"|\b(?:approv\w*|reject\w*|confirm\w*|accept\w*|proceed|lgtm|go (?:ahead|on|for it)|green light"
    r"|(?:do|run|send|ship|place|book) (?:it|that|this)|(?:looks|sounds|all) (?:good|right|fine))\b",
    re.IGNORECASE,
)
USE_THE_BUTTONS = notice(
    "I would rather not guess, so the request is still open. Press Approve or Reject on it, or reply with "
    "the one word “approve” or “reject”. Asking a new question rejects it."
)


@dataclass(frozen=True)
class Decisions:
    database: Database
    clicked: ClickedRuns
    access: Access
    wait: ApprovalWait
    submitter: Submitter
    stopper: Stopper
    replies: Replies
    timers: Timers

    async def on_click(self, click: Click) -> None:
        run = await self.clicked.own(click.user, click.value, "approve or reject this")
        # Checked here too, since a decision can be made only once and a refusal later would use it up.
        if refusal := await self.access.refusal(click.user, run.origin, run.agent, present=False):
            # Anyone can reject their own request. The agent then learns of it with the next question.
            if click.action == REJECT and await self.database.write(
                self.stopper.drop_wait, run.id, self.wait.name
            ):
                return
            raise Refused(refusal.message)
        if not isinstance(run.outcome, Approval) or not await self.database.write(
            self._decide, run, click.action == APPROVE
        ):
            raise Refused(NOT_OPEN)

    async def on_reply(self, request: Request, thread: Thread) -> bool:
        word = reply_word(request.text)
        is_decision = word in (APPROVE, REJECT, *STOP_WORDS)
        is_question = word.endswith("?") and word.count(" ") > 1
        is_courtesy = meaning.read(request.text) is Meaning.COURTESY
        if not (is_decision or is_courtesy or (DECIDING.search(word) and not is_question)):
            return False
        run_id = await self.database.read(_request_meant, request, thread, word)
        if run_id and is_decision:
            self.replies.to_message(request, await or_reason(self._decide_in_words(request, word, run_id)))
        elif run_id:
            self.replies.to_message(request, USE_THE_BUTTONS)
        return run_id is not None

    def _decide(self, connection: Connection, run: Run, approved: bool) -> bool:
        if not waits.take(connection, run.id):
            return False
        theirs = (other for other in find.undelivered_of_root(connection, run.root) if other.user == run.user)
        if any(isinstance(other, Unanswered) for other in theirs):  # They have asked on, which rejects it.
            self.wait.record(connection, run.id, approved=False)
            return not approved
        self.wait.record(connection, run.id, approved=approved)
        request = replace(in_its_thread(run), text=run.request.text)  # The wording that led to the request.
        details = {"decides": run.id, "approved": approved}
        self.submitter.add(
            connection,
            NewRun(f"{run.id}:decision", request, DecisionKind.name, details, limited=False),
        )
        return True

    async def _decide_in_words(self, request: Request, word: str, run_id: int) -> None:
        run = await find.wait_for(self.database, run_id, find.is_delivered, seconds=self.timers.dialog_answer)
        if word in STOP_WORDS:
            for other in await self.database.read(find.undelivered_of_root, run.root):
                if other.user == request.user:
                    await self.database.write(self.stopper.stop, other.id, request.user)
        elif run.place and isinstance(run.outcome, Approval):
            # A word names no run, so only its time shows which request it can mean.
            post = await self.database.read(posts.find_post, run.id, part_name(run.place, 0))
            if not (post and post.ts and post.ts < (request.message_ts or "")):
                raise Refused(TOO_EARLY)
        await self.on_click(Click.typed(request, APPROVE if word == APPROVE else REJECT, run.id))


def _request_meant(connection: Connection, request: Request, thread: Thread, word: str) -> int | None:
    """Find the author's open request. "Approve" and "reject" may mean another, and are then told why not."""
    if own := waits.find(connection, root=thread.root, user=request.user, name=ApprovalWait.name):
        return max(own)
    if word not in (APPROVE, REJECT) or thread.awaits_reply:
        return None
    if others := waits.find(connection, root=thread.root, name=ApprovalWait.name):
        return max(others)
    last = find.by_id(connection, thread.last_answer or 0)
    return (
        last.id if last and (isinstance(last.outcome, Approval) or last.kind == DecisionKind.name) else None
    )
