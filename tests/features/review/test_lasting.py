"""Crashes, replicas, real limits, retention and `forget`."""

import asyncio
import time

import pytest

from tests.features.review.conftest import with_owners
from tests.features.review.support import Team, thread_text
from tests.features.review.test_travel import comments, follow_up, told
from tests.helpers.database import holders
from tests.helpers.steps import TICK
from tests.helpers.waiting import eventually
from tests.helpers.world import holding

pytestmark = pytest.mark.slow


async def test_a_crash_in_the_middle_of_each_message_repeats_none(new_world):
    world, faults = await with_owners(new_world, "pat"), new_world.slack.faults
    team = await Team.of(world)
    secret, report = await team.report(chart=True)
    for person in (team.colleague, team.other_owner):
        await team.export(person, report)
    await team.ask_expert(report)

    async def crash_at(*holds):
        await asyncio.gather(*(hold.reached() for hold in holds))
        await world.bot.restart()
        await team.quiet()

    hold = faults.hold("chat.postMessage", after_effect=True, when=holding("Still waiting"))
    world.sql("UPDATE gb_expert_requests SET remind_at = 1")
    await crash_at(hold)
    assert [len(team.requests_of(each)) for each in (team.owner, team.other_owner)] == [2, 2]

    def in_thread(call):
        return call["channel"] == team.channel.id

    holds = [
        faults.hold("chat.postMessage", after_effect=True, when=w) for w in (in_thread, holding("You exp"))
    ]
    words = await team.correct(team.requests_of(team.owner)[0], waits=False)
    await crash_at(*holds)
    assert thread_text(report).count(words) == 1 and len(comments(team, secret)) == 1
    for person in (team.asker, team.colleague, team.other_owner):
        assert sum(words in each.text for each in told(person)) == 1


@pytest.mark.postgres
async def test_two_replicas_remind_once_and_take_one_first_verdict(new_world, postgres):
    world = await with_owners(new_world, "pat", GENIEBOT_DATABASE_URL=(url := await postgres.database()))
    await world.start_bot(
        timers=TICK, GENIEBOT_DATABASE_URL=url, GENIEBOT_CONFIG="agents.toml", GENIE_AGENT_ID=None
    )
    team = await Team.of(world)
    _, report = await team.private_report()
    copy = await team.share(report, team.channel)
    await team.export(team.colleague, copy)
    await team.ask_expert(report)
    world.sql("UPDATE gb_expert_requests SET remind_at = 1")
    await eventually(lambda: len(team.requests_of(team.owner)) == 2, 20)
    await team.quiet()
    owners = (team.owner, team.other_owner)
    assert [len(team.requests_of(each)) for each in owners] == [2, 2]
    for owner in owners:
        await world.opens(owner, copy, "Correct")
    await asyncio.gather(*(owner.submit({"Correction": f"By {owner.id}"}) for owner in owners))
    await team.quiet()
    assert sum("was first" in owner.dialog.text for owner in owners) == 1
    assert len(told(team.colleague)) == 1 and thread_text(copy).count("Corrected by") == 1


async def test_it_is_erased_with_its_people_and_expires_with_its_run(new_world):
    world = await with_owners(new_world, "pat", timers={"clean_up": 0.5})
    team = await Team.of(world)
    _, report = await team.report()
    await team.export(team.other_owner, report)
    words = await team.correct(await team.ask_expert(report, note := "A marked note"))
    await follow_up(team, team.asker, report)
    for owner in (team.owner, team.other_owner):
        await world.bot.command("forget", owner.id)
    assert not holders(world, words) and not holders(world, team.owner.name)
    assert holders(world, team.owner.id) == {"gb_audit"}
    await team.export(team.colleague, report)
    assert team.ever_saw(team.colleague.dm_channel, "Corrected by a former owner")

    await world.slack.change_group(world.group, add=[new_owner := world.person("Sam")])
    await world.slack.join(team.channel, new_owner)
    before = len(team.other_owner.sees(team.other_owner.dm_channel))
    words = await team.correct(report, new_owner)
    assert len(team.other_owner.sees(team.other_owner.dm_channel)) == before
    world.sql("UPDATE gb_runs SET created_at = :at", at=time.time() - 400 * 86_400)
    await eventually(lambda: holders(world, words) == holders(world, note) == {"gb_audit"}, 20)
    await world.bot.command("forget", team.asker.id)
    assert not holders(world, words) and not holders(world, note)


async def test_the_loop_with_default_timers_and_slacks_own_limits(new_world):
    world = await with_owners(new_world, "pat", GENIEBOT_TIMERS=None)
    team = await Team.of(world)
    _, report = await team.private_report()
    copy = await team.share(report, team.channel)
    await team.export(team.colleague, copy)
    words = await team.correct(await team.ask_expert(report))
    assert all(words in each.text for each in (report, copy, *told(team.colleague)))
    assert len(told(team.colleague)) == 1 and not team.requests_of(team.other_owner)
