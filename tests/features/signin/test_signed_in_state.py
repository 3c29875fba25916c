"""What Home and the sign-in page say of a sign-in is true."""

import pytest

from tests.helpers.steps import command, home, press, sign_in, sign_in_link, visit


@pytest.fixture
async def personal(new_world):
    new_world.allowed = new_world.slack.add_group()
    await new_world.start_bot("personal", GENIEBOT_ALLOW=new_world.allowed)
    new_world.asker = new_world.person()
    await new_world.slack.change_group(new_world.allowed, add=[new_world.asker])
    return new_world


async def test_home_and_a_reloaded_page_know_of_a_sign_in(personal):
    world, person = personal, personal.asker
    dialog = await world.opens(person, await home(world, person, "not signed in"), "Sign in")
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
    assert "not set up to answer you" in (await home(world, person, "You are signed in")).text
    assert not (await press(world, person, "Sign out")).controls


async def test_a_question_that_is_cancelled_no_longer_says_that_it_waits_for_a_sign_in(personal):
    question = await personal.asker.dm("Margins?")
    waiting = await personal.sees(personal.asker, question, "Waiting for a sign-in")
    await personal.asker.reply(question, "cancel")
    await personal.slack.until(lambda: "Waiting for a sign-in" not in waiting.text)
