"""What admins decide, the daily limit, and the audit record."""

import csv
import io
import json

import pytest

from bot.sandbox.databricks import Answer, Fail, Pause, Query
from tests.helpers.secrets_kit import Secret, command, opens, set_mode, told
from tests.helpers.world import World

NAMED_ADMIN = "U0NAMEDADM1"


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("control"), grid=True) as world:
        await world.start_bot(GENIEBOT_DAILY_LIMIT=2, GENIEBOT_ADMINS=NAMED_ADMIN)
        yield world


async def audit(world, *options):
    return [json.loads(line) for line in (await world.bot.command("audit", *options)).splitlines()]


async def until_finished(world, person, count):
    await world.slack.until(
        lambda: (
            sum('"finished"' in line and person.id in line for line in world.bot.log.splitlines()) >= count
        )
    )


async def test_only_admins_change_settings(world):
    member, demoted = world.person(), world.person("Admin", "admin")
    channel = world.channel(member, demoted)
    await command(world, demoted, channel, "channel private", "This channel is private")
    await world.slack.change_user(demoted, role="member")
    for person in (member, demoted):
        for line in ("channel open", "channel default", "pause", "resume"):
            await command(world, person, channel, line, "Only an admin")
    await command(world, member, channel, "channel", "This channel is private")

    for admin in (world.person("Owner", "owner"), named := world.person(id=NAMED_ADMIN)):
        await command(world, admin, channel, "Channel  OFF.", "I am off")
    await world.slack.change_user(named, role="guest")
    await command(world, named, channel, "channel open", "full members")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"sharing": "external"}, "cannot be opened"),
        ({"sharing": "pending"}, "cannot be opened"),
        ({"with_bot": False}, "Invite me"),
    ],
)
async def test_some_channels_cannot_be_opened(world, options, reason):
    admin = world.person("Admin", "admin")
    await command(world, admin, world.channel(admin, **options), "channel open", reason)


async def test_a_stray_word_changes_no_setting(world):
    admin = world.person("Admin", "admin")
    channel, asked = world.channel(admin), len(world.databricks.questions)
    for line in ("private", "open", "off", "channel opne", "channel on", "open channel"):
        await command(world, admin, channel, line, "I have changed nothing")
    await admin.dm("pause")
    await told(world, admin, "pause everywhere")
    assert len(world.databricks.questions) == asked

    question = await admin.mention(channel, world.script(Answer("Open or closed tickets?")))
    await world.sees(admin, question, "Open or closed")
    await admin.mention(question, "open")
    await world.databricks.until(lambda: world.databricks.questions[-1].text == "open")
    await command(world, admin, channel, "channel", "only if everyone")


async def test_a_channel_that_is_off_takes_no_questions_even_from_its_dm_threads(world):
    asker, first, refused = world.person(), Secret(world), Secret(world)
    channel = world.channel(asker)
    await asker.mention(channel, f"--private {first.word}")
    report = await first.reaches(asker, asker.dm_channel)
    await set_mode(world, channel, "off")

    question = await asker.mention(channel, refused.word)
    await told(world, asker, "turned me off")
    await asker.reply(report, refused.word)
    await world.sees(asker, report, "turned me off")
    assert not refused.asked
    assert not question.replies


async def test_a_pause_lets_runs_finish_and_refuses_questions_and_shares(world):
    asker, admin = world.person(), world.person("Admin", "admin")
    running, refused = Secret(world, pause := Pause()), Secret(world)
    first = await asker.dm(running.word)
    await pause.reached()
    await command(world, admin, admin.dm_channel, "pause", "I am paused")
    try:
        pause.release()
        report = await running.reaches(asker, first)
        refusal = await world.sees(asker, await asker.dm(refused.word), "paused me")
        await opens(world, asker, report, "Share")
        await asker.submit({"Channel": world.channel(asker)})
        await world.slack.until(lambda: "paused me" in asker.dialog.text)
        assert not refused.asked
    finally:
        await command(world, admin, admin.dm_channel, "resume", "taking questions again")
    await asker.click(refusal, "Retry")  # The refused question did not count toward the limit of two.
    await refused.reaches(asker, refusal)


async def test_the_daily_limit_is_for_each_person(world):
    busy, other, word = world.person(), world.person(), world.script(Answer("Seven."))
    for _ in range(2):
        await world.sees(busy, await busy.dm(word), "Seven.")
    await world.sees(busy, await busy.dm(word), "daily limit of 2 questions")
    await command(world, busy, world.channel(busy), word, "daily limit of 2 questions")
    await world.sees(other, await other.dm(word), "Seven.")
    assert len(world.databricks.asked(word)) == 3


@pytest.mark.slow
async def test_audit_says_who_asked_shared_exported_and_changed_what(world):
    asker, secret = world.person(), Secret(world)
    channel = world.channel(asker)
    admin = await set_mode(world, channel, "open")
    question = await asker.mention(channel, f"--private =SUM({secret.word})")
    report = await secret.reaches(asker, asker.dm_channel)
    await until_finished(world, asker, 1)
    await asker.click(report, "Export")
    await world.slack.until(
        lambda: any(f.name.endswith(".xlsx") for m in report.root.replies for f in m.files)
    )
    await opens(world, asker, report, "Share")
    await asker.submit()
    await world.slack.until(lambda: "will see this" in asker.dialog.text)
    await asker.submit()
    await world.sees(asker, question, secret.value)

    entries = {e["action"]: e for e in await audit(world) if e["user"] in (asker.id, admin.id)}
    assert entries.keys() == {"setting", "ask", "answer", "export", "share"}
    assert entries["setting"]["details"] == {"setting": "mode", "scope": channel.id, "value": "open"}
    assert entries["ask"]["details"]["question"] == f"=SUM({secret.word})"
    assert entries["ask"]["details"]["identity"] == "owner@example.com"
    assert entries["ask"]["channel"] == entries["share"]["channel"] == channel.id
    assert entries["answer"]["details"]["sql"] == [f"SELECT '{secret.value}'"]
    assert len({entries[action]["run"] for action in ("ask", "answer", "export", "share")}) == 1

    table = await world.bot.command("audit", "--format", "csv", "--user", asker.id)
    rows = {row["action"]: row for row in csv.DictReader(io.StringIO(table))}
    assert rows.keys() == {"ask", "answer", "export", "share"}
    assert rows["ask"]["question"] == f"'=SUM({secret.word})"


@pytest.mark.slow
async def test_audit_has_the_sql_of_a_run_that_gave_no_report(world):
    asker = world.person()
    await asker.dm(world.script(Query(sql="SELECT 'failed'"), Fail()))
    await until_finished(world, asker, 1)
    question = await asker.dm(world.script(Query("Under way", sql="SELECT 'stopped'"), pause := Pause()))
    await asker.click(await world.sees(asker, question, "Under way"), "Stop")
    await world.databricks.until(lambda: world.databricks.cancels)
    pause.release()
    await until_finished(world, asker, 2)

    answers = [e["details"] for e in await audit(world, "--user", asker.id) if e["action"] == "answer"]
    assert [details["sql"] for details in answers] == [["SELECT 'failed'"], ["SELECT 'stopped'"]]
    assert "SELECT '" not in world.slack.ever_shown(asker)


@pytest.mark.slow
async def test_settings_and_the_audit_record_outlive_restarts_and_answers(new_world):
    world, asker, secret = new_world, new_world.person(), Secret(new_world)
    bot, channel = await world.start_bot(timers={"clean_up": 0.1}), world.channel(asker)
    await set_mode(world, channel, "off")
    report = await secret.reaches(asker, await asker.dm(secret.word))
    await until_finished(world, asker, 1)

    await bot.restart(GENIEBOT_RETENTION_DAYS="0.000001")
    await command(world, asker, channel, "channel", "I am off")
    assert [entry["action"] for entry in await audit(world)] == ["setting", "ask", "answer"]
    await asker.click(report, "Sources")
    await told(world, asker, "expired")

    await bot.restart(GENIEBOT_AUDIT_RETENTION_DAYS="0.000001")
    for _ in range(10):
        if not (left := await audit(world)):
            break
    assert left == []
