"""Many runs: at once, across a restart, in a row, and long since stored."""

import asyncio
import gc
import re
import time
from collections.abc import AsyncIterator

from benchmarks.controls import Hands
from benchmarks.figures import Figure, timed
from benchmarks.memory import KEPT_MB, PEAK_MB, REST_SECONDS
from benchmarks.rig import NO_EDIT_BUDGET, Rig, Turn, in_lanes, stages
from benchmarks.seed import seed
from bot.sandbox.databricks import Pause
from bot.settings.values import database_url
from bot.store.connections import open_engine

LANES = 8
CROWD_PATIENCE = 300
SLOWER = 1.25  # How much the median may grow and still count as no slower.
WAITING_MB = 300
READY_MS = 1_500
REATTACHED_MS = {"sqlite": 10_000, "postgres": 5_000}
FLAT_MB = 10  # Growth after the first quarter. Over 15,000 questions, that is under 700 bytes each.
CONVERSATION = re.compile(r"/conversations/(\w+)")


async def _hold(rig: Rig, count: int, pause: Pause) -> list[Turn]:
    """Bring runs to where they have queried and wait. Once released, they end at 100 a second."""
    turns = [rig.prepare(hold=pause, seconds=(0, count / 100)) for _ in range(count)]
    await in_lanes(LANES, (rig.send(turn) for turn in turns))
    await asyncio.sleep(rig.count(4, 1))  # For the last progress edits, which come 3 s apart.
    assert rig.databricks.open_streams == pause.arrivals == count
    return turns


async def _finish(rig: Rig, turns: list[Turn], pause: Pause) -> float:
    began = time.monotonic()
    pause.release()
    for turn in turns:
        await rig.answered(turn, CROWD_PATIENCE)
    return time.monotonic() - began


async def crowd(rig: Rig) -> AsyncIterator[Figure]:
    """The edit budget is lifted, as the target says."""
    count, pause = rig.count(2_000, 30), Pause()
    label = f"{count:,} runs at once"
    rig.populate(count)
    await rig.launch(NO_EDIT_BUDGET, GENIEBOT_MAX_RUNS=count + 50)
    before = rig.bot.rss_mb
    turns = await _hold(rig, count, pause)
    yield Figure(f"{label}: peak memory while they wait", [rig.bot.peak_mb], "MB", WAITING_MB)
    sampled = await rig.sample(rig.count(40, 3))
    for figure in rig.against_targets(label, sampled, factor=3):
        yield figure
    seconds = await _finish(rig, turns, pause)
    yield Figure(f"{label}: all answered, having ended within {count / 100:g} s", [seconds], "s")
    async with asyncio.timeout(CROWD_PATIENCE):
        while rig.bot.log.count('"finished"') < count + len(sampled):
            await asyncio.sleep(1)
    yield Figure(f"{label}: peak memory to the last file", [rig.bot.peak_mb], "MB", PEAK_MB)
    yield Figure(f"{label}: peak memory of worker processes", [rig.bot.workers_peak_mb], "MB")
    await asyncio.sleep(rig.count(REST_SECONDS, 1))
    yield Figure(f"{label}: memory afterwards", [rig.bot.rss_mb], "MB", round(before + KEPT_MB))


async def start(rig: Rig) -> AsyncIterator[Figure]:
    yield timed("Start to ready, with the tables to make", [await rig.launch()], READY_MS)
    taken = []
    for _ in range(rig.count(5, 1)):
        await rig.kill()
        taken.append(await rig.boot())
    yield timed("Start to ready", taken, READY_MS)


async def restart(rig: Rig) -> AsyncIterator[Figure]:
    """A run counts as re-attached once the new process has asked Databricks about its conversation."""
    count, pause = rig.count(1_000, 20), Pause()
    rig.populate(count)
    await rig.launch(GENIEBOT_MAX_RUNS=count)
    turns = await _hold(rig, count, pause)
    await rig.kill()
    adrift, calls = {turn.asked.result().conversation for turn in turns}, rig.databricks.calls
    calls.clear()

    def all_found() -> float | None:
        while calls:
            adrift.difference_update(CONVERSATION.findall(calls.popleft().path))
        return None if adrift else time.monotonic()

    began = time.monotonic()
    finding = asyncio.create_task(rig.databricks.until(all_found, CROWD_PATIENCE))
    label = f"Restart after kill -9, {count:,} runs in flight"
    yield timed(f"{label}: ready", [await rig.boot()])
    try:
        found_at = await finding
    except TimeoutError:
        raise AssertionError(f"{len(adrift):,} runs were never re-attached.") from None
    yield timed(f"{label}: all re-attached", [found_at - began], REATTACHED_MS[rig.database])
    await _finish(rig, turns, pause)
    assert len(rig.databricks.questions) == count, "A question was asked again."


async def history(rig: Rig) -> AsyncIterator[Figure]:
    """Ask the same number of questions of an empty database and of a full one."""
    stored, count = rig.count(1_000_000, 2_000), rig.count(30, 2)
    await rig.launch()
    await rig.warm_up()
    empty = stages("No stored runs", await rig.sample(count))
    await rig.kill()
    await rig.launch()  # Makes the tables.
    await rig.kill()
    engine = open_engine(database_url(rig.database_url))
    people = [*(person.id for person in rig.people), *(f"U{number:010}" for number in range(2_000))]
    gc.enable()  # Nothing is being timed.
    try:
        seed(engine, stored, people, ["genie"])
    finally:
        gc.disable()
        engine.dispose()
    label = f"{stored:,} stored runs"
    yield timed(f"{label}: start to ready", [await rig.boot()], READY_MS)
    await rig.warm_up()
    full = stages(label, await rig.sample(count))
    for before, after in zip(empty, full, strict=True):
        yield before
        yield after
        yield Figure(f"{after.what}, median against none stored", [after.p50 / before.p50], "x", SLOWER)
    for role, person in (("an asker", rig.people[0]), ("an admin", rig.person("Admin", "admin"))):
        taken = [await Hands(rig, person).open_home() for _ in range(rig.count(5, 1))]
        yield timed(f"{label}: App Home for {role}, opened to shown", taken)


async def endurance(rig: Rig) -> AsyncIterator[Figure]:
    """The edit budget is lifted, or the last edits would queue up for hours."""
    count, batches = rig.count(20_000, 60), 20
    rig.populate(rig.count(500, 10))
    await rig.launch(NO_EDIT_BUDGET)
    memory, began, cpu = [], time.monotonic(), rig.bot.cpu_seconds

    async def one() -> None:
        turn = await rig.answered(await rig.send(rig.prepare(seconds=(0, 0))))
        await rig.in_thread(turn, lambda: turn.is_settled)

    for _ in range(batches):
        await in_lanes(LANES, (one() for _ in range(count // batches)))
        memory.append(rig.bot.rss_mb)
        _forget_the_past(rig)
    label = f"{count:,} questions in a row"
    yield Figure(f"{label}: pace, {LANES} at a time", [count / (time.monotonic() - began)], "a second")
    yield timed(f"{label}: processor time for each", [(rig.bot.cpu_seconds - cpu) / count])
    yield Figure(f"{label}: peak memory", [rig.bot.peak_mb], "MB")
    growth = memory[-1] - memory[batches // 4 - 1]
    yield Figure(f"{label}: growth in memory after the first quarter", [growth], "MB", FLAT_MB)


def _forget_the_past(rig: Rig) -> None:
    """Keep the stand-ins from filling the memory. The newest entries may still be in use."""
    slack, genie = rig.slack, rig.databricks.genie
    for record in (slack.calls, slack.deliveries, *slack.api.by_method.values(), rig.databricks.questions):
        record.clear()
    rig.room.roots.clear()
    for store in (rig.room.log, slack.files, genie.conversations, genie.statements):
        for key in list(store)[:-1_000]:
            del store[key]
    gc.collect()
