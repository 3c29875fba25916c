"""The pace of questions to Databricks."""

import asyncio
import time
from contextlib import nullcontext

from bot import metrics
from bot.runs.replicas import Replica
from bot.urgency import Urgency, urgency


class Pace:
    """Spaces questions evenly, so that no minute holds more than the setting, on all replicas together."""

    def __init__(self, per_minute: float | None, replica: Replica) -> None:
        self._spacing = 60 / per_minute if per_minute else 0
        self._replica = replica
        self._last = float("-inf")
        self._turn = asyncio.Lock()
        self._one_for_the_clock = asyncio.Lock()  # So at most one of its questions is ahead of a person's.

    async def __call__(self) -> None:
        if self._spacing:
            line = self._one_for_the_clock if urgency.get() is Urgency.LATER else nullcontext()
            async with line, self._turn:
                if (wait := self._last + self._spacing * len(self._replica.alive) - time.monotonic()) > 0:
                    metrics.RATE_LIMIT_WAITS.labels("databricks", "question").inc(wait)
                    await asyncio.sleep(wait)
                self._last = time.monotonic()
        await self._replica.hold()
