"""Keeping the bot and its child processes within 400 MB, and giving memory back to the system."""

import asyncio
import ctypes
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

ALLOWANCE_BYTES = 190_000_000  # The bot itself takes up to 200 MB, once it has loaded every library.
M_ARENA_MAX = -8  # From glibc's malloc.h.

_libc = ctypes.CDLL(None)
_is_glibc = hasattr(_libc, "malloc_trim")


class Allowance:
    """The memory that all heavy work shares. Work that does not fit waits, and smaller work may pass it."""

    def __init__(self, total: int = ALLOWANCE_BYTES) -> None:
        self._free = total
        self._returned = asyncio.Event()

    @asynccontextmanager
    async def taking(self, most_bytes: int) -> AsyncIterator[None]:
        while most_bytes > self._free:
            self._returned.clear()
            await self._returned.wait()
        self._free -= most_bytes
        try:
            yield
        finally:
            self._free += most_bytes
            self._returned.set()


def use_one_heap() -> None:
    """By default glibc gives each thread a heap of its own, and what one frees is of no use to the others."""
    if _is_glibc:
        _libc.mallopt(M_ARENA_MAX, 1)


def collect_in_larger_batches() -> None:
    """By default Python looks for garbage after 700 new objects, when most of them are still in use."""
    gc.set_threshold(10_000, 2, 2)


async def give_back() -> None:
    """Return freed memory to the system. Unasked, glibc returns only what lies at the end of its heap."""
    if _is_glibc:
        await asyncio.to_thread(_libc.malloc_trim, 0)
