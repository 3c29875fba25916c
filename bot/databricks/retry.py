"""Retry requests to Databricks."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

from bot.databricks.errors import DatabricksError, Unavailable
from bot.timers import Timers

T = TypeVar("T")

BRIEF_ATTEMPTS = 5  # About ten seconds in all.


def pauses(first: float, longest: float) -> Iterator[float]:
    """Yield ever longer pauses, with jitter so that requests which failed together do not return together."""
    while True:
        yield min(first, longest) * random.uniform(0.5, 1)
        first = min(first * 2, longest)


class Backoff:
    """The pauses between the attempts at one request, within a limit of seconds and of attempts."""

    def __init__(self, timers: Timers, seconds: float, attempts: float = math.inf) -> None:
        self._pauses = pauses(timers.databricks_retry, timers.databricks_retry_max)
        self._seconds = seconds
        self._attempts_left = attempts
        self._first_failure: float | None = None

    @classmethod
    def brief(cls, timers: Timers) -> "Backoff":
        """For a request that an answer can do without."""
        return cls(timers, timers.databricks_timeout, BRIEF_ATTEMPTS)

    def pause_after(self, error: DatabricksError) -> float:
        """Choose the pause before the next attempt, or raise the error if there is to be none."""
        now, pause = time.monotonic(), (error.retry_after or 0) + next(self._pauses)
        self._first_failure = self._first_failure or now
        self._attempts_left -= 1
        if not self._attempts_left or now + pause - self._first_failure > self._seconds:
            raise error
        return pause

    async def wait(self, error: DatabricksError) -> None:
        await asyncio.sleep(self.pause_after(error))


async def retry(
    request: Callable[[], Awaitable[T]],
    backoff: Backoff,
    *,
    when: Callable[[DatabricksError], bool] = lambda error: isinstance(error, Unavailable),
) -> T:
    """Repeat a request that is safe to repeat. The backoff raises the last error when it gives up."""
    while True:
        try:
            return await request()
        except DatabricksError as error:
            if not when(error):
                raise
            await backoff.wait(error)
