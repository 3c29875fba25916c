"""What is left once a run's outcome is in Slack: its files, its last edit, and the record of its end."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass

import structlog
from sqlalchemy import Connection

from bot import metrics
from bot.model import Approval, Failure, Report
from bot.runs import state
from bot.runs.attachments import Attachments
from bot.runs.kinds import Registry
from bot.runs.outcome import cause_of
from bot.runs.progress import Progress
from bot.runs.state import Delivered, Done
from bot.store import problems
from bot.store.database import Database

log = structlog.get_logger()


@dataclass(frozen=True)
class Finisher:
    database: Database
    progress: Progress
    attachments: Attachments
    registry: Registry

    async def finish(self, run: Delivered, *, why_no_files: str = "") -> Done:
        kind, outcome, work = self.registry.kind_of(run), run.outcome, list[Awaitable[None]]()
        if run.place and kind.shows_progress:
            work += [self.progress.settle(run), self.progress.end_spinner(run)]
        if run.place and isinstance(outcome, Report) and run.report_ts:
            if why_no_files:
                work.append(self.attachments.say_not_attached(run, run.place, why_no_files))
            else:
                work.append(self.attachments.send(run, run.place, outcome))
        for error in await asyncio.gather(*work, return_exceptions=True):
            if error:  # One part that fails must not cost the others.
                log.error("finishing_failed", exc_info=error)

        def record(connection: Connection) -> Done:
            done = state.finish(connection, run)
            kind.finished(connection, done)
            _update_problems(connection, done)
            return done

        done, cause = await self.database.write(record), cause_of(outcome)
        metrics.RUNS.labels(run.agent, cause).inc()
        trace = {"trace_id": outcome.trace_id} if isinstance(outcome, Report) and outcome.trace_id else {}
        seconds = round(run.answered_at - run.created_at, 1)
        log.info("finished", outcome=cause, agent=run.agent, user=run.user, seconds=seconds, **trace)
        if isinstance(outcome, Failure) and outcome.for_operator:
            log.warning("needs_attention", outcome=cause, agent=run.agent, advice=outcome.for_operator)
        return done


def _update_problems(connection: Connection, run: Done) -> None:
    outcome = run.outcome
    if isinstance(outcome, Failure) and outcome.for_operator:
        problems.add(connection, run.agent, outcome.cause, outcome.for_operator, run.id, run.answered_at)
    elif isinstance(outcome, Report | Approval) and run.handle:  # With no handle, no agent was asked.
        problems.clear(connection, run.agent, before=run.answered_at)
