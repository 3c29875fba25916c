"""Every kind of asker in every kind of place, under each identity."""

import asyncio

import pytest

from tests.helpers.questions import Secret
from tests.helpers.steps import set_mode, sign_in
from tests.helpers.world import World

GROUP = "S0ANALYSTS1"
ROLES = {
    "member": "member",
    "colleague": "colleague",
    "guest": "guest",
    "external": "external",
    "not allowed": "member",
}
REFUSALS = {"guest": "full members", "external": "full members", "not allowed": "not set up to answer you"}
HERE, DM = "where it was asked", "in the asker's DM"
SET_UPS = ("shared, everyone", "shared, a group", "personal, a group")
# Where a member or a colleague is answered. Everyone else is refused, everywhere.
ANSWERS = {
    "DM": (HERE, HERE, HERE),
    "group DM": (HERE, DM, DM),
    "public": (HERE, DM, DM),
    "private": (HERE, DM, DM),
    "with a guest": (DM, DM, DM),
    "Slack Connect": (DM, DM, DM),
    "about to be Slack Connect": (DM, DM, DM),
    "opened": (HERE, HERE, HERE),
    "opened, with a guest": (DM, DM, DM),
}


@pytest.fixture(
    scope="module", params=[SET_UPS[0], pytest.param(SET_UPS[1], marks=pytest.mark.slow), SET_UPS[2]]
)
async def set_up(request, tmp_path_factory):
    allowed = "everyone" if "everyone" in request.param else GROUP
    async with World(tmp_path_factory.mktemp("table"), grid=True) as own:
        own.slack.add_group(id=GROUP)
        await own.start_bot("personal" if "personal" in request.param else "pat", GENIEBOT_ALLOW=allowed)
        yield request.param, own


@pytest.mark.parametrize("place", ANSWERS)
async def test_data_reaches_only_its_audience(set_up, place):
    name, world = set_up
    askers = {kind: world.person("Asker", role) for kind, role in ROLES.items()}
    if name == "shared, everyone":
        del askers["not allowed"]
    else:  # Being listed does not help a guest or an outsider.
        await world.slack.change_group(GROUP, add=[p for kind, p in askers.items() if kind != "not allowed"])
    await asyncio.gather(*(check(world, name, place, kind, asker) for kind, asker in askers.items()))


async def check(world, name, place, kind, asker):
    is_personal, secret = "personal" in name, Secret(world)
    if is_personal and kind not in REFUSALS:
        await sign_in(world, asker)
    channel, readers = await make_place(world, place, asker)
    question = await asker.mention(channel, f"Revenue {secret.word}?")

    if kind in REFUSALS:
        await world.told(asker, REFUSALS[kind])
        assert not secret.asked
        assert not secret.was_shown(channel, asker, *readers)
        assert place == "DM" or not question.replies
        return

    is_here = ANSWERS[place][SET_UPS.index(name)] == HERE
    await secret.reaches(asker, question if is_here else asker.dm_channel)
    assert [asked.identity for asked in secret.asked] == [asker.email if is_personal else "owner@example.com"]
    assert secret.was_shown(channel) == is_here
    assert secret.was_shown(*readers) == (is_here and place != "DM")
    if not is_here:
        [pointer] = await world.settled(question)
        assert pointer.text == f"I am answering @{asker.id} in a direct message."


async def make_place(world, place, asker):
    readers = [world.person("Reader")]
    if place == "DM":
        return asker.dm_channel, readers
    if "guest" in place:
        readers.append(world.person("Guest", "guest"))
    kind = {"group DM": "mpim", "private": "private"}.get(place, "public")
    channel = world.channel(*readers, kind=kind, sharing="pending" if "about to be" in place else None)
    if "opened" in place:
        await set_mode(world, channel, "open")
    if place == "Slack Connect" or asker.role == "external":
        await world.slack.share(channel)
        readers.append(world.person("Partner", "external"))
        await world.slack.join(channel, readers[-1])
    await world.slack.join(channel, asker)
    return channel, readers
