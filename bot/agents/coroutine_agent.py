"""The base class of every kind of agent."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

import structlog

from bot.agents.base import Agent, Profile, Update
from bot.agents.failures import Failed
from bot.agents.inquiry import Inquiry
from bot.databricks.client import Caller
from bot.databricks.errors import DatabricksError
from bot.model import AgentConfig, Failure, Handle, Outcome, Question, Report, StepState
from bot.timers import Timers

T = TypeVar("T")
WaitForRateLimit = Callable[[], Awaitable[None]]
Work = Callable[[Inquiry], Awaitable[Outcome]]

NO_QUICK_MODE = "Quick mode is not available here, so this was asked in the usual way."

log = structlog.get_logger()


class CoroutineAgent(Agent, ABC):
    """A subclass writes plain coroutines, and this class turns them into the updates that `Agent` yields."""

    has_quick_mode = False  # If True, the subclass honours `question.quick`, or says why it could not.

    def __init__(self, config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> None:
        self.config = config
        self.timers = timers
        self.wait_for_rate_limit = wait_for_rate_limit  # Await it before each request that asks a question.

    @abstractmethod
    async def ask(self, inquiry: Inquiry) -> Outcome: ...

    @abstractmethod
    async def recover(self, inquiry: Inquiry) -> Outcome:
        """Carry on from `inquiry.handle`, which an earlier process stored."""

    @abstractmethod
    async def profile(self, caller: Caller) -> Profile: ...

    @abstractmethod
    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        """Word an error that one of the other methods raised, for the asker and for the operator."""

    def start(self, question: Question, caller: Caller) -> AsyncGenerator[Update]:
        return self._updates(Inquiry(question, Handle(), caller, self.timers), self.ask)

    def attach(self, question: Question, handle: Handle, caller: Caller) -> AsyncGenerator[Update]:
        return self._updates(Inquiry(question, handle, caller, self.timers), self.recover)

    async def describe(self, caller: Caller) -> Profile | Failure:
        return await self._or_failure(self.profile(caller), caller)

    async def _updates(self, inquiry: Inquiry, work: Work) -> AsyncGenerator[Update]:
        task = asyncio.create_task(self._outcome(inquiry, work))
        task.add_done_callback(lambda _: inquiry.updates.put_nowait(None))
        try:
            while update := await inquiry.updates.get():
                yield update
                inquiry.updates.task_done()  # The caller asks for the next only when it has stored this one.
        finally:
            if task.cancel():
                await asyncio.wait([task])
        yield task.result()

    async def _outcome(self, inquiry: Inquiry, work: Work) -> Outcome:
        outcome = await self._or_failure(work(inquiry), inquiry.caller)
        inquiry.end_running_steps(StepState.FAILED if isinstance(outcome, Failure) else StepState.DONE)
        if isinstance(outcome, Report) and inquiry.question.quick and not self.has_quick_mode:
            return replace(outcome, notes=(NO_QUICK_MODE, *outcome.notes))
        return outcome

    async def _or_failure(self, work: Awaitable[T], caller: Caller) -> T | Failure:
        try:
            return await work
        except Failed as failed:
            return failed.failure
        except DatabricksError as error:
            log.warning("agent_error", agent=self.config.name, error=type(error).__name__, detail=str(error))
            return self.explain(error, caller)
