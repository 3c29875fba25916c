"""Waiting for what happens outside the stand-ins. For what happens inside, each has its own `until`."""

import asyncio
import inspect
import time


async def eventually(look, timeout=30):
    """Call `look` until it gives something true, and give that. It may give an awaitable."""
    end = time.monotonic() + timeout
    while True:
        found = look()
        if found := await found if inspect.isawaitable(found) else found:
            return found
        assert time.monotonic() < end, f"Still not so after {timeout} s."
        await asyncio.sleep(0.05)


async def becomes(look, expected):
    """Await `look()` until it gives the expected value."""

    async def is_so():
        return await look() == expected

    await eventually(is_so, 20)
