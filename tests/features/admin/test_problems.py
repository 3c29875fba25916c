"""What whoever runs the bot must do about a failure goes to the log and to admins, and not to the asker."""

import json
import math
import re

import pytest

from bot.sandbox.databricks import Answer, Fail, Refuse
from tests.agents.support import JARGON
from tests.helpers.database import contents
from tests.helpers.questions import answered
from tests.helpers.steps import home, sign_in
from tests.helpers.waiting import eventually
from tests.helpers.world import World

TITLE = "Needs attention"
CONFIG = """
default_agent = "sales"
agents.sales = {{ kind = "genie", id = "{id}" }}
agents.stock = {{ kind = "genie", id = "{id}" }}
"""


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("problems")) as world:
        config = CONFIG.format(id=world.databricks.agent.id)
        await world.start_bot("m2m", config=config, timers={"clean_up": 0.5})
        world.admin = world.person("Admin", "admin")
        yield world


@pytest.fixture
def world(running):
    running.sql("DELETE FROM gb_problems")
    return running


async def all_finished(world):
    await eventually(lambda: not world.sql("SELECT id FROM gb_runs WHERE state != 'done'"))


async def fails(world, person, step, words=""):
    """Ask a question that fails, and give the failure's text and its run's id."""
    question = await person.dm(f"{words} {world.script(step)}")
    failure = await world.slack.until(
        lambda: next((each for each in question.answers if re.search(r"Run \d+", each.text)), None)
    )
    await all_finished(world)
    return failure.text, int(re.search(r"Run (\d+)", failure.text)[1])


def logged(world, run):
    lines = (json.loads(line) for line in world.bot.log.splitlines() if "needs_attention" in line)
    return [line["advice"] for line in lines if line["run"] == run]


async def test_a_missing_grant_goes_to_the_log_and_to_admins_and_not_to_the_asker(world):
    asker, principal = world.person(), world.databricks.principal.user_name
    await fails(world, asker, Fail("warehouse_access_denied"))
    text, run = await fails(world, asker, Fail("warehouse_access_denied"))
    assert "tell an admin" in text and not JARGON.search(text) and principal not in text

    [advice] = await eventually(lambda: logged(world, run))
    assert "CAN USE" in advice and principal in advice
    shown = (await home(world, world.admin, TITLE)).text
    facts = rf"2 times, last on \w+ \d+ \w+ at \d\d:\d\d · Run {run}\b"
    assert re.search(rf"\*sales\*: warehouse access denied\n{re.escape(advice)}\n{facts}", shown)
    assert shown.count(advice) == 1
    assert TITLE not in (await home(world, asker)).text


async def test_admins_and_the_log_get_nothing_of_the_question_or_of_what_quotes_it(world):
    asker = world.person()
    for step in (
        Fail("odd_code", "Near payroll"),
        Refuse(400, "BAD_REQUEST", "Near payroll", times=math.inf),
        Refuse(403, None, "Token does not have required scopes: payroll", times=math.inf),
    ):
        await fails(world, asker, step, "payroll")
    shown = (await home(world, world.admin, TITLE)).text
    assert all(f"*sales*: {cause}" in shown for cause in ("odd code", "bad request", "missing scope"))
    stored = str(contents(world.bot.database_url)["gb_problems"])
    assert "payroll" not in shown + stored + world.bot.log
    assert asker.id not in shown + stored
    assert world.databricks.principal.secret not in shown + stored + world.bot.log


async def test_a_failure_that_the_asker_can_mend_troubles_no_admin(world):
    _, run = await fails(world, world.person(), Fail("content_filtered"))
    assert TITLE not in (await home(world, world.admin)).text
    assert not logged(world, run)


async def test_an_answer_clears_its_own_agent_and_a_shared_copy_clears_nothing(world):
    asker = world.person()
    channel = world.channel(asker)
    report = await answered(world, asker, asker.dm_channel)
    await fails(world, asker, Fail())
    await fails(world, asker, Fail(), "--agent stock")
    await world.opens(asker, report, "Share")
    await asker.submit({"Channel": channel})
    await asker.submit()
    await world.sees(asker, await world.sees(asker, channel, "shared the answer"), "It was 7.")
    await answered(world, asker, asker.dm_channel, "--agent stock Stock?")
    await all_finished(world)
    shown = (await home(world, world.admin)).text
    assert "*sales*: internal error" in shown and "*stock*: internal error" not in shown


async def test_it_expires_after_a_week(world):
    await fails(world, world.person(), Fail())
    await fails(world, world.person(), Fail(), "--agent stock")
    for agent, days in (("sales", 6.9), ("stock", 7.1)):
        change = "UPDATE gb_problems SET at = at - :age WHERE agent = :agent"
        world.sql(change, age=days * 86_400, agent=agent)
    await eventually(lambda: world.sql("SELECT agent FROM gb_problems") == [("sales",)])


async def test_it_is_erased_with_its_asker(world):
    leaver = world.person("Leaver")
    await fails(world, leaver, Fail())
    await fails(world, world.person(), Fail(), "--agent stock")
    assert "problems 1" in await world.bot.command("forget", leaver.id)
    assert world.sql("SELECT agent FROM gb_problems") == [("stock",)]


async def test_someone_who_asks_as_themselves_is_told_whom_to_ask_for_what(new_world):
    await new_world.start_bot("personal")
    asker, admin = new_world.person(), new_world.person("Admin", "admin")
    await sign_in(new_world, asker, agents=[])
    text, _ = await fails(new_world, asker, Answer("Unseen."))
    assert f"Your Databricks account ({asker.email}) does not have access to this agent" in text
    assert "Ask the agent's owner to share it" in text
    assert TITLE not in (await home(new_world, admin)).text
