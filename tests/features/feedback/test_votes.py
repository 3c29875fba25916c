"""What the bot says of its own state is computed from that state."""

import pytest

from bot.sandbox.databricks import Answer
from tests.helpers.secrets_kit import command, opens, set_mode, sign_in, sign_in_link, told, visit
from tests.helpers.steps import answered, home, press, schedule


async def test_a_second_vote_down_keeps_the_reason_and_shows_it(world):
    person, admin = world.person(), world.person("Admin", "admin")
    report = await answered(world, person, person.dm_channel)
    await opens(world, person, report, "Bad answer")
    await person.submit({"Reason": (reason := f"Tax is in it, says {person.id}"), "Context": ["yes"]})
    form = await opens(world, person, report, "Bad answer")
    assert (
        form.blocks[1]["element"]["initial_value"] == reason and form.blocks[2]["element"]["initial_options"]
    )
    await person.close_dialog()
    assert "Read the answer" in (await home(world, admin, reason)).buttons


async def test_an_older_add_a_reason_explains_the_latest_vote(world):
    person, admin = world.person(), world.person("Admin", "admin")
    report = await answered(world, person, world.channel(person))
    await person.click(report, "Good answer")
    older = await world.sees(person, report, "Thanks for the feedback")
    assert "Your vote up" in (await opens(world, person, older, "Add a reason")).text
    await person.submit({"Reason": (praise := f"Spot on, says {person.id}")})
    await home(world, admin, f"“{praise}”\nVote up")

    await opens(world, person, report, "Bad answer")
    await person.close_dialog()
    assert "Your vote down" in (await opens(world, person, older, "Add a reason")).text
    await person.submit({"Reason": (doubt := f"Wrong after all, says {person.id}")})
    assert praise not in (await home(world, admin, f"“{doubt}”\nVote down")).text


async def test_channel_names_no_place_while_off_or_paused(new_world):
    world = new_world
    await world.start_bot()
    channel = world.channel(person := world.person())
    admin = await set_mode(world, channel, "off")
    assert "Right now" not in (await command(world, person, channel, "channel", "I am off")).text
    await set_mode(world, channel, "default")
    await command(world, admin, channel, "pause", "paused everywhere")
    assert "Right now answers" not in (await command(world, person, channel, "channel", "paused me")).text


async def test_a_schedule_names_the_dm_when_its_channel_is_unfit(world):
    channel = world.channel(person := world.person())
    report = await answered(world, person, channel)
    await world.slack.join(channel, world.person("Guest", "guest"))
    said = await schedule(world, person, report, f"Margins? {world.script(Answer('Thin.'))}")
    assert "go to your direct messages, because that channel has a guest" in said.text
    running = await opens(world, person, await home(world, person, "Margins?"), "Run now")
    assert "new thread in your direct messages" in running.text
    await world.sees(person, person.dm_channel, "Thin.")


@pytest.fixture
async def personal(new_world):
    new_world.allowed = new_world.slack.add_group()
    await new_world.start_bot("personal", GENIEBOT_ALLOW=new_world.allowed)
    new_world.asker = new_world.person()
    await new_world.slack.change_group(new_world.allowed, add=[new_world.asker])
    return new_world


async def test_home_and_a_reloaded_page_know_of_a_sign_in(personal):
    world, person = personal, personal.asker
    dialog = await opens(world, person, await home(world, person, "not signed in"), "Sign in")
    callback = world.databricks.oauth.consent(
        dialog.controls[0].element["url"], world.databricks.add_account(person.email)
    )
    for _ in range(2):
        status, page = await visit(callback)
        assert (status, "You are signed in" in page) == (200, True)
    await world.slack.until(lambda: "You are signed in" in person.home.text)
    await command(world, person, person.dm_channel, "logout", "signed out")
    await world.slack.until(lambda: "not signed in" in person.home.text)
    assert (await visit(callback))[0] == 400


async def test_a_sign_in_during_a_pause_does_not_say_that_the_question_runs(personal):
    world, person, admin = personal, personal.asker, personal.person("Admin", "admin")
    await person.dm("Revenue?")
    link = await sign_in_link(world, person)
    await command(world, admin, admin.dm_channel, "pause", "paused everywhere")
    _, page = await visit(world.databricks.oauth.consent(link, world.databricks.add_account(person.email)))
    assert "An admin has paused me" in page and "running" not in page


async def test_someone_dropped_from_the_allow_list_can_still_sign_out(personal):
    world, person = personal, personal.asker
    await sign_in(world, person)
    await world.slack.until(lambda: person.home)
    await world.slack.change_group(world.allowed, remove=[person])
    assert "not among" in (await home(world, person, "You are signed in")).text
    assert not (await press(world, person, "Sign out")).controls


async def test_notices_in_a_dm_and_late_refusals_outlast_a_reload(new_world):
    world = new_world
    await world.start_bot(timers={"still_looking": 0}, GENIEBOT_ALLOW=world.person().id)
    person = world.person()
    for said, reply in (("hi", "Ask me about"), ("help", "I answer questions")):
        await person.dm(said)
        await told(world, person, reply)
    await person.mention(world.channel(person), "Revenue?")
    await told(world, person, "not among")
    person.reload()
    assert len([message for message in person.sees(person.dm_channel) if message.from_bot]) == 3
