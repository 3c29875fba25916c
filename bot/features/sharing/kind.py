"""A shared report: a run of its own that holds a copy of what its asker chose to show."""

from dataclasses import replace

from sqlalchemy import Connection

from bot.model import Citation, Failure, Place, Report
from bot.render import notices
from bot.render.citations import citations_of
from bot.runs import audience
from bot.runs.outcome import mark_answered
from bot.runs.services import Bot
from bot.slack.errors import PlaceGone
from bot.store import audit, evidence, runs, threads
from bot.store.runs import Run, State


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
    return replace(report, queries=queries, citations=(*unmatched, *report.citations), suggestions=())


async def place(bot: Bot, run: Run) -> Run:
    """Find the copy its thread: the original one, or a new one in the chosen channel."""
    if run.place:
        return run
    request, thread = run.request, run.request.place
    original = await bot.database.read(runs.get, request.shares or 0)
    if original and original.state != State.DONE:  # Its rows and charts may still be on their way.
        await bot.evidence.collect(original)
    reason = await audience.reason_for_privacy(bot, run, request.channel)
    if reason is None and thread.thread_ts is None:
        try:
            posted = await bot.outbox.post(
                run.id, "thread", thread, notices.shared(run.user, run.question or "")
            )
            thread = Place(posted.channel, posted.ts)
        except PlaceGone:
            reason = "I cannot post in that channel"
    if reason:
        refusal = Failure("not_shared", f"I did not share the report, because {reason}.")
        return await bot.database.write(runs.update, run.id, **runs.ending(refusal))

    def store(connection: Connection) -> Run:
        if original and isinstance(run.outcome, Report):
            with_rows = [query.id for query in run.outcome.queries if request.with_evidence]
            evidence.copy(connection, original.id, run.id, with_rows)
        threads.add(
            connection,
            thread,
            root=run.root,
            origin=thread.channel,
            origin_ts=thread.thread_ts,
            agent=run.agent,
        )
        audit.record(
            connection, "share", run.user, thread.channel, request.shares, with_evidence=request.with_evidence
        )
        placed = runs.update(connection, run.id, place=thread)
        mark_answered(connection, placed)
        return placed

    return await bot.database.write(store)
