"""A Genie agent to ask through the bot's own client. Its conversations are deleted afterwards."""

import asyncio
import time
import uuid
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace

import pytest

from bot.access.identity import shared_tokens
from bot.agents import kinds
from bot.databricks.client import Databricks
from bot.databricks.errors import DatabricksError
from bot.model import AgentConfig, Chart, Failure, Handle, Outcome, Question, Report, Step

QUESTION = "Count the rows of one table by one column that has few values, and draw that as a bar chart."
TO_BE_CANCELLED = (
    "Look at every table in turn, count its rows, and then write a long description of each of its columns."
)
ANSWER_SECONDS = 600
# A turn that fails for one of these causes says nothing about any assumption.
OBSTACLES = (
    *("unauthenticated", "missing_scope", "missing_entitlement", "permission_denied", "budget_exceeded"),
    *("unavailable", "rate_limited", "rate_limit_exceeded", "network_blocked", "untrusted_certificate"),
)


@dataclass
class Turn:
    question: Question
    handle: Handle = field(default_factory=Handle)
    outcome: Outcome | None = None

    @property
    def ending(self):
        """Name the outcome, with nothing from the agent in the name."""
        if isinstance(self.outcome, Failure):
            return self.outcome.cause
        return f"ended_as_{self.outcome.type}" if self.outcome else "not_ended"


@asynccontextmanager
async def open_genie(settings, question):
    agents = sorted(settings.agents.values(), key=lambda each: each.name != settings.default_agent)
    config = next((each for each in agents if each.kind == "genie"), None) or pytest.skip("no_genie_agent")
    workspace = settings.workspaces[config.workspace]
    databricks = Databricks(workspace.host, settings.timers, workspace_id=workspace.workspace_id)
    try:
        tokens = shared_tokens(workspace, databricks) or pytest.skip("no_DATABRICKS_TOKEN")
        genie = Genie(replace(config, mode="agent"), databricks.caller(tokens), settings.timers, question)
        genie.one = Genie(AgentConfig("one", "genie-one"), genie.caller, settings.timers, question)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(genie.clean_up)
            stack.push_async_callback(genie.one.clean_up)
            yield genie
    finally:
        await databricks.close()


class Genie:
    def __init__(self, config, caller, timers, question):
        self.agent = kinds.build(config, timers, lambda: asyncio.sleep(0))
        self.caller, self.timers, self.question = caller, timers, question
        self._space = f"/api/2.0/genie/spaces/{config.id}"
        self._turns = []
        self._first = self._chart = None

    async def begin(self, text, previous=None, *, quick=False):
        """Ask, and hang up as soon as the turn has its ids."""
        turn = self._new_turn(text, previous, quick=quick)
        await self._read(turn, self.agent.start(turn.question, self.caller), hangs_up=True)
        return turn

    async def finish(self, turn):
        """Follow a turn to its end in the list of items, as the bot does after a restart."""
        await self._read(turn, self.agent.attach(turn.question, turn.handle, self.caller))
        return turn

    async def cancel(self, turn):
        """Cancel a turn if it may still be running, and say whether Genie agreed."""
        is_running = turn.handle.turn and not turn.outcome
        return is_running and await self.agent.cancel(turn.handle, self.caller)

    async def first_turn(self):
        """Ask the one question that most tests share, since each is billed."""
        if not self._first:
            self._first = turn = self._new_turn(self.question)
            await self._read(turn, self.agent.start(turn.question, self.caller))
            parts = turn.outcome.parts if isinstance(turn.outcome, Report) else ()
            if chart := next((part for part in parts if isinstance(part, Chart)), None):
                began = time.monotonic()  # It is fetched now, to be timed as the bot would time it.
                self._chart = (
                    await self.agent.chart(turn.handle, chart.id, self.caller),
                    time.monotonic() - began,
                )
        return self._first

    async def answered(self):
        """Give the shared turn, if it was answered in Agent mode."""
        turn = await self.first_turn()
        if not isinstance(turn.outcome, Report) or turn.handle.extra["mode"] != "agent":
            pytest.skip("no_answer_in_agent_mode")
        return turn

    async def query(self):
        """Give the shared turn, and the last of its queries that succeeded."""
        turn = await self.answered()
        queries = [query for query in turn.outcome.queries if query.succeeded]
        return turn, queries[-1] if queries else pytest.skip("no_query_ran")

    async def chart(self):
        """Give the shared turn's first chart, or None if it could not be had, and how long that took."""
        await self.answered()
        return self._chart or pytest.skip("no_chart_drawn")

    async def first_rows(self, turn, query):
        async with aclosing(self.agent.rows(turn.handle, query.id, self.caller)) as chunks:
            return await anext(chunks, None)

    def path(self, turn):
        return f"{self._space}/conversations/{turn.handle.conversation}/messages/{turn.handle.turn}"

    async def clean_up(self):
        """Cancel what may still run and delete each conversation, and then raise the first failure."""
        failures = []
        for turn in self._turns:
            await self.cancel(turn)
        for conversation in {turn.handle.conversation for turn in self._turns if turn.handle.turn}:
            try:
                await self.agent.delete_conversation(Handle(conversation), self.caller)
            except DatabricksError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _new_turn(self, text, previous=None, *, quick=False):
        question = Question(str(uuid.uuid4()), text, str(uuid.uuid4()), "test-live", previous, quick=quick)
        self._turns.append(turn := Turn(question))
        return turn

    async def _read(self, turn, updates, *, hangs_up=False):
        async with asyncio.timeout(ANSWER_SECONDS), aclosing(updates):
            async for update in updates:
                if isinstance(update, Handle):
                    turn.handle = update
                    if hangs_up and update.turn:
                        return
                elif not isinstance(update, Step):
                    turn.outcome = update
        if turn.ending in OBSTACLES:
            pytest.skip(turn.ending)
