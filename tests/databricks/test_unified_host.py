"""Finding OAuth's addresses, on a host that serves a whole account and on one that announces nothing."""

import math

import pytest

from bot.sandbox.databricks import Answer, FakeDatabricks, Refuse
from tests.helpers.questions import Talk, regions
from tests.helpers.steps import sign_in, sign_in_link

DISCOVERY = "/.well-known/databricks-config"


async def ask_with_a_first_and_a_renewed_token(world, auth):
    talk = Talk(world)
    if auth == "personal":
        await sign_in(world, talk.analyst)
    await talk.answered(where=talk.analyst.dm_channel)
    world.databricks.expire_tokens()
    await talk.answered(where=talk.analyst.dm_channel)
    assert len(world.databricks.oauth.issued) == 2


@pytest.mark.parametrize("auth", ["m2m", "personal"])
@pytest.mark.parametrize(("query", "workspace"), [("o=77", "77"), ("o=77&w=sales-eu#top", "sales-eu")])
async def test_a_unified_host(new_world, auth, query, workspace):
    databricks = new_world.databricks
    databricks.is_unified, databricks.workspace_id = True, workspace
    bot = await new_world.start_bot(auth, DATABRICKS_HOST=f"{databricks.url}/browse?{query}")
    await ask_with_a_first_and_a_renewed_token(new_world, auth)
    assert sum(call.path == DISCOVERY for call in databricks.calls) == 1
    assert "FAULT" not in await bot.command("doctor")


@pytest.mark.parametrize("auth", ["m2m", "personal"])
async def test_a_unified_host_with_no_workspace_named_says_what_to_set(new_world, auth):
    new_world.databricks.is_unified = True
    bot = await new_world.start_bot(auth)
    [fault] = [line for line in (await bot.command("doctor")).splitlines() if line.startswith("FAULT")]
    assert "DATABRICKS_WORKSPACE_ID" in fault
    assert "DATABRICKS_WORKSPACE_ID" in bot.log


async def test_a_link_to_a_query_names_the_workspace_as_the_address_did(new_world):
    databricks, talk, query = new_world.databricks, Talk(new_world), regions()
    databricks.is_unified, databricks.workspace_id = True, "sales-eu"
    await new_world.start_bot(
        "m2m", GENIE_AGENT_ID=f"{databricks.url}/genie/rooms/{databricks.agent.id}?w=sales-eu"
    )
    _, report = await talk.answered(query, Answer("West leads.", query))
    await talk.analyst.click(report, "Sources")
    await talk.until(lambda: "?w=sales-eu&" in new_world.slack.ever_shown(talk.analyst))


@pytest.mark.parametrize("auth", ["m2m", "personal"])
async def test_a_host_without_discovery_has_the_usual_paths(new_world, auth):
    new_world.databricks.oauth.has_discovery = False
    bot = await new_world.start_bot(auth)
    await ask_with_a_first_and_a_renewed_token(new_world, auth)
    assert "FAULT" not in await bot.command("doctor")


@pytest.mark.parametrize("auth", ["m2m", "personal"])
async def test_no_credential_goes_to_another_host_that_discovery_names(new_world, auth):
    async with FakeDatabricks() as other:
        new_world.databricks.oauth.announced_host = other.url
        await new_world.start_bot(auth)
        await ask_with_a_first_and_a_renewed_token(new_world, auth)
        assert not other.calls


async def test_an_outage_of_discovery_signs_nobody_out_and_holds_up_no_link(new_world):
    databricks, talk = new_world.databricks, Talk(new_world)
    databricks.is_unified = True
    bot = await new_world.start_bot("personal", DATABRICKS_WORKSPACE_ID=databricks.workspace_id)
    await sign_in(new_world, talk.analyst)
    databricks.expire_tokens()
    databricks.faults.refuse(DISCOVERY, error=Refuse(503, times=math.inf))
    await bot.restart()
    question = await talk.ask(where=talk.analyst.dm_channel)
    await talk.sees(question, "Waiting for Databricks")
    await talk.colleague.dm("login")
    assert (await sign_in_link(new_world, talk.colleague)).startswith(databricks.url)
    databricks.faults.clear()
    await talk.report(question)
