"""Two workspaces, each with a credential that everyone shares."""

import math
import re

import pytest

from bot.sandbox.databricks import Answer, Approval, Pause, Refuse, cite
from tests.helpers.questions import regions
from tests.helpers.steps import home
from tests.helpers.waiting import eventually
from tests.helpers.world import files_in, marker, press
from tests.workspaces.support import ask, restart_with, scripted, settings_file, strangers, two_workspaces

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def pair(tmp_path_factory):
    """The default workspace has an access token, and eu a service principal whose secret is in `.env`."""
    async with two_workspaces(tmp_path_factory.mktemp("pair")) as world:
        principal = world.eu.principal
        (world.folder / ".env").write_text(f"eu_secret={principal.secret}\n")
        await world.eu.add_durable_app("contracts")
        config = settings_file(
            world,
            eu=f'client_id = "{principal.user_name}"\nclient_secret_env = "EU_SECRET"',
            more='[agents.contracts]\nkind = "durable"\napp = "contracts"\nworkspace = "eu"',
        )
        await world.start_bot(config=config, GENIEBOT_MAX_RUNS=2, GENIEBOT_LOG_LEVEL="debug")
        yield world
        assert principal.secret not in world.bot.log and world.us.token not in world.bot.log


async def test_each_agent_is_asked_with_its_own_workspaces_credential(pair):
    person, query = pair.person(), regions()
    _, in_us = await ask(pair, person, pair.us)
    _, at_app = await ask(pair, person, pair.eu, "contracts")
    pair.eu.script(word := marker(), query, Answer(f"West leads. {cite(query)}"))
    report = await pair.sees(person, await person.dm(f"--agent legal {word}"), "West leads")
    assert "West" in (await pair.slack.until(lambda: files_in(report)))[0].text
    assert in_us.identity == pair.us.owner.user_name
    assert {at_app.identity, pair.eu.asked(word)[0].identity} == {pair.eu.principal.user_name}
    await press(person, report, "Refresh")
    await pair.slack.until(
        lambda: len([each for each in report.root.replies if "Sources" in each.buttons]) == 2
    )
    assert not strangers(pair.us) and not strangers(pair.eu)

    asked = [
        each["details"]
        for each in await pair.bot.audit("--user", person.id)
        if each["action"] in ("ask", "sql")
    ]
    assert [(each["agent"], each["workspace"]) for each in asked] == [
        ("sales", "default"),
        ("contracts", "eu"),
        ("legal", "eu"),
        ("legal", "eu"),
    ]
    text = (await home(pair, person, "legal")).text
    assert "· workspace eu" in text and "· workspace default" in text


@pytest.mark.parametrize("trouble", ["outage", "rate limit"])
async def test_one_workspaces_trouble_holds_up_no_question_to_the_other(pair, trouble):
    """Five questions are more than the two slots, and all that one person may have unfinished."""
    person, waiting = pair.person(), []
    if trouble == "outage":
        pair.eu.begin_outage()
    else:
        pair.eu.faults.refuse("/responses", error=Refuse(429, times=math.inf))
    try:
        for _ in range(5):
            word, answer = scripted(pair.eu)
            waiting.append((await person.dm(f"--agent legal {word}"), answer))
        await pair.sees(person, waiting[-1][0], "Waiting for its turn")
        await ask(pair, person, pair.us)
        word, answer = scripted(pair.us)
        await pair.sees(person, await person.reply(waiting[0][0], f"--agent sales {word}?"), answer)
        await person.dm("--agent legal One too many?")
        await pair.told(person, "still working on 5")
    finally:
        pair.eu.end_outage()
        pair.eu.faults.clear()
    reports = [await pair.sees(person, question, answer) for question, answer in waiting]
    # The report that was overtaken in its thread repeats its question.
    assert [report.text.count(report.root.text.split()[-1]) for report in reports] == [2, 1, 1, 1, 1]


async def test_the_doctor_and_the_advice_name_the_workspace_and_its_own_settings(pair):
    pair.eu.script("figure", regions(), Answer("It is 7."))
    said = await pair.bot.command("doctor", "--ask", "A figure?", "--agent", "legal")
    assert f"Databricks (eu): Signed in as {pair.eu.principal.user_name} on {pair.eu.url}" in said
    assert "Agent sales (default): Sales" in said and "Question (eu): Answered" in said

    secret, pair.eu.principal.secret = pair.eu.principal.secret, "another"
    pair.eu.expire_tokens()
    try:
        said = await pair.bot.command("doctor")
        person = pair.person()
        await pair.sees(person, await person.dm("--agent legal Revenue?"), "admin")
        await home(pair, pair.person("Admin", "admin"), "Renew EU_SECRET")
    finally:
        pair.eu.principal.secret = secret
    assert "Renew workspaces.eu.client_id and EU_SECRET" in said and "Agent sales (default): Sales" in said


async def test_forget_deletes_conversations_in_both(pair):
    person = pair.person()
    (_, in_us), (_, in_eu) = await ask(pair, person, pair.us), await ask(pair, person, pair.eu, "legal")
    assert "Genie conversations deleted: 2" in await pair.bot.command("forget", person.id)
    assert in_us.conversation not in pair.us.genie.conversations
    assert in_eu.conversation not in pair.eu.genie.conversations


async def test_a_question_left_to_auto_takes_a_slot_of_the_workspace_that_is_chosen(new_pair):
    world, person = new_pair, new_pair.person()
    config = 'default_agent = "auto"\n' + settings_file(world, more='description = "Contracts and lawsuits"')
    await world.start_bot(config=config, EU_TOKEN=world.eu.token, GENIEBOT_MAX_RUNS=1)
    word, _ = scripted(world.eu, pause := Pause())
    await person.dm(f"How many legal contracts and lawsuits? {word}")
    await pause.reached()
    word, answer = scripted(world.us)
    await world.sees(person, await person.dm(f"What were sales of outdoor gear? {word}"), answer)


async def test_only_a_link_to_the_reports_own_workspace_hides_its_address(new_pair):
    world, person = new_pair, new_pair.person()
    config = settings_file(world).replace("127.0.0.1", "localhost")
    await world.start_bot(config=config, EU_TOKEN=world.eu.token)
    links = Answer("See [one](https://localhost/page) and [two](https://127.0.0.1/page).")
    for workspace, agent, shown in ((world.eu, "legal", "127.0.0.1"), (world.us, "sales", "localhost")):
        workspace.script(word := marker(), links)
        report = await world.sees(person, await person.dm(f"--agent {agent} {word}"), "See ")
        assert re.findall(r"\(https://([\w.]+)/page\)", report.text) == [shown]


async def test_each_workspace_has_its_own_pace_with_default_timers(new_pair):
    world, person = new_pair, new_pair.person()
    settings = {"GENIEBOT_QUESTIONS_PER_MINUTE": 0.1, "GENIEBOT_TIMERS": None, "EU_TOKEN": world.eu.token}
    await world.start_bot(config='default_agent = "legal"\n' + settings_file(world), **settings)
    await ask(world, person, world.eu)
    await person.dm(f"{(paced := marker())}?")
    await ask(world, person, world.us, "sales")
    assert not world.eu.asked(paced)


async def test_a_thread_goes_on_when_its_workspace_gets_a_name_and_there_is_no_default(new_pair):
    world, person = new_pair, new_pair.person()
    sales = f'[agents.sales]\nkind = "genie"\nid = "{world.us.agent.id}"\n'
    await world.start_bot(config=sales)
    report, first = await ask(world, person, world.us)
    named = f'[workspaces.us]\nhost = "{world.us.url}/?o={world.us.workspace_id}"\ntoken_env = "US_TOKEN"\n'
    await restart_with(world, named + sales, DATABRICKS_HOST="", DATABRICKS_TOKEN="", US_TOKEN=world.us.token)
    _, second = await ask(world, person, world.us, under=report)
    assert second.conversation == first.conversation


async def test_an_agent_that_has_moved_sends_nothing_old_to_its_new_workspace(new_pair):
    """It has the same id in both, and the old workspace's queue holds a run when the bot stops."""
    world, person, pause = new_pair, new_pair.person(), Pause()
    world.us.genie.agents[world.eu.agent.id] = world.eu.agent
    for workspace in (world.us, world.eu):
        await workspace.add_durable_app("buyer")

    def config(where):
        principal = f'client_id = "{world.eu.principal.user_name}"\nclient_secret_env = "EU_SECRET"'
        buyer = f'[agents.buyer]\nkind = "durable"\napp = "buyer"\nworkspace = "{where}"'
        return settings_file(world, eu=principal, legal=where, more=buyer)

    await world.start_bot("m2m", config=config("eu"), EU_SECRET=world.eu.principal.secret)
    report, old = await ask(world, person, world.eu, "legal", regions())
    world.eu.script(word := marker(), Approval("order", {"n": 7}, approved=[Answer("Ordered.")]))
    request = await world.sees(person, await person.dm(f"--agent buyer {word}"), "Approve")
    word, _ = scripted(world.eu, pause)
    unfinished = await person.dm(f"--agent legal {word}")
    await pause.reached()
    await world.eu.until(lambda: world.eu.asked(word)[0].last_event_at)
    await eventually(lambda: world.eu.asked(word)[0].id in str(world.sql("SELECT handle FROM gb_runs")))

    await restart_with(world, config("default"))
    await world.sees(person, unfinished, "no longer set up")
    assert world.eu.cancels == world.eu.asked(word)
    await press(person, report, "Good answer")
    await press(person, report, "Refresh")
    await world.sees(person, report, "no longer set up")
    await press(person, request, "Approve")
    await world.sees(person, request, "no longer set up")
    _, new = await ask(world, person, world.us, under=report)
    assert new.history == [] and world.us.questions == [new]
    assert not any(old.conversation in call.path for call in world.us.calls)
    assert not strangers(world.us) and not strangers(world.eu)
