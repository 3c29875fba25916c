"""Several processes on one PostgreSQL."""

import asyncio
import json
import signal
import time
from contextlib import closing

import pytest

from bot.runs.replicas import FencedDatabase, SharedReplica
from bot.sandbox.databricks import Answer, Pause, Sleep, Thought
from bot.store import controls
from bot.store.connections import open_engine
from bot.store.database import Database
from bot.store.migrate import migrate
from bot.timers import Timers
from tests.helpers.database import locked, sql
from tests.helpers.questions import Question, under_way
from tests.helpers.waiting import eventually
from tests.helpers.world import holding, showing

pytestmark = pytest.mark.postgres

LEASE = {"heartbeat": 0.3, "replica_expiry": 4}


@pytest.fixture
async def url(postgres):
    return await postgres.database()


def replica(world, url, **options):
    """Set a replica up as if on a machine of its own, so that only its lease tells of its death."""
    (folder := world.folder / f"machine-{len(world.bots)}").mkdir()
    return world.add_bot(**({"timers": LEASE, "TMPDIR": folder, "GENIEBOT_DATABASE_URL": url} | options))


@pytest.mark.parametrize("http", [False, True])
async def test_replicas_start_together_and_any_takes_any_event(new_world, url, http):
    await asyncio.gather(*[replica(new_world, url, http=http, timers={}).start() for _ in range(3)])
    new_world.slack.faults.repeat_events = 2
    first = await Question(new_world).ask()
    thread = [first, *[await Question(new_world, person=first.person).ask(first.message) for _ in range(4)]]
    for each in thread:
        await each.shows(f"{each.word}part0")
    for each in thread:
        await each.answered()
    assert [asked.text for asked in new_world.databricks.questions] == [f"{each.word}?" for each in thread]
    assert len({asked.conversation for asked in new_world.databricks.questions}) == 1


async def test_two_replicas_that_begin_one_thread_at_once_give_it_one_conversation(new_world, url):
    await asyncio.gather(*[replica(new_world, url, http=True, timers={}).start() for _ in range(2)])
    person, urls = new_world.person(), new_world.slack.sender.urls
    thread = await person.say(new_world.channel(person), "About revenue")
    word, asking = new_world.script(Answer("Done.")), []
    waiting = "SELECT 1 FROM pg_locks WHERE relation = 'gb_threads'::regclass AND NOT granted"
    with locked(url, "LOCK TABLE gb_threads IN EXCLUSIVE MODE"):  # Both look, and neither can add.
        for address in list(urls):
            new_world.slack.use_http(address)
            asking.append(asyncio.create_task(person.mention(thread, word)))
            await eventually(lambda: len(sql(url, waiting)) >= len(asking))
    await asyncio.gather(*asking)
    await new_world.slack.until(lambda: len(showing(person, thread, "Done.")) == 2)
    assert len({asked.conversation for asked in new_world.databricks.questions}) == 1


async def test_a_write_that_outlasts_the_lease_takes_effect_only_once_it_is_renewed(url):
    engine = open_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    await asyncio.to_thread(migrate, engine)
    with closing(Database(engine)) as unfenced:
        me = SharedReplica(unfenced, Timers(replica_expiry=1))
        attempts = []

        def change(connection):
            attempts.append(controls.claim(connection, "once"))
            while len(attempts) == 1 and me.has_lease:
                time.sleep(0.01)

        with closing(FencedDatabase(engine, me, retry_after=1)) as database:
            await me.join()
            writing = asyncio.create_task(database.write(change))
            await eventually(lambda: not me.has_lease and engine.pool.checkedout() == 0)
            assert (writing.done(), sql(url, "SELECT name FROM gb_marks")) == (False, [])
            while not writing.done():
                await me.beat()
            await me.leave()
    assert sql(url, "SELECT name FROM gb_marks") == [("once",)]


async def test_stop_reaches_the_replica_that_has_the_run(new_world, url):
    await replica(new_world, url).start()
    question = await under_way(new_world)
    await replica(new_world, url).start()
    new_world.slack.sender.pick = lambda sockets: sockets[-1]
    await question.person.click(question.message, "Stop")
    await question.shows("Stopped after")
    assert new_world.databricks.cancels == question.asked


async def test_with_default_timers_a_dead_replicas_run_moves_within_30_seconds(new_world, url):
    doomed = await replica(new_world, url, GENIEBOT_TIMERS=None).start()
    question = await under_way(new_world)
    await replica(new_world, url, GENIEBOT_TIMERS=None).start()
    await doomed.stop()
    killed = time.monotonic()
    question.pause.release()
    await question.answered(40)
    assert 15 < question.replies[-1].versions[0].at - killed < 30
    assert (len(question.replies), len(question.asked)) == (1, 1)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
async def test_a_death_that_is_certain_is_not_waited_out(new_world, url, how):
    # A kill is seen through the lock file of a shared machine; a clean exit, from anywhere.
    options = {"timers": {"heartbeat": 0.3, "replica_expiry": 600}}
    options |= {"TMPDIR": new_world.folder} if how == signal.SIGKILL else {}
    doomed = await replica(new_world, url, **options).start()
    question = await under_way(new_world)
    await replica(new_world, url, **options).start()
    await doomed.stop(how)
    question.pause.release()
    await question.answered()


async def test_a_run_left_long_ago_by_a_clean_exit_is_still_taken_up(new_world, url):
    bot = await replica(new_world, url).start()
    question = await under_way(new_world)
    await bot.stop(signal.SIGTERM)
    sql(url, "UPDATE gb_replicas SET seen_at = seen_at - 86400")
    question.pause.release()
    await bot.start()
    await question.answered()
    await eventually(lambda: len(sql(url, "SELECT * FROM gb_replicas")) == 1)


async def test_a_frozen_replica_that_wakes_sends_nothing_more_and_rejoins(new_world, url):
    frozen, slack = await replica(new_world, url).start(), new_world.slack
    streaming, posting = await under_way(new_world), Question(new_world, parts=3)
    hold = slack.faults.hold("chat.postMessage", after_effect=True, when=holding(f"{posting.word}part0"))
    await posting.ask()
    await hold.reached()
    other = await replica(new_world, url).start()
    frozen.process.send_signal(signal.SIGSTOP)
    hold.release()
    streaming.pause.release()
    for each in (streaming, posting):
        await each.answered()
    await eventually(lambda: other.log.count('"finished"') == 2)

    calls = len(slack.calls)
    frozen.process.send_signal(signal.SIGCONT)
    await eventually(lambda: frozen.log.count('"Ready"') == 2)
    assert not [
        call for call in slack.calls[calls:] if call.method.startswith(("chat.", "agents.", "files."))
    ]
    assert len(new_world.databricks.questions) == 2
    await other.stop(signal.SIGTERM)
    await (await Question(new_world).ask()).answered()


async def test_replicas_divide_the_edit_budget(new_world, url):
    timers = LEASE | {"edit_spacing": 0.2}
    await asyncio.gather(
        *[replica(new_world, url, timers=timers, GENIEBOT_MAX_RUNS=3).start() for _ in range(2)]
    )
    [[joined]] = sql(url, "SELECT max(seen_at) FROM gb_replicas")
    await eventually(lambda: sql(url, "SELECT min(seen_at) FROM gb_replicas")[0][0] > joined + 1)
    steps, pause = [step for n in range(60) for step in (Thought(f"Step {n}"), Sleep(0.1))], Pause()
    for _ in range(6):
        await Question(new_world, *steps, pause).ask()
    await eventually(lambda: pause.arrivals == 6)
    edits = new_world.slack.calls_to("chat.update")
    bursts = 2 * 3
    assert 15 < len(edits) <= (edits[-1].at - edits[0].at) / 0.2 + bursts + 1


@pytest.mark.parametrize("mode", ["fast", "immediate"])
async def test_replicas_ride_out_an_outage_longer_than_their_lease(new_world, postgres, url, mode):
    new_world.errors_expected = True  # The engine logs some of its failed attempts as errors.
    bots = await asyncio.gather(*[replica(new_world, url).start() for _ in range(2)])
    running = [await under_way(new_world, parts=3) for _ in range(2)]
    behind = await Question(new_world, person=running[0].person).ask(running[0].message)
    await postgres.stop(mode)
    try:
        for each in running:
            each.pause.release()
        during = await Question(new_world).ask()
        assert await bots[0].get("/readyz") == (503, "cannot reach the database\n")
        await asyncio.sleep(1)
    finally:
        await postgres.start()
    for each in (*running, behind, during):
        await each.answered(60)
        assert len(each.asked) == 1
    for bot in bots:
        assert bot.log.count('"Ready"') == 1
        assert "database_unavailable" in bot.log
        assert all("logger" in json.loads(line) for line in bot.errors)


async def test_sigterm_is_prompt_without_the_database(new_world, postgres, url):
    new_world.errors_expected = True
    bot = await replica(new_world, url).start()
    question = await under_way(new_world)
    await postgres.stop()
    try:
        question.pause.release()
        await asyncio.wait_for(bot.stop(signal.SIGTERM), 10)
    finally:
        await postgres.start()
    await bot.start()
    await question.answered()
