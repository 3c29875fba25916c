"""The progress message, and Stop."""

import re

import pytest

from bot.sandbox.databricks import Answer, Fail, Parallel, Pause, Query, Thought
from tests.helpers.questions import Talk, regions
from tests.helpers.waiting import eventually


def tasks(message):
    return {task["title"]: task["status"] for task in message.content.parts("task_card")}


async def running(talk):
    question = await talk.ask(regions(hold=(pause := Pause())), Answer("Too late."))
    return question, await talk.sees(question, "Orders by region"), pause


async def test_one_message_follows_the_run_and_makes_way_for_the_report(talk):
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
    await talk.until(lambda: progress.deleted)
    assert question.answers == [await talk.report(question)]
    assert not any("918" in version.text for version in progress.versions)


@pytest.mark.parametrize("error", ["cant_delete_message", "compliance_exports_prevent_deletion"])
async def test_progress_that_slack_will_not_delete_settles_to_a_line(talk, world, error):
    world.slack.faults.fail("chat.delete", error, when=talk.here)
    _, progress, pause = await running(talk)
    pause.release()
    await talk.until(lambda: re.fullmatch(r"✓ Answered in \d+ s · 1 query", progress.text))


async def test_progress_that_is_still_waiting_for_slack_is_never_posted_after_the_report(talk, world):
    def is_progress(arguments):
        return talk.here(arguments) and "Stop" in str(arguments)

    world.slack.faults.fail("chat.postMessage", "external_channel_migrating", times=None, when=is_progress)
    question, report = await talk.answered()
    await talk.until(lambda: question.session and question.session.status == "active")
    await eventually(
        lambda: world.sql("SELECT 1 FROM gb_runs WHERE report_ts = :ts AND state = 'done'", ts=report.ts)
    )
    assert question.children == [report]


async def test_a_run_of_51_steps_still_updates(talk):
    steps = [Query(f"Query {number}") for number in range(50)]
    question = await talk.ask(*steps, Query("The last", hold=(pause := Pause())), Answer("Done."))
    assert "earlier steps" in (await talk.sees(question, "The last")).text
    pause.release()
    await talk.sees(question, "Done.")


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
    assert (question.answers, progress.buttons) == ([progress], ["Retry"])
    pause.release()
    assert (await talk.flush(question)).history == [talk.asked(question).text]
    assert "Too late." not in world.slack.ever_shown(talk.channel)


async def test_a_colleague_cannot_stop_a_run(talk):
    question, progress, pause = await running(talk)
    await talk.until(lambda: question.session)
    await talk.colleague.click(progress, "Stop")
    await talk.colleague.stop_agent(question)
    await talk.colleague.reply(question, "stop")
    await talk.until(lambda: len(talk.colleague.ephemerals) == 3)
    assert all("Only the person who asked" in notice.text for notice in talk.colleague.ephemerals)
    pause.release()
    await talk.report(question)


async def test_a_waiting_question_can_be_stopped_alone(talk):
    question, _, pause = await running(talk)
    await talk.analyst.reply(question, "never asked?")
    waiting = await talk.sees(question, "Waiting for the previous")
    await talk.analyst.click(waiting, "Stop")
    await talk.until(lambda: waiting.text.startswith("Stopped"))
    pause.release()
    await talk.report(question)
    assert len((await talk.flush(question)).history) == 1


async def test_a_failure_leaves_one_message_and_nothing_spinning(talk):
    question = await talk.ask(Query(answered=False), Fail("timeout"))
    failure = await talk.until(lambda: next((m for m in question.answers if "Retry" in m.buttons), None))
    await talk.until(lambda: question.answers == [failure])
    await talk.until(lambda: not question.session or question.session.status == "active")


async def test_the_report_does_not_wait_for_progress(talk, world):
    edit = world.slack.faults.hold("chat.update", when=talk.here)
    question = await talk.ask(regions(hold=(pause := Pause())), Answer("Done."))
    await talk.until(lambda: edit.args or any("Orders" in m.text for m in question.answers))
    pause.release()
    report = await talk.report(question)
    edit.release()
    await talk.until(lambda: question.answers == [report])
