"""Ask a verified question again, and hold the agent's result against what the verified SQL returns now."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.access.identity import Identity
from bot.agents.base import Agent
from bot.agents.failures import Failed
from bot.agents.genie.agent import Genie
from bot.agents.stored_sql.execution import Execution, Warehouses
from bot.databricks.errors import DatabricksError
from bot.features.review.verified.compare import SAME, Finding, Standing, compare_all, unknown
from bot.features.review.verified.keeping import MAX_QUERIES, cited_queries
from bot.features.review.verified.store import Verified
from bot.model import AgentConfig, Failure, Handle, Outcome, Query, Question, Report, Row, Step, Table
from bot.render import cells
from bot.runs import prompt
from bot.store import audit

# Several results of each side are held at once, so a longer one counts as cut.
MAX_CELLS = 50_000
MAX_CHARS = 2_000_000
MOVING = unknown("The results differ, but the data kept changing between the runs.")


@dataclass(frozen=True, slots=True)
class Checked:
    report_id: int
    finding: Finding
    agent_sql: tuple[str, ...] = ()
    seconds: float = 0


@dataclass(frozen=True, slots=True)
class Turn:
    """A question at the agent. Stored, it lets a restart find the answer and not ask again."""

    key: str
    handle: Handle | None = None

    @classmethod
    def new(cls) -> "Turn":
        return cls(str(uuid.uuid4()))


KeepTurn = Callable[[Turn], Awaitable[None]]


def record(connection: Connection, user: str, agent: str, identity: Identity, checked: Checked) -> None:
    details = {
        "outcome": checked.finding.standing.value,
        "sql": list(checked.agent_sql),
        **identity.for_audit,
    }
    audit.record(connection, "eval_question", user, None, checked.report_id, agent=agent, **details)


@dataclass(frozen=True)
class Checker:
    warehouses: Warehouses
    config: AgentConfig
    agent: Agent
    identity: Identity
    minutes: float  # How long the agent may take.
    zone: str = "UTC"

    async def check(self, verified: Verified, turn: Turn, keep: KeepTurn | None = None) -> Checked:
        began, queries = time.monotonic(), tuple[Query, ...]()
        try:
            # The verified SQL goes first, so that no question is paid for if it cannot run.
            before = await self._run(verified.queries, "The verified SQL")
            report, handle = await self._ask(verified.question, turn, keep)
            try:
                queries = cited_queries(report)[:MAX_QUERIES]
                finding = await self._judge(verified.queries, before, queries, handle)
            finally:
                await self._delete_conversation(handle)
        except Failed as failed:
            finding = unknown(f"{failed.failure.message} {failed.failure.for_operator}".strip())
        sql = tuple(query.sql for query in queries)
        return Checked(verified.report_id, finding, sql, time.monotonic() - began)

    async def _judge(
        self, verified: Sequence[Query], before: list[Table], queries: Sequence[Query], handle: Handle
    ) -> Finding:
        if not queries:
            return unknown("The agent answered without a query.")
        if {each.sql.strip() for each in verified} <= {each.sql.strip() for each in queries}:
            return SAME
        answered = [await self._rows_of(handle, query) for query in queries]
        if (finding := await asyncio.to_thread(compare_all, before, answered)) == SAME:
            return SAME
        # The agent takes a while, so new data may have come before its query, or after it.
        after = await self._run(verified, "The verified SQL")
        if await asyncio.to_thread(_are_equal, before, after):
            return finding
        if await asyncio.to_thread(compare_all, after, answered) == SAME:
            return SAME
        before, answered = after, await self._run(queries, "The data changed meanwhile, and the agent’s SQL")
        after = await self._run(verified, "The verified SQL")
        findings = [await asyncio.to_thread(compare_all, each, answered) for each in (before, after)]
        if SAME in findings:
            return SAME
        is_still = findings[0].standing is Standing.UNKNOWN or await asyncio.to_thread(
            _are_equal, before, after
        )
        return findings[0] if is_still else MOVING

    async def _run(self, queries: Sequence[Query], subject: str) -> list[Table]:
        tables = []
        for query in queries:
            execution = Execution(self.warehouses, self.config, self.identity.caller, query.sql)
            try:
                tables.append(await _collect(execution.rows()))
            except Failed as failed:
                message = f"{subject} did not run. {failed.failure.message}"
                raise Failed(replace(failed.failure, message=message)) from failed
        return tables

    async def _ask(self, words: str, turn: Turn, keep: KeepTurn | None) -> tuple[Report, Handle]:
        text, _ = prompt.write(words, "", prompt.date_line(time.time(), self.zone), prompt.Background())
        question, caller, handle = (
            Question(turn.key, text, turn.key, "eval"),
            self.identity.caller,
            turn.handle,
        )
        updates = (
            self.agent.attach(question, handle, caller) if handle else self.agent.start(question, caller)
        )
        outcome: Outcome | None = None
        try:
            async with asyncio.timeout(self.minutes * 60), aclosing(updates):
                async for update in updates:
                    if isinstance(update, Handle):
                        handle = update
                        if keep:
                            await keep(replace(turn, handle=handle))
                    elif not isinstance(update, Step):
                        outcome = update
        except TimeoutError:
            outcome = Failure("deadline", f"There was no answer after {self.minutes:g} minutes.")
            await self._cancel(handle)
        except asyncio.CancelledError:
            if not keep:  # Nobody will come back for it, and a run that is left going is billed.
                await self._cancel(handle)
            raise
        if isinstance(outcome, Report) and handle:
            return outcome, handle
        await self._delete_conversation(handle)
        failure = outcome if isinstance(outcome, Failure) else Failure("stopped", "It was cancelled.")
        raise Failed(replace(failure, message=f"The agent did not answer. {failure.message}"))

    async def _rows_of(self, handle: Handle, query: Query) -> Table:
        with suppress(DatabricksError):
            table = await _collect(self.agent.rows(handle, query.id, self.identity.caller))
            if table.columns:
                return table
        return (await self._run([query], "The agent’s rows could not be fetched, and its SQL"))[0]

    async def _cancel(self, handle: Handle | None) -> None:
        if handle:
            await self.agent.cancel(handle, self.identity.caller)

    async def _delete_conversation(self, handle: Handle | None) -> None:
        """No run records it, so `geniebot forget` would never find it."""
        if handle and handle.conversation and isinstance(self.agent, Genie):
            with suppress(DatabricksError):
                await self.agent.delete_conversation(handle, self.identity.caller)


async def _collect(chunks: AsyncGenerator[Table]) -> Table:
    table, rows, chars = Table((), [], cut=True), list[Row](), 0
    async with aclosing(chunks):
        async for table in chunks:
            for row in table.rows:
                chars += sum(len(value or "") for value in row)
                if chars > MAX_CHARS or len(rows) * len(row) >= MAX_CELLS:
                    return replace(table, rows=rows, cut=True)
                rows.append(row)
    return replace(table, rows=rows)


def _are_equal(before: Sequence[Table], after: Sequence[Table]) -> bool:
    """Tell whether the data has stood still. Rounding is no excuse here, since it is the same SQL."""
    return all(
        Counter(map(_exact, old.rows)) == Counter(map(_exact, new.rows))
        for old, new in zip(before, after, strict=True)
    )


def _exact(row: Row) -> tuple[str | None, ...]:
    """Leave out the last digits of a long fraction, in which sums of floats differ from run to run."""
    return tuple(
        f"{number:.11e}" if value and "." in value and (number := cells.number(value)) is not None else value
        for value in row
    )
