"""Running a run's stored queries as its person, and storing their rows as its evidence."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import asdict, dataclass, field, replace
from functools import partial

import sqlalchemy as sa

from bot.access import rules
from bot.access.identity import Identities, Identity
from bot.agents.catalog import Agents
from bot.agents.failures import Failed
from bot.agents.genie.space import Space
from bot.agents.stored_sql.execution import Execution, Started, Warehouses, read_sql
from bot.agents.stored_sql.failures import NO_ROWS
from bot.model import AgentConfig, Failure, Handle, Query, Run, Step, StepState, Stopped, Table, Terms
from bot.runs import state
from bot.runs.ask import SIGNED_OUT
from bot.runs.evidence import Evidence
from bot.runs.kinds import Registry
from bot.runs.live import Live, LiveRuns
from bot.runs.progress import Progress
from bot.runs.result_writer import ResultWriter
from bot.runs.state import Done, Opened, Provenance, Queued, Stopping, Unanswered
from bot.settings import Settings
from bot.slack.names import Names
from bot.store import audit, conversations, evidence
from bot.store.database import Database
from bot.store.lifetimes import DAY
from bot.store.runs import c

MAX_AT_ONCE = 4  # Of one run's queries.
NO_TURN = "stored-sql"  # Stands for a turn in the handle, so that Stop does not wait for one to come.


@dataclass(frozen=True, slots=True)
class Plan:
    """What to run."""

    queries: tuple[Query, ...]  # Only `id`, `title` and `sql` are read.
    terms: Terms | None = None  # Those of a report that it comes from. They narrow today's.
    asked_in: Run | None = None  # The run in which Genie wrote these queries, under these ids, if it is kept.


@dataclass(frozen=True, slots=True)
class Results:
    """What came of a plan. At least one query has rows. Each dict goes by query id."""

    queries: tuple[Query, ...]  # Ready for a Report.
    heads: dict[str, Table]  # The columns, counts and first rows. `cut` means that rows are missing for good.
    failures: dict[str, Failure]
    fixed: dict[str, str]  # To follow "it", such as "always covers 2025". Only for SQL that has fixed dates.


@dataclass(frozen=True)
class SqlRunner:
    database: Database
    agents: Agents
    identities: Identities
    names: Names
    evidence: Evidence
    progress: Progress
    registry: Registry
    live: LiveRuns
    settings: Settings
    warehouses: Warehouses = field(default_factory=Warehouses)

    async def provenance(self, run: Run, terms: Terms) -> Provenance:
        whose = (
            f"{await self.names.of(run.user, 'the asker')}’s" if self.settings.personal else "the bot’s own"
        )
        return Provenance(None, None, f"{whose} access", terms, run.notes)

    async def run(self, run: Unanswered, plan: Plan, terms: Terms) -> Results | Failure | Stopped:
        """Run whichever queries have no stored result yet, or find them again after a restart."""
        if isinstance(run, Queued):  # It has no thread, so there is nothing to show and no Stop to press.
            return await self._run(run, plan, terms, None)
        live = self.live[run.id] = Live(run, saved_sql=run.sql)
        try:
            return await self._run(run, plan, terms, live)
        finally:
            del self.live[run.id]

    async def _run(
        self, run: Unanswered, plan: Plan, terms: Terms, live: Live | None
    ) -> Results | Failure | Stopped:
        config = self.agents.get(run.agent)
        # An agent that has moved to another workspace has other tables there.
        if not config or config.workspace_key != (run.terms or terms).workspace:
            return rules.agent_gone(run.agent)
        if not (identity := await self.identities.of(run.user, run.agent)):
            return SIGNED_OUT
        if run.handle is None:
            provenance = await self.provenance(run, terms)
            begun = await self.database.write(self._begin, run, plan, provenance, identity, config)
            if isinstance(begun, Failure):
                return begun
            run = begun
        executions = await self._executions(run, plan, identity, config)
        if isinstance(run, Stopping):
            return await _cancel(executions, run.outcome.by)
        try:
            async with asyncio.timeout(None) as deadline:
                if live:
                    live.deadline = deadline
                    self.progress.start_spinner(live)
                    if live.stopped_by:
                        live.interrupt(live.stopped_by, 0)
                failures = await self._store_all(run, plan, executions, live)
        except TimeoutError:
            return await _cancel(executions, live.stopped_by if live else None)
        except state.Overtaken:
            await _cancel(executions, None)
            raise
        finally:
            if live:
                live.deadline = None
        return await self.results(run, plan, failures)

    async def results(self, run: Run, plan: Plan, failures: dict[str, Failure]) -> Results | Failure:
        heads = await self.database.read(evidence.heads, run.id)
        signed_out = next((each for each in failures.values() if each.sign_in), None)
        if signed_out and self.settings.personal:
            return replace(signed_out, cause=SIGNED_OUT.cause)
        if not heads:
            return next(iter(failures.values()), NO_ROWS)
        queries = tuple(Query(q.id, q.title, q.sql, succeeded=q.id in heads) for q in plan.queries)
        fixed = {q.id: words for q in queries if q.succeeded and (words := (await read_sql(q.sql)).fixed)}
        return Results(queries, heads, failures, fixed)

    def _begin(
        self,
        connection: sa.Connection,
        run: Unanswered,
        plan: Plan,
        provenance: Provenance,
        identity: Identity,
        config: AgentConfig,
    ) -> Unanswered | Failure:
        conversation = plan.asked_in.conversation if plan.asked_in else None
        # The name may now stand for another agent, whose tables hold something else.
        if conversation and conversations.address_of(connection, conversation) not in (
            None,
            config.address(),
        ):
            return rules.agent_gone(run.agent)
        # Runs in the background are not counted: whatever starts them by the clock has its own limit.
        is_counted = not self.registry.kind_of(run).is_background
        if is_counted and (refusal := self.past_limit(connection, run.user)):
            return refusal
        handle, sql = Handle(turn=NO_TURN), tuple(query.sql for query in plan.queries)
        state.keep_sql(connection, run, sql)
        details = {"agent": run.agent, "kind": run.kind, **identity.for_audit, "sql": list(sql)}
        audit.record(connection, "sql", run.user, run.origin, run.id, **details)
        if isinstance(run, Opened):
            return state.ask(connection, run, provenance, handle)
        state.keep_statements(connection, run, handle)
        return run

    def past_limit(self, connection: sa.Connection, user: str) -> Failure | None:
        kinds = [
            name for name, kind in self.registry.kinds.items() if not (kind.asks_agent or kind.is_background)
        ]
        today = (c.user == user, c.created_at > time.time() - DAY, c.sql != ())
        count = connection.scalar(sa.select(sa.func.count()).where(*today, c.kind.in_(kinds))) or 0
        if count < (limit := self.settings.daily_sql_limit):
            return None
        return Failure(
            "daily_sql_limit",
            f"You have reached your daily limit for running stored queries again ({limit:,}). "
            "It counts the last 24 hours.",
        )

    async def _executions(
        self, run: Unanswered, plan: Plan, identity: Identity, config: AgentConfig
    ) -> dict[str, Execution]:
        async def keep(query_id: str, started: Started) -> None:
            async with one_write:
                running[query_id] = asdict(started)
                await self.database.write(
                    state.keep_statements, run, Handle(turn=NO_TURN, extra=dict(running))
                )

        running, one_write = dict(run.handle.extra if run.handle else {}), asyncio.Lock()
        stored = await self.database.read(evidence.stored_queries, run.id) if running else set()
        turn = await self._own_turn(run, plan)
        return {
            query.id: Execution(
                self.warehouses,
                config,
                identity.caller,
                query.sql,
                Space(config.id or "").attachment(turn, query.id) if turn else None,
                Started(**running[query.id]) if query.id in running else None,
                partial(keep, query.id),
            )
            for query in plan.queries
            if query.id not in stored
        }

    async def _own_turn(self, run: Run, plan: Plan) -> Handle | None:
        """Give the turn at Genie that holds the queries, if this person could follow up on it themselves."""
        asked = plan.asked_in
        if not (asked and asked.handle and asked.handle.turn and asked.terms):
            return None
        is_one_persons = self.settings.personal or asked.terms.personal or asked.private
        if asked.user != run.user and is_one_persons:
            return None
        if not isinstance(asked, Done):  # Running them there may replace rows that are still to be fetched.
            await self.evidence.collect_rows(asked, plan.queries)
        return asked.handle

    async def _store_all(
        self, run: Run, plan: Plan, executions: dict[str, Execution], live: Live | None
    ) -> dict[str, Failure]:
        def show(query: Query, step_state: StepState) -> None:
            if live:
                live.steps[query.id] = Step(query.id, "query", query.title, step_state)
                self.progress.refresh(live)

        async def store(query: Query) -> None:
            async with turns:
                show(query, StepState.RUNNING)
                writer = ResultWriter(self.database, run.id, query.id)
                try:
                    async with aclosing(executions[query.id].rows(query.id)) as chunks:
                        async for chunk in chunks:
                            await writer.add(chunk)
                except Failed as failed:
                    failures[query.id] = failed.failure
                await writer.finish()
                show(query, StepState.FAILED if query.id in failures else StepState.DONE)

        turns, failures = asyncio.Semaphore(MAX_AT_ONCE), dict[str, Failure]()
        tasks = [asyncio.create_task(store(query)) for query in plan.queries if query.id in executions]
        try:
            await asyncio.gather(*tasks)
        finally:  # After an error in one, `gather` would leave the others running.
            for task in tasks:
                task.cancel()
        return failures


async def _cancel(executions: dict[str, Execution], by: str | None) -> Stopped:
    cancelled = await asyncio.gather(*(execution.cancel() for execution in executions.values()))
    return Stopped(by, may_still_run=not all(cancelled))
