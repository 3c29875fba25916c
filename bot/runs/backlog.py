"""Runs that end together take turns, since posting a report takes far more memory than waiting to."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

AT_ONCE = 64


class Backlog:
    """A turn lapses after `seconds`, so runs that wait for Slack hold up the others for no longer."""

    def __init__(self, seconds: float, at_once: int = AT_ONCE) -> None:
        self._seconds = seconds
        self._turns = asyncio.Semaphore(at_once)

    @property
    def has_room(self) -> bool:
        return not self._turns.locked()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        is_held = True

        def give_back() -> None:
            nonlocal is_held
            if is_held:
                is_held = False
                self._turns.release()

        await self._turns.acquire()
        lapse = asyncio.get_running_loop().call_later(self._seconds, give_back)
        try:
            yield
        finally:
            lapse.cancel()
            give_back()
