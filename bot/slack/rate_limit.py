"""The queue in front of one of Slack's rate limits."""

import asyncio
import heapq
import itertools
import time

# Slack tolerates short bursts, and does not say how short.
BURST = 3
POST_BURST = 4  # A usual answer: the question, its progress, the report and its files.
AFTER_REPORTS = 1  # The rank of a message that can wait. A report's is 0.


class Lane:
    """Lets calls through at once until it is paused or paced, and then lowest rank first."""

    def __init__(self, spacing: float = 0, burst: int = BURST) -> None:
        self.spacing = spacing  # The average time between calls, for a limit that we keep to unasked.
        self._burst = burst
        self._spent_until = 0.0
        self._paused_until = 0.0
        self._ease = 0.0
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
        self._spent_until -= self.spacing
        self._admit()

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)
        # The queue then leaves in single file, ever faster, so that a second 429 stops most of it in time.
        self._ease = min(seconds, 1) / 10
        self._admit()

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while True:
            now = time.monotonic()
            opens = max(self._paused_until, self._spent_until - (self._burst - 1) * self.spacing)
            if opens > now:
                # The timer also keeps a paused lane alive while nobody waits in it.
                self._timer = asyncio.get_running_loop().call_later(opens - now, self._admit)
                return
            if not self._waiting:
                self._ease = 0
                if self._spent_until > now:  # The timer keeps the lane alive until its last burst has passed.
                    self._timer = asyncio.get_running_loop().call_later(self._spent_until - now, self._admit)
                return
            *_, turn = heapq.heappop(self._waiting)
            if not turn.cancelled():
                turn.set_result(None)
                self._spent_until = max(self._spent_until, now) + self.spacing
                self._paused_until = now + self._ease
                self._ease *= 0.9
