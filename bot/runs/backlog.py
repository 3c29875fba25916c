"""Runs that end together take turns, since posting a report takes far more memory than waiting to."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.urgency import Urgency, urgency

AT_ONCE = 64


class Backlog:
    """A turn lapses after `seconds`, so runs that wait for Slack hold up the others for no longer.

    The clock's runs have turns of their own, since they wait long for Slack and a person must not.
    """

    def __init__(self, seconds: float, at_once: int = AT_ONCE) -> None:
        self._seconds = seconds
        self._of_people, self._of_clock = asyncio.Semaphore(at_once), asyncio.Semaphore(at_once)

    @property
    def _turns(self) -> asyncio.Semaphore:
        return self._of_clock if urgency.get() is Urgency.LATER else self._of_people

    @property
    def has_room(self) -> bool:
        return not self._turns.locked()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        turns, is_held = self._turns, True

        def give_back() -> None:
            nonlocal is_held
            if is_held:
                is_held = False
                turns.release()

        await turns.acquire()
        lapse = asyncio.get_running_loop().call_later(self._seconds, give_back)
        try:
            yield
        finally:
            lapse.cancel()
            give_back()
