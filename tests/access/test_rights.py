"""Rights over a stored report follow what it ran under, as well as today's settings."""

import pytest

from tests.helpers.questions import Secret, answered
from tests.helpers.steps import TICK, command, make_due, schedule, set_mode, sign_in

NO_ACCESS = "do not have access"


def agents(world, **allow):
    tables = (
        f'[agents.{name}]\nkind = "genie"\nid = "{world.databricks.agent.id}"\n'
        + (f'allow = ["{listed.id}"]\n' if listed else "")
        for name, listed in allow.items()
    )
    return f'default_agent = "{next(iter(allow))}"\n' + "".join(tables)


async def report_in_a_channel_that_was_open(world, asker, colleague):
    channel, secret = world.channel(asker, colleague), Secret(world)
    await set_mode(world, channel, "open")
    report = await secret.reaches(asker, await asker.mention(channel, secret.word))
    await set_mode(world, channel, "default")
    await colleague.click(report, "Export")
    await world.told(colleague, NO_ACCESS)
    return report


@pytest.mark.parametrize("change", ["renamed", "removed", "opened to all"])
async def test_a_change_to_an_agent_gives_nobody_its_old_reports(new_world, change):
    world = new_world
    asker, colleague = world.person(), world.person("Colleague")
    await world.start_bot(config=agents(world, payroll=asker, sales=None))
    report = await report_in_a_channel_that_was_open(world, asker, colleague)
    now = {"renamed": {"pay": asker}, "removed": {}, "opened to all": {"payroll": None}}[change]
    (world.folder / "agents.toml").write_text(agents(world, sales=None, **now))
    await world.bot.restart()
    for button in ("Export", "Sources"):
        await colleague.click(report, button)
        await world.told(colleague, NO_ACCESS)
    await asker.click(report, "Export")
    await world.told(asker, "on its way" if change == "opened to all" else NO_ACCESS)
    assert not colleague.sees(colleague.dm_channel) and not colleague.dialog


async def test_rows_fetched_with_a_persons_grants_stay_theirs_under_a_shared_identity(new_world):
    world = new_world
    asker, colleague = world.person(), world.person("Colleague")
    personal = await world.start_bot("personal")
    await sign_in(world, asker)
    report = await report_in_a_channel_that_was_open(world, asker, colleague)
    await personal.stop()
    await world.start_bot()
    await colleague.click(report, "Export")
    await world.told(colleague, NO_ACCESS)
    await asker.click(report, "Export")
    await world.slack.until(lambda: any(message.files for message in asker.sees(asker.dm_channel)))


@pytest.mark.parametrize("mode", ["off", "private"])
async def test_a_channels_setting_follows_it_to_a_new_id(world, mode):
    asker, secret = world.person(), Secret(world)
    channel = world.channel(asker, kind="private", id=world.slack.new_id("G"))
    await set_mode(world, channel, mode)
    await world.slack.change_id(channel)
    await asker.mention(channel, secret.word)
    await (world.told(asker, "turned me off") if mode == "off" else secret.reaches(asker, asker.dm_channel))
    assert not secret.was_shown(channel)


async def test_allow_lists_schedules_threads_and_buttons_follow_a_channel_to_a_new_id(new_world):
    world = new_world
    asker, colleague = world.person(), world.person("Colleague")
    channel = world.channel(asker, colleague, kind="private", id=world.slack.new_id("G"))
    await world.start_bot(timers=TICK, GENIEBOT_ALLOW=channel.id)
    report, scheduled, follow_up = await answered(world, asker, channel), Secret(world), Secret(world)
    await schedule(world, asker, report, scheduled.word)
    await world.slack.change_id(channel)
    await world.bot.restart()

    await command(world, asker, channel, "channel", "Right now answers appear here")
    await asker.reply(report, follow_up.word)
    await follow_up.reaches(asker, report)
    assert follow_up.asked[0].history
    make_due(world, asker)
    await scheduled.reaches(colleague, channel)
    await colleague.click(report, "Sources")
    await world.dialog(colleague)
