"""A person signs in to each workspace when they first need it."""

import json

import pytest
from alembic import command as alembic
from alembic.config import Config
from pydantic import SecretStr

from bot.access.vault import Vault
from bot.resources import find
from tests.helpers.database import connect, holders, sql
from tests.helpers.steps import command, home, press
from tests.helpers.world import showing
from tests.workspaces.support import (
    ask,
    follow_link,
    restart_with,
    scripted,
    settings_file,
    sign_in,
    start_personal,
    strangers,
    two_workspaces,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def pair(tmp_path_factory):
    async with two_workspaces(tmp_path_factory.mktemp("pair")) as world:
        await start_personal(world, settings_file(world, eu=""))
        yield world


async def whoami(world, person):
    person.ephemerals.clear()
    await person.command(person.dm_channel, "/genie whoami")
    return (await world.slack.until(lambda: person.ephemerals))[0].text


async def test_a_sign_in_resumes_only_its_own_workspaces_questions(pair):
    person = pair.person()
    (us_word, us_answer), (eu_word, eu_answer) = scripted(pair.us), scripted(pair.eu)
    to_us, to_eu = await person.dm(us_word), await person.dm(f"--agent legal {eu_word}")
    await pair.sees(person, person.dm_channel, "Sign in (default)")
    await follow_link(pair, person, pair.eu, "eu")
    await pair.sees(person, to_eu, eu_answer)
    assert len(showing(person, person.dm_channel, "Sign in (default)")) == 1
    said = await whoami(pair, person)
    assert f"signed in to Databricks (eu) as {person.email}" in said
    assert "not signed in to Databricks (default)" in said

    await follow_link(pair, person, pair.us, "default")
    await pair.sees(person, to_us, us_answer)
    assert [asked.identity for asked in (*pair.us.asked(us_word), *pair.eu.asked(eu_word))] == [
        person.email
    ] * 2
    assert not strangers(pair.us) and not strangers(pair.eu)
    entries = await pair.bot.audit("--user", person.id)
    assert [each["details"]["workspace"] for each in entries if each["action"] == "sign_in"] == [
        "eu",
        "default",
    ]


async def signed_in_to_both(world):
    person = world.person()
    await command(world, person, person.dm_channel, "login", "sign-in links")
    await follow_link(world, person, world.us, "default")
    await follow_link(world, person, world.eu, "eu")
    return person


async def test_a_person_signs_out_of_one_workspace_or_of_all(pair):
    person = await signed_in_to_both(pair)
    await command(pair, person, person.dm_channel, "Log out of EU", "signed out of Databricks (eu)")
    await ask(pair, person, pair.us)
    await home(pair, person, "not signed in to Databricks (eu)")
    assert "not signed in to Databricks (default)" in (await press(pair, person, "Sign out")).text

    other = await signed_in_to_both(pair)
    await command(pair, other, other.dm_channel, "logout", "signed out of every workspace")
    assert (await whoami(pair, other)).count("not signed in") == 2


async def test_a_sign_in_that_ends_in_one_workspace_leaves_the_other(pair):
    person = await signed_in_to_both(pair)
    pair.eu.oauth.revoke(pair.eu.accounts.by_name[person.email])
    pair.us.expire_tokens(pair.us.accounts.by_name[person.email])
    await person.dm("--agent legal Revenue?")
    await pair.sees(person, person.dm_channel, "has expired or was refused")
    await ask(pair, person, pair.us)
    assert ("refresh_token", person.email) in pair.us.oauth.issued


async def test_forget_covers_every_workspace(pair):
    person = await signed_in_to_both(pair)
    await ask(pair, person, pair.us)
    await ask(pair, person, pair.eu, "legal")
    assert "Genie conversations deleted: 2" in await pair.bot.command("forget", person.id)
    assert not holders(pair, person.email)


async def test_a_name_that_is_given_to_another_host_takes_no_token_along(new_pair):
    """The two workspaces swap names. The second is in another account, with its own app connection."""
    world, person = new_pair, new_pair.person()
    world.eu.oauth.integration.client_id = "another-account"
    own_app = 'oauth_client_id = "{}"\noauth_client_secret_env = "OTHER_APP"'
    config = settings_file(world, eu=own_app.format("another-account"))
    bot = await world.start_bot("personal", config=config, OTHER_APP=world.eu.oauth.integration.secret)
    eu_as_default = world.eu.env("personal", public_url=bot.url) | {"GENIE_AGENT_ID": ""}
    await sign_in(world, person, world.us, "default")

    world.us, world.eu = world.eu, world.us
    config = settings_file(world, eu=own_app.format(world.eu.oauth.integration.client_id))
    await restart_with(world, config, **eu_as_default, OTHER_APP=world.eu.oauth.integration.secret)
    await ask(world, person, world.eu, "legal")
    word, answer = scripted(world.us)
    question = await person.dm(word)
    await world.sees(person, person.dm_channel, "You need to sign in")
    await follow_link(world, person, world.us, "default")
    await world.sees(person, question, answer)
    assert not strangers(world.us) and not strangers(world.eu)


async def test_a_sign_in_from_before_workspaces_is_the_default_ones(new_pair, database_url):
    world, person, key = new_pair, new_pair.person(), "k" * 32
    (world.folder / "data").mkdir()
    with connect(database_url).begin() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("CREATE SCHEMA geniebot; SET search_path = geniebot")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(find("migrations")))
        alembic.upgrade(config, "0006")
    account = world.us.add_account(person.email)
    grant = {
        "access_token": world.us.add_token(account, lifetime=3600),
        "refresh_token": None,
        "expires_at": 1e12,
    }
    table = "gb_signins" if database_url.startswith("sqlite") else "geniebot.gb_signins"
    sql(
        database_url,
        f"INSERT INTO {table} VALUES (:user, :id, :name, :sealed, 0, 0)",
        user=person.id,
        id=account.id,
        name=json.dumps(person.email),
        sealed=Vault([SecretStr(key)]).seal(person.id, json.dumps(grant)),
    )

    await start_personal(
        world, settings_file(world, eu=""), GENIEBOT_DATABASE_URL=database_url, GENIEBOT_SECRET_KEY=key
    )
    await sign_in(world, person, world.eu, "eu")
    await ask(world, person, world.eu, "legal")
    _, asked = await ask(world, person, world.us)
    assert asked.identity == person.email and not world.us.oauth.issued
