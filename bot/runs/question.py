"""The plain kind of run: a question for an agent. Other kinds that ask an agent build on it."""

import time
from dataclasses import dataclass
from typing import Any, ClassVar

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.model import Approval, Failure, Outcome, Report, Run
from bot.render.blocks import Message
from bot.runs.ask import SIGNED_OUT, Asker
from bot.runs.kinds import QUESTION, Kind
from bot.runs.messenger import Messenger
from bot.runs.open import Opener
from bot.runs.outcome import cause_of
from bot.runs.rights import Rights
from bot.runs.state import GONE, Answered, Asking, Done, Opened, Opening, Queued, Stopping
from bot.store import audit, stats
from bot.store.stats import Tally

FEATURE_GONE = Failure(
    "feature_gone",
    "The feature that this came from has been removed, so I have ended it. You can still ask me directly.",
)


@dataclass(frozen=True)
class QuestionSteps:
    """The services that take a question through its life."""

    opener: Opener
    asker: Asker
    rights: Rights
    access: Access
    messenger: Messenger


@dataclass(frozen=True)
class QuestionKind(Kind):
    name: ClassVar[str] = QUESTION
    is_new_question: ClassVar[bool] = True  # It counts as one in the usage figures.

    steps: QuestionSteps

    async def open(self, run: Queued) -> Opening | Outcome | Done:
        return await self.steps.opener.open(run, is_attended=self.is_attended)

    async def review(self, run: Opened) -> Opened | Outcome:
        return await self.steps.opener.review(run, is_attended=self.is_attended)

    async def answer(self, run: Opened | Asking | Stopping) -> Answered | Outcome:
        return await self.steps.asker.ask(run, self.audit_details(run))

    def audit_details(self, run: Run) -> dict[str, Any]:
        return {}

    async def before_delivery(self, run: Answered) -> Failure | None:
        if run.place and isinstance(run.outcome, Report | Approval):
            return await self.steps.rights.reason_to_withhold(run, run.place, is_attended=self.is_attended)
        return None

    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        access = self.steps.access
        return await access.reason_for_privacy(channel, access.terms(run.agent, run.terms))

    async def tell_asker(self, run: Run, message: Message) -> None:
        await self.steps.messenger.tell_asker(run, message)

    def finished(self, connection: Connection, run: Done) -> None:
        outcome, cause, now = run.outcome, cause_of(run.outcome), time.time()
        if run.conversation and run.place:
            sql = (
                [query.sql for query in outcome.queries if query.sql]
                if isinstance(outcome, Report)
                else run.sql
            )
            audit.record(
                connection, "answer", run.user, run.place.channel, run.id, outcome=cause, sql=list(sql)
            )
        if cause == SIGNED_OUT.cause or (isinstance(outcome, Failure) and outcome.asks_asker):
            return  # It is counted when it is asked again.
        if run.place and self.is_new_question:
            stats.count(connection, now, run.agent, Tally.QUESTION)
            stats.note_person(connection, now, run.agent, run.user)
        if isinstance(outcome, Failure):
            stats.count(connection, now, run.agent, Tally.FAILURE, cause)
        elif isinstance(outcome, Report):
            stats.count(
                connection, now, run.agent, Tally.SECONDS, stats.bucket_of(run.answered_at - run.created_at)
            )


@dataclass(frozen=True)
class GoneKind(QuestionKind):
    """Ends a run whose feature was removed or whose asker was erased, and leaves nothing spinning."""

    name: ClassVar[str] = GONE
    is_new_question: ClassVar[bool] = False

    async def open(self, run: Queued) -> Outcome:
        return FEATURE_GONE

    async def answer(self, run: Opened | Asking | Stopping) -> Outcome:
        return FEATURE_GONE

    async def before_delivery(self, run: Answered) -> Failure | None:
        return FEATURE_GONE if isinstance(run.outcome, Report | Approval) else None
