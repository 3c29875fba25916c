"""One workspace's slots for runs, in one process. People go first, and half are kept for them."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


def clock_share(size: int) -> int:
    """Give the most slots that the clock's runs can hold."""
    return max(1, size // 2)


class Slots:
    def __init__(self, size: int) -> None:
        self._size = size
        # Each is keyed by whether the clock has started a run.
        self._held = {False: 0, True: 0}
        self._waiting: dict[bool, deque[asyncio.Future[None]]] = {False: deque(), True: deque()}

    @asynccontextmanager
    async def one(self, *, is_by_clock: bool) -> AsyncIterator[bool]:
        """Hold a slot, and tell whether that took a wait."""
        self._waiting[is_by_clock].append(given := asyncio.get_running_loop().create_future())
        self._give_out()
        has_waited = not given.done()
        try:
            await given
            yield has_waited
        finally:
            if not given.cancelled():
                self._held[is_by_clock] -= 1
                self._give_out()

    def _give_out(self) -> None:
        for is_by_clock, waiting in self._waiting.items():
            while waiting and self._has_room(is_by_clock):
                if not (given := waiting.popleft()).cancelled():
                    self._held[is_by_clock] += 1
                    given.set_result(None)

    def _has_room(self, is_by_clock: bool) -> bool:
        in_use = sum(self._held.values())
        # The clock's runs may always have a tenth, so that they finish however busy people keep the bot.
        if is_by_clock and self._held[True] >= max(1, self._size // 10):
            return in_use < clock_share(self._size)
        return in_use < self._size
