"""A progress message whose poster was killed before it could record the ts."""

from functools import partial

import pytest

from bot.model import Stopped
from bot.render import progress
from bot.render.blocks import notice
from bot.store import posts
from tests.outbox.conftest import die_at


def working(refused, also_refused=frozenset()):
    return progress.working(1, (), refused=refused | also_refused)


async def post_and_die(fake, outbox, place, draw=working):
    await die_at(
        fake.faults.hold("chat.postMessage", after_effect=True), outbox.progress.open(1, place, draw)
    )


@pytest.mark.parametrize("refused", [set(), {"actions"}, {"*"}])
async def test_one_that_the_settler_missed_is_deleted(fake, restart, database, question, place, refused):
    await post_and_die(fake, restart(), place, partial(working, also_refused=refused))
    assert len(question.answers) == 1
    await database.write(posts.close_post, 1, "progress")
    assert await restart().progress.open(1, place, working) is None
    assert question.answers == []


async def test_one_that_the_settler_found_stays(fake, restart, question, place):
    await post_and_die(fake, restart(), place)
    stopped = partial(progress.settled, Stopped(), queries=0, seconds=3, run_id=1)
    await restart().progress.settle(1, lambda refused: stopped(refused=refused))
    await restart().progress.open(1, place, working)
    assert ["Stopped" in message.text for message in question.answers] == [True]


async def test_an_update_finds_it_and_records_it(fake, restart, database, question, place):
    await post_and_die(fake, restart(), place)
    restart().progress.update(1, lambda refused: notice("Counting"))
    await fake.until(lambda: question.answers[0].text == "Counting")
    assert (await database.read(posts.find_post, 1, "progress")).ts == question.answers[0].ts
