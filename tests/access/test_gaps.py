"""What the bot knows of a channel is only as good as its connection."""

import pytest

from bot.sandbox.databricks import Pause
from tests.helpers.questions import Secret
from tests.helpers.waiting import becomes


@pytest.fixture(autouse=True)
def _slow_retries(new_world):
    new_world.slack.timing.retries = (0, 60, 300)
    new_world.slack.timing.disconnect_warning = 0.2


async def running(world, **options):
    await world.start_bot(timers={"socket_ping": 0.5}, **options)
    asker, secret = world.person(), Secret(world, pause := Pause())
    channel = world.channel(asker)
    await world.sees(asker, await asker.mention(channel, secret.word), "Stop")
    await pause.reached()

    async def finish():
        pause.release()
        await secret.reaches(asker, asker.dm_channel)
        assert not secret.was_shown(channel)

    return channel, finish


@pytest.mark.parametrize("is_back", [False, True], ids=["still down", "back"])
@pytest.mark.parametrize("how", ["drop_sockets", "refresh_sockets"])
async def test_a_guest_who_joins_while_there_is_no_socket_sees_nothing(new_world, how, is_back):
    channel, finish = await running(new_world)
    reopening = new_world.slack.faults.hold("apps.connections.open")
    await getattr(new_world.slack, how)()
    await reopening.reached()
    await new_world.slack.until(lambda: not new_world.slack.connections)
    await new_world.slack.join(channel, new_world.person("Guest", "guest"))
    if is_back:
        reopening.release()
        await new_world.slack.connected()
    await finish()


async def test_a_planned_refresh_leaves_no_gap_and_so_costs_no_look_ups(new_world):
    await new_world.start_bot()
    new_world.slack.timing.disconnect_warning = 2
    asker = new_world.person()
    channel = new_world.channel(asker)
    for number in range(2):
        await (secret := Secret(new_world)).reaches(asker, await asker.mention(channel, secret.word))
        if not number:
            looked_up = len(new_world.slack.calls_to("conversations.members"))
            await new_world.slack.refresh_sockets()
            await new_world.slack.connected(2)
            await new_world.slack.until(lambda: new_world.slack.connections == 1)
    assert len(new_world.slack.calls_to("conversations.members")) == looked_up


async def test_a_guest_who_joins_while_slack_drops_events_sees_nothing(new_world):
    channel, finish = await running(new_world)
    assert (await new_world.slack.limit_events()).acked
    guest = new_world.person("Guest", "guest")
    channel.members[guest.id] = guest
    await finish()


async def test_over_http_a_guest_who_joins_during_an_outage_sees_nothing(new_world):
    channel, finish = await running(new_world, http=True)
    new_world.slack.faults.outage = True
    await new_world.slack.join(channel, new_world.person("Guest", "guest"))
    await becomes(lambda: new_world.bot.get("/readyz"), (503, "cannot reach Slack\n"))
    new_world.slack.faults.outage = False
    await finish()
