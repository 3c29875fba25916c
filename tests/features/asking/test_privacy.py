"""Any way of asking for privacy is private, wherever and whenever it is typed."""

import pytest

from bot.sandbox.databricks import Pause
from tests.helpers.questions import Secret, answered
from tests.helpers.steps import TICK, make_due, schedule


@pytest.fixture
def scene(world):
    asker = world.person()
    return asker, world.channel(asker, world.person("Colleague"))


@pytest.mark.parametrize(
    ("typed", "asked"),
    [
        ("{} --private?", "{}?"),
        ("{}?--private", "{}?"),
        ("{}? -- private", "{}?"),
        ("{}? —private please", "{}? —private please"),
        ("--priv {}", "{}"),
        ("{}? DM me", "{}? DM me"),
    ],
)
@pytest.mark.parametrize("entry", ["mention", "command", "dialog", "shortcut"])
async def test_every_entry_point_reads_privacy_alike(world, scene, entry, typed, asked):
    (asker, channel), secret = scene, Secret(world)
    text = typed.format(secret.word)
    if entry == "mention":
        await asker.mention(channel, text)
    elif entry == "command":
        await asker.command(channel, f"/genie {text}")
    else:
        if entry == "dialog":
            await asker.command(channel, "/genie")
        else:
            await asker.shortcut(await asker.say(channel, "Sales fell."), "ask_about")
        await world.dialog(asker)
        await asker.submit({"Question": text})
    report = await secret.reaches(asker, asker.dm_channel)
    assert not secret.was_shown(channel)
    assert secret.asked[0].text.endswith(asked.format(secret.word))
    assert ("may be asking for a private answer" in report.root.text) == (typed == asked)
    if entry != "mention":
        assert secret.word not in world.slack.ever_shown(channel)


async def test_a_dialog_names_an_unknown_agent_at_the_question(world, scene):
    asker, channel = scene
    await asker.command(channel, "/genie")
    await world.dialog(asker)
    await asker.submit({"Question": "--agent nobody Revenue?"})
    assert "no agent called “nobody”" in asker.dialog.errors["question"]


async def test_the_schedule_dialog_takes_both_options(new_world):
    world, agent = new_world, new_world.databricks.agent.id
    config = f'default_agent = "a"\n[agents.a]\nkind = "genie"\nid = "{agent}"\n'
    await world.start_bot(timers=TICK, config=f'{config}[agents.b]\nkind = "genie"\nid = "{agent}"\n')
    asker, secret = world.person(), Secret(world)
    channel = world.channel(asker)
    report = await answered(world, asker, channel)
    said = await schedule(world, asker, report, f"a < b {secret.word} --private --agent b")
    assert "your direct messages" in said.text
    make_due(world, asker)
    await secret.reaches(asker, asker.dm_channel)
    assert [asked.text for asked in secret.asked] == [f"a < b {secret.word}"]
    assert '"agent": "b"' in (await world.bot.command("audit"))
    assert secret.word not in world.slack.ever_shown(channel) and not secret.was_shown(channel)


@pytest.mark.parametrize("how", ["edit", "edit with a bad agent", "reply"])
async def test_privacy_asked_for_during_a_run_sends_the_rest_to_the_dm(world, scene, how):
    (asker, channel), secret = scene, Secret(world, pause := Pause())
    question = await asker.mention(channel, secret.word)
    await pause.reached()
    if how == "reply":
        await asker.reply(question, "oops, private please")
    else:
        await asker.edit(question, f"{question.content.fallback} --private{' --agent x' * ('bad' in how)}")
    pause.release()
    await secret.reaches(asker, asker.dm_channel)
    await asker.mention(question, (later := Secret(world)).word)
    await later.reaches(asker, asker.dm_channel)
    assert not secret.was_shown(channel) and not later.was_shown(channel)
    assert "after I had posted" not in world.slack.ever_shown(asker)


async def test_privacy_asked_for_too_late_is_said_and_ask_again_is_private(world, scene):
    (asker, channel), first, second = scene, Secret(world), Secret(world)
    question = await asker.mention(channel, first.word)
    await first.reaches(asker, question)
    await asker.edit(question, f"<@{world.slack.bot.id}> {second.word} --private")
    assert not (await world.told(asker, "after I had posted my answer")).only_for
    await world.sees(asker, question, "Ask again")
    await asker.click(question, "Ask again")
    await second.reaches(asker, asker.dm_channel)
    assert not second.was_shown(channel)


async def test_a_reply_after_sharing_into_the_thread_stays_private(world, scene):
    (asker, channel), first, later = scene, Secret(world), Secret(world)
    question = await asker.mention(channel, f"{first.word} --private")
    await world.opens(asker, await first.reaches(asker, asker.dm_channel), "Share")
    await asker.submit()
    await asker.submit()
    await world.sees(asker, question, first.value)
    await asker.reply(question, later.word)
    await later.reaches(asker, asker.dm_channel)
    assert not later.was_shown(channel)
