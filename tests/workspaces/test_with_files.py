"""Where files, `auto`, Genie One, discovery and a second workspace meet."""

import pytest

from bot.sandbox.databricks import Answer
from tests.features.files.samples import ACCOUNTS, IDS, wide
from tests.features.routing.company import WHICH
from tests.helpers.questions import CLOSING
from tests.helpers.steps import command
from tests.helpers.world import marker, more
from tests.workspaces.support import (
    follow_link,
    scripted,
    settings_file,
    sign_in,
    start_personal,
    two_workspaces,
)

pytestmark = pytest.mark.slow

FILES, READ = {"accounts.csv": ACCOUNTS}, "200 rows of accounts.csv"
VAGUE = "How are these doing?"


def config(world, eu):
    more = 'description = "Contracts and lawsuits"\n[agents.anything]\nkind = "genie-one"'
    return 'default_agent = "auto"\n' + settings_file(world, eu=f"{eu}\ndiscover = true", more=more)


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    async with two_workspaces(tmp_path_factory.mktemp("meeting")) as world:
        world.depot = world.eu.add_agent("Depot", "Forklifts and pallets.")
        token = world.eu.env("pat")["DATABRICKS_TOKEN"]
        await world.start_bot(config=config(world, 'token_env = "EU_TOKEN"'), EU_TOKEN=token)
        yield world


def anywhere(world):
    """Script a turn in both workspaces."""
    word = marker()
    for workspace in (world.us, world.eu):
        workspace.script(word, Answer("It was fine."))
    return word


async def test_the_agent_and_then_the_columns_are_chosen_and_another_agent_gets_the_same(world):
    person, word = world.person(), anywhere(world)
    asked = await person.mention(world.channel(person), f"--quick {VAGUE} {word}", files={"a.csv": wide()})
    await person.click(await world.sees(person, asked, WHICH), "legal")
    await world.opens(person, await world.sees(person, asked, "too large"), "Choose columns")
    await person.submit({"a.csv: 600 rows": ["0.0"]})
    report = await world.sees(person, asked, f"{CLOSING} by legal")
    [sent] = world.eu.asked(word)
    assert "000599" in sent.text and "Owner" not in sent.text and sent.body["execution_mode"] == "FLASH"
    assert sent.text.count(VAGUE) == 1 and not world.us.asked(word)

    await world.opens(person, report, "Ask another agent")
    await person.submit({"Agent": "anything"})
    report = await world.sees(person, asked, f"{CLOSING} by anything")
    assert "600 rows of a.csv (only the column account_id)" in report.text
    assert "000599" in world.us.asked(word)[0].text
    # Genie One hides its queries, which does not mean that it ran none.
    assert not [label for label in report.buttons if label.startswith(("Ask ", "Try "))]
    assert "Ask another agent" in more(report)


async def test_rewording_instead_of_choosing_keeps_the_question_and_its_file(world):
    person, word = world.person(), anywhere(world)
    asked = await person.dm(VAGUE, files=FILES)
    await world.sees(person, asked, WHICH)
    await person.reply(asked, f"How many forklifts and pallets, I mean? {word}")
    assert READ in (await world.sees(person, asked, f"{CLOSING} by depot")).text
    [sent] = world.eu.asked(word)
    assert sent.agent == world.depot.id and VAGUE in sent.text and IDS[-1] in sent.text


async def test_a_reply_that_asks_another_agent_brings_its_file_and_its_option(world):
    person, word = world.person(), anywhere(world)
    asked = await person.dm(f"Contracts and lawsuits? {word}")
    await world.sees(person, asked, f"{CLOSING} by legal")
    await person.reply(asked, "ask the sales agent instead --quick", files=FILES)
    assert READ in (await world.sees(person, asked, f"{CLOSING} by sales")).text
    assert world.us.asked(word)[0].body["execution_mode"] == "FLASH"


async def test_a_file_waits_for_a_sign_in_to_the_second_workspace(new_pair):
    world, person = new_pair, new_pair.person()
    await start_personal(world, config(world, ""), GENIEBOT_TIMERS=None)
    await sign_in(world, person, world.us, "default")
    await command(world, person, person.dm_channel, "agents", "To see your agents in eu, sign in")
    word, _ = scripted(world.eu)
    channel = world.channel(person)
    await person.mention(channel, f"Contracts and lawsuits of these? {word}", files=FILES)
    await follow_link(world, person, world.eu, "eu")
    await world.sees(person, person.dm_channel, READ)
    assert IDS[-1] in world.eu.asked(word)[0].text and not world.us.questions
    assert READ not in world.slack.ever_shown(channel)
