"""kill -9 and SIGTERM, at each moment that matters."""

import asyncio
import signal
import time

import pytest

from bot.sandbox.databricks import Answer, Pause, Query, Thought
from tests.helpers.database import locked
from tests.helpers.questions import Question, prose, under_way
from tests.helpers.world import files_in, holding


def _progress_in(channel):
    return lambda call: call["channel"] == channel.id and holding("Stop")(call)


def _in_its_channel(question):
    return lambda call: call["channel"] == question.message.channel.id


async def test_a_kill_at_any_stage_costs_no_answer_and_doubles_none(new_world):
    bot, faults = await new_world.start_bot(), new_world.slack.faults
    streaming = await under_way(new_world)
    waiting = await Question(new_world, person=streaming.person).ask(streaming.message)
    await waiting.shows("Waiting for the previous question")
    [progress, _] = streaming.replies

    openings, caught, holds = [], [], []
    for after_effect in (False, True):
        opening = Question(new_world, pause := Pause())
        channel = new_world.channel(opening.person)
        holds += [faults.hold("chat.postMessage", after_effect=after_effect, when=_progress_in(channel))]
        await opening.ask(channel)
        await holds[-1].reached()
        pause.release()
        await opening.shows(f"{opening.word}part0")  # It does not wait for progress.
        openings += [opening]
        for part in (0, 1, 2):
            posting = Question(new_world, parts=3)
            text = f"{posting.word}part{part}"
            holds += [faults.hold("chat.postMessage", after_effect=after_effect, when=holding(text))]
            caught += [await posting.ask()]
        settling = await under_way(new_world)
        holds += [faults.hold("chat.delete", after_effect=after_effect, when=_in_its_channel(settling))]
        settling.pause.release()
        caught += [settling]
    await asyncio.gather(*(hold.reached() for hold in holds))

    await bot.stop()
    faults.clear()
    await bot.start()
    streaming.pause.release()
    for each in (streaming, waiting, *openings, *caught):
        await each.answered()
        assert len(each.asked) == 1
    assert progress.deleted
    assert [len(each.replies) for each in caught] == [each.parts for each in caught]
    assert waiting.asked[0].conversation == streaming.asked[0].conversation


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "after_effect"),
    [("upload", False), ("files.completeUploadExternal", False), ("files.completeUploadExternal", True)],
)
async def test_a_kill_during_an_upload_leaves_one_file(new_world, method, after_effect):
    bot, query = await new_world.start_bot(), Query(rows=[[4242], [7]])
    hold = new_world.slack.faults.hold(method, after_effect=after_effect)
    question = await Question(new_world, query, chunks=[query]).ask()
    await hold.reached()
    await bot.stop()
    hold.drop()
    await bot.start()
    await new_world.slack.until(lambda: '"finished"' in bot.log and files_in(question.message))
    await question.answered()
    [file] = files_in(question.message)
    assert "4242" in file.text


async def test_an_event_is_not_acknowledged_until_it_is_stored(new_world):
    bot, question = await new_world.start_bot(), Question(new_world)
    with locked(bot.database_url):
        await question.ask()
        assert not any(delivery.acked for delivery in question.message.deliveries)
        await bot.stop()
    await bot.start()
    await question.answered()
    assert len(question.asked) == 1


async def test_when_the_thread_cannot_be_read_back_a_double_beats_a_loss(new_world):
    bot, question = await new_world.start_bot(), Question(new_world)
    hold = new_world.slack.faults.hold(
        "chat.postMessage", after_effect=True, when=holding(f"{question.word}part0")
    )
    await question.ask()
    await hold.reached()
    new_world.slack.faults.fail("conversations.replies", "missing_scope", times=None)
    await bot.restart()
    await new_world.slack.until(lambda: question.parts_shown == [0, 0])


async def test_before_the_ids_are_known_only_a_first_question_is_asked_again(new_world):
    bot, pauses = await new_world.start_bot(), [Pause(early=True), Pause(early=True)]
    earlier = await Question(new_world).ask()
    await earlier.answered()
    follow_up = await Question(new_world, pauses[0], person=earlier.person).ask(earlier.message)
    first = await Question(new_world, pauses[1]).ask()
    await asyncio.gather(*(pause.reached() for pause in pauses))
    await bot.restart()
    await new_world.databricks.until(lambda: len(first.asked) == 2)
    for pause in pauses:
        pause.release()
    await first.answered()
    await follow_up.answered()
    assert len(follow_up.asked) == 1
    assert earlier.parts_shown == [0]


async def test_the_previous_report_is_not_taken_for_a_repeated_question_that_never_arrived(new_world):
    bot, pause = await new_world.start_bot(), Pause()
    question = Question(new_world)
    await (await question.ask()).answered()
    second = Question(new_world)
    new_world.databricks.script(f"{question.word}?", Thought("Counting"), Answer(prose(second.word)))
    new_world.databricks.faults.hold("/responses", pause=pause)
    second.message = await question.person.mention(question.message, f"{question.word}?")
    await pause.reached()
    await bot.restart()
    await second.answered()
    assert question.parts_shown == [0]
    assert len(question.asked) == 2


@pytest.mark.parametrize("how", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
async def test_a_signal_ends_the_process_promptly_with_nothing_lost(new_world, how):
    bot, posting = await new_world.start_bot(), Question(new_world, parts=3)
    streaming = await under_way(new_world)
    hold = new_world.slack.faults.hold("chat.postMessage", when=holding(f"{posting.word}part1"))
    await posting.ask()
    await hold.reached()
    began = time.monotonic()
    await bot.stop(how)
    assert (bot.process.returncode, time.monotonic() - began < 10) == (0, True)
    hold.drop()
    streaming.pause.release()
    await bot.start()
    for each in (streaming, posting):
        await each.answered()
        assert len(each.asked) == 1
    assert not new_world.databricks.cancels
