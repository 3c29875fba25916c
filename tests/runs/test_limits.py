"""Slack's rate limits, and fairness among askers."""

import asyncio
import itertools
import time

import pytest

from bot.sandbox.databricks import Pause, Query, Sleep, Thought
from bot.sandbox.slack import Timing
from tests.helpers.questions import Question, under_way
from tests.helpers.waiting import eventually
from tests.helpers.world import World, files_in, holding


async def test_past_the_cap_questions_wait_and_past_the_limits_they_are_refused(new_world):
    await new_world.start_bot(GENIEBOT_MAX_RUNS=1, GENIEBOT_MAX_BACKLOG=6)
    first = await under_way(new_world)
    person = first.person
    waiting = [await Question(new_world, person=person).ask() for _ in range(4)]
    sixth = await Question(new_world, person=person).ask()
    await new_world.sees(person, sixth.message.channel, "still working on 5 of your questions")
    waiting.append(await Question(new_world).ask())
    seventh = await Question(new_world).ask()
    await new_world.sees(seventh.person, seventh.message.channel, "too many questions waiting")
    for each in waiting:
        await each.shows("Waiting for its turn")
    assert len(new_world.databricks.questions) == 1

    first.pause.release()
    for each in (first, *waiting):
        await each.answered()
        assert len(each.replies) == 1
    assert not sixth.asked + seventh.asked


async def test_after_a_429_the_channel_waits_and_reports_go_before_progress(new_world):
    await new_world.start_bot()
    slack, person = new_world.slack, new_world.person()
    channel = new_world.channel(person)
    running = await under_way(new_world, where=channel, person=person)
    slack.faults.rate_limit("chat.postMessage", 4, when=holding(channel.id))
    new = await Question(new_world, pause := Pause(), person=person).ask(channel)
    refused = await slack.until(lambda: next((c for c in slack.calls if c.error == "ratelimited"), None))
    running.pause.release()
    elsewhere = await Question(new_world).ask()
    await elsewhere.answered()
    await running.answered()
    await new.shows("Working")
    report = running.replies[-1]
    assert elsewhere.replies[-1].ts < report.ts < new.replies[0].ts
    assert report.versions[0].at >= refused.at + 4
    pause.release()
    await new.answered()


async def test_questions_are_paced(new_world):
    await new_world.start_bot(GENIEBOT_QUESTIONS_PER_MINUTE=60)
    began = time.monotonic()
    for each in [await Question(new_world).ask() for _ in range(3)]:
        await each.answered()
    assert all(question.at >= began + turn for turn, question in enumerate(new_world.databricks.questions))


@pytest.mark.slow
async def test_a_hundred_runs_share_the_edit_budget_and_no_report_waits_for_it(tmp_path):
    # Slack's clock and the bot's both run five times as fast as real ones.
    spacing, interval = 1.2 / 5, 3 / 5
    async with World(tmp_path, rate_limits=True, timing=Timing(minute=12)) as world:
        timers = {"edit_spacing": spacing, "post_spacing": 1 / 5, "progress_interval": interval}
        await world.start_bot(timers=timers, GENIEBOT_MAX_RUNS=100)
        slack, person, pause = world.slack, world.person(), Pause()
        people = [person, *(world.person() for _ in range(19))]
        channels = [world.channel(each) for each in people]
        steps = [step for n in range(40) for step in (Thought(f"Step {n}"), Sleep(0.25))]
        cases = [Question(world, *steps, pause, person=people[n % 20]) for n in range(100)]
        await asyncio.gather(*(each.ask(channels[n % 20]) for n, each in enumerate(cases)))
        await eventually(lambda: all(each.replies for each in cases), 60)
        before_all_showed = len(slack.calls_to("chat.update"))
        await eventually(lambda: pause.arrivals == 100, 60)
        await eventually(lambda: len(slack.calls_to("chat.update")) > before_all_showed + 35, 60)
        released = time.monotonic()
        pause.release()
        for each in cases:
            await each.answered(60)

    edits = slack.calls_to("chat.update")
    assert all(later.at - edit.at > 40 * spacing for edit, later in zip(edits, edits[50:], strict=False))
    assert sum(edit.error is not None for edit in edits) <= 5
    shown = [edit for edit in edits if edit.at < released and not edit.error]
    assert len(shown) > 30
    for each in cases:
        mine = [edit.at for edit in shown if edit.args["ts"] == each.message.children[0].ts]
        assert all(later - earlier >= interval for earlier, later in itertools.pairwise(mine))
    # The stalest go first, so no message gets a second turn while most still wait for their first.
    turns = [edit for edit in edits[before_all_showed:] if not edit.error][:30]
    assert len({edit.args["ts"] for edit in turns}) >= 25
    assert [len(each.replies) for each in cases] == [1] * 100


async def test_a_429_on_an_upload_is_waited_out(new_world):
    await new_world.start_bot()
    new_world.slack.faults.rate_limit("upload")
    question = await Question(new_world, query := Query(rows=[[7], [8]]), chunks=[query]).ask()
    assert len(await new_world.slack.until(lambda: files_in(question.message))) == 1
