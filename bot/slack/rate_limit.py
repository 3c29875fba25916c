"""The queue that spaces calls out, and pauses them after a 429."""

import asyncio
import heapq
import itertools
import time

# Slack tolerates short bursts, and does not say how short.
BURST = 3
POST_BURST = 4  # A usual answer: the question, its progress, the report and its files.
AFTER_REPORTS = 1  # The rank of a message that can wait. A report's is 0.
AFTER_PEOPLE = 2  # Added to the rank of a call that nobody is waiting for.


class RateLimiter:
    """Lets calls through at once, unless it is paused or spaced. Calls that wait leave lowest rank first."""

    def __init__(self, spacing: float = 0, burst: int = BURST) -> None:
        self.spacing = spacing  # The average time between calls. With 0, only a 429 makes calls wait.
        self._burst = burst
        self._booked_until = 0.0
        self._paused_until = 0.0
        self._gap_after_pause = 0.0
        self._waiting: list[tuple[tuple[float, float], int, asyncio.Future[None]]] = []
        self._tickets = itertools.count()
        self._timer: asyncio.TimerHandle | None = None

    async def wait(self, rank: tuple[float, float]) -> float:
        """Wait for a turn, and return how long that took."""
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (rank, next(self._tickets), turn))
        self._admit()
        if turn.done():
            return 0
        since = time.monotonic()
        await turn
        return time.monotonic() - since

    def give_back(self) -> None:
        """Return a turn that was not used."""
        self._booked_until -= self.spacing
        self._admit()

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)
        # After the pause, calls leave one by one with a shrinking gap, so a second 429 can stop the rest.
        self._gap_after_pause = min(seconds, 1) / 10
        self._admit()

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while True:
            now = time.monotonic()
            opens = max(self._paused_until, self._booked_until - (self._burst - 1) * self.spacing)
            if opens > now:
                # The timer's reference also keeps a paused limiter from being dropped while nobody waits.
                self._timer = asyncio.get_running_loop().call_later(opens - now, self._admit)
                return
            if not self._waiting:
                self._gap_after_pause = 0
                if self._booked_until > now:  # Likewise until the last burst no longer counts.
                    self._timer = asyncio.get_running_loop().call_later(self._booked_until - now, self._admit)
                return
            *_, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                turn.set_result(None)
                self._booked_until = max(self._booked_until, now) + self.spacing
                self._paused_until = now + self._gap_after_pause
                self._gap_after_pause *= 0.9
