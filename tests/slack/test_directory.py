import asyncio
import json

import pytest

from bot.model import Place
from bot.slack.directory import CHANNEL_EVENTS, MAX_THREAD_REPLIES, Channel, Directory, Standing
from bot.slack.errors import SlackError
from bot.slack.profiles import read_person


def moved(kind, channel, user):
    return {"type": f"member_{kind}_channel", "channel": channel.id, "user": user.id}


def changed(fake, user, **changes):
    vars(user).update(changes)
    return {"type": "user_change", "user": fake.profile(user)}


@pytest.fixture
def crowd(fake):
    return fake.add_channel("general", [fake.add_person(f"Member {n}") for n in range(50)])


@pytest.mark.parametrize(
    ("role", "standing", "is_admin"),
    [
        ("member", Standing.MEMBER, False),
        ("admin", Standing.MEMBER, True),
        ("owner", Standing.MEMBER, True),
        ("colleague", Standing.MEMBER, False),
        ("guest", Standing.GUEST, False),
        ("single_channel_guest", Standing.GUEST, False),
        ("external", Standing.EXTERNAL, False),
        ("bot", Standing.BOT, False),
    ],
)
async def test_standing(fake, directory, role, standing, is_admin):
    person = await directory.person(fake.add_person("Someone", role).id)
    assert (person.name, person.standing, person.is_admin) == ("Someone", standing, is_admin)


async def test_the_unusual_are_never_members(fake, client, directory, analyst):
    analyst.deleted = True
    assert (await directory.person(analyst.id)).standing is Standing.GONE
    assert (await directory.person("U0UNKNOWN")).standing is Standing.EXTERNAL
    assert (await directory.person(fake.add_person("Slackbot", id="USLACKBOT").id)).standing is Standing.BOT
    elsewhere = fake.profile(fake.add_person("Colleague", "colleague")) | {"is_admin": True}
    assert not read_person(elsewhere, client.me).is_admin


async def test_channels(fake, directory, analyst):
    assert (await directory.channel(analyst.dm_channel.id)).is_member
    for sharing, is_external in {"external": True, "pending": True, "org": False}.items():
        assert (await directory.channel(fake.add_channel("c", sharing=sharing).id)).is_external is is_external
    hidden = fake.add_channel("hidden", kind="private", with_bot=False)
    assert await directory.channel(hidden.id) == Channel(hidden.id, is_private=True, is_member=False)


async def test_many_callers_share_one_look_up_and_then_need_none(fake, directory, analyst):
    await asyncio.gather(*(directory.person(analyst.id) for _ in range(20)))
    await directory.person(analyst.id)
    assert len(fake.calls_to("users.info")) == 1


@pytest.mark.parametrize("timers", [{"directory_refresh": 0}], indirect=True)
async def test_an_ageing_entry_is_refreshed_without_being_waited_for(fake, directory, analyst):
    await directory.person(analyst.id)
    analyst.role = "guest"
    hold = fake.faults.hold("users.info")
    assert (await directory.person(analyst.id)).standing is Standing.MEMBER
    await hold.reached()
    hold.release()
    while (await directory.person(analyst.id)).standing is not Standing.GUEST:
        await asyncio.sleep(0.005)


@pytest.mark.parametrize("timers", [{"directory_expiry": 0.3, "slack_patience": 0.5}], indirect=True)
async def test_an_expired_entry_is_not_used_in_an_outage(fake, directory, sales):
    assert not await directory.has_outsider(sales.id)
    await asyncio.sleep(0.3)
    fake.faults.outage = True
    with pytest.raises(SlackError):
        await directory.has_outsider(sales.id)


async def test_a_small_channel_needs_no_list_of_the_workspace(fake, directory, sales):
    assert not await directory.has_outsider(sales.id)
    assert not fake.calls_to("users.list")


async def test_ten_thousand_members_take_pages_when_cold_and_nothing_when_warm(fake, directory):
    people = [fake.add_person(f"Member {n}") for n in range(10_000)]
    clean = fake.add_channel("clean", [*people, fake.add_person("Colleague", "colleague")])
    mixed = fake.add_channel("mixed", [*people, fake.add_person("Guest", "guest")])
    assert not await directory.has_outsider(clean.id)
    assert await directory.has_outsider(mixed.id)
    assert len(fake.calls) < 40
    cold = len(fake.calls)
    assert not await directory.has_outsider(clean.id)
    assert len(await directory.members(clean.id)) == 10_002
    assert len(fake.calls) == cold


async def test_an_external_person_is_found_though_no_list_has_them(fake, directory, crowd):
    fake.faults.page_size = 7
    partner = fake.add_person("Partner", "external")
    crowd.members[partner.id] = partner
    assert await directory.has_outsider(crowd.id)


async def test_a_guest_joins_and_leaves(fake, directory, crowd):
    guest = fake.add_person("Guest", "guest")
    assert not await directory.has_outsider(crowd.id)
    crowd.members[guest.id] = guest
    directory.apply(moved("joined", crowd, guest))
    assert await directory.has_outsider(crowd.id)
    assert len(fake.calls_to("conversations.members")) == 1
    del crowd.members[guest.id]
    directory.apply(moved("left", crowd, guest))
    assert not await directory.has_outsider(crowd.id)


async def test_late_events_never_widen_access(fake, directory, analyst):
    guest = fake.add_person("Guest", "guest")
    channel = fake.add_channel("private", [guest], kind="private")
    assert await directory.has_outsider(channel.id)
    directory.apply(moved("left", channel, guest))
    directory.apply({"type": "user_change", "user": fake.profile(guest) | {"is_restricted": False}})
    assert await directory.has_outsider(channel.id)
    directory.apply(moved("joined", channel, analyst))
    assert analyst.id not in await directory.members(channel.id)


@pytest.mark.parametrize("method", ["conversations.members", "users.list"])
@pytest.mark.parametrize("change", ["joins", "is demoted"])
async def test_an_event_during_a_look_up_is_not_lost(fake, directory, crowd, method, change):
    hold = fake.faults.hold(method, after_effect=True)
    looking = asyncio.create_task(directory.has_outsider(crowd.id))
    await hold.reached()
    if change == "joins":
        directory.apply(moved("joined", crowd, fake.add_person("Guest", "guest")))
    else:
        directory.apply(changed(fake, next(iter(crowd.members.values())), role="guest"))
    hold.release()
    assert await looking


async def test_sharing_during_a_look_up_is_not_lost(fake, directory, sales):
    hold = fake.faults.hold("conversations.info", after_effect=True)
    looking = asyncio.create_task(directory.channel(sales.id))
    await hold.reached()
    sales.sharing = "external"
    directory.apply({"type": "channel_shared", "channel": sales.id})
    hold.release()
    assert (await looking).is_external


@pytest.mark.parametrize("kind", CHANNEL_EVENTS)
async def test_a_channel_event_makes_the_channel_be_read_again(directory, sales, kind):
    await directory.channel(sales.id)
    sales.archived = True
    directory.apply(directory.digest({"type": kind, "channel": sales.id, "user": "U0ADMIN"}))
    assert (await directory.channel(sales.id)).is_archived


async def test_the_bot_is_invited(fake, directory):
    channel = fake.add_channel("new", with_bot=False)
    assert not (await directory.channel(channel.id)).is_member
    channel.members[fake.bot.id] = fake.bot
    directory.apply(moved("joined", channel, fake.bot))
    assert (await directory.channel(channel.id)).is_member


async def test_groups(fake, directory, analyst):
    group = fake.add_group([analyst])
    assert await directory.group(group) == {analyst.id}
    fake.groups[group] = []
    directory.apply({"type": "subteam_members_changed", "subteam_id": group})
    assert await directory.group(group) == await directory.group("S0GONE") == set()


async def test_a_digest_holds_no_details_and_serves_another_replica(fake, client, timers, directory, analyst):
    other = Directory(client, timers)
    await other.person(analyst.id)
    other.apply(directory.digest(changed(fake, analyst)))
    await other.person(analyst.id)
    assert len(fake.calls_to("users.info")) == 1
    assert directory.digest(changed(fake, analyst)) is None
    assert directory.digest({"type": "reaction_added"}) is None
    digest = directory.digest(changed(fake, analyst, role="guest"))
    assert "analyst" not in json.dumps(digest).lower()
    other.apply(digest)
    assert (await other.person(analyst.id)).standing is Standing.GUEST
    assert directory.digest(changed(fake, analyst, role="member"))


async def test_a_long_thread_is_cut_to_its_parent_and_latest_replies(fake, directory, analyst, sales):
    fake.faults.page_size = 40
    parent = await analyst.say(sales, "Parent")
    replies = [await analyst.reply(parent, str(n)) for n in range(MAX_THREAD_REPLIES + 5)]
    place = Place(sales.id, parent.ts)
    assert [m["ts"] for m in await directory.thread(place)] == [m.ts for m in (parent, *replies[5:])]
    assert len(await directory.thread(place, oldest=replies[-3].ts)) == 3
    assert await directory.permalink(sales.id, parent.ts) == parent.permalink
