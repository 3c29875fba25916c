"""Run one stored statement as one identity, and read its rows. It knows nothing of runs.

    execution = Execution(Warehouses(), agent_config, caller, "SELECT ...")
    async for chunk in execution.rows():  # Raises Failed, whose `failure` says why.
        ...

There are two routes. Genie can run a query of its own conversation again, on its author's warehouse grant.
Whether it then really runs is unverified, so its result counts only under a new statement id. The other
route is the Statement Execution API, for which the identity needs its own grant.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import structlog
from cachetools import TTLCache

from bot.agents.failures import Failed
from bot.agents.genie import results
from bot.agents.genie.space import Space
from bot.agents.stored_sql import failures
from bot.databricks.client import Caller, Databricks, segment
from bot.databricks.errors import DatabricksError, NotFound, Unavailable
from bot.databricks.retry import BRIEF_ATTEMPTS, Backoff, retry
from bot.databricks.tokens import for_statements
from bot.model import AgentConfig, Table

if TYPE_CHECKING:
    from bot.agents.stored_sql.reading import Reading

STATEMENTS = "/api/2.0/sql/statements"
MAX_BYTES = 16_000_000  # Databricks aborts a statement at 25 MiB, and counts these bytes only roughly.
MAX_READS = 8  # Each holds one of Databricks' replies in memory.
WAREHOUSE_MEMORY = 300  # Seconds.

T = TypeVar("T")

log = structlog.get_logger()


def has_warehouse(config: AgentConfig) -> bool:
    """Tell whether an agent's SQL can be run without it."""
    return config.kind == "genie"


async def read_sql(sql: str) -> "Reading":
    def read() -> "Reading":
        from bot.agents.stored_sql import reading

        return reading.read(sql)

    return await asyncio.to_thread(read)


@dataclass(frozen=True, slots=True)
class Started:
    """A statement that Databricks has taken. It holds ids only, so it can be stored."""

    id: str  # Empty while Genie is being asked to run it.
    path: str  # Where its state and its first rows are read.
    is_at_genie: bool = False
    replaces: str = ""  # The statement that Genie held before. Any other that it holds later is as fresh.


class Warehouses:
    """What a process's executions share: each agent's warehouse, and the turns at reading rows."""

    def __init__(self) -> None:
        # By workspace, so that a slow one cannot hold up another's rows.
        self.reads = defaultdict[Databricks, asyncio.Semaphore](lambda: asyncio.Semaphore(MAX_READS))
        self._ids: TTLCache[tuple[Databricks, Space, str], str] = TTLCache(1_000, WAREHOUSE_MEMORY)
        self._gave_up_at: dict[Databricks, float] = {}

    def backoff(self, caller: Caller, attempts: float = math.inf) -> Backoff:
        """Wait out a short outage. Once one execution has given up on a workspace, the next do not wait."""
        timers, gave_up_at = caller.databricks.timers, self._gave_up_at.get(caller.databricks, -math.inf)
        is_down = time.monotonic() - gave_up_at < timers.sql_outage_limit
        return Backoff(timers, 0 if is_down else timers.sql_outage_limit, attempts)

    def note_reply(self, caller: Caller, *, is_down: bool) -> None:
        self._gave_up_at[caller.databricks] = time.monotonic() if is_down else -math.inf

    async def id_of(self, space: Space, caller: Caller) -> str:
        key = (caller.databricks, space, caller.tokens.label)
        if not (found := self._ids.get(key)):
            found = self._ids[key] = str((await caller.get(space.path)).get("warehouse_id") or "")
        return found


@dataclass(eq=False)
class Execution:
    warehouses: Warehouses
    config: AgentConfig
    caller: Caller
    sql: str
    attachment: str | None = None  # The query's path at Genie, if this identity owns that conversation.
    started: Started | None = None  # Set it to re-attach after a restart.
    on_start: Callable[[Started], Awaitable[None]] | None = None
    fixed: str = field(default="", init=False)  # Such as "always covers 2025", once `rows` has begun.
    _starting: asyncio.Task[Started] | None = field(default=None, init=False)

    async def rows(self, query_id: str = "") -> AsyncGenerator[Table]:
        """Yield at least one chunk, as `Agent.rows` describes them. The last says whether they are whole."""
        reading = await read_sql(self.sql)
        if reading.refusal:
            raise Failed(failures.refused(reading.refusal))
        if not has_warehouse(self.config):
            raise Failed(failures.NO_WAREHOUSE)
        self.fixed, has_rows = reading.fixed, False
        give_up_at = time.monotonic() + self.caller.databricks.timers.sql_limit
        try:
            while True:  # It tries the one from before a restart, then Genie's, then our own.
                is_new, started = not self.started, self.started or await self._start()
                async with aclosing(self._follow(started, query_id, give_up_at)) as chunks:
                    async for chunk in chunks:
                        has_rows = True
                        yield chunk
                if has_rows:
                    self.warehouses.note_reply(self.caller, is_down=False)
                    return
                if is_new and not started.is_at_genie:
                    raise Failed(failures.NO_ROWS)
                self.started = None
        except DatabricksError as error:
            log.info("stored_sql_error", error=type(error).__name__, detail=str(error))
            self.warehouses.note_reply(self.caller, is_down=isinstance(error, Unavailable))
            if has_rows:  # The last chunk has said that rows are missing.
                return
            raise Failed(failures.of_request(error, self.caller)) from error

    async def cancel(self) -> bool:
        """Stop the statement, and tell whether it is known not to run on."""
        timers = self.caller.databricks.timers
        if self._starting and not self._starting.done():
            try:
                self.started = await asyncio.wait_for(self._starting, timers.stop_grace)
            except (TimeoutError, DatabricksError, Failed):
                return False
        if not self.started or not self.started.id:
            return not self.started
        request = partial(self.caller.post, f"{STATEMENTS}/{segment(self.started.id)}/cancel", body={})
        with suppress(DatabricksError):
            await retry(request, Backoff.brief(timers))
            return True
        return False

    async def _start(self) -> Started:
        async def start() -> Started:
            self.started = await self._start_at_genie() or await self._submit()
            return self.started

        # Shielded, so that `cancel` can still learn the id of a statement that is just being sent.
        self._starting = asyncio.create_task(start())
        started = await asyncio.shield(self._starting)
        await self._keep(started)
        return started

    async def _keep(self, started: Started) -> None:
        if self.on_start:
            await self.on_start(started)

    async def _start_at_genie(self) -> Started | None:
        """Give None if Genie will not run it, or answers with the result that it had already."""
        attachment, self.attachment = self.attachment, None  # This route is tried once.
        if not attachment:
            return None
        path = f"{attachment}/query-result"
        try:
            before = await self._statement("GET", path)
            # Kept first, so that after a restart the statement is looked for, and not run a second time.
            await self._keep(asked := Started("", path, is_at_genie=True, replaces=before.statement_id))
            after = await self._statement("POST", f"{attachment}/execute-query")
            if after.statement_id not in ("", before.statement_id):
                return replace(asked, id=after.statement_id)
        except DatabricksError as error:
            log.info("genie_will_not_execute", error=type(error).__name__, detail=str(error))
        return None

    async def _submit(self) -> Started:
        """A lost reply has it sent again. That is harmless, as it only reads."""
        space = Space(self.config.id or "")
        if not (warehouse := await self._retry(partial(self.warehouses.id_of, space, self.caller))):
            raise Failed(failures.NO_WAREHOUSE)
        body = {
            "warehouse_id": warehouse,
            "statement": self.sql,
            "row_limit": results.MAX_ROWS,
            "byte_limit": MAX_BYTES,
            "wait_timeout": "0s",  # The id comes at once, so that Stop and a restart can use it.
            "disposition": "INLINE",
            "format": "JSON_ARRAY",
        }
        restricted = replace(self.caller, tokens=for_statements(self.caller.tokens))
        reply = await self._retry(partial(restricted.post, STATEMENTS, body=body))
        if not (statement_id := results.Statement.model_validate(reply).statement_id):
            raise Unavailable("The reply held no statement id.")
        return Started(statement_id, f"{STATEMENTS}/{segment(statement_id)}")

    async def _follow(self, started: Started, query_id: str, give_up_at: float) -> AsyncGenerator[Table]:
        """Wait for a statement and yield its rows, or nothing if they cannot be had from it."""
        timers, began = self.caller.databricks.timers, time.monotonic()
        backoff = self.warehouses.backoff(self.caller)
        while time.monotonic() < give_up_at:
            async with self.warehouses.reads[self.caller.databricks]:
                try:
                    statement, reply = await results.read_statement(self.caller, "GET", started.path)
                except Unavailable as error:
                    pause = backoff.pause_after(error)
                except DatabricksError as error:
                    if isinstance(error, NotFound) or started.is_at_genie:
                        return
                    raise
                else:
                    backoff = self.warehouses.backoff(self.caller)  # Each outage gets its own patience.
                    # Genie keeps one result for a query, so two runs at once both find the later one's.
                    if statement.statement_id in ("", started.replaces):
                        return
                    self.started = replace(started, id=started.id or statement.statement_id)
                    if not statement.is_running:
                        self._raise_if_failed(statement)
                        chunks = results.chunks_of(self.caller, statement, reply, query_id)
                        del reply  # Otherwise its text would stay in memory while later pages are read.
                        async with aclosing(chunks):
                            async for chunk in chunks:
                                yield chunk
                        return
                    # Looking ten times in the time that it has taken so far adds a twentieth on average.
                    pause = min(max((time.monotonic() - began) / 10, timers.sql_poll), timers.sql_poll_max)
            await asyncio.sleep(pause)
        raise Failed(failures.too_slow(timers.sql_limit, was_cancelled=await self.cancel()))

    def _raise_if_failed(self, statement: results.Statement) -> None:
        if statement.status.state == "FAILED":
            raise Failed(failures.of_statement(statement.status.error.message, self.caller))
        if statement.status.state == "CANCELED":
            raise Failed(failures.CANCELLED)

    async def _statement(self, method: str, path: str) -> results.Statement:
        async def read() -> results.Statement:
            async with self.warehouses.reads[self.caller.databricks]:
                return (await results.read_statement(self.caller, method, path))[0]

        # Only briefly, as there is another route.
        return await retry(read, self.warehouses.backoff(self.caller, BRIEF_ATTEMPTS))

    async def _retry(self, request: Callable[[], Awaitable[T]]) -> T:
        return await retry(request, self.warehouses.backoff(self.caller))
