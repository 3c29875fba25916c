"""Any way of asking for privacy is private, wherever and whenever it is typed."""

import asyncio

import pytest

from bot.sandbox.databricks import Answer, Pause, Thought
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


@pytest.mark.parametrize("reply", ["I meant --private", "oops that should be private", "DM me instead"])
async def test_a_late_reply_asks_for_privacy_in_other_words(world, scene, reply):
    asker, channel = scene
    report = await answered(world, asker, channel, words="It was 7. Would you like it by region?")
    await asker.reply(report, (secret := Secret(world, pause := Pause())).word)
    await pause.reached()
    await asker.reply(report, reply)
    await world.told(asker, "not yet posted")
    pause.release()
    await secret.reaches(asker, asker.dm_channel)
    assert f"The finding is {secret.value}" not in world.slack.ever_shown(channel)


async def test_an_answer_that_went_private_is_not_in_a_colleagues_conversation(world):
    asker, colleague = world.person(), world.person("Colleague")
    secret, later = Secret(world, pause := Pause()), Secret(world)
    question = await asker.mention(world.channel(asker, colleague), secret.word)
    await pause.reached()
    await asker.reply(question, "--private")
    await world.told(asker, "not yet posted")
    pause.release()
    await secret.reaches(asker, asker.dm_channel)
    await colleague.mention(question, later.word)
    await later.reaches(colleague, question)
    assert later.asked[0].conversation != secret.asked[0].conversation
    assert secret.value not in later.asked[0].text


async def test_files_that_were_kept_from_a_channel_cannot_be_exported_from_it(world):
    asker, colleague, secret = world.person(), world.person("Colleague"), Secret(world)
    upload = world.slack.faults.hold("files.getUploadURLExternal")
    question = await asker.mention(world.channel(asker, colleague), secret.word)
    report = await world.sees(asker, question, "The finding is")
    await upload.reached()
    await asker.reply(question, "--private")
    upload.release()
    await world.sees(asker, question, "now kept from this channel")
    await colleague.click(report, "Export")
    await world.told(colleague, "do not have access")


@pytest.mark.parametrize("change", ["privacy is asked for", "a guest joins"])
async def test_a_step_that_awaits_its_edit_is_checked_just_before_it(new_world, change):
    world = new_world
    await world.start_bot(timers={"progress_interval": 4})
    asker, pauses = world.person(), [Pause(), Pause(), Pause()]
    channel = world.channel(asker)
    steps = pauses[0], Thought("First step"), pauses[1], Thought("They earn 250k"), pauses[2], Answer("Done.")
    question = await asker.mention(channel, world.script(*steps))
    await world.sees(asker, question, "Stop")
    pauses[0].release()
    await world.sees(asker, question, "First step")
    pauses[1].release()
    await pauses[2].reached()
    if change == "a guest joins":
        await world.slack.join(channel, world.person("Guest", "guest"))
    else:
        await asker.reply(question, "--private")
    await world.sees(asker, question, "The answer goes to the asker")
    assert "250k" not in world.slack.ever_shown(channel)


async def test_an_edit_that_overtakes_its_message_still_makes_it_private(new_world):
    world = new_world
    world.slack.timing.retries = (0, 8, 30)
    await world.start_bot(timers={"socket_ping": 0.5})
    asker = world.person()
    report = await answered(world, asker, channel := world.channel(asker))
    reopening = world.slack.faults.hold("apps.connections.open")
    await world.slack.drop_sockets()
    await reopening.reached()
    reply = await asker.reply(report, (secret := Secret(world)).word)
    await asyncio.sleep(1)  # Slack's first retry finds no socket either.
    reopening.release()
    await world.slack.connected()
    await asker.edit(reply, f"{secret.word} --private")
    await secret.reaches(asker, asker.dm_channel)
    assert not secret.was_shown(channel)
