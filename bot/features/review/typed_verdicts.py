"""`@genie verify` and `@genie correct TEXT`: an owner's verdict on the thread's last report."""

from dataclasses import dataclass

from sqlalchemy import Connection

from bot.features.review import stamps, trail, typed_words, verdicts
from bot.features.review.judging import Judgement, Judging, Preceded
from bot.features.review.readers import Readers
from bot.features.review.typed_words import Typed
from bot.features.review.verdicts import Verdict
from bot.inbox.payloads import Refused
from bot.inbox.replies import Replies, or_reason
from bot.model import Request, Run, is_dm
from bot.render.blocks import Message, notice
from bot.render.forms import MAX_INPUT_CHARS
from bot.runs import find
from bot.runs.submit import source_of
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.slack.names import Names
from bot.store import controls, threads
from bot.store.database import Database

NO_REPORT = "There is no report here to verify or correct. Say that in the thread of the report."
NO_WORDS = (
    "Say what is wrong after the word, as in “correct: revenue must exclude tax”. "
    "To say that the report is right, use “verify”."
)
TOO_LONG = (
    f"A correction can have up to {MAX_INPUT_CHARS:,} characters. Nothing has changed: send a shorter one."
)


@dataclass(frozen=True)
class TypedVerdicts:
    database: Database
    directory: Directory
    names: Names
    readers: Readers
    judging: Judging
    replies: Replies

    async def on_addressed(self, request: Request, is_mention: bool) -> bool:
        if not (typed := typed_words.read(request.text)):
            return False
        run, awaits_reply = await self.database.read(_last_report, request)
        if not await self._is_meant(request, typed, run, is_mention=is_mention, awaits_reply=awaits_reply):
            return False
        reply = await or_reason(self._judge(request, typed, run))
        if await self.database.write(controls.claim, _source(request)):  # Slack can send a message again.
            self.replies.to_message(request, reply)
        return True

    async def _is_meant(
        self, request: Request, typed: Typed, run: Run | None, *, is_mention: bool, awaits_reply: bool
    ) -> bool:
        """Without a mention, only an owner's words are a verdict. "Correct" alone may answer the agent."""
        if run is None:
            return typed.is_plain and (is_mention or typed.words is None)
        if typed.words == "" and not typed.is_plain and (awaits_reply or not is_mention):
            return False
        try:
            return is_mention or await self.readers.owners.owns(request.user, run.agent)
        except SlackError:
            return True  # Judging it says that their access could not be checked.

    async def _judge(self, request: Request, typed: Typed, run: Run | None) -> Message | None:
        if run is None:
            raise Refused(NO_REPORT)
        await self.readers.require_judge(request.user, run)
        words = typed.words and await self.names.typed(typed.words)
        if words == "" or len(words or "") > MAX_INPUT_CHARS:
            raise Refused(TOO_LONG if words else NO_WORDS)
        owner = await self.directory.person(request.user)

        def store(connection: Connection) -> Verdict | None:
            if not controls.claim(connection, f"verdict:{_source(request)}"):
                return None
            standing = verdicts.current(connection, trail.report_id_of(run))
            seen = standing.number if standing and _could_be_seen(standing, request) else 0
            return self.judging.give(connection, run, Judgement(owner, words, seen))

        try:
            verdict = await self.database.write(store)
        except Preceded as first:
            raise Refused(
                f"Another came first: {stamps.heading(first.verdict)}. To replace it, say yours again."
            ) from None
        return notice("Your verdict is recorded. I am passing it on.") if verdict else None


def _last_report(connection: Connection, request: Request) -> tuple[Run | None, bool]:
    """Give the report that a message is under, and whether the agent has just asked something there."""
    if request.thread_ts == request.message_ts:
        return None, False
    if thread := threads.get(connection, request.place):
        shown = {
            run.report_ts: run
            for run in find.of_root(connection, thread.root)
            if run.place == request.place and run.report_ts and run.report_ts < (request.message_ts or "")
        }
        if shown:
            return shown[max(shown)], thread.awaits_reply
    run_id = trail.run_of_message(connection, request.place) if is_dm(request.channel) else None
    run = find.by_id(connection, run_id) if run_id else None  # The thread of a request in an owner's DM.
    return (run if run and run.report_ts else None), False


def _could_be_seen(verdict: Verdict, request: Request) -> bool:
    return verdict.user == request.user or verdict.at < float(request.message_ts or 0)


def _source(request: Request) -> str:
    return source_of(request.channel, request.message_ts or "")
