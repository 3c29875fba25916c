"""The two kinds of run that features build on, tried with no earlier run to lean on."""

import shutil
from pathlib import Path

import aiohttp

from bot.sandbox.databricks import Pause, Query
from tests.helpers.process import CHECKOUT
from tests.helpers.questions import Talk
from tests.helpers.waiting import eventually
from tests.helpers.world import files_in


def code_with_counting(folder):
    code = folder / "code"
    for name in ("bot", "migrations"):
        shutil.copytree(CHECKOUT / name, code / name)
    shutil.copy(CHECKOUT / "manifest.yml", code)
    shutil.copy(Path(__file__).with_name("counting_feature.py"), code / "bot" / "features" / "counting.py")
    wiring = code / "bot" / "app.py"
    wiring.write_text(wiring.read_text().replace("FEATURES = (\n", 'FEATURES = (\n    "counting",\n'))
    return str(code)


async def test_stored_sql_answers_a_person_and_is_silent_for_the_clock_until_it_has_news(new_world):
    world, talk = new_world, Talk(new_world)
    bot = await world.start_bot(
        PYTHONPATH=code_with_counting(world.folder),
        GENIEBOT_MAX_RUNS=2,
        GENIEBOT_MAX_BACKLOG=10,
        GENIEBOT_DAILY_LIMIT=1,
    )
    warehouse = world.databricks.warehouse
    query = warehouse.add(Query(rows=[[7]], sql="SELECT COUNT(*) AS total FROM orders WHERE year = 2025"))

    async def start(kind, times=1):
        wanted = {"user": talk.analyst.id, "channel": talk.channel.id, "sql": query.sql}
        url = f"http://127.0.0.1:{bot.env['GENIEBOT_PORT']}/count"
        async with aiohttp.request("POST", url, json=wanted | {"kind": kind, "times": times}) as response:
            assert response.status == 200

    # Thirty are held at the warehouse. They take no slot, backlog or allowance from their owner's question.
    query.hold = Pause()
    await start("look", 30)
    await world.databricks.until(lambda: len(warehouse.ran(query)) == 4)
    question, _ = await talk.answered()
    assert len(warehouse.ran(query)) == 4
    assert "Waiting" not in world.slack.ever_shown(talk.channel)
    await eventually(
        lambda: len(world.sql("SELECT id FROM gb_runs WHERE handle LIKE '%statements%'")) == 4, 20
    )
    await bot.restart()
    query.hold.release()
    await eventually(lambda: not world.sql("SELECT id FROM gb_runs WHERE state != 'done'"), 40)
    assert len(warehouse.ran(query)) == 30
    assert [message for message in talk.analyst.sees(talk.channel) if message.root is not question] == []
    assert not world.sql("SELECT run_id FROM gb_results")
    assert len(world.sql("SELECT id FROM gb_audit WHERE action = 'sql'")) == 30

    for kind, total in (("look", 4_321), ("count", 8_765)):
        query.rows = [[total], [1]]
        await start(kind)
        report = await world.slack.until(
            lambda total=total: next(
                (r for m in talk.analyst.sees(talk.channel) for r in m.replies if f"{total:,}" in r.text),
                None,
            )
        )
        assert "always covers 2025" in report.text and "AI-generated" not in report.text
        assert query.sql in (await world.opens(talk.analyst, report, "Sources")).text
        await world.slack.until(lambda report=report: files_in(report))
    assert len(warehouse.ran(query)) == 32

    query.error = "[TABLE_OR_VIEW_NOT_FOUND] It is gone."
    await start("look")
    await world.told(talk.analyst, "no longer runs")
