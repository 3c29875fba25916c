"""Ways in which a real workspace differs from the simplest one."""

import pytest

from bot.sandbox.databricks import Answer
from tests.helpers.questions import Secret
from tests.helpers.world import World


async def test_a_notice_from_slack_itself_is_no_question(world):
    system, person = world.slack.add_person("Slack", id="USLACK"), world.person()
    await system.dm(notice := world.script(Answer("No.")))
    await world.sees(person, await person.dm(world.script(Answer("Yes."))), "Yes.")
    assert not world.databricks.asked(notice) and len(system.dm_channel.log) == 1


@pytest.mark.slow
async def test_an_org_wide_install_finds_groups_and_guests_in_any_workspace(tmp_path):
    async with World(tmp_path, grid=True) as world:
        world.slack.install.org_wide = True
        asker = world.person()
        crowd = [world.person("Colleague", "colleague") for _ in range(40)]
        await world.start_bot(GENIEBOT_ALLOW=f"{world.slack.add_group([asker])},C0OPEN00001")
        await (secret := Secret(world)).reaches(asker, await asker.dm(secret.word))
        channel = world.channel(asker, *crowd, id="C0OPEN00001")
        await (secret := Secret(world)).reaches(asker, await asker.mention(channel, secret.word))
        assert len(world.slack.calls_to("users.info")) < len(crowd)


async def test_a_question_with_its_quotes_keeps_within_genies_bytes(world):
    asker, colleague = world.person(), world.person("Colleague")
    thread = await colleague.say(world.channel(asker, colleague), "売" * 900)
    for _ in range(5):
        await colleague.reply(thread, "上" * 900)
    await asker.mention(thread, f"{'高' * 7_000} {(word := world.script(Answer('Fits.')))}")
    await world.sees(asker, thread, "Fits.")
    [asked] = world.databricks.asked(word)
    assert len(asked.text.encode()) <= 25_000 and "売" * 900 in asked.text and "高" * 7_000 in asked.text

    await asker.mention(thread, f"{'高' * 9_000} {(word := world.script(Answer('No.')))}")
    await world.sees(asker, thread, "more than Genie can read at once")
    assert not world.databricks.asked(word)


async def test_a_rotating_token_is_refused_with_its_cause(new_world):
    bot = new_world.add_bot(SLACK_BOT_TOKEN="xoxe.xoxb-1-abc")
    assert "rotating token" in await bot.refusal()
