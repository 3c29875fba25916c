"""Retry a request to Databricks that is safe to repeat."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from bot.databricks.errors import Unavailable
from bot.timers import Timers

T = TypeVar("T")

ATTEMPTS = 5  # About ten seconds in all.


async def retry(
    request: Callable[[], Awaitable[T]],
    timers: Timers,
    *,
    seconds: float | None = None,
    when: Callable[[BaseException], bool] = lambda error: isinstance(error, Unavailable),
) -> T:
    """Make a few attempts, or as many as fit in `seconds`, and raise the last one's error."""
    backoff = tenacity.wait_random_exponential(timers.databricks_retry, timers.databricks_retry_max)

    def wait(state: tenacity.RetryCallState) -> float:
        asked_for = getattr(state.outcome and state.outcome.exception(), "retry_after", None) or 0
        return min(asked_for, timers.databricks_timeout) + timers.databricks_retry / 2 + backoff(state)

    stop = tenacity.stop_after_attempt(ATTEMPTS) if seconds is None else tenacity.stop_after_delay(seconds)
    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(when), stop=stop, wait=wait, reraise=True
    )
    return await retrying(request)
