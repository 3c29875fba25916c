"""Talk in a channel that is not for the bot: what it costs, and that none of it is written down."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, contextmanager

import psycopg

from benchmarks.figures import Figure, timed
from benchmarks.rig import NO_EDIT_BUDGET, Rig, ack_of
from bot.sandbox.slack import Message

EVENTS_A_SECOND = 100
CORE_PERCENT = 10
# A replica's heartbeat writes by the clock, whatever is said. Without it, any write at all is a fault.
NO_HEARTBEAT = {"heartbeat": 3_600, "replica_expiry": 18_000}
COUNT_WRITES = """
CREATE SEQUENCE public.writes;
SELECT nextval('public.writes');
CREATE FUNCTION public.count_write() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN PERFORM nextval('public.writes'); RETURN NULL; END $$;
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT relid::regclass FROM pg_stat_user_tables LOOP
        EXECUTE format('CREATE TRIGGER counted AFTER INSERT OR UPDATE OR DELETE ON %s
            FOR EACH ROW EXECUTE FUNCTION public.count_write()', name);
    END LOOP;
END $$
"""


@contextmanager
def _version(rig: Rig) -> Iterator[Callable[[], int]]:
    """Give a way to read a number that any write to the database changes."""
    if rig.database == "sqlite":
        with closing(sqlite3.connect(rig.database_url.removeprefix("sqlite:///"))) as file:
            yield lambda: file.execute("PRAGMA data_version").fetchone()[0]
    else:
        with psycopg.connect(rig.database_url, autocommit=True) as server:
            server.execute(COUNT_WRITES)
            yield lambda: server.execute("SELECT last_value FROM public.writes").fetchone()[0]


async def chatter(rig: Rig) -> AsyncIterator[Figure]:
    await rig.launch(NO_EDIT_BUDGET | NO_HEARTBEAT)  # The warm-up's runs write until their last edit.
    await rig.warm_up()
    said = [await person.say(rig.room, rig.workload.words(3, 40)) for person in rig.people]
    await rig.slack.until(lambda: rig.bot.log.count('"finished"') == len(rig.databricks.questions))
    seconds, label = rig.count(10, 1), f"Chatter, {EVENTS_A_SECOND} events a second"
    # The schedules' tick writes at the top of each minute, whatever is said.
    while not 2 < time.time() % 60 < 55 - seconds * 1.5:
        await asyncio.sleep(0.5)
    with _version(rig) as version:
        rig.slack.deliveries.clear()
        before, cpu, began = version(), rig.bot.cpu_seconds, time.monotonic()
        async with asyncio.TaskGroup() as group:
            for number in range(seconds * EVENTS_A_SECOND):
                await asyncio.sleep(began + number / EVENTS_A_SECOND - time.monotonic())
                group.create_task(_chat(rig, said))
        share = (rig.bot.cpu_seconds - cpu) / (time.monotonic() - began)
        assert len(rig.slack.deliveries) >= seconds * EVENTS_A_SECOND
        yield Figure(f"{label}: share of a core", [100 * share], "%", CORE_PERCENT)
        yield timed(f"{label}: event to ack", map(ack_of, rig.slack.deliveries))
        cpu = rig.bot.cpu_seconds
        await asyncio.sleep(seconds / 2)  # Also the time for a late write to show.
        yield Figure("Idle: share of a core", [100 * (rig.bot.cpu_seconds - cpu) / (seconds / 2)], "%")
        after = version()
        yield Figure(f"{label}: changes to the database", [after - before], "", 0)
        await rig.sample(1)
        assert version() != after, "A question's writes went unseen, so the check above proves nothing."


async def _chat(rig: Rig, said: list[Message]) -> None:
    """Post, reply in a thread that the bot is not in, edit or delete."""
    person, earlier, text = rig.dice.choice(rig.people), rig.dice.choice(said), rig.workload.words(3, 40)
    match rig.dice.choices(("post", "reply", "edit", "delete"), (45, 45, 8, 2))[0]:
        case "edit":
            await earlier.author.edit(earlier, text)
        case "delete" if len(said) > 1:
            said.remove(earlier)
            await earlier.author.delete(earlier)
        case "reply":
            said.append(await person.reply(earlier, text))
        case _:
            said.append(await person.say(rig.room, text))
