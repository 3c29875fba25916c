import json

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.sandbox.databricks import Answer, Fail, Pause
from tests.helpers.process import free_port
from tests.helpers.questions import Secret, answered
from tests.helpers.waiting import becomes
from tests.helpers.world import World, run_id


@pytest.fixture(scope="module")
async def monitored(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("operations")) as world:
        await world.start_bot(GENIEBOT_METRICS_PORT=free_port(), GENIEBOT_LOG_LEVEL="debug")
        yield world


async def metric(world, name, **labels):
    url = f"http://127.0.0.1:{world.bot.env['GENIEBOT_METRICS_PORT']}/metrics"
    async with aiohttp.request("GET", url, raise_for_status=True) as response:
        families = list(text_string_to_metric_families(await response.text()))
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


async def test_metrics_have_their_own_port_and_count_runs_queue_and_delay(monitored):
    assert (await monitored.bot.get("/metrics"))[0] == 404
    person = monitored.person()
    asked = await person.dm(monitored.script(pause := Pause(), Answer("Done.")))
    await pause.reached()
    await person.reply(asked, monitored.script(Fail("internal_error")))
    await becomes(lambda: metric(monitored, "geniebot_queue_depth"), 1)
    assert await metric(monitored, "geniebot_runs_in_flight") == 1
    pause.release()
    await becomes(
        lambda: metric(monitored, "geniebot_runs_total", agent="genie", outcome="internal_error"), 1
    )
    await becomes(lambda: metric(monitored, "geniebot_queue_depth"), 0)
    assert await metric(monitored, "geniebot_runs_total", outcome="report") >= 1
    for stage in ("question", "report"):
        assert await metric(monitored, "geniebot_added_delay_seconds_count", stage=stage) >= 1


async def test_log_lines_carry_the_run_id_and_no_data(monitored):
    person, secret = monitored.person(), Secret(monitored)
    await person.dm(secret.word)
    run = int(run_id(await secret.reaches(person, person.dm_channel)))

    def events():
        lines = map(json.loads, monitored.bot.log.rpartition("\n")[0].splitlines())
        return {line["event"]: line for line in lines if line.get("run") == run}

    finished = await monitored.slack.until(lambda: events().get("finished"))
    assert (finished["outcome"], finished["user"]) == ("report", person.id)
    assert "submitted" in events()
    tokens = (monitored.bot.env[name] for name in ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DATABRICKS_TOKEN"))
    assert not any(word in monitored.bot.log for word in (secret.word, secret.value, *tokens))


async def test_a_thread_is_titled_with_its_first_question(monitored):
    person = monitored.person()
    report = await answered(monitored, person, person.dm_channel, "Orders &gt; 5" + " by region" * 30)
    await answered(monitored, person, report, "Only West?", "West had 3.")
    title = (await monitored.slack.until(lambda: report.root.session)).title
    assert title.startswith("Orders > 5 by region")
    assert title.endswith("…")


@pytest.mark.slow
async def test_rate_limit_waits_and_fallbacks_are_counted(monitored):
    person = monitored.person()
    monitored.slack.faults.rate_limit("chat.postMessage")
    monitored.slack.faults.refused_blocks.add("rich_text")
    try:
        await answered(monitored, person, person.dm_channel)
    finally:
        monitored.slack.faults.clear()
    assert await metric(monitored, "geniebot_rate_limit_wait_seconds_total", service="slack") > 0.5
    assert await metric(monitored, "geniebot_fallbacks_total") >= 1


async def test_without_slack_it_is_alive_but_not_ready(monitored):
    monitored.slack.faults.fail("auth.test", "service_unavailable", times=None)
    try:
        await becomes(lambda: monitored.bot.get("/readyz"), (503, "cannot reach Slack\n"))
        assert await monitored.bot.get("/healthz") == (200, "ok\n")
    finally:
        monitored.slack.faults.clear()
    await becomes(lambda: monitored.bot.get("/readyz"), (200, "ok\n"))


@pytest.mark.postgres
async def test_without_the_database_it_is_alive_but_not_ready(new_world, postgres):
    bot = await new_world.start_bot(GENIEBOT_DATABASE_URL=await postgres.database())
    new_world.errors_expected = True  # The engine reports its lost connections.
    await postgres.stop()
    try:
        await becomes(lambda: bot.get("/readyz"), (503, "cannot reach the database\n"))
        assert await bot.get("/healthz") == (200, "ok\n")
    finally:
        await postgres.start()
    await becomes(lambda: bot.get("/readyz"), (200, "ok\n"))
