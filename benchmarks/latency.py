"""The delay that a lone question meets, in the bot and in the baselines."""

import sys
from collections.abc import AsyncIterator

from benchmarks.figures import Figure, timed
from benchmarks.rig import PROGRESS_MS, REPORT_MS, REQUEST_MS, Rig, stages

RELAY = (sys.executable, "-m", "benchmarks.relay")
POLL_SECONDS = 2
ROUND_TRIP_MS = 100


async def baselines(rig: Rig) -> AsyncIterator[Figure]:
    await rig.launch(command=RELAY)
    await rig.warm_up()
    for figure in stages("Bare relay", await rig.sample(rig.count(40, 4))):
        yield figure
    await rig.kill()
    await rig.launch(command=(*RELAY, str(POLL_SECONDS)))
    taken = await rig.sample_polled(rig.count(40, 4), (0, POLL_SECONDS))
    yield timed(f"Polling every {POLL_SECONDS} s: last event to the report", (each.report for each in taken))


async def question(rig: Rig) -> AsyncIterator[Figure]:
    await rig.launch()
    await rig.warm_up()
    for figure in rig.against_targets("Mention", await rig.sample(rig.count(80, 6))):
        yield figure
    charted = await rig.sample(rig.count(20, 2), charted=True)
    yield timed("Mention: last event to a report with a chart", (each.report for each in charted))
    yield Figure("Peak memory, one question at a time", [rig.bot.peak_mb], "MB")


async def slow_slack(rig: Rig) -> AsyncIterator[Figure]:
    await rig.launch()
    for dm in (False, True):
        await rig.warm_up(dm=dm)
    rig.slow_slack(ROUND_TRIP_MS / 1_000)
    targets = [None, *(ROUND_TRIP_MS + target for target in (REQUEST_MS, PROGRESS_MS, REPORT_MS))]
    for name, dm in (("Mention", False), ("DM", True)):
        taken = await rig.sample(rig.count(20, 2), dm=dm)
        for figure in stages(f"{name}, Slack {ROUND_TRIP_MS} ms away", taken, targets)[1:]:
            yield figure
