"""Runs that end together take turns, and one that is stuck holds up nobody for long."""

import asyncio

from bot.runs.backlog import Backlog
from bot.urgency import Urgency, no_sooner_than

NEVER = 3_600


async def hold(backlog: Backlog, started: asyncio.Queue[int], number: int, end: asyncio.Event) -> None:
    async with backlog.turn():
        started.put_nowait(number)
        await end.wait()


async def test_only_so_many_have_a_turn_and_the_rest_follow_in_order():
    backlog, started = Backlog(NEVER, at_once=2), asyncio.Queue[int]()
    ends = [asyncio.Event() for _ in range(4)]
    async with asyncio.TaskGroup() as group:
        for number, end in enumerate(ends):
            group.create_task(hold(backlog, started, number, end))
        assert [await started.get(), await started.get()] == [0, 1]
        assert started.empty()
        assert not backlog.has_room
        ends[1].set()
        assert await started.get() == 2
        assert started.empty()
        for end in ends:
            end.set()
    assert backlog.has_room


async def test_a_turn_lapses_and_is_given_back_only_once():
    backlog, started, end = Backlog(0, at_once=1), asyncio.Queue[int](), asyncio.Event()
    async with asyncio.TaskGroup() as group:
        for number in range(3):
            group.create_task(hold(backlog, started, number, end))
        assert [await started.get() for _ in range(3)] == [0, 1, 2]
        end.set()
    async with backlog.turn():
        assert not backlog.has_room


async def test_a_person_does_not_wait_behind_the_clocks_runs():
    backlog, started, end = Backlog(NEVER, at_once=1), asyncio.Queue[int](), asyncio.Event()
    async with asyncio.TaskGroup() as group:
        with no_sooner_than(Urgency.LATER):
            for number in range(2):
                group.create_task(hold(backlog, started, number, end))
        group.create_task(hold(backlog, started, 2, end))
        assert [await started.get(), await started.get()] == [0, 2]
        end.set()
