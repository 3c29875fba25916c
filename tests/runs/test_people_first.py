"""A person never waits behind the clock, and the clock's questions are all answered."""

import asyncio
from contextlib import AsyncExitStack

from bot.runs.slots import Slots
from bot.sandbox.databricks import Answer, Pause
from tests.features.schedules.support import digests, ended, scheduled
from tests.helpers.questions import Question, under_way
from tests.helpers.steps import TICK, make_due
from tests.helpers.waiting import eventually


async def test_schedules_leave_half_of_the_slots_and_all_of_the_backlog_to_people(new_world):
    world, pause = new_world, Pause()
    await world.start_bot(timers=TICK, GENIEBOT_MAX_RUNS=4, GENIEBOT_MAX_BACKLOG=4)
    words = [world.script(pause, Answer(f"Store {number} sold 7.")) for number in range(5)]
    owner, channel = await scheduled(world, *words)
    make_due(world, owner)
    await eventually(lambda: pause.arrivals == 2)

    people = [await under_way(world) for _ in range(2)]
    for each in people:
        assert "Waiting" not in world.slack.ever_shown(each.message.channel)
    stopped, last = await Question(world).ask(), await Question(world, held := Pause()).ask()
    for each in (stopped, last):
        await each.shows("Waiting for its turn")
    await stopped.person.click(stopped.replies[0], "Stop")
    await stopped.shows("Stopped")
    assert pause.arrivals == 2
    assert not last.asked

    # People now keep more than half of the slots busy, and the schedule is delivered all the same.
    pause.release()
    await held.reached()
    await ended(world, owner, 5)
    assert [len(digest.replies) for digest in digests(owner, channel)] == [5]
    assert sum(world.databricks.asked(word)[0].at < last.asked[0].at for word in words) <= 3
    assert not stopped.asked


async def test_a_freed_slot_goes_to_a_person_and_a_wait_that_is_given_up_takes_none():
    slots, order = Slots(1), []

    async def take(name, is_by_clock):
        async with slots.one(is_by_clock=is_by_clock):
            order.append(name)

    async with AsyncExitStack() as stack:
        assert not await stack.enter_async_context(slots.one(is_by_clock=True))
        names = {"clock": True, "gone": False, "first": False, "second": False}
        tasks = [asyncio.create_task(take(*each)) for each in names.items()]
        await asyncio.sleep(0)
        tasks[1].cancel()
    await asyncio.wait(tasks, timeout=5)
    assert order == ["first", "second", "clock"]
