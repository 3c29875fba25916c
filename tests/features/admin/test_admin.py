"""What admins decide, the daily limit, and the audit record."""

import csv
import io

import pytest

from bot.sandbox.databricks import Answer, Fail, Pause, Query
from tests.helpers.questions import Secret
from tests.helpers.steps import command, set_mode
from tests.helpers.world import World

NAMED_ADMIN = "U0NAMEDADM1"


@pytest.fixture(scope="module")
async def limited(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("control"), grid=True) as world:
        await world.start_bot(GENIEBOT_DAILY_LIMIT=2, GENIEBOT_ADMINS=NAMED_ADMIN)
        yield world


async def until_finished(world, person, count):
    await world.slack.until(
        lambda: (
            sum('"finished"' in line and person.id in line for line in world.bot.log.splitlines()) >= count
        )
    )


async def test_only_admins_change_settings(limited):
    member, demoted = limited.person(), limited.person("Admin", "admin")
    channel = limited.channel(member, demoted)
    await command(limited, demoted, channel, "channel private", "This channel is private")
    await limited.slack.change_user(demoted, role="member")
    for person in (member, demoted):
        for line in ("channel open", "channel default", "pause", "resume"):
            await command(limited, person, channel, line, "Only an admin")
    await command(limited, member, channel, "channel", "This channel is private")

    for admin in (limited.person("Owner", "owner"), named := limited.person(id=NAMED_ADMIN)):
        await command(limited, admin, channel, "Channel  OFF.", "I am off")
    await limited.slack.change_user(named, role="guest")
    await command(limited, named, channel, "channel open", "full members")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"sharing": "external"}, "cannot be opened"),
        ({"sharing": "pending"}, "cannot be opened"),
        ({"with_bot": False}, "Invite me"),
    ],
)
async def test_some_channels_cannot_be_opened(limited, options, reason):
    admin = limited.person("Admin", "admin")
    await command(limited, admin, limited.channel(admin, **options), "channel open", reason)


async def test_a_stray_word_changes_no_setting(limited):
    admin = limited.person("Admin", "admin")
    channel, asked = limited.channel(admin), len(limited.databricks.questions)
    for line in ("private", "open", "off", "channel opne", "channel on", "open channel"):
        await command(limited, admin, channel, line, "Nothing has changed")
    await admin.dm("pause")
    await limited.told(admin, "pause everywhere")
    assert len(limited.databricks.questions) == asked

    question = await admin.mention(channel, limited.script(Answer("Open or closed tickets?")))
    await limited.sees(admin, question, "Open or closed")
    await admin.mention(question, "open")
    await limited.databricks.until(lambda: limited.databricks.questions[-1].text == "open")
    await command(limited, admin, channel, "channel", "only if everyone")


async def test_a_channel_that_is_off_takes_no_questions_even_from_its_dm_threads(limited):
    asker, first, refused = limited.person(), Secret(limited), Secret(limited)
    channel = limited.channel(asker)
    await asker.mention(channel, f"--private {first.word}")
    report = await first.reaches(asker, asker.dm_channel)
    await set_mode(limited, channel, "off")

    question = await asker.mention(channel, refused.word)
    await limited.told(asker, "turned me off")
    await asker.reply(report, refused.word)
    await limited.sees(asker, report, "turned me off")
    assert not refused.asked
    assert not question.replies


async def test_a_pause_lets_runs_finish_and_refuses_questions_and_shares(limited):
    asker, admin = limited.person(), limited.person("Admin", "admin")
    running, refused = Secret(limited, pause := Pause()), Secret(limited)
    first = await asker.dm(running.word)
    await pause.reached()
    await command(limited, admin, admin.dm_channel, "pause", "I am paused")
    try:
        pause.release()
        report = await running.reaches(asker, first)
        refusal = await limited.sees(asker, await asker.dm(refused.word), "paused me")
        await limited.opens(asker, report, "Share")
        await asker.submit({"Channel": limited.channel(asker)})
        await limited.slack.until(lambda: "paused me" in asker.dialog.text)
        assert not refused.asked
    finally:
        await command(limited, admin, admin.dm_channel, "resume", "taking questions again")
    await asker.click(refusal, "Retry")  # The refused question did not count toward the limit of two.
    await refused.reaches(asker, refusal)


async def test_the_daily_limit_is_for_each_person(limited):
    busy, other, word = limited.person(), limited.person(), limited.script(Answer("Seven."))
    for _ in range(2):
        await limited.sees(busy, await busy.dm(word), "Seven.")
    await limited.sees(busy, await busy.dm(word), "daily limit of 2 questions")
    await command(limited, busy, limited.channel(busy), word, "daily limit of 2 questions")
    await limited.sees(other, await other.dm(word), "Seven.")
    assert len(limited.databricks.asked(word)) == 3


@pytest.mark.slow
async def test_audit_says_who_asked_shared_exported_and_changed_what(limited):
    asker, secret = limited.person(), Secret(limited)
    channel = limited.channel(asker)
    admin = await set_mode(limited, channel, "open")
    question = await asker.mention(channel, f"--private =SUM({secret.word})")
    report = await secret.reaches(asker, asker.dm_channel)
    await until_finished(limited, asker, 1)
    await asker.click(report, "Export")
    await limited.slack.until(
        lambda: any(f.name.endswith(".xlsx") for m in report.root.replies for f in m.files)
    )
    await limited.opens(asker, report, "Share")
    await asker.submit()
    await limited.slack.until(lambda: "will see this" in asker.dialog.text)
    await asker.submit()
    await limited.sees(asker, question, secret.value)

    entries = {e["action"]: e for e in await limited.bot.audit() if e["user"] in (asker.id, admin.id)}
    assert entries.keys() == {"setting", "ask", "answer", "export", "share"}
    assert entries["setting"]["details"] == {"setting": "mode", "scope": channel.id, "value": "open"}
    assert entries["ask"]["details"]["question"] == f"=SUM({secret.word})"
    assert entries["ask"]["details"]["identity"] == "owner@example.com"
    assert entries["ask"]["channel"] == entries["share"]["channel"] == channel.id
    assert entries["answer"]["details"]["sql"] == [f"SELECT '{secret.value}'"]
    assert len({entries[action]["run"] for action in ("ask", "answer", "export", "share")}) == 1

    table = await limited.bot.command("audit", "--format", "csv", "--user", asker.id)
    rows = {row["action"]: row for row in csv.DictReader(io.StringIO(table))}
    assert rows.keys() == {"ask", "answer", "export", "share"}
    assert rows["ask"]["question"] == f"'=SUM({secret.word})"


@pytest.mark.slow
async def test_audit_has_the_sql_of_a_run_that_gave_no_report(limited):
    asker = limited.person()
    await asker.dm(limited.script(Query(sql="SELECT 'failed'"), Fail()))
    await until_finished(limited, asker, 1)
    question = await asker.dm(limited.script(Query("Under way", sql="SELECT 'stopped'"), pause := Pause()))
    await asker.click(await limited.sees(asker, question, "Under way"), "Stop")
    await limited.databricks.until(lambda: limited.databricks.cancels)
    pause.release()
    await until_finished(limited, asker, 2)

    answers = [e["details"] for e in await limited.bot.audit("--user", asker.id) if e["action"] == "answer"]
    assert [details["sql"] for details in answers] == [["SELECT 'failed'"], ["SELECT 'stopped'"]]
    assert "SELECT '" not in limited.slack.ever_shown(asker)


async def test_settings_and_the_audit_record_outlive_restarts_and_answers(new_world):
    world, asker, secret = new_world, new_world.person(), Secret(new_world)
    bot, channel = await world.start_bot(timers={"clean_up": 0.1}), world.channel(asker)
    await set_mode(world, channel, "off")
    report = await secret.reaches(asker, await asker.dm(secret.word))
    await until_finished(world, asker, 1)

    await bot.restart(GENIEBOT_RETENTION_DAYS="0.000001")
    await command(world, asker, channel, "channel", "I am off")
    assert [entry["action"] for entry in await world.bot.audit()] == ["setting", "ask", "answer"]
    await asker.click(report, "Sources")
    await world.told(asker, "expired")

    await bot.restart(GENIEBOT_AUDIT_RETENTION_DAYS="0.000001")
    for _ in range(10):
        if not (left := await world.bot.audit()):
            break
    assert left == []


async def test_channel_names_no_place_while_off_or_paused(new_world):
    world = new_world
    await world.start_bot()
    channel = world.channel(person := world.person())
    admin = await set_mode(world, channel, "off")
    assert "Right now" not in (await command(world, person, channel, "channel", "I am off")).text
    await set_mode(world, channel, "default")
    await command(world, admin, channel, "pause", "paused everywhere")
    assert "Right now answers" not in (await command(world, person, channel, "channel", "paused me")).text
