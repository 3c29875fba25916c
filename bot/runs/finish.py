"""The last step: free the thread, then finish the files, the charts and the progress message.

The finishing waits on Slack's edit budget, so it goes on outside the workflow and its queue.
The run's row names the replica that does it, and the sweep takes over if that one dies.
"""

import asyncio
import time
from collections.abc import Awaitable
from dataclasses import replace

import sqlalchemy as sa
import structlog

from bot import metrics
from bot.features.approvals import views as outcomes
from bot.features.schedules import kind as streaks
from bot.model import Approval, Failure, Outcome, Report
from bot.runs import attachments, deliver, placement, progress
from bot.runs.outcome import INTERNAL
from bot.runs.services import Bot, Live
from bot.runs.workflows import JOBS
from bot.store import audit, runs, stats
from bot.store.runs import Run, State

UNDELIVERED = Failure(
    "undelivered",
    "I have an answer, but could not post it. Try again; "
    "if it keeps happening, give the run id to whoever runs the bot.",
    retry=True,
)

log = structlog.get_logger()


async def settle(bot: Bot, live: Live) -> None:
    settling = {"state": State.SETTLING, "settler": bot.replica.id, "report_ts": live.run.report_ts}
    if run := await bot.database.write(
        runs.update_if, live.run.id, runs.c.state == State.RUNNING, **settling
    ):
        live.run = run
        in_background(bot, run, live)


async def early(bot: Bot, run_id: int, outcome: Outcome) -> None:
    """End a run that is still in the queue. Its workflow will find nothing to do."""
    await adopt(bot, run_id, runs.c.state == State.QUEUED, outcome)


async def adopt(
    bot: Bot, run_id: int, condition: sa.ColumnElement[bool], outcome: Outcome = INTERNAL
) -> None:
    """Settle a run that no workflow will, giving it the outcome if it has none."""

    def claim(connection: sa.Connection) -> Run | None:
        run = runs.update_if(connection, run_id, condition, state=State.SETTLING, settler=bot.replica.id)
        return runs.update(connection, run_id, **runs.ending(outcome)) if run and not run.outcome else run

    if run := await bot.database.write(claim):
        in_background(bot, run)


def in_background(bot: Bot, run: Run, live: Live | None = None) -> None:
    if run.id not in bot.settling:
        bot.settling.add(run.id)
        task = bot.tasks.spawn(_finish(bot, run, live or Live(run)), run=run.id)
        task.add_done_callback(lambda _: bot.settling.discard(run.id))


async def _finish(bot: Bot, run: Run, live: Live) -> None:
    if run.report_ts is None:
        run = await _deliver_late(bot, run)
    work = [_settle_progress(bot, run, live), _release_thread(bot, run)]
    if isinstance(run.outcome, Report) and run.report_ts:
        work.append(attachments.complete(bot, run, run.outcome))
    await asyncio.gather(*map(_whatever_happens, work))
    queries = run.outcome.queries if isinstance(run.outcome, Report) else live.steps.values()
    if await bot.database.write(_close, bot, run, [query.sql for query in queries if query.sql]):
        if run.request.schedule_id:
            bot.engine.wake(JOBS)
        metrics.RUNS.labels(run.agent, run.cause).inc()
        seconds = round((run.answered_at or run.created_at) - run.created_at, 1)
        trace = (
            {"trace_id": run.outcome.trace_id}
            if isinstance(run.outcome, Report) and run.outcome.trace_id
            else {}
        )
        log.info("finished", outcome=run.cause, agent=run.agent, user=run.user, seconds=seconds, **trace)


async def _deliver_late(bot: Bot, run: Run) -> Run:
    try:
        return await deliver.post_outcome(bot, run)
    except Exception:
        log.exception("undelivered")
    await _whatever_happens(placement.tell_asker(bot, run, outcomes.failure(run.id, UNDELIVERED)))
    return replace(run, report_ts="", outcome=UNDELIVERED, cause=UNDELIVERED.cause)


async def _settle_progress(bot: Bot, run: Run, live: Live) -> None:
    if run.request.shares is not None:
        return
    if live.opening:
        await live.opening
    queries = sum(step.kind == "query" for step in live.steps.values())
    await progress.settle(bot, run, len(run.outcome.queries) if isinstance(run.outcome, Report) else queries)


async def _release_thread(bot: Bot, run: Run) -> None:
    """End Slack's own spinner, unless the thread's next run has taken it over."""
    if run.place is None or run.started_at is None or run.request.shares is not None:
        return
    await bot.outbox.status_sent(run.place)  # Or our "processing" could land after the next run has ended.
    others = await bot.database.read(runs.unfinished_of_root, run.root)
    for place in {run.place, *([run.request.place] if run.moved and run.request.thread_ts else [])}:
        if not any(other.place == place and other.state == State.RUNNING for other in others):
            await bot.outbox.status(place, "suspended" if isinstance(run.outcome, Approval) else "active")


def _close(connection: sa.Connection, bot: Bot, run: Run, sql: list[str]) -> bool:
    closing = {"state": State.DONE, "report_ts": run.report_ts}
    if run.outcome is UNDELIVERED:  # Any other cause is stored, and a sign-in may have changed it since.
        closing["cause"] = run.cause
    if not runs.update_if(connection, run.id, runs.c.state == State.SETTLING, **closing):
        return False
    if run.conversation and run.place:
        audit.record(connection, "answer", run.user, run.place.channel, run.id, outcome=run.cause, sql=sql)
    streaks.note_ending(connection, bot, run)
    _count(connection, run)
    return True


def _count(connection: sa.Connection, run: Run) -> None:
    # A run that waits for a sign-in is counted when it is asked again.
    if run.request.shares is not None or run.cause == "sign_in":
        return
    now = time.time()
    if run.place and run.request.decides is None:
        stats.count(connection, now, run.agent, stats.Kind.QUESTION)
        stats.note_person(connection, now, run.agent, run.user)
    if isinstance(run.outcome, Failure):
        stats.count(connection, now, run.agent, stats.Kind.FAILURE, run.outcome.cause)
    elif isinstance(run.outcome, Report):
        bucket = stats.bucket_of((run.answered_at or now) - run.created_at)
        stats.count(connection, now, run.agent, stats.Kind.SECONDS, bucket)


async def _whatever_happens(work: Awaitable[None]) -> None:
    try:
        await work
    except Exception:
        log.exception("settling_failed")
