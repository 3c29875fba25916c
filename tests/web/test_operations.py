import asyncio
import json

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.sandbox.databricks import Answer, Fail, Pause
from tests.helpers.secrets_kit import Secret, run_id
from tests.helpers.steps import answered
from tests.helpers.world import World, free_port


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("operations")) as world:
        await world.start_bot(GENIEBOT_METRICS_PORT=free_port(), GENIEBOT_LOG_LEVEL="debug")
        yield world


async def metric(world, name, **labels):
    url = f"http://127.0.0.1:{world.bot.env['GENIEBOT_METRICS_PORT']}/metrics"
    async with aiohttp.request("GET", url, raise_for_status=True) as response:
        families = list(text_string_to_metric_families(await response.text()))
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


async def reaches(look, expected):
    for _ in range(400):
        if (found := await look()) == expected:
            return
        await asyncio.sleep(0.05)
    assert found == expected


async def test_metrics_have_their_own_port_and_count_runs_queue_and_delay(world):
    assert (await world.bot.get("/metrics"))[0] == 404
    person = world.person()
    asked = await person.dm(world.script(pause := Pause(), Answer("Done.")))
    await pause.reached()
    await person.reply(asked, world.script(Fail("internal_error")))
    await reaches(lambda: metric(world, "geniebot_queue_depth"), 1)
    assert await metric(world, "geniebot_runs_in_flight") == 1
    pause.release()
    await reaches(lambda: metric(world, "geniebot_runs_total", agent="genie", outcome="internal_error"), 1)
    await reaches(lambda: metric(world, "geniebot_queue_depth"), 0)
    assert await metric(world, "geniebot_runs_total", outcome="report") >= 1
    for stage in ("question", "report"):
        assert await metric(world, "geniebot_added_delay_seconds_count", stage=stage) >= 1


async def test_log_lines_carry_the_run_id_and_no_data(world):
    person, secret = world.person(), Secret(world)
    await person.dm(secret.word)
    run = int(run_id(await secret.reaches(person, person.dm_channel)))

    def events():
        lines = map(json.loads, world.bot.log.rpartition("\n")[0].splitlines())
        return {line["event"]: line for line in lines if line.get("run") == run}

    finished = await world.slack.until(lambda: events().get("finished"))
    assert (finished["outcome"], finished["user"]) == ("report", person.id)
    assert "submitted" in events()
    tokens = (world.bot.env[name] for name in ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DATABRICKS_TOKEN"))
    assert not any(word in world.bot.log for word in (secret.word, secret.value, *tokens))


async def test_a_thread_is_titled_with_its_first_question(world):
    person = world.person()
    report = await answered(world, person, person.dm_channel, "Orders &gt; 5" + " by region" * 30)
    await answered(world, person, report, "Only West?", "West had 3.")
    title = (await world.slack.until(lambda: report.root.session)).title
    assert title.startswith("Orders > 5 by region")
    assert title.endswith("…")


@pytest.mark.slow
async def test_rate_limit_waits_and_fallbacks_are_counted(world):
    person = world.person()
    world.slack.faults.rate_limit("chat.postMessage")
    world.slack.faults.refused_blocks.add("rich_text")
    try:
        await answered(world, person, person.dm_channel)
    finally:
        world.slack.faults.clear()
    assert await metric(world, "geniebot_rate_limit_wait_seconds_total", service="slack") > 0.5
    assert await metric(world, "geniebot_fallbacks_total") >= 1


async def test_without_slack_it_is_alive_but_not_ready(world):
    world.slack.faults.fail("auth.test", "service_unavailable", times=None)
    try:
        await reaches(lambda: world.bot.get("/readyz"), (503, "cannot reach Slack\n"))
        assert await world.bot.get("/healthz") == (200, "ok\n")
    finally:
        world.slack.faults.clear()
    await reaches(lambda: world.bot.get("/readyz"), (200, "ok\n"))


@pytest.mark.postgres
async def test_without_the_database_it_is_alive_but_not_ready(new_world, postgres):
    bot = await new_world.start_bot(GENIEBOT_DATABASE_URL=await postgres.database())
    new_world.errors_expected = True  # The engine reports its lost connections.
    await postgres.stop()
    try:
        await reaches(lambda: bot.get("/readyz"), (503, "cannot reach the database\n"))
        assert await bot.get("/healthz") == (200, "ok\n")
    finally:
        await postgres.start()
    await reaches(lambda: bot.get("/readyz"), (200, "ok\n"))
