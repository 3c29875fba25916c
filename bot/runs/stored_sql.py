"""The kinds of run that run stored SQL, with no model. A feature builds on one of the two.

`StoredSqlKind` is for a person who waits in a thread. It has a question's checks, progress, Stop, Retry
and recovery, and a daily limit of its own.

    @dataclass(frozen=True)
    class CountKind(StoredSqlKind):
        name: ClassVar[str] = "count"

        async def plan(self, run: Run) -> Plan | Failure:
            return Plan((Query("q", "Orders", run.details["sql"]),))

        async def report(self, run: Run, results: Results) -> Report:
            return Report((replace(results.heads["q"], title="Orders"),), notes=fixed_notes(results))

    kind = CountKind(s.question_steps, s.sql_runner)                          # For `Feature(kinds=[kind])`.
    await s.submitter.submit(NewRun(source, request, CountKind.name, {"sql": "SELECT ..."}))

Where `could_not_run`, offer to ask the agent instead, with `Feature.offers`.

`SilentSqlKind` is for the clock. It runs the SQL first, in a queue of its own, and has no thread unless
`has_news` says so. Submit it with `limited=False` and a request that names a channel and no thread,
a few to a transaction: on SQLite a person's question waits for that to end.

The rows are stored as the run's evidence, so Sources, Export and files work, and `ResultFiles` reads more
than `heads` holds. To run SQL with no run at all, see `agents/stored_sql/execution.py`.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

from sqlalchemy import Connection

from bot.model import Failure, Frame, Outcome, Query, Report, Run, Stopped, Terms
from bot.runs import find, state
from bot.runs.kinds import NewRun
from bot.runs.outcome import cause_of, conclude
from bot.runs.question import QuestionKind
from bot.runs.sql_runner import Plan, Results, SqlRunner
from bot.runs.state import Answered, Asking, Done, Opened, Opening, Queued, Stopping
from bot.store import audit, evidence

__all__ = ["Plan", "Results", "SilentSqlKind", "StoredSqlKind", "asked_in", "could_not_run", "fixed_notes"]


def asked_in(connection: Connection, report: int, queries: tuple[Query, ...]) -> Run | None:
    """Find the run in which the agent wrote these very queries, for `Plan.asked_in`.

    A report that was made from another names that one in its details, as "original", and may name the start
    of a longer chain as "first".
    """
    run = find.by_id(connection, report)
    while run and not run.conversation:
        run = find.by_id(connection, run.details.get("first") or run.details.get("original") or 0)
    written = run.outcome.queries if run and isinstance(run.outcome, Report) else ()
    return run if {(q.id, q.sql) for q in written} >= {(q.id, q.sql) for q in queries} else None


def could_not_run(run: Run) -> bool:
    """Tell whether a run failed for want of its SQL, so that asking the agent may still work."""
    return isinstance(run.outcome, Failure) and run.outcome.cause.startswith(("sql_", "daily_sql_"))


def fixed_notes(results: Results) -> tuple[str, ...]:
    """Say which queries have fixed dates, so that nobody takes an old period for the latest."""
    titles = {query.id: f"“{query.title}”" for query in results.queries if query.title}
    return tuple(
        f"The query{f' {titles[key]}' if key in titles else ''} {words}."
        for key, words in results.fixed.items()
    )


@dataclass(frozen=True)
class StoredSqlKind(QuestionKind):
    asks_agent: ClassVar[bool] = False

    runner: SqlRunner

    @abstractmethod
    async def plan(self, run: Run) -> Plan | Failure:
        """Say what to run, or why not. It is called more than once, and must give the same queries."""

    @abstractmethod
    async def report(self, run: Run, results: Results) -> Report | Failure:
        """Write the report. Its `queries` and `is_generated` are filled in afterwards."""

    async def answer(self, run: Opened | Asking | Stopping) -> Answered | Outcome:
        plan = await self.plan(run)
        terms = self._terms(run, plan)
        found = plan if isinstance(plan, Failure) else await self._results(run, plan, terms)
        outcome: Outcome
        if isinstance(found, Results):
            outcome = await self.report(run, found)
            if isinstance(outcome, Report):
                outcome = replace(outcome, queries=found.queries, is_generated=False)
        else:
            outcome = found
        provenance = await self.runner.provenance(run, terms)

        def store(connection: Connection) -> Answered:
            state.keep_statements(connection, run, None)
            return conclude(connection, self.runner.registry, run, outcome, provenance)

        return await self.runner.database.write(store)

    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        terms = run.terms or self._terms(run, await self.plan(run))
        return await super().reason_for_privacy(replace(run, terms=terms), channel)

    def frame(self, run: Run, frame: Frame) -> Frame:
        """Date the rows by when they were asked for, which a restart may have made long ago."""
        return replace(frame, answered_at=run.started_at or frame.answered_at)

    def finished(self, connection: Connection, run: Done) -> None:
        """It is no question, so it is left out of the usage figures."""
        if run.sql and run.place:
            outcome = cause_of(run.outcome)
            audit.record(connection, "answer", run.user, run.place.channel, run.id, outcome=outcome)

    async def _results(
        self, run: Opened | Asking | Stopping, plan: Plan, terms: Terms
    ) -> Results | Failure | Stopped:
        return await self.runner.run(run, plan, terms)

    def _terms(self, run: Run, plan: Plan | Failure) -> Terms:
        return run.terms or self.steps.access.terms(run.agent, plan.terms if isinstance(plan, Plan) else None)


@dataclass(frozen=True)
class SilentSqlKind(StoredSqlKind):
    """Its plan should be one query: with more, `report` is not told why some of them failed."""

    is_attended: ClassVar[bool] = False
    is_background: ClassVar[bool] = True
    shows_progress: ClassVar[bool] = False
    waits_its_turn: ClassVar[bool] = False
    keeps_rows: ClassVar[bool] = False  # They stay with a run that ends in silence.

    @abstractmethod
    async def has_news(self, run: Queued, found: Results | Failure) -> bool:
        """Decide whether anything is said. After a crash it is called again for the same run.

        False ends the run, drops its rows and calls `finished`, with `Stopped()` as its outcome.
        True with results leads to `open_thread` and `report`. True with a failure, which may be a lost right,
        has it told by `tell_asker`; if its cause is "sign_in", the person gets a link to sign in instead.
        """

    async def open_thread(self, run: Queued) -> Opening | Outcome:
        """Start a thread with the request's text, in its channel if that is fit and otherwise in the DM."""
        return await self.steps.opener.open(run, is_attended=False)

    async def open(self, run: Queued) -> Opening | Outcome | Done:
        plan = await self.steps.rights.refusal(run, is_attended=False) or await self.plan(run)
        found = (
            plan if isinstance(plan, Failure) else await self.runner.run(run, plan, self._terms(run, plan))
        )
        if isinstance(found, Stopped) or not await self.has_news(run, found):
            return await self.runner.database.write(self._end_in_silence, run)
        if isinstance(found, Results):
            return await self.open_thread(run)
        await self.runner.database.write(state.keep_statements, run, None)
        return found

    def repeated(self, new: NewRun, *, is_retry: bool) -> NewRun:
        return replace(new, limited=False, continues=None)

    async def _results(
        self, run: Opened | Asking | Stopping, plan: Plan, terms: Terms
    ) -> Results | Failure | Stopped:
        return await self.runner.results(run, plan, {})  # They were stored before it had a thread.

    def _end_in_silence(self, connection: Connection, run: Queued) -> Done:
        done = state.end_in_silence(connection, run)
        if not self.keeps_rows:
            evidence.drop_results(connection, run.id)
        self.finished(connection, done)
        return done
