"""What the jobs share. Each posts by name, so that running it again repeats no message."""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress

import structlog

from bot.runs.workflows import Job
from bot.slack.errors import SlackError, Unreachable
from bot.timers import Timers

log = structlog.get_logger()


def through_outages(job: Job, timers: Timers) -> Job:
    """Start a job again whenever Slack is away for one of its look-ups."""

    async def run(*arguments: object) -> None:
        while True:
            with suppress(Unreachable):
                return await job(*arguments)
            await asyncio.sleep(timers.sweep)

    return run


@contextmanager
def unless_refused() -> Iterator[None]:
    """Go on if Slack refuses, as it does for a closed DM, so that one person does not cost the others."""
    try:
        yield
    except Unreachable:
        raise
    except SlackError as error:
        log.warning("review_not_sent", error=error.code)


async def passes(check: Awaitable[bool]) -> bool:
    """Give False if Slack refuses a call that a check or an edit needs."""
    with unless_refused():
        return await check
    return False
