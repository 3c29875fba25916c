"""`geniebot forget`."""

import math
import sqlite3
from contextlib import closing

import pytest

from bot import app
from bot.sandbox.databricks import Answer, Approval, Pause, Query, Refuse
from bot.store.schema import metadata
from tests.helpers.database import holders
from tests.helpers.process import next_release
from tests.helpers.questions import Question, Secret, Talk, answered, under_way
from tests.helpers.steps import command, schedule, sign_in
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.slow


async def finished(world):
    await eventually(lambda: not world.sql("SELECT id FROM gb_runs WHERE state != 'done'"))


def test_every_table_expires_or_is_erased():
    app.load_features()
    for table in metadata.tables.values():
        is_covered = {"run_id", "user"} & set(table.c.keys()) or {
            "expires",
            "erases",
            "keeps",
        } & table.info.keys()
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
        "Genie conversations to delete: 2" in planned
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
    bot = await world.start_bot("personal", timers={"forget_patience": 0.2, "clean_up": 1})
    leaver, done, running = world.person("Leaver"), Secret(world), Secret(world, pause := Pause())
    await sign_in(world, leaver)
    await done.reaches(leaver, await leaver.dm(done.word))
    await finished(world)
    last = await leaver.dm(running.word)
    await pause.reached()
    await world.sees(leaver, last, "Stop")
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
    assert not world.databricks.genie.conversations
    await bot.start()
    await world.settled(last)
    await eventually(lambda: not world.sql("SELECT id FROM gb_runs"))


async def test_a_question_that_waits_behind_a_colleagues_is_not_left_spinning(new_world):
    world = new_world
    bot, leaver, colleague = await world.start_bot(), world.person(), world.person()
    first = await under_way(world, person=colleague, where=world.channel(leaver, colleague))
    waiting = await (await Question(world, person=leaver).ask(first.message)).shows(
        "Waiting for the previous"
    )
    await bot.command("forget", leaver.id)
    assert "Stopped" in waiting.text and "Stop" not in waiting.buttons


async def test_rows_that_were_being_fetched_are_not_kept(new_world):
    world, talk = new_world, Talk(new_world)
    bot = await world.start_bot(timers={"clean_up": 0.5})
    thread = await answered(world, talk.colleague, talk.channel)  # So that Genie's conversation stays.
    world.databricks.faults.hold("query-result", pause=(rows := Pause()))
    await talk.ask(Query("Salaries", {"name": "STRING"}, [["leaver-salary"]]), pause := Pause(), where=thread)
    await rows.reached()
    [(run_id,)] = world.sql("SELECT max(id) FROM gb_runs")
    await bot.command("forget", talk.analyst.id)
    rows.release()
    pause.release()
    await answered(world, talk.colleague, thread)
    assert not holders(world, "leaver-salary")
    world.sql("INSERT INTO gb_quoted VALUES (:id, 'stored too late')", id=run_id)
    await eventually(lambda: not holders(world, "stored too late"))


@pytest.mark.parametrize("kind", ["responses", "durable"])
@pytest.mark.parametrize("approved", ["before", "after"])
async def test_a_remark_is_erased_from_a_colleagues_approval_which_still_works(new_world, kind, approved):
    world, talk = new_world, Talk(new_world)
    await getattr(world.databricks, f"add_{kind}_app")("support")
    bot = await world.start_bot("m2m", config=f'agents.support = {{ kind = "{kind}", app = "support" }}')
    remark = await talk.colleague.say(talk.channel, "leaver-remark")
    await talk.analyst.mention(remark, talk.word(Approval("refund", approved=[Answer("Refunded.")])))
    request = await talk.sees(remark, "Approve")

    async def approve():
        await talk.analyst.click(request, "Approve")
        await talk.sees(remark, "Refunded.")

    async def erase():
        await finished(world)
        assert holders(world, "leaver-remark")
        await bot.command("forget", talk.colleague.id)

    for act in (approve, erase) if approved == "before" else (erase, approve):
        await act()
    assert not holders(world, "leaver-remark")


async def test_a_message_that_a_colleague_asked_about_is_erased(world, talk):
    remark = await talk.colleague.say(talk.channel, "leaver-message")
    await talk.analyst.shortcut(remark, "Ask Genie about this")
    await talk.dialog("Ask a question")
    await talk.analyst.submit({"Question": (word := talk.word())})
    await talk.sees(remark, f"Answer to {word}")
    await finished(world)
    assert holders(world, "leaver-message")
    await world.bot.command("forget", talk.colleague.id)
    assert not holders(world, "leaver-message")


async def test_the_name_of_a_colleagues_export_of_their_shared_copy_is_erased(world, talk):
    await talk.analyst.mention(talk.channel, f"--private leaverwords {(secret := Secret(world)).word}")
    await world.opens(talk.analyst, await secret.reaches(talk.analyst, talk.analyst.dm_channel), "Share")
    await talk.analyst.submit({"Sources": "yes"})
    await talk.until(lambda: "will see this" in talk.analyst.dialog.text)
    await talk.analyst.submit()
    copy = await world.sees(talk.colleague, talk.channel, secret.value)
    await finished(world)
    await talk.colleague.click(copy, "Export")
    await eventually(lambda: world.sql("SELECT 1 FROM gb_audit WHERE action = 'export'"))
    await world.bot.command("forget", talk.analyst.id)
    assert not holders(world, "leaverwords") | holders(world, secret.value)


async def test_a_second_try_deletes_what_databricks_could_not_at_first(new_world):
    world, secret = new_world, Secret(new_world)
    bot, person = await world.start_bot("personal", timers={"databricks_timeout": 2}), world.person()
    await sign_in(world, person)
    await secret.reaches(person, await person.dm(secret.word))
    await finished(world)
    world.databricks.faults.refuse(secret.asked[0].conversation, error=Refuse(503, times=math.inf))
    said = await bot.command("forget", person.id)
    assert "Run this again" in said and "is forgotten" not in said
    assert not holders(world, secret.word)
    world.databricks.faults.clear()
    assert "is forgotten" in await bot.command("forget", person.id)
    assert not world.databricks.genie.conversations
    assert holders(world, person.id) == {"gb_audit"}


@pytest.mark.parametrize("typed", ["leaver@example.com", "C012AB3CD"])
async def test_what_is_no_user_id_is_refused(world, typed):
    assert "forget takes one user id" in await world.bot.command("forget", typed, with_errors=True)
