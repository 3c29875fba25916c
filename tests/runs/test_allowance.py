"""The memory that heavy work shares."""

import asyncio

from bot.memory import Allowance


async def test_work_waits_until_it_fits_and_smaller_work_passes_it():
    allowance, running, ends = Allowance(100), set(), {size: asyncio.Event() for size in (70, 60, 30)}

    async def work(size):
        async with allowance.taking(size):
            running.add(size)
            await ends[size].wait()
            running.remove(size)

    tasks = [asyncio.create_task(work(size)) for size in ends]
    await asyncio.sleep(0)
    assert running == {70, 30}
    ends[30].set()
    await tasks[2]
    assert running == {70}
    tasks[0].cancel()  # Work that is stopped gives its share back too.
    ends[60].set()
    await asyncio.wait_for(tasks[1], 5)
