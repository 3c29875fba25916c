"""What the bot knows of a channel is only as good as its connection."""

import pytest

from bot.sandbox.databricks import Pause
from tests.helpers.secrets_kit import Secret
from tests.helpers.world import World


@pytest.fixture
async def world(tmp_path):
    async with World(tmp_path) as world:
        world.slack.timing.retries = (0, 60, 300)
        world.slack.timing.disconnect_warning = 0.2
        yield world


async def under_way(world, **options):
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
async def test_a_guest_who_joins_while_there_is_no_socket_sees_nothing(world, how, is_back):
    channel, finish = await under_way(world)
    reopening = world.slack.faults.hold("apps.connections.open")
    await getattr(world.slack, how)()
    await reopening.reached()
    await world.slack.until(lambda: not world.slack.connections)
    await world.slack.join(channel, world.person("Guest", "guest"))
    if is_back:
        reopening.release()
        await world.slack.connected()
    await finish()


async def test_a_planned_refresh_leaves_no_gap_and_so_costs_no_look_ups(world):
    await world.start_bot()
    world.slack.timing.disconnect_warning = 2
    asker = world.person()
    channel = world.channel(asker)
    for number in range(2):
        await (secret := Secret(world)).reaches(asker, await asker.mention(channel, secret.word))
        if not number:
            looked_up = len(world.slack.calls_to("conversations.members"))
            await world.slack.refresh_sockets()
            await world.slack.connected(2)
            await world.slack.until(lambda: world.slack.connections == 1)
    assert len(world.slack.calls_to("conversations.members")) == looked_up


async def test_a_guest_who_joins_while_slack_drops_events_sees_nothing(world):
    channel, finish = await under_way(world)
    assert (await world.slack.limit_events()).acked
    guest = world.person("Guest", "guest")
    channel.members[guest.id] = guest
    await finish()


async def test_over_http_a_guest_who_joins_during_an_outage_sees_nothing(world):
    channel, finish = await under_way(world, http=True)
    world.slack.faults.outage = True
    await world.slack.join(channel, world.person("Guest", "guest"))
    while (await world.bot.get("/readyz"))[0] == 200:
        pass
    world.slack.faults.outage = False
    await finish()
