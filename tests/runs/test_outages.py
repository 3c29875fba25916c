"""Silent streams, and Slack or Databricks away. Minutes are shortened to moments by the timers."""

import pytest

from bot.sandbox.databricks import Drop, Silence, Sleep, Thought
from tests.helpers.questions import Question, under_way
from tests.helpers.waiting import eventually
from tests.helpers.world import World, holding

TIMERS = {"stream_silence": 1, "socket_ping": 1, "slack_patience": 1}


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("outages")) as world:
        world.errors_expected = True  # Slack's SDK logs each failed attempt to connect as one.
        await world.start_bot("m2m", timers=TIMERS)
        yield world
        assert not [line for line in world.bot.errors if '"logger": "slack' not in line]


def polls(world, question):
    return [call for call in world.databricks.calls if f"{question.asked[0].conversation}/items" in call.path]


@pytest.mark.slow
async def test_a_quiet_half_open_or_dropped_stream_ends_in_the_answer(shared):
    troubles = [Sleep(1.5), Silence(), Drop(), Drop(clean=True)]
    cases = [
        await Question(shared, Thought("Counting"), trouble, Thought("More")).ask() for trouble in troubles
    ]
    for question in cases:
        await question.answered()
        assert len(question.asked) == 1


async def test_past_the_stream_limit_the_status_alone_is_polled_through_a_token_change(shared, monkeypatch):
    monkeypatch.setattr(shared.databricks, "stream_limit", 0.5)
    question = await under_way(shared)
    await shared.databricks.until(lambda: len(polls(shared, question)) >= 2)
    shared.databricks.expire_tokens()
    await shared.databricks.until(lambda: len(polls(shared, question)) >= 6)
    question.pause.release()
    await question.answered()
    first, *between, last = (call.path.partition("?")[2] for call in polls(shared, question))
    assert set(between) == {"limit=1"}
    assert "limit=100" in first
    assert "limit=100" in last
    assert len(question.asked) == 1


@pytest.mark.parametrize("kind", ["503", pytest.param("reset", marks=pytest.mark.slow)])
async def test_work_waits_for_databricks(shared, kind):
    running = await under_way(shared)
    shared.databricks.begin_outage(kind)
    running.pause.release()
    new = await Question(shared).ask()
    await new.shows("Waiting for Databricks")
    shared.databricks.end_outage()
    for question in (running, new):
        await question.answered()
        assert len(question.asked) == 1


@pytest.mark.slow
async def test_work_waits_for_slack_and_the_socket_comes_back(shared):
    running, slack = await under_way(shared, parts=3), shared.slack
    slack.faults.outage = True
    attempts = len(slack.calls_to("apps.connections.open"))
    await slack.drop_sockets()
    running.pause.release()
    await slack.until(lambda: len(slack.calls_to("apps.connections.open")) > attempts + 3)
    assert (await shared.bot.get("/readyz"))[0] == 503
    slack.faults.outage = False
    await running.answered()
    await slack.connected()
    await (await Question(shared).ask()).answered()


@pytest.mark.slow
async def test_a_socket_address_that_fails_is_replaced(shared):
    slack = shared.slack
    hold = slack.faults.hold("apps.connections.open", after_effect=True)
    await slack.drop_sockets()
    await hold.reached()
    slack.sender._tickets.clear()  # As when the address has lapsed.
    hold.release()
    await slack.connected()
    await (await Question(shared).ask()).answered()


@pytest.mark.parametrize("fate", ["archived", "left"])
async def test_a_channel_that_is_lost_mid_run_sends_the_answer_to_the_asker(shared, fate):
    question, slack = await under_way(shared), shared.slack
    finished = shared.bot.log.count('"finished"')
    channel = question.message.channel
    await (slack.archive(channel) if fate == "archived" else slack.leave(channel, slack.bot))
    question.pause.release()
    await shared.sees(question.person, question.person.dm_channel, f"{question.word}part0")
    await eventually(lambda: shared.bot.log.count('"finished"') > finished)
    assert not question.parts_shown


async def test_a_run_past_its_deadline_is_cancelled_and_frees_its_thread(new_world):
    await new_world.start_bot(GENIEBOT_RUN_DEADLINE_MINUTES=0.05)
    stuck = await under_way(new_world)
    behind = await Question(new_world, person=stuck.person).ask(stuck.message)
    assert "Retry" in (await stuck.shows("no answer after 0.05 minutes")).buttons
    assert new_world.databricks.cancels == stuck.asked
    stuck.pause.release()
    await behind.answered()


async def test_a_report_that_slack_never_takes_does_not_block_its_thread(new_world):
    await new_world.start_bot(GENIEBOT_RUN_DEADLINE_MINUTES=0.05)
    stuck = Question(new_world)
    new_world.slack.faults.server_error("chat.postMessage", times=None, when=holding(f"{stuck.word}part0"))
    await stuck.ask()
    behind = await Question(new_world, person=stuck.person).ask(stuck.message)
    await behind.shows(f"{behind.word}part0", timeout=15)
    new_world.slack.faults.clear()
    await stuck.answered()


async def test_a_run_whose_workflow_died_is_queued_again(new_world):
    bot = await new_world.start_bot()
    stranded = await under_way(new_world)
    behind = await Question(new_world, person=stranded.person).ask(stranded.message)
    await bot.stop()
    new_world.sql("UPDATE workflow_status SET status = 'ERROR' WHERE workflow_uuid LIKE '000000000001-%%'")
    stranded.pause.release()
    await bot.start()
    await stranded.shows(f"{stranded.word}part0")
    await behind.answered()
    await stranded.answered()
    assert len(stranded.asked) == 1
