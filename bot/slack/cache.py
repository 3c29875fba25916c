"""A bounded cache of look-ups that events can correct, even while a look-up is under way."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from cachetools import TTLCache

from bot.timers import Timers
from bot.urgency import Urgency, no_sooner_than, urgency

V = TypeVar("V")

MAX_REFRESHES = 4  # Background reloads must leave Slack's rate limit to look-ups that people wait for.


@dataclass(slots=True)
class _Load(Generic[V]):
    task: asyncio.Task[V] = field(init=False)
    began: float = field(default_factory=time.monotonic)
    outdated: bool = False
    patches: list[Callable[[V], object]] = field(default_factory=list)


class Cache(Generic[V]):
    """Loads each key once at a time. An old value is still given, and reloaded in the background.

    `since` is a time on the monotonic clock. A value whose load began before it is not used.
    A caller never joins a less urgent load, which may be far back in the queue for Slack's budget.
    """

    def __init__(
        self,
        fetch: Callable[[str], Awaitable[V]],
        timers: Timers,
        capacity: int,
        weigh: Callable[[V], int] = lambda _: 1,
    ) -> None:
        self._fetch = fetch
        self._refresh_after = timers.directory_refresh
        self._entries: TTLCache[str, tuple[V, float]] = TTLCache(
            capacity, timers.directory_expiry, getsizeof=lambda entry: min(weigh(entry[0]), capacity)
        )
        self._loads: dict[tuple[str, Urgency], _Load[V]] = {}

    def cached(self, key: str, since: float) -> V | None:
        if not (entry := self._entries.get(key)) or entry[1] < since:
            return None
        value, loaded_at = entry
        if time.monotonic() - loaded_at > self._refresh_after and len(self._loads) < MAX_REFRESHES:
            with no_sooner_than(Urgency.LATER):
                self._start(key)
        return value

    async def get(self, key: str, since: float = -math.inf) -> V:
        value = self.cached(key, since)
        return await self.reload(key, since) if value is None else value

    async def reload(self, key: str, since: float) -> V:
        while True:
            load = self._start(key)
            # The load outlives a caller who gives up, so that the next one finds the cache warm.
            value = await asyncio.shield(load.task)
            if load.began >= since:
                return value

    def refresh_if_older(self, key: str, max_age: float) -> None:
        """Start to load a value that is missing or too old. Whoever asks for it meanwhile waits."""
        entry = self._entries.get(key)
        if not entry or time.monotonic() - entry[1] > max_age:
            self._entries.pop(key, None)
            self._start(key)

    def patch(self, key: str, change: Callable[[V], object]) -> None:
        """Change the value in place, and also the one that is being loaded."""
        if entry := self._entries.get(key):
            change(entry[0])
        for load in self._loads_of(key):
            load.patches.append(change)

    def forget(self, key: str, *, unless: Callable[[V], bool] = lambda _: False) -> None:
        if (entry := self._entries.get(key)) and not unless(entry[0]):
            self._entries.pop(key, None)
        for load in self._loads_of(key):
            load.outdated = True

    async def close(self) -> None:
        tasks = [load.task for load in self._loads.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _loads_of(self, key: str, least_urgent: Urgency = Urgency.LATER) -> list[_Load[V]]:
        return [load for each in Urgency if each <= least_urgent and (load := self._loads.get((key, each)))]

    def _start(self, key: str) -> _Load[V]:
        if under_way := self._loads_of(key, urgency.get()):
            return under_way[0]
        load = self._loads[key, urgency.get()] = _Load()
        load.task = asyncio.create_task(self._load(key, load))
        # A failed refresh has no caller to tell. The old value stands until it expires.
        load.task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return load

    async def _load(self, key: str, load: _Load[V]) -> V:
        try:
            while True:
                load.outdated, load.began = False, time.monotonic()
                value = await self._fetch(key)
                if not load.outdated:
                    break
        finally:
            del self._loads[key, urgency.get()]
        for change in load.patches:
            change(value)
        if not (entry := self._entries.get(key)) or entry[1] <= load.began:  # Else a later load overtook it.
            self._entries[key] = (value, load.began)
        return value
