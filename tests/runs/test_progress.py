"""The progress message, and Stop."""

import re

import pytest

from bot.sandbox.databricks import Answer, Fail, Parallel, Pause, Query, Thought
from tests.helpers.questions import Talk, regions


def tasks(message):
    return {task["title"]: task["status"] for task in message.content.parts("task_card")}


async def running(talk):
    question = await talk.ask(regions(hold=(pause := Pause())), Answer("Too late."))
    return question, await talk.sees(question, "Orders by region"), pause


async def test_one_message_follows_the_run_and_settles_to_a_line(talk):
    start, thinking, slow = Pause(early=True), Pause(), Pause()
    queries = Parallel(regions(hold=slow), Query("Returns", rows=[[918273]]))
    question = await talk.ask(start, Thought("Looking at orders."), thinking, queries, Answer("Done."))
    progress = await talk.sees(question, "Working on it")
    assert progress.buttons == ["Stop"]
    start.release()
    await talk.until(lambda: progress.blocks[0]["title"] == "Looking at orders.")
    assert "Looking at orders." not in tasks(progress)
    thinking.release()
    await talk.until(lambda: tasks(progress).get("Returns · 1 row") == "complete")
    assert tasks(progress)["Orders by region"] == "in_progress"
    assert progress.blocks[0]["title"] == "Orders by region"
    slow.release()
    await talk.until(lambda: re.fullmatch(r"✓ Answered in \d+ s · 2 queries", progress.text))
    assert question.answers[:2] == [progress, await talk.report(question)]
    assert not any("918" in version.text for version in progress.versions)


async def test_a_run_of_51_steps_still_updates(talk):
    steps = [Query(f"Query {number}") for number in range(50)]
    question = await talk.ask(*steps, Query("The last", hold=(pause := Pause())), Answer("Done."))
    assert "earlier steps" in (await talk.sees(question, "The last")).text
    pause.release()
    await talk.sees(question, "51 queries")


async def test_steps_can_neither_notify_nor_unfurl(talk):
    thought = Thought("See https://a.example/x for <!channel> @here")
    question = await talk.ask(thought, Query("<!here> orders", hold=(pause := Pause())), Answer("Done."))
    progress = await talk.sees(question, "orders")
    assert not progress.mentions | progress.unfurled
    pause.release()


@pytest.mark.parametrize("how", ["button", "admin", "slack", "typed"])
async def test_stop_cancels_the_run_at_databricks(world, how):
    talk = Talk(world, admin := world.person("Admin", "admin"))
    question, progress, pause = await running(talk)
    if how == "slack":
        await talk.until(lambda: question.session)
        await talk.analyst.stop_agent(question)
    elif how == "typed":
        await talk.analyst.reply(question, "Stop!")
    else:
        await (admin if how == "admin" else talk.analyst).click(progress, "Stop")
    await talk.until(
        lambda: progress.text.startswith("Stopped after") and question.session.status == "active"
    )
    assert talk.asked(question) in world.databricks.cancels
    assert not progress.buttons
    pause.release()
    assert (await talk.flush(question)).history == [talk.asked(question).text]
    assert "Too late." not in world.slack.ever_shown(talk.channel)


async def test_a_colleague_cannot_stop_a_run(talk):
    question, progress, pause = await running(talk)
    await talk.until(lambda: question.session)
    await talk.colleague.click(progress, "Stop")
    await talk.colleague.stop_agent(question)
    await talk.colleague.reply(question, "stop")
    await talk.until(lambda: len(talk.colleague.ephemerals) == 2)
    assert all("Only the person who asked" in notice.text for notice in talk.colleague.ephemerals)
    pause.release()
    await talk.report(question)


async def test_a_waiting_question_can_be_stopped_alone(talk):
    question, _, pause = await running(talk)
    await talk.analyst.reply(question, "never asked")
    waiting = await talk.sees(question, "Waiting for the previous")
    await talk.analyst.click(waiting, "Stop")
    await talk.until(lambda: waiting.text.startswith("Stopped"))
    pause.release()
    await talk.report(question)
    assert len((await talk.flush(question)).history) == 1


async def test_a_failure_leaves_nothing_spinning(talk):
    question = await talk.ask(Query(answered=False), Fail("timeout"))
    assert not tasks(await talk.sees(question, "✗ No answer after"))
    await talk.until(lambda: not question.session or question.session.status == "active")


async def test_the_report_does_not_wait_for_progress(talk, world):
    edit = world.slack.faults.hold("chat.update", when=talk.here)
    question = await talk.ask(regions(hold=(pause := Pause())), Answer("Done."))
    await talk.until(lambda: edit.args or any("Orders" in m.text for m in question.answers))
    pause.release()
    await talk.report(question)
    edit.release()
    await talk.sees(question, "✓ Answered")
