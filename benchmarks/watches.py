"""A person's questions while a thousand watches are due at once."""

import asyncio
import time
from collections.abc import AsyncIterator

from benchmarks.figures import Figure
from benchmarks.rig import Rig, Times, stages
from tests.helpers.database import sql
from tests.helpers.watches import Watcher

PER_PERSON = 10
PATIENCE = 600
COLUMNS = "subject, rule, cadence, private, standing, troubles"
COPY = f"""INSERT INTO gb_watches (source, "user", {COLUMNS})
    SELECT :source, :user, {COLUMNS} FROM gb_watches WHERE id = 1"""
LOOKED = "SELECT COUNT(*) FROM gb_runs WHERE kind = 'watch' AND state = 'done'"
JUDGED = """SELECT COUNT(*) FROM gb_watch_looks WHERE look LIKE '{"holds"_false%'"""


async def watches(rig: Rig) -> AsyncIterator[Figure]:
    count = rig.count(1_000, 20)
    label = f"{count:,} watches due at once"
    owners = [rig.person() for _ in range(count // PER_PERSON)]
    first = Watcher(rig, None, *owners)
    await rig.launch({"schedule_tick": 5})
    await first.watch()
    for number in range(1, count):
        values = {"source": f"copy-{number}", "user": owners[number // PER_PERSON].id}
        await asyncio.to_thread(sql, rig.database_url, COPY, **values)
    rig.populate(20)
    for person in rig.people:
        await rig.ask(rig.prepare(seconds=(0, 0.05)), by=person)
    for figure in stages("No watch due", await rig.sample(rig.count(50, 2))):
        yield figure

    sql(rig.database_url, "UPDATE gb_watches SET next_at = :now", now=time.time())
    await rig.databricks.until(lambda: len(rig.databricks.warehouse.ran(first.query)) > 1)
    began, taken = time.monotonic(), list[Times]()
    async with asyncio.timeout(PATIENCE):
        while not taken or sql(rig.database_url, LOOKED)[0][0] < count:
            taken += await rig.sample(1)
    for figure in stages(label, taken):
        yield figure
    assert sql(rig.database_url, JUDGED)[0][0] == count + 1  # The dialog's look is the first.
    for route in ("genie", "statements"):
        ran = sum(each.route == route for each in rig.databricks.warehouse.ran(first.query)[1:])
        yield Figure(f"{label}: queries run by the route “{route}”", [ran], "")
    yield Figure(f"{label}: until all have looked", [time.monotonic() - began], "s")
    yield Figure(f"{label}: peak memory", [rig.bot.peak_mb], "MB")
