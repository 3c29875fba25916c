"""A shared report: a run of its own that holds a copy of what its asker chose to show."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.inbox.feature import Feature
from bot.model import Citation, Failure, Frame, Outcome, Report, Run, Terms
from bot.outbox.outbox import Outbox
from bot.render import notices
from bot.render.blocks import Message
from bot.render.citations import citations_of
from bot.runs import find
from bot.runs.audience import Audience
from bot.runs.evidence import Evidence, charts_of
from bot.runs.kinds import Kind, Registry
from bot.runs.messenger import Messenger
from bot.runs.outcome import conclude
from bot.runs.placement import Placement
from bot.runs.state import Answered, Asking, Done, Opened, Opening, Provenance, Queued, Stopping
from bot.slack.errors import PlaceGone, SlackError
from bot.store import audit, evidence
from bot.store.database import Database


@dataclass(frozen=True, slots=True)
class Copy:
    """The details of a shared copy."""

    original: int
    shared_by: str  # The sharer's name.
    with_evidence: bool
    answered_at: float  # When the original was.


@dataclass(frozen=True)
class CopyKind(Kind):
    name: ClassVar[str] = "copy"
    shows_progress: ClassVar[bool] = False
    waits_its_turn: ClassVar[bool] = False

    database: Database
    access: Access
    audience: Audience
    placement: Placement
    evidence: Evidence
    registry: Registry
    messenger: Messenger
    outbox: Outbox
    features: Sequence[Feature]

    async def open(self, run: Queued) -> Opening | Outcome:
        """Find the copy its thread: the original one, or a new one in the chosen channel."""
        original = await self.database.read(find.by_id, Copy(**run.details).original)
        if not original or not await self.access.may_read(run.user, original):
            return _not_shared("you no longer have access to it")
        if not isinstance(original, Done):  # Its rows and charts may still be on their way.
            await self.evidence.collect(original)
        thread, question = run.request.place, original.question or ""
        if reason := await self.audience.reason_for_privacy(run, thread.channel):
            return _not_shared(reason)
        if thread.thread_ts is None:
            try:
                lead = notices.introduced(run.user, " shared the answer to", question)
                thread = await self.placement.start_thread(run, thread.channel, lead)
            except PlaceGone:
                return _not_shared("I cannot post in that channel")
        return Opening(thread, question)

    async def answer(self, run: Opened | Asking | Stopping) -> Answered | Outcome:
        copy = Copy(**run.details)
        original = await self.database.read(find.by_id, copy.original)
        if not (original and isinstance(original.outcome, Report)):
            return _not_shared("it has expired")
        report = await asyncio.to_thread(shown, original.outcome, with_evidence=copy.with_evidence)
        terms = replace(
            original.terms or Terms(personal=True), for_channel=True, with_evidence=copy.with_evidence
        )
        cited = [query.id for query in report.queries if copy.with_evidence]
        for feature in self.features:
            if feature.on_copy:
                await feature.on_copy(original, run.id, cited)

        def store(connection: Connection) -> Answered:
            # Where a chart has no image, its rows are the chart that the asker saw.
            drawn = [
                c.query_id or ""
                for c in charts_of(report)
                if not evidence.png(connection, copy.original, c.id)
            ]
            evidence.copy(connection, copy.original, run.id, [*drawn, *cited])
            audit.record(
                connection,
                "share",
                run.user,
                run.place.channel,
                copy.original,
                with_evidence=copy.with_evidence,
            )
            # The original's prompt can quote private answers, so the copy gets the question alone.
            return conclude(
                connection, self.registry, run, report, Provenance(None, run.question, original.access, terms)
            )

        return await self.database.write(store)

    def frame(self, run: Run, frame: Frame) -> Frame:
        copy = Copy(**run.details)
        return replace(
            frame, shared_by=copy.shared_by, question=run.question or "", answered_at=copy.answered_at
        )

    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        return await self.access.reason_not_to_show(run.user, channel)

    def reason_not_to_divert(self, reason: str) -> Failure:
        return _not_shared(reason)

    async def tell_asker(self, run: Run, message: Message) -> None:
        with suppress(SlackError):
            await self.outbox.post(run.id, "not-shared", await self.messenger.dm(run.user), message)


def _not_shared(reason: str) -> Failure:
    return Failure("not_shared", f"I did not share the report, because {reason}.")


def shown(report: Report, *, with_evidence: bool) -> Report:
    """Strip a report to its text, its tables and its charts, and if wanted the queries that it cites."""
    citations = citations_of(report)
    cited = {citation.query_id for citation in citations}
    # Without its SQL and rows a cited query still gives its citation the same link.
    queries = tuple(
        query if with_evidence else replace(query, sql="", preview=None)
        for query in report.queries
        if query.id in cited
    )
    # A bare [1] that matched none of several queries must not be matched to the one that is left.
    unmatched = [c for c in citations if c == Citation("1") and c not in report.citations]
    given = (c if with_evidence else replace(c, passage="") for c in report.citations)
    return replace(report, queries=queries, citations=(*unmatched, *given), suggestions=(), passages=())
