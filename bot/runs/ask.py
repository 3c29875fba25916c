"""Putting a question to its agent, or finding it there again, and following it to its outcome."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from bot import metrics
from bot.access import rules
from bot.access.identity import Identities, Identity
from bot.agents.base import Agent
from bot.agents.catalog import Agents
from bot.model import AgentConfig, Failure, Handle, Outcome, Report, Run, Step, StepState, Stopped
from bot.runs import state
from bot.runs.compose import Composer
from bot.runs.evidence import Evidence
from bot.runs.kinds import Registry
from bot.runs.live import Live, LiveRuns
from bot.runs.outcome import INTERNAL, conclude
from bot.runs.progress import Progress
from bot.runs.replicas import Replica
from bot.runs.state import Answered, Asking, Opened, Provenance, Stopping
from bot.settings import Settings
from bot.store import audit, conversations
from bot.store.database import Database
from bot.tasks import Tasks

SIGNED_OUT = Failure("sign_in", "You need to sign in to Databricks first.", sign_in=True)
LAST_LOOK = 30  # After long downtime the answer may be waiting, so even an overdue run gets these seconds.


@dataclass(frozen=True)
class Asker:
    database: Database
    agents: Agents
    identities: Identities
    composer: Composer
    progress: Progress
    evidence: Evidence
    registry: Registry
    replica: Replica
    live: LiveRuns
    tasks: Tasks
    settings: Settings

    async def ask(self, run: Opened | Asking | Stopping, audit_details: Mapping[str, Any]) -> Answered:
        live = self.live[run.id] = Live(run, saved_sql=run.sql)
        try:
            outcome = await self._outcome(live, audit_details)
        finally:
            del self.live[run.id]
        if isinstance(outcome, Failure | Stopped):  # No report will need their rows.
            for fetching in live.early_fetches:
                fetching.cancel()
        if isinstance(outcome, Failure) and outcome.sign_in and self.settings.personal:
            outcome = replace(outcome, cause=SIGNED_OUT.cause)

        def store(connection: Connection) -> Answered:
            if live.sql != live.saved_sql and not isinstance(outcome, Report):
                state.keep_sql(connection, run, live.sql)
            return conclude(connection, self.registry, live.run, outcome)

        return await self.database.write(store)

    async def save_sql(self) -> None:
        """Store the SQL seen since the last call, so that the audit record has it even after a crash."""
        changed = [(live, live.sql) for live in self.live.values() if live.sql != live.saved_sql]

        def store(connection: Connection) -> None:
            for live, sql in changed:
                state.keep_sql(connection, live.run, sql)

        if changed:
            await self.database.write(store)
        for live, sql in changed:
            live.saved_sql = sql

    async def _outcome(self, live: Live, audit_details: Mapping[str, Any]) -> Outcome:
        run, config = live.run, self.agents.get(live.run.agent)
        if config is None or not await self._is_held_with(run.conversation, config):
            await self._cancel_where_asked(run)
            return rules.agent_gone(run.agent)
        if not (identity := await self.identities.of(run.user, run.agent)):
            return SIGNED_OUT
        if outcome := await self._follow(live, config, identity, audit_details):
            if isinstance(outcome, Failure):
                return replace(outcome, for_operator=identity.workspace.config.reword(outcome.for_operator))
            return outcome
        self.progress.refresh(live)
        cancelled = await self._cancel(self.agents.client(config), live.run.handle, identity)
        if live.stopped_by:
            return Stopped(live.stopped_by, may_still_run=not cancelled)
        minutes = self.settings.run_deadline_minutes
        fate = "I cancelled it" if cancelled else "I stopped waiting; the agent may still be working"
        message = f"There was no answer after {minutes:g} minutes, so {fate}. Try a narrower question."
        advice = f"The agent gave no answer within GENIEBOT_RUN_DEADLINE_MINUTES ({minutes:g})."
        return Failure("deadline", message, retry=True, for_operator=advice)

    async def _is_held_with(self, conversation: str | None, config: AgentConfig) -> bool:
        """Tell whether a conversation's handles are this agent's, and not an earlier namesake's."""
        if conversation is None:
            return True
        asked_of = await self.database.read(conversations.address_of, conversation)
        return asked_of == config.address() if asked_of else not config.workspace_key

    async def _cancel_where_asked(self, run: Run) -> None:
        asked_of = await self.database.read(conversations.address_of, run.conversation or "")
        if asked_of and (identity := await self.identities.of_conversation(run.user, asked_of)):
            await self._cancel(self.agents.client(asked_of), run.handle, identity)

    async def _follow(
        self, live: Live, config: AgentConfig, identity: Identity, audit_details: Mapping[str, Any]
    ) -> Outcome | None:
        """Give the agent's outcome, or None if Stop or the deadline came first."""
        run, agent, caller = live.run, self.agents.client(config), identity.caller
        self.progress.start_spinner(live)
        if isinstance(run, Opened) and (
            run.has_moved or time.time() - run.created_at > self.settings.timers.tick / 2
        ):
            self.progress.refresh(live)  # Its message may say that it waits.
        composed = await self.composer.compose(run, config, identity, with_history=not agent.keeps_history)
        if isinstance(composed, Failure):
            return composed
        question, provenance = composed
        if question.decision and not await self._is_held_with(provenance.conversation, config):
            return rules.agent_gone(run.agent)

        async def keep(handle: Handle) -> None:
            """Store a handle before the agent goes on, so that a restart does not ask again."""
            if isinstance(live.run, Opened):
                entry = {**identity.for_audit, **audit_details}
                live.run = await self.database.write(_begin, live.run, provenance, handle, config, entry)
                metrics.ADDED_DELAY.labels("question").observe(time.time() - run.created_at)
            else:
                live.run = await self.database.write(state.keep_handle, live.run, handle)
            self._honour_stop(live)
            await self.replica.hold()

        if not isinstance(run, Opened):
            live.fetched = await self.evidence.stored(run)
        elif run.handle:
            await keep(run.handle)
        allowed = self.settings.run_deadline_minutes * 60
        seconds_left = max((run.started_at or time.time()) + allowed - time.time(), min(LAST_LOOK, allowed))
        updates = agent.attach(question, run.handle, caller) if run.handle else agent.start(question, caller)
        try:
            async with aclosing(updates), asyncio.timeout(seconds_left) as live.deadline:
                self._honour_stop(live)
                async for update in updates:
                    if isinstance(update, Step):
                        self._add_step(live, update)
                    elif isinstance(update, Handle):
                        await keep(update)
                    else:
                        return update
            return INTERNAL
        except TimeoutError:
            return None
        finally:
            live.deadline = None

    def _add_step(self, live: Live, step: Step) -> None:
        live.steps[step.id] = step
        self.progress.refresh(live)
        query = step.query_id
        if query and step.kind == "query" and step.state is StepState.DONE and query not in live.fetched:
            live.fetched.add(query)
            fetching = self.tasks.spawn(self.evidence.fetch_early(live.run, query), run=live.run.id)
            live.early_fetches.append(fetching)

    def _honour_stop(self, live: Live) -> None:
        by = live.run.outcome.by if isinstance(live.run, Stopping) else live.stopped_by
        if by:
            live.interrupt(by, self.settings.timers.stop_grace)

    async def _cancel(self, agent: Agent, handle: Handle | None, identity: Identity) -> bool:
        if handle is None:
            return True
        with suppress(TimeoutError):
            async with asyncio.timeout(self.settings.timers.databricks_timeout):
                return await agent.cancel(handle, identity.caller)
        return False


def _begin(
    connection: Connection,
    run: Opened,
    provenance: Provenance,
    handle: Handle,
    config: AgentConfig,
    entry: dict[str, Any],
) -> Asking:
    asking = state.ask(connection, run, provenance, handle)
    if run.handle is None:  # Otherwise an earlier run put the question, and recorded that.
        conversations.join(connection, asking.conversation or "", run.user, config.address())
        asked = {"agent": run.agent, "question": run.question, "private": run.private}
        audit.record(connection, "ask", run.user, run.origin, run.id, **asked, **entry)
    return asking
