"""`geniebot forget`."""

import sqlite3
from contextlib import closing

import pytest

from bot import app
from bot.sandbox.databricks import Pause
from bot.store.schema import metadata
from tests.helpers.database import contents
from tests.helpers.process import next_release
from tests.helpers.questions import Secret
from tests.helpers.steps import command, schedule, sign_in
from tests.helpers.waiting import eventually


def holders(world, text):
    return {name for name, rows in contents(world.bot.database_url).items() if text in str(rows)}


async def finished(world):
    await eventually(lambda: not world.sql("SELECT id FROM gb_runs WHERE state != 'done'"))


def test_every_table_expires_or_is_erased():
    app.load_features()
    for table in metadata.tables.values():
        is_covered = {"run_id", "user"} & set(table.c.keys()) or {"expires", "erases"} & table.info.keys()
        assert is_covered, f"Nothing ever deletes from {table.name}: see bot/store/lifetimes.py."


async def test_a_person_is_erased_beside_a_running_bot_and_a_colleague_is_not(new_world, database_url):
    world = new_world
    bot = await world.start_bot(GENIEBOT_DATABASE_URL=database_url)
    leaver, colleague = world.person("Leaver"), world.person("Colleague")
    channel = world.channel(leaver, colleague)
    private, public, running = Secret(world, chart=True), Secret(world), Secret(world, pause := Pause())
    own, joined = Secret(world), Secret(world)

    report = await private.reaches(leaver, await leaver.dm(private.word))
    await world.opens(leaver, report, "Bad answer")
    await leaver.submit({"Reason": "leaver-reason"})
    await schedule(world, leaver, report, "leaver-schedule")
    await command(world, leaver, leaver.dm_channel, "use genie", "now go to")
    thread = await leaver.mention(channel, public.word)
    await colleague.click(await public.reaches(colleague, thread), "Export")
    await colleague.mention(thread, joined.word)
    await joined.reaches(colleague, thread)
    discussion = await leaver.say(channel, "leaver-remark")
    await colleague.mention(discussion, own.word)
    kept = await own.reaches(colleague, discussion)
    await finished(world)
    last = await leaver.dm(running.word)
    await pause.reached()
    await world.sees(leaver, last, "Stop")
    words = [private.word, private.value, public.word, public.value, running.word, "leaver-"]
    assert all(holders(world, word) for word in words)

    planned = await bot.command("forget", leaver.id, "--dry-run")
    assert (
        "Genie conversations to delete: 1" in planned
        and "runs 4" in planned
        and "nothing was changed" in planned
    )
    assert all(holders(world, word) for word in words)
    assert private.asked[0].conversation in world.databricks.genie.conversations

    said = await bot.command("forget", f"<@{leaver.id}>")
    assert "Genie conversations deleted: 2" in said and "messages and files in Slack" in said
    assert f"conversation {public.asked[0].conversation} of genie, because other people" in said
    left = world.databricks.genie.conversations.keys()
    assert left == {public.asked[0].conversation, own.asked[0].conversation}
    assert [holders(world, word) for word in words] == [set()] * len(words)
    assert holders(world, leaver.id) == {"gb_audit"}
    assert "gb_threads" not in holders(world, leaver.dm_channel.id)
    assert (await bot.audit("--user", leaver.id))[-1]["action"] == "forget"
    await world.settled(last)

    assert own.value in (await world.opens(colleague, kept, "Sources")).text
    assert own.word in str(await bot.audit("--user", colleague.id))
    await (again := Secret(world)).reaches(leaver, await leaver.reply(report, again.word))


async def test_a_sign_in_and_a_backup_are_erased_while_the_bot_is_stopped(new_world):
    world = new_world
    bot = await world.start_bot("personal", timers={"forget_patience": 0.2})
    leaver, done, running = world.person("Leaver"), Secret(world), Secret(world, pause := Pause())
    await sign_in(world, leaver)
    await done.reaches(leaver, await leaver.dm(done.word))
    await finished(world)
    await leaver.dm(running.word)
    await pause.reached()
    await bot.restart(PYTHONPATH=next_release(world.folder))
    await bot.stop()
    [backup] = (world.folder / "data").glob("*.backup")
    assert done.value.encode() in backup.read_bytes()

    said = await bot.command("forget", leaver.id)
    assert f"Erased from the backup {backup.name}" in said
    assert done.asked[0].conversation not in world.databricks.genie.conversations
    for file in (world.folder / "data").iterdir():
        assert not [
            word for word in (done.value, running.word, leaver.email) if word.encode() in file.read_bytes()
        ]
    with closing(sqlite3.connect(backup)) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    await bot.start()
    await eventually(lambda: not world.sql("SELECT id FROM gb_runs"))


@pytest.mark.parametrize("typed", ["leaver@example.com", "C012AB3CD"])
async def test_what_is_no_user_id_is_refused(world, typed):
    assert "forget takes one user id" in await world.bot.command("forget", typed, with_errors=True)
