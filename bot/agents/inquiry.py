"""What every kind does with a question: telling the caller of progress, and waiting out faults."""

import asyncio
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import structlog

from bot import metrics
from bot.agents.base import Agent, Profile, Update
from bot.agents.failures import Failed
from bot.databricks.client import Caller
from bot.databricks.errors import Conflict, DatabricksError, RateLimited, Unavailable
from bot.model import AgentConfig, Failure, Handle, Outcome, Question, Step, StepState
from bot.timers import Timers

log = structlog.get_logger()

T = TypeVar("T")
Pace = Callable[[], Awaitable[None]]

MAX_TITLE_CHARS = 200
WAIT = "wait"  # The id of the one step that says why nothing is happening.


def pauses(first: float, longest: float) -> Iterator[float]:
    """Yield ever longer pauses, with jitter so that runs which failed together do not return together."""
    while True:
        yield min(first, longest) * random.uniform(0.5, 1)
        first = min(first * 2, longest)


class _Mailbox:
    """Updates on their way to the one reader. An asyncio.Queue would cost each waiting run 3 kB."""

    __slots__ = ("_arrival", "waiting")

    def __init__(self) -> None:
        self.waiting: list[Handle | Step | asyncio.Future[None]] = []  # A future is set when it is reached.
        self._arrival: asyncio.Future[None] | None = None

    def put(self, *updates: Handle | Step | asyncio.Future[None]) -> None:
        """Add any updates, and wake the reader."""
        self.waiting += updates
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    def arrival(self) -> asyncio.Future[None]:
        self._arrival = asyncio.get_running_loop().create_future()
        return self._arrival


class Run:
    """One question in flight."""

    def __init__(self, question: Question, caller: Caller, timers: Timers) -> None:
        self.question = question
        self.caller = caller
        self.timers = timers
        self.handle = Handle()
        self.updates = _Mailbox()
        self._steps: dict[str, Step] = {}

    async def keep(self, handle: Handle) -> None:
        """Return once the caller has stored the handle."""
        if handle != self.handle:
            self.handle = handle
            stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            self.updates.put(handle, stored)
            await stored

    def show(self, *steps: Step) -> None:
        for step in steps:
            title = " ".join(step.title[: 2 * MAX_TITLE_CHARS].split())
            if len(title) > MAX_TITLE_CHARS:
                title = title[: MAX_TITLE_CHARS - 1] + "…"
            step = replace(step, title=title)
            if self._steps.get(step.id) != step:
                self._steps[step.id] = step
                self.updates.put(step)

    def resume(self) -> None:
        """End the step that says the run is waiting, if there is one."""
        if step := self._steps.get(WAIT):
            self.show(replace(step, state=StepState.DONE))

    def settle(self, state: StepState) -> None:
        """End every step that is still running."""
        running = [step for step in self._steps.values() if step.state is StepState.RUNNING]
        self.show(*(replace(step, state=state) for step in running))

    def polls(self) -> Iterator[float]:
        return pauses(self.timers.agent_poll, self.timers.agent_poll_max)

    async def patiently(self, request: Callable[[], Awaitable[T]]) -> T:
        """Repeat a request that is safe to repeat, until the server is back."""
        patience = Patience(self)
        while True:
            try:
                result = await request()
            except Unavailable as error:
                await patience.wait(error)
            else:
                self.resume()
                return result


class Patience:
    """The waits between the attempts at one request."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._pauses = pauses(run.timers.databricks_retry, run.timers.databricks_retry_max)
        self._since: dict[bool, float] = {}

    async def wait(self, error: DatabricksError) -> None:
        """Pause before the next attempt, or raise the error once it has lasted too long."""
        timers, now = self._run.timers, time.monotonic()
        is_busy = isinstance(error, RateLimited | Conflict)
        limit = timers.databricks_busy_limit if is_busy else timers.databricks_outage_limit
        pause = (error.retry_after or 0) + next(self._pauses)
        if now + pause - self._since.setdefault(is_busy, now) > limit:
            raise error
        if isinstance(error, RateLimited):
            title = "Waiting for Databricks' rate limit"
            metrics.RATE_LIMIT_WAITS.labels("databricks", "ask").inc(pause)
        elif isinstance(error, Conflict):
            title = "Waiting for the previous question to finish"
        else:
            title = "Waiting for Databricks to respond"
        log.info("databricks_retry", error=type(error).__name__, detail=str(error), pause=round(pause, 2))
        self._run.show(Step(WAIT, "wait", title))
        await asyncio.sleep(pause)


class Kind(Agent, ABC):
    """An agent written as plain coroutines, which this class turns into the updates that callers read."""

    def __init__(self, config: AgentConfig, timers: Timers, pace: Pace) -> None:
        self.config = config
        self.timers = timers
        self.pace = pace

    @abstractmethod
    async def ask(self, run: Run) -> Outcome: ...

    @abstractmethod
    async def recover(self, run: Run) -> Outcome:
        """Carry on from `run.handle`, which an earlier process stored."""

    @abstractmethod
    async def profile(self, caller: Caller) -> Profile: ...

    @abstractmethod
    def explain(self, error: DatabricksError, caller: Caller) -> Failure: ...

    def start(self, question: Question, caller: Caller) -> AsyncGenerator[Update]:
        return self._updates(Run(question, caller, self.timers), self.ask)

    def attach(self, question: Question, handle: Handle, caller: Caller) -> AsyncGenerator[Update]:
        run = Run(question, caller, self.timers)
        run.handle = handle
        return self._updates(run, self.recover)

    async def describe(self, caller: Caller) -> Profile | Failure:
        return await self._or_failure(self.profile(caller), caller)

    async def _updates(self, run: Run, work: Callable[[Run], Awaitable[Outcome]]) -> AsyncGenerator[Update]:
        task = asyncio.create_task(self._finish(run, work))
        task.add_done_callback(lambda _: run.updates.put())
        try:
            while run.updates.waiting or not task.done():
                if not run.updates.waiting:
                    await run.updates.arrival()
                elif not isinstance(update := run.updates.waiting.pop(0), asyncio.Future):
                    yield update
                elif not update.cancelled():
                    update.set_result(None)
        finally:
            if task.cancel():
                await asyncio.wait([task])
        yield task.result()

    async def _finish(self, run: Run, work: Callable[[Run], Awaitable[Outcome]]) -> Outcome:
        outcome = await self._or_failure(work(run), run.caller)
        run.settle(StepState.FAILED if isinstance(outcome, Failure) else StepState.DONE)
        return outcome

    async def _or_failure(self, work: Awaitable[T], caller: Caller) -> T | Failure:
        try:
            return await work
        except Failed as failed:
            return failed.failure
        except DatabricksError as error:
            log.warning("agent_error", agent=self.config.name, error=type(error).__name__, detail=str(error))
            return self.explain(error, caller)
