import asyncio

import pytest

from bot.model import Step
from bot.render import progress
from bot.render.blocks import notice
from bot.slack.rate_limit import BURST
from tests.outbox.conftest import FRAME, die_at, numbered


def says(text, drawn=None):
    def draw(refused):
        if drawn is not None:
            drawn.append(text)
        return notice(text)

    return draw


def history(message):
    return [version.text for version in message.versions]


def edits(fake):
    return [call.args["text"] for call in fake.calls_to("chat.update")]


async def test_only_the_newest_state_is_drawn_and_only_a_change_is_sent(fake, outbox, question, place):
    drawn = []
    await outbox.progress.open(1, place, says("Start"))
    for text in ("One", "Two"):
        outbox.progress.update(1, says(text, drawn))
    await fake.until(lambda: question.answers[0].text == "Two")
    outbox.progress.update(1, says("Two", drawn))
    await fake.until(lambda: len(drawn) == 2)
    await outbox.progress.settle(1, says("Done"))
    assert drawn == ["Two", "Two"]
    assert history(question.answers[0]) == ["Start", "Two", "Done"]


@pytest.mark.parametrize("timers", [{"progress_interval": 3600}], indirect=True)
async def test_the_first_change_and_the_last_do_not_wait_for_the_interval(fake, outbox, question, place):
    await outbox.progress.open(1, place, says("Start"))
    outbox.progress.update(1, says("One"))
    await fake.until(lambda: question.answers[0].text == "One")
    outbox.progress.update(1, says("Two"))
    await asyncio.sleep(0.05)
    await outbox.progress.settle(1, says("Done"))
    assert history(question.answers[0]) == ["Start", "One", "Done"]


async def test_an_update_while_opening_is_shown_afterwards(fake, outbox, question, place):
    hold = fake.faults.hold("chat.postMessage")
    opening = asyncio.create_task(outbox.progress.open(1, place, says("Start")))
    await hold.reached()
    outbox.progress.update(1, says("One"))
    hold.release()
    await opening
    await fake.until(lambda: question.answers[0].text == "One")


@pytest.mark.parametrize("timers", [{"edit_spacing": 0.1}], indirect=True)
async def test_the_budget_goes_to_final_states_and_then_to_the_stalest(fake, client, outbox, place):
    outbox.replicas = 2
    for run_id in range(6):
        await outbox.progress.open(run_id, place, says("Start"))
    limiter = client.limiter("chat.update")
    for _ in range(BURST):
        await limiter.wait((0, 0))
    limiter.pause(0.5)
    for run_id in reversed(range(6)):
        outbox.progress.update(run_id, says(f"Step {run_id}"))
    await outbox.progress.settle(5, says("Done"))
    await fake.until(lambda: len(edits(fake)) == 6)
    assert edits(fake) == ["Done", *(f"Step {run_id}" for run_id in range(5))]
    first, *_, last = fake.calls_to("chat.update")
    assert last.at - first.at > 0.2 * (6 - BURST) - 0.15


async def test_reports_go_before_progress_in_a_limited_channel(fake, client, outbox, question, place):
    client.limiter("chat.postMessage", place.channel).pause(0.5)
    await asyncio.gather(
        outbox.progress.open(1, place, says("Start")), outbox.post_report(2, place, numbered(1), FRAME)
    )
    assert [message.text.split()[0] for message in question.answers] == ["w0", "Start"]


@pytest.mark.parametrize("dropped_first", [False, True])
async def test_an_edit_on_its_way_cannot_overtake_the_final_state(
    fake, outbox, question, place, dropped_first
):
    await outbox.progress.open(1, place, says("Start"))
    hold = fake.faults.hold("chat.update")
    outbox.progress.update(1, says("Slow"))
    await hold.reached()
    if dropped_first:
        outbox.progress.drop(1)
    settling = asyncio.create_task(outbox.progress.settle(1, says("Done")))
    await asyncio.sleep(0.05)
    outbox.progress.update(1, says("Late"))
    hold.release()
    await settling
    outbox.progress.update(1, says("Later"))
    await asyncio.sleep(0.05)
    assert history(question.answers[0]) == ["Start", "Slow", "Done"]


async def test_progress_carries_on_through_faults_and_a_restart(fake, restart, question, place):
    await restart().progress.open(1, place, says("Start"))
    fake.faults.server_error("chat.update")
    fake.faults.rate_limit("chat.update", 0.02)
    restart().progress.update(1, says("One"))
    await fake.until(lambda: question.answers[0].text == "One")
    await restart().progress.open(1, place, says("Start"))
    assert [history(message) for message in question.answers] == [["Start", "One"]]


@pytest.mark.parametrize("after_effect", [True, False])
async def test_settling_after_a_crash_in_the_post(fake, restart, question, place, after_effect):
    hold = fake.faults.hold("chat.postMessage", after_effect=after_effect)
    await die_at(hold, restart().progress.open(1, place, says("Start")))
    await restart().progress.settle(1, says("Done"))
    assert [message.text for message in question.answers] == ["Done"] * after_effect


async def test_a_late_opening_is_never_left_spinning(fake, restart, question, place):
    await restart().progress.settle(1, says("Done"))
    assert await restart().progress.open(1, place, says("Start")) is None
    hold = fake.faults.hold("chat.postMessage")
    elsewhere = asyncio.create_task(restart().progress.open(2, place, says("Start")))
    await hold.reached()
    await restart().progress.settle(2, says("Done"))
    hold.release()
    await elsewhere
    assert question.answers == []


@pytest.mark.parametrize("gone", ["message", "channel"])
async def test_settling_what_is_gone_does_nothing(fake, outbox, question, place, gone):
    await outbox.progress.open(1, place, says("Start"))
    [message] = question.answers
    message.deleted, question.channel.archived = gone == "message", gone == "channel"
    outbox.progress.update(1, says("One"))
    await fake.until(lambda: edits(fake))
    await outbox.progress.settle(1, says("Done"))
    assert history(message) == ["Start"]


async def test_a_refused_plan_is_not_tried_on_each_edit(fake, outbox, question, place):
    def working(title):
        return lambda refused: progress.working(1, [Step("s", "query", title)], refused=refused)

    fake.faults.refused_blocks = {"plan"}
    await outbox.progress.open(1, place, working("First"))
    outbox.progress.update(1, working("Second"))
    await fake.until(lambda: "Second" in question.answers[0].text)
    assert sum(bool(call.error) for call in fake.calls) == 1
    assert "Stop" in question.answers[0].buttons


async def test_nothing_is_kept_of_a_finished_run(fake, outbox, place):
    for run_id in (1, 2):
        await outbox.progress.open(run_id, place, says("Start"))
        outbox.progress.update(run_id, says("One"))
    await outbox.progress.settle(1, says("Done"))
    outbox.progress.drop(2)
    await outbox.progress.open(1, place, says("Start"))
    outbox.progress.update(1, says("Late"))
    await fake.until(lambda: not outbox.progress._states and not outbox.progress._editors)
