"""Who gets each method's calls when there are too few."""

import asyncio

import pytest

from bot.sandbox.databricks import Answer, Pause
from bot.slack.budget import Budget
from bot.slack.directory import Standing
from bot.urgency import Urgency, no_sooner_than
from tests.helpers.questions import Talk
from tests.helpers.waiting import eventually
from tests.helpers.world import World

HOUR = 3600
with_budgets = pytest.mark.parametrize("timers", [{"slack_minute": HOUR}], indirect=True)


def start(level, work):
    with no_sooner_than(level):
        return asyncio.ensure_future(work)


async def let_through(budget, level, count):
    tasks = [start(level, budget.spend()) for _ in range(count)]
    await asyncio.sleep(0.01)
    return sum(not task.cancel() for task in tasks)


async def test_a_share_is_held_back_for_people_and_replicas_divide_the_whole():
    budget = Budget("users.info", HOUR)
    assert [await let_through(budget, level, 200) for level in reversed(Urgency)] == [10, 70, 20]
    (shared := Budget("users.info", HOUR)).share_among(4)
    assert await let_through(shared, Urgency.NOW, 200) == 25


async def test_calls_come_back_after_a_minute_to_the_most_urgent_first():
    budget, order = Budget("users.info", 0.3), []

    async def spend(level):
        await budget.spend()
        order.append(level)

    await let_through(budget, Urgency.NOW, 100)
    await asyncio.gather(*(start(level, spend(level)) for level in reversed(Urgency)))
    assert order == list(Urgency)


@with_budgets
async def test_a_person_does_not_wait_for_the_clocks_look_up_of_them(fake, directory):
    people = [fake.add_person(f"Owner {number}") for number in range(30)]
    queued = [start(Urgency.LATER, directory.person(person.id)) for person in people]
    await fake.until(lambda: len(fake.calls_to("users.info")) == 10)
    assert (await directory.person(people[-1].id)).name == "Owner 29"
    assert sum(task.cancel() for task in queued) >= 20


@with_budgets
async def test_a_queue_of_look_ups_makes_the_clock_use_a_listing_that_events_correct(fake, directory):
    people = [fake.add_person(f"Owner {number}") for number in range(500)]
    queued = [start(Urgency.LATER, directory.person(person.id)) for person in people[:11]]
    await fake.until(lambda: len(fake.calls_to("users.info")) == 10)
    with no_sooner_than(Urgency.LATER):
        assert {await directory.standing(person.id) for person in people[11:]} == {Standing.MEMBER}
    assert (len(fake.calls_to("users.list")), len(fake.calls_to("users.info"))) == (1, 10)

    people[-1].deleted = True
    directory.apply({"type": "user_change", "user": fake.profile(people[-1])})
    checking = start(Urgency.LATER, directory.standing(people[-1].id))
    assert await directory.standing(people[-1].id) is Standing.GONE
    assert checking.cancel()  # It was waiting to ask Slack, too.
    queued[-1].cancel()


@pytest.mark.parametrize("timers", [{"quick_listing": 0.01}], indirect=True)
async def test_a_channel_of_fifty_does_not_wait_for_a_long_listing(fake, directory):
    fake.faults.hold("users.list")
    people = [fake.add_person(f"Member {number}") for number in range(50)]
    assert not await directory.has_outsider(fake.add_channel("clean", people).id)
    assert await directory.has_outsider(
        fake.add_channel("mixed", [*people, fake.add_person("G", "guest")]).id
    )
    fake.faults.clear()


@pytest.mark.slow
async def test_no_spinner_starts_that_the_budget_could_not_end(tmp_path):
    async with World(tmp_path, rate_limits=True) as world:
        await world.start_bot(timers={"slack_minute": 60, "progress_interval": 60})
        talk, pause = Talk(world), Pause()
        people = [world.person() for _ in range(30)]
        questions = [await person.dm(talk.word(pause, Answer("Done."))) for person in people]
        await eventually(lambda: len(world.databricks.questions) == 30, 30)
        pause.release()
        for question in questions:
            await talk.report(question)
        await eventually(lambda: all(each.session.status == "active" for each in questions if each.session))
    statuses = [question.session.status for question in questions if question.session]
    assert 15 <= len(statuses) <= 25 and set(statuses) == {"active"}
    assert not any(call.error for call in world.slack.calls_to("agents.sessions.setStatus"))


async def test_a_spinner_that_slack_held_up_does_not_start_after_the_report(talk, world):
    world.slack.faults.rate_limit("agents.sessions.setStatus", 2, when=talk.here)
    question, _ = await talk.answered(Answer("Seven."))
    reported = len(world.slack.calls_to("agents.sessions.setStatus"))
    await world.slack.until(lambda: question.session and question.session.status == "active")
    later = world.slack.calls_to("agents.sessions.setStatus")[reported:]
    assert "processing" not in [
        call.args["status"] for call in later if talk.here(call.args) and not call.error
    ]
