"""What a question costs, against the bare relay: processor time, transactions and added delay."""

import asyncio
import re
import sys
from collections.abc import AsyncIterator

import aiohttp

from benchmarks.figures import Figure, timed
from benchmarks.latency import RELAY
from benchmarks.rig import NO_EDIT_BUDGET, Rig, in_lanes
from tests.helpers.process import free_port

COUNTING = (sys.executable, "-m", "benchmarks.counting", "run")
LANES = 4
PROCESSOR_MS = 22
TIMES_THE_RELAY = 8
LABEL = "A question with a table and its file"
DELAY = "event to request, plus last event to the report"


async def cost(rig: Rig) -> AsyncIterator[Figure]:
    """Counting takes processor time, so transactions are counted in a process of their own."""
    count = rig.count(200, 8)
    rig.populate(20)
    await rig.launch(command=RELAY)
    yield timed(
        "Bare relay: processor time for a question", [await _processor_seconds(rig, count, is_bot=False)]
    )
    yield (floor := await _delay(rig, "Bare relay"))
    await rig.kill()

    await rig.launch(NO_EDIT_BUDGET)
    yield timed(f"{LABEL}: processor time", [await _processor_seconds(rig, count, is_bot=True)], PROCESSOR_MS)
    yield (delay := await _delay(rig, "Mention"))
    yield Figure(f"{delay.what}, against the relay", [delay.p95 / floor.p95], "x", TIMES_THE_RELAY)
    await rig.kill()

    await rig.launch(NO_EDIT_BUDGET, command=COUNTING, GENIEBOT_METRICS_PORT=(port := free_port()))
    before = await _transactions(port)
    await _ask(rig, count // 4, is_bot=True)
    yield Figure(f"{LABEL}: transactions", [(await _transactions(port) - before) / (count // 4)], "")


async def _processor_seconds(rig: Rig, count: int, *, is_bot: bool) -> float:
    await _ask(rig, min(count, len(rig.people)), is_bot=is_bot)  # To fill the caches.
    before = rig.bot.cpu_seconds
    await _ask(rig, count, is_bot=is_bot)
    return (rig.bot.cpu_seconds - before) / count


async def _ask(rig: Rig, count: int, *, is_bot: bool) -> None:
    """Ask, and wait until the bot has nothing left to do for these questions."""

    async def one() -> None:
        turn = rig.prepare(seconds=(0.05, 0.05), rows=40, table_chance=1, chart_chance=0)
        await rig.answered(await rig.send(turn))
        if is_bot:
            await rig.in_thread(turn, lambda: turn.is_settled and any(m.files for m in turn.question.answers))

    ended = rig.bot.log.count('"finished"')
    await in_lanes(LANES, (one() for _ in range(count)))
    while is_bot and rig.bot.log.count('"finished"') < ended + count:
        await asyncio.sleep(0.05)


async def _delay(rig: Rig, label: str) -> Figure:
    taken = await rig.sample(rig.count(80, 4))
    return timed(f"{label}: {DELAY}", (each.request + each.report for each in taken))


async def _transactions(port: int) -> float:
    async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as response:
        text = await response.text()
    return float(re.findall(r"^bench_transactions_total (.+)", text, re.MULTILINE)[0])
