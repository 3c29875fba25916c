"""What owners see of their own agents, on Home and by DM."""

import pytest

from bot.sandbox.databricks import Answer, Fail
from tests.helpers.questions import answered
from tests.helpers.steps import home
from tests.helpers.world import marker, showing

pytestmark = pytest.mark.slow


async def fail(team, code, words=""):
    question = await team.asker.dm(f"{words} {team.world.script(Fail(code))}")
    await team.world.sees(team.asker, question, "Run ")
    await team.quiet()


async def test_owners_see_their_own_agents_and_no_answer(either_team):
    team, world, reasons = either_team, either_team.world, {}
    for agent in ("sales", "stock"):
        report = await answered(world, team.asker, team.asker.dm_channel, f"--agent {agent} payroll")
        await world.opens(team.asker, report, "Bad answer")
        reasons[agent] = f"Wrong {marker()}"
        await team.asker.submit({"Reason": reasons[agent], "Context": ["yes"]})
        await fail(team, "odd_code", f"--agent {agent}")
    view = await home(world, team.owner, reasons["sales"])
    overseen = view.text[view.text.index("Needs attention") :]
    assert "*sales*: odd code" in overseen and "Last 7 days" in overseen
    assert not any(each in overseen for each in ("stock", "All agents", reasons["stock"], team.asker.name))
    [read, *_] = [c for c in (await home(world, world.admin)).controls if c.label == "Read the answer"]
    await team.owner.forge_click(view, read.action_id, read.value)
    await world.told(team.owner, "Only an admin")
    assert "Read the answer" not in view.buttons and not team.ever_saw(team.owner, "payroll")
    assert "Usage" not in (await home(world, team.colleague)).text


async def test_a_failure_that_owners_must_mend_reaches_them_once_a_day_for_each_cause(team):
    def told(person):
        return [each.text for each in showing(person, person.dm_channel, "needs attention")]

    for code in ("warehouse_access_denied", "warehouse_access_denied", "content_filtered"):
        await fail(team, code, "payroll")
    await team.asker.dm(team.world.script(Answer("It works again.")))
    await fail(team, "warehouse_access_denied")
    [first] = told(team.owner)
    assert "CAN USE" in first and told(team.other_owner) == [first]
    assert "payroll" not in first and team.asker.name not in first and not told(team.asker)

    await fail(team, "another_cause")
    for hours, total in ((23, 2), (2, 3)):
        team.world.sql("UPDATE gb_marks SET at = at - :age WHERE name LIKE 'problem:%'", age=hours * 3_600)
        await fail(team, "warehouse_access_denied")
        assert len(told(team.owner)) == total


async def test_named_admins_stand_for_the_owners_without_a_listing_of_the_workspace(new_world):
    world, named, asker = new_world, new_world.person("Named"), new_world.person()
    await world.start_bot(GENIEBOT_ADMINS=named.id)
    await asker.dm(world.script(Fail("warehouse_access_denied")))
    await world.sees(named, named.dm_channel, "needs attention")
    assert not world.slack.calls_to("users.list")
