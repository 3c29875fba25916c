import asyncio

import pytest

from bot.model import Place
from bot.render.blocks import button, notice
from bot.slack.errors import NeedsOperator, PlaceGone, SlackError
from bot.store import lifetimes, posts
from tests.outbox.conftest import die_at, new_database

HELLO = notice("Hello <!channel> https://leak.example/?q=1", button("Retry", "retry", 1))


async def test_a_name_is_posted_once_and_is_inert(fake, outbox, restart, question, place):
    posted = await asyncio.gather(*(outbox.post(1, "note", place, HELLO) for _ in range(3)))
    posted.append(await restart().post(1, "note", place, HELLO))
    [message] = question.answers
    assert {each.ts for each in posted} == {message.ts}
    assert not message.unfurled and not message.mentions
    assert not fake.calls_to("conversations.replies")


@pytest.mark.parametrize("in_thread", [True, False])
@pytest.mark.parametrize("after_effect", [True, False])
@pytest.mark.parametrize("fault", ["502", "internal_error", "crash"])
async def test_an_unknown_outcome_is_read_back(fake, restart, sales, place, in_thread, after_effect, fault):
    place = place if in_thread else Place(sales.id)
    if fault == "crash":
        hold = fake.faults.hold("chat.postMessage", after_effect=after_effect)
        await die_at(hold, restart().post(1, "note", place, HELLO))
    elif fault == "502":
        fake.faults.server_error("chat.postMessage", after_effect=after_effect)
    else:
        fake.faults.fail("chat.postMessage", fault, after_effect=after_effect)
    posted = await restart().post(1, "note", place, HELLO)
    assert [message.ts for message in sales.log.values() if message.from_bot] == [posted.ts]


async def test_an_outage_after_a_lost_reply_does_not_double_the_post(fake, outbox, question, place):
    hold = fake.faults.hold("chat.postMessage", after_effect=True)
    posting = asyncio.create_task(outbox.post(1, "note", place, HELLO))
    await hold.reached()
    fake.faults.outage = True
    hold.drop()
    await fake.until(lambda: len(fake.calls_to("conversations.replies")) > 8)
    fake.faults.clear()
    await posting
    assert len(question.answers) == 1


@pytest.mark.parametrize("error", ["missing_scope", "internal_error"])
async def test_when_the_thread_cannot_be_read_a_double_beats_a_loss(fake, outbox, question, place, error):
    fake.faults.server_error("chat.postMessage")
    fake.faults.fail("conversations.replies", error, times=None)
    await outbox.post(1, "note", place, HELLO)
    assert len(question.answers) == 1


async def test_another_databases_run_is_not_taken_for_ours(fake, restart, question, place, tmp_path):
    earlier = new_database(tmp_path / "earlier.db")
    await restart(earlier).post(1, "note", place, HELLO)
    earlier.close()
    fake.faults.server_error("chat.postMessage")
    await restart().post(1, "note", place, HELLO)
    assert len(question.answers) == 2


async def test_two_replicas_leave_one_message(fake, restart, question, place):
    hold = fake.faults.hold("chat.postMessage")
    frozen = asyncio.create_task(restart().post(1, "note", place, HELLO))
    await hold.reached()
    posted = await restart().post(1, "note", place, HELLO)
    hold.release()
    assert await frozen == posted
    assert [message.ts for message in question.answers] == [posted.ts]


@pytest.mark.parametrize("reply_lost", [True, False])
async def test_nothing_stays_at_channel_level_when_the_question_is_deleted(
    fake, outbox, analyst, question, place, reply_lost
):
    await analyst.delete(question)
    if reply_lost:
        fake.faults.lose_reply("chat.postMessage")
    with pytest.raises(PlaceGone):
        await outbox.post(1, "note", place, HELLO)
    assert question.channel.messages == []


async def test_a_post_that_found_its_place_gone_can_go_elsewhere(outbox, analyst, sales, place):
    sales.archived = True
    with pytest.raises(PlaceGone):
        await outbox.post(1, "note", place, HELLO)
    posted = await outbox.post(1, "note", Place(analyst.dm_channel.id), HELLO)
    assert (posted.channel, len(analyst.dm_channel.messages)) == (analyst.dm_channel.id, 1)


async def test_refused_blocks_become_text(fake, outbox, question, place):
    fake.faults.refused_blocks = {"*"}
    await outbox.post(1, "note", place, HELLO)
    [message] = question.answers
    assert "Hello <!channel>" in message.text
    assert not message.blocks and not message.mentions and not message.unfurled


async def test_blocks_that_always_break_slack_are_given_up(fake, outbox, question, place):
    fake.faults.fail("chat.postMessage", "internal_error", times=None, when=lambda args: args["blocks"])
    await outbox.post(1, "note", place, HELLO)
    assert [message.blocks for message in question.answers] == [[]]


async def test_only_a_payloads_fault_leads_to_a_plainer_form(fake, outbox, place):
    fake.faults.fail("chat.postMessage", "message_limit_exceeded")
    with pytest.raises(NeedsOperator):
        await outbox.post(1, "first", place, HELLO)
    fake.faults.fail("chat.postMessage", "something_new", times=None)
    with pytest.raises(SlackError, match="something_new"):
        await outbox.post(1, "second", place, HELLO)
    assert [bool(call.args["blocks"]) for call in fake.calls_to("chat.postMessage")] == [True, True, False]


async def test_an_edit_finds_its_post_and_outlasts_a_lost_reply(fake, restart, question, place):
    await die_at(
        fake.faults.hold("chat.postMessage", after_effect=True), restart().post(1, "ask", place, HELLO)
    )
    fake.faults.server_error("chat.update")
    await restart().edit(1, "ask", notice("Approved"))
    await restart().edit(1, "never posted", notice("Nothing"))
    assert [(message.text, message.buttons) for message in question.answers] == [("Approved", [])]


async def test_forgetting_a_run_spares_the_others(outbox, database, place):
    for run_id in (1, 2):
        await outbox.post(run_id, "note", place, HELLO)
    await database.write(lifetimes.delete_runs, [1])
    assert [bool(await database.read(posts.find_post, run_id, "note")) for run_id in (1, 2)] == [False, True]


async def test_a_whisper_goes_where_it_will_be_seen(outbox, analyst, question, place):
    await outbox.whisper(place, analyst.id, HELLO)
    await analyst.reply(question, "More")
    await outbox.whisper(place, analyst.id, HELLO, has_replies=True)
    assert [message.parent for message in analyst.ephemerals] == [None, question]
    assert not any(message.unfurled for message in analyst.ephemerals)


async def test_a_whisper_goes_by_dm_where_the_bot_cannot_post(fake, outbox, analyst):
    closed = fake.add_channel("closed", [analyst], kind="private", with_bot=False)
    await outbox.whisper(Place(closed.id), analyst.id, notice("Psst"))
    assert [message.text for message in analyst.dm_channel.messages] == ["Psst"]


@pytest.mark.parametrize("timers", [{"slack_patience": 0.5}], indirect=True)
async def test_a_whisper_gives_up_quietly(fake, outbox, analyst, place):
    fake.faults.outage = True
    await outbox.whisper(place, analyst.id, HELLO)
    assert not analyst.ephemerals


async def test_the_newest_status_lands_last(fake, outbox, question, place):
    hold = fake.faults.hold("agents.sessions.setStatus")
    first = asyncio.create_task(outbox.status(place, "processing", title="Revenue " * 50))
    await hold.reached()
    second = asyncio.create_task(outbox.status(place, "active"))
    await asyncio.sleep(0)
    hold.drop()
    await asyncio.gather(first, second)
    assert question.session.status == "active" and question.session.title.startswith("Revenue")


@pytest.mark.parametrize(("error", "calls"), [("feature_disabled", 1), ("not_authorized", 2)])
async def test_status_switches_off_only_where_the_workspace_lacks_it(fake, outbox, place, error, calls):
    fake.faults.fail("agents.sessions.setStatus", error)
    await outbox.status(place, "processing")
    await outbox.status(place, "active")
    assert len(fake.calls_to("agents.sessions.setStatus")) == calls


async def test_a_message_of_no_run_is_not_doubled_by_a_lost_reply(fake, outbox, analyst):
    fake.faults.lose_reply("chat.postMessage")
    posted = await outbox.say(Place(analyst.dm_channel.id), HELLO)
    assert [(message.ts, message.unfurled) for message in analyst.dm_channel.messages] == [(posted.ts, set())]
