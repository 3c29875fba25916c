"""A question is asked before its audience is known, and nothing that is known outlives a gap in events."""

import pytest

from bot.sandbox.databricks import Pause
from tests.access.test_audience import CHANGES, change, scene
from tests.helpers.database import holders
from tests.helpers.questions import Secret
from tests.helpers.waiting import eventually
from tests.helpers.world import World

pytestmark = pytest.mark.slow

CHECKING = "I am checking who can read"
TIMERS = {"audience_wait": 0.2, "optional_look_up": 0.5, "socket_ping": 0.5}


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("slow"), grid=True) as world:
        await world.start_bot(timers=TIMERS)
        yield world


def slow_to_tell(world, channel, role="colleague"):
    """Add someone whom Slack does not describe until the hold is released. No listing has a colleague."""
    person = world.person("Slow", role)
    channel.members[person.id] = person
    return person, world.slack.faults.hold("users.info", when=lambda args: args["user"] == person.id)


async def answered_unseen(world, asker, channel):
    """Ask, and wait until the agent's answer is stored while the channel is still being checked."""
    secret = Secret(world)
    question = await asker.mention(channel, secret.word)
    await world.sees(asker, question, CHECKING)
    is_answered = """SELECT 1 FROM gb_runs WHERE "user" = :id AND state = 'answered'"""
    await eventually(lambda: world.sql(is_answered, id=asker.id))
    assert not secret.was_shown(channel)
    return secret, question


async def test_the_agent_is_asked_at_once_and_nothing_shows_until_the_audience_is_known(world):
    asker, reader, channel = scene(world)
    _, hold = slow_to_tell(world, channel)
    secret = Secret(world, pause := Pause())
    question = await asker.mention(channel, secret.word)
    await pause.reached()
    pause.release()
    await world.sees(reader, question, CHECKING)
    assert not secret.was_shown(channel)
    hold.release()
    await secret.reaches(reader, question)
    assert not asker.dm_channel.log


async def test_an_answer_that_had_to_leave_is_no_part_of_the_threads_later_conversation(world):
    asker, reader, channel = scene(world)
    guest, hold = slow_to_tell(world, channel, "guest")
    secret, question = await answered_unseen(world, asker, channel)
    hold.release()
    assert "has a guest" in (await secret.reaches(asker, asker.dm_channel)).root.text

    await world.slack.leave(channel, guest)
    public, follow_up = Secret(world), Secret(world)
    await reader.mention(question, public.word)
    await public.reaches(reader, question)
    await asker.mention(question, follow_up.word)
    await follow_up.reaches(asker, asker.dm_channel)
    assert public.asked[0].conversation != secret.asked[0].conversation
    assert public.asked[0].history == []
    assert secret.value not in public.asked[0].text
    assert not secret.was_shown(channel, reader, guest)


@pytest.mark.parametrize("what", CHANGES)
async def test_a_change_during_a_slow_check_is_honoured(world, what):
    asker, reader, channel = scene(world)
    _, hold = slow_to_tell(world, channel)
    secret, _ = await answered_unseen(world, asker, channel)
    await change(world, what, channel, reader)
    hold.release()
    await secret.reaches(asker, asker.dm_channel)
    assert not secret.was_shown(channel)


@pytest.mark.parametrize("role", ["colleague", "guest"])
async def test_a_slash_commands_question_waits_for_the_audience(world, role):
    asker, _, channel = scene(world)
    _, hold = slow_to_tell(world, channel, role)
    await asker.command(channel, f"/genie {(secret := Secret(world)).word}")
    await world.told(asker, CHECKING)
    assert secret.word not in world.slack.ever_shown(channel)
    hold.release()
    await secret.reaches(asker, channel if role == "colleague" else asker.dm_channel)
    assert (secret.word in world.slack.ever_shown(channel)) == (role == "colleague")


async def test_a_passing_failure_does_not_make_a_thread_private_for_good(world):
    asker, reader, channel = scene(world)
    first, in_dm, second, is_failing = Secret(world), Secret(world), Secret(world), True
    world.slack.faults.fail(
        "users.info", "odd_error", times=None, when=lambda args: is_failing and args["user"] == reader.id
    )
    question = await asker.mention(channel, first.word)
    report = await first.reaches(asker, asker.dm_channel)
    await asker.reply(report, in_dm.word)
    await in_dm.reaches(asker, report)
    is_failing = False

    await asker.mention(question, second.word)
    await second.reaches(reader, question)
    assert second.asked[0].history == []
    assert "secret-" not in second.asked[0].text
    assert not first.was_shown(channel) and not in_dm.was_shown(channel)


async def test_what_changed_while_the_bot_was_down_is_learnt_ahead_of_need(world):
    slack, asker = world.slack, world.person()
    crowd, colleague = [world.person() for _ in range(30)], world.person("Colleague", "colleague")
    same, joined, small = (world.channel(asker, world.person()) for _ in range(3))
    listed, grid = world.channel(asker, *crowd), world.channel(asker, colleague, sharing="org")
    channels = (same, joined, small, listed, grid)
    for channel in channels:
        await (secret := Secret(world)).reaches(asker, await asker.mention(channel, secret.word))
    await world.bot.stop()
    guest = world.person("Guest", "guest")
    joined.members[guest.id] = guest
    for person in (list(small.members.values())[1], crowd[-1]):
        person.role = "guest"
    grid.members[guest.id] = guest

    def listings():
        return [call.args["channel"] for call in slack.calls_to("conversations.members")[before:]]

    before = len(slack.calls_to("conversations.members"))
    await world.bot.start()
    await slack.until(lambda: {channel.id for channel in channels} <= set(listings()))
    for channel in channels:
        question = await asker.mention(channel, (secret := Secret(world)).word)
        await secret.reaches(asker, question if channel is same else asker.dm_channel)
        assert secret.was_shown(channel) == (channel is same)
    assert listings().count(same.id) == 1


async def test_a_dm_is_kept_across_a_restart_until_its_person_is_forgotten(world):
    asker, _, channel = scene(world)
    for is_first in (True, False):
        await asker.mention(channel, f"--private {(secret := Secret(world)).word}")
        await secret.reaches(asker, asker.dm_channel)
        if is_first:
            await world.bot.restart()
    assert [call.args["users"] for call in world.slack.calls_to("conversations.open")].count(asker.id) == 1
    await world.bot.command("forget", asker.id)
    assert not {"gb_dms", "gb_threads"} & holders(world, asker.dm_channel.id)


async def test_a_slow_check_starts_again_after_a_gap_in_events(world):
    asker, reader, channel = scene(world)
    _, hold = slow_to_tell(world, channel)
    secret, _ = await answered_unseen(world, asker, channel)
    await world.slack.drop_sockets()
    reader.role = "guest"  # Slack gave up on the event.
    await world.slack.connected()
    hold.release()
    await secret.reaches(asker, asker.dm_channel)
    assert not secret.was_shown(channel)
