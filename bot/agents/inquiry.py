"""One question while an agent works on it: its handle, its steps, and its retries."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import structlog

from bot import metrics
from bot.databricks.client import Caller
from bot.databricks.errors import Conflict, DatabricksError, RateLimited
from bot.databricks.retry import Backoff, pauses, retry
from bot.model import Handle, Question, Step, StepState
from bot.timers import Timers

T = TypeVar("T")

MAX_TITLE_CHARS = 200
WAIT_STEP = "wait"  # The id of the step that says why nothing is happening.

log = structlog.get_logger()


class Inquiry:
    def __init__(self, question: Question, handle: Handle, caller: Caller, timers: Timers) -> None:
        self.question = question
        self.handle = handle
        self.caller = caller
        self.timers = timers
        self.updates: asyncio.Queue[Handle | Step | None] = asyncio.Queue()  # None follows the last one.
        self._steps: dict[str, Step] = {}

    async def save_handle(self, handle: Handle) -> None:
        """Pass a handle to the reader of the updates, and wait until it has been stored."""
        if handle != self.handle:
            self.handle = handle
            self.updates.put_nowait(handle)
            await self.updates.join()

    def show(self, *steps: Step) -> None:
        """Pass on the steps that are new or have changed."""
        for step in steps:
            title = " ".join(step.title[: 2 * MAX_TITLE_CHARS].split())
            if len(title) > MAX_TITLE_CHARS:
                title = title[: MAX_TITLE_CHARS - 1] + "…"
            step = replace(step, title=title)
            if self._steps.get(step.id) != step:
                self._steps[step.id] = step
                self.updates.put_nowait(step)

    def end_wait(self) -> None:
        """Mark as done the step that says we are waiting for Databricks, if there is one."""
        if step := self._steps.get(WAIT_STEP):
            self.show(replace(step, state=StepState.DONE))

    def end_running_steps(self, state: StepState) -> None:
        running = [step for step in self._steps.values() if step.state is StepState.RUNNING]
        self.show(*(replace(step, state=state) for step in running))

    def poll_pauses(self) -> Iterator[float]:
        return pauses(self.timers.agent_poll, self.timers.agent_poll_max)

    async def retry(self, request: Callable[[], Awaitable[T]]) -> T:
        """Repeat a request that is safe to repeat until the server is back, and show the wait as a step."""
        result = await retry(request, InquiryBackoff(self))
        self.end_wait()
        return result


class InquiryBackoff(Backoff):
    """Shows each pause as a step. A server that is only busy has a shorter limit than one that is down."""

    def __init__(self, inquiry: Inquiry) -> None:
        super().__init__(inquiry.timers, inquiry.timers.databricks_outage_limit)
        self._while_busy = Backoff(inquiry.timers, inquiry.timers.databricks_busy_limit)
        self._inquiry = inquiry

    def pause_after(self, error: DatabricksError) -> float:
        if isinstance(error, RateLimited):
            title, pause = "Waiting, as Databricks is busy", self._while_busy.pause_after(error)
            metrics.RATE_LIMIT_WAITS.labels("databricks", "ask").inc(pause)
        elif isinstance(error, Conflict):
            title, pause = "Waiting for the previous question to finish", self._while_busy.pause_after(error)
        else:
            title, pause = "Waiting for Databricks to respond", super().pause_after(error)
        log.info("databricks_retry", error=type(error).__name__, detail=str(error), pause=round(pause, 2))
        self._inquiry.show(Step(WAIT_STEP, "wait", title))
        return pause
