"""Each person asks as themselves: signing in, staying signed in, and keeping tokens safe."""

import asyncio

import pytest
from yarl import URL

from bot.sandbox.databricks import Answer, Fail, Pause, Refuse
from tests.helpers.questions import Secret
from tests.helpers.steps import LINK, command, consent, set_mode, sign_in, sign_in_link, visit
from tests.helpers.world import World, showing

OLD_KEY, NEW_KEY = "a first key that is long enough to be taken", "a second key that is long enough too"


@pytest.fixture(scope="module")
async def personal(tmp_path_factory):
    """Personal identities, with a shared token at hand that must never be used."""
    async with World(tmp_path_factory.mktemp("personal")) as world:
        await world.start_bot("personal", DATABRICKS_TOKEN=world.databricks.token, GENIEBOT_LOG_LEVEL="debug")
        yield world
        assert "owner@example.com" not in {call.identity for call in world.databricks.calls}


async def answer(world, person):
    secret = Secret(world)
    await secret.reaches(person, await person.dm(secret.word))
    return secret


def refreshes(world, person):
    return world.databricks.oauth.issued.count(("refresh_token", person.email))


async def test_the_first_question_gets_a_link_by_dm_and_then_runs_by_itself(personal):
    asker, secret = personal.person(), Secret(personal)
    channel = personal.channel(asker)
    await set_mode(personal, channel, "open")
    question = await asker.mention(channel, secret.word)
    link = await sign_in_link(personal, asker)
    [waiting] = await personal.settled(question)
    assert "sign-in" in waiting.text
    assert "10 minutes" in showing(asker, asker.dm_channel, LINK)[0].text
    assert URL(link).query["code_challenge_method"] == "S256"
    assert not secret.asked

    account = personal.databricks.add_account(asker.email.upper())
    status, page = await consent(personal, link, account)
    assert (status, "working on your question" in page) == (200, True)
    report = await secret.reaches(asker, question)
    assert f"{asker.name}’s access" in report.text
    assert [asked.identity for asked in secret.asked] == [account.user_name]
    assert "/oidc/" not in personal.slack.ever_shown(channel)
    assert not any(message.unfurled for message in asker.dm_channel.log.values())

    someone_else = personal.databricks.add_account("someone.else@example.com")
    status, page = await consent(personal, link, someone_else)  # The used link signs nobody else in.
    assert (status, account.user_name in page, "running" in page) == (200, True, False)


async def test_a_question_deleted_while_it_waits_is_dropped_and_an_edited_one_is_asked_as_edited(personal):
    asker, dropped, edited = personal.person(), Secret(personal), Secret(personal)
    first, second = await asker.dm(dropped.word), await asker.dm("a slip of the pen")
    link = await sign_in_link(personal, asker, 2)
    await asker.delete(first)
    await asker.edit(second, edited.word)

    await consent(personal, link, personal.databricks.add_account(asker.email))
    await edited.reaches(asker, second)
    assert not dropped.asked


@pytest.mark.parametrize(
    ("email", "other"),
    [("sender@example.com", "victim@example.com"), ("strasse@example.com", "straße@example.com")],
)
async def test_a_forwarded_link_binds_nobody_elses_account(personal, email, other):
    sender, secret = personal.person(email=email), Secret(personal)
    await sender.dm(secret.word)
    status, page = await consent(
        personal, await sign_in_link(personal, sender), personal.databricks.add_account(other)
    )
    assert status == 400
    assert "another email address" in page

    await sign_in(personal, sender)  # The question was kept.
    await secret.reaches(sender, sender.dm_channel)
    assert [asked.identity for asked in secret.asked] == [email]


async def test_a_sign_in_that_cannot_be_trusted_is_refused_with_the_reason(personal):
    person, callback = personal.person(email=None), f"{personal.bot.url}/oauth/callback"
    await person.dm("login")
    link = await sign_in_link(personal, person)
    pages = {
        "did not complete": await consent(personal, link, None),
        "no email address": await consent(
            personal, link, personal.databricks.add_account("someone@example.com")
        ),
        "expired or was already used": await visit(f"{callback}?state=made-up&code=made-up"),
        "Databricks did not": await visit(f"{callback}?error=<b>call-us</b>&error_description=call-us"),
    }
    for reason, (status, page) in pages.items():
        assert (status, reason in page, "call-us" in page) == (400, True, False)


async def test_a_sign_in_needs_no_scope_for_scim(personal):
    person = personal.person()
    personal.databricks.faults.refuse(
        "/Me", error=Refuse(403, message="Invalid scope, required scopes: scim")
    )
    await sign_in(personal, person)
    assert (await answer(personal, person)).asked[0].identity == person.email


async def test_logout_deletes_the_tokens_and_voids_open_links(personal):
    person, secret = personal.person(), Secret(personal)
    account = await sign_in(personal, person)
    await command(personal, person, person.dm_channel, "login", "I have sent you")
    link = await sign_in_link(personal, person, 2)
    await command(personal, person, person.dm_channel, "logout", "You are signed out")

    assert (await consent(personal, link, account))[0] == 400
    await person.dm(secret.word)
    await sign_in_link(personal, person, 3)
    assert not secret.asked


async def test_a_deactivated_persons_tokens_are_deleted(personal):
    person, secret = personal.person(), Secret(personal)
    await sign_in(personal, person)
    await personal.slack.change_user(person, deleted=True)
    await personal.slack.change_user(person, deleted=False)
    await person.dm(secret.word)
    await sign_in_link(personal, person, 2)
    assert not secret.asked


async def test_a_question_left_for_over_a_day_is_not_asked_after_a_sign_in(personal):
    person, stale = personal.person(), Secret(personal)
    await personal.settled(await person.dm(stale.word))
    personal.sql('UPDATE gb_runs SET answered_at = answered_at - 90000 WHERE "user" = :id', id=person.id)
    account = personal.databricks.add_account(person.email)
    status, page = await consent(personal, await sign_in_link(personal, person), account)
    assert (status, "working on your question" in page) == (200, False)
    await answer(personal, person)
    assert not stale.asked


async def test_each_person_has_their_own_grants_and_conversation(personal):
    first, second, barred = personal.person(), personal.person(), personal.person()
    await asyncio.gather(
        sign_in(personal, first), sign_in(personal, second), sign_in(personal, barred, agents=())
    )
    channel = personal.channel(first, second, barred)
    await set_mode(personal, channel, "open")
    one, two, three, four = (Secret(personal) for _ in range(4))
    question = await first.mention(channel, one.word)
    report = await one.reaches(first, question)
    for person, secret in ((second, two), (first, three)):
        await person.mention(question, secret.word)
        await secret.reaches(person, question)

    asked = [secret.asked[0] for secret in (one, two, three)]
    assert [each.identity for each in asked] == [first.email, second.email, first.email]
    assert asked[0].conversation == asked[2].conversation != asked[1].conversation
    assert one.value in asked[1].text
    assert two.value in asked[2].text
    await barred.mention(question, four.word)
    await personal.sees(barred, question, barred.email)
    assert not four.asked

    personal.databricks.calls.clear()  # A reader's clicks use the stored copy, and nobody's token.
    assert one.value in (await personal.opens(barred, report, "Sources")).text
    await barred.click(report, "Good answer")
    await personal.told(barred, "Thanks")
    assert not [call for call in personal.databricks.calls if call.identity == first.email]

    await set_mode(personal, channel, "default")
    await second.click(report, "Sources")
    await personal.told(second, "You do not have access")


async def test_questions_at_once_spend_a_single_use_refresh_token_once(personal):
    person = personal.person()
    account = await sign_in(personal, person)
    for round in (1, 2):
        personal.databricks.expire_tokens(account)
        await asyncio.gather(*(answer(personal, person) for _ in range(3)))
        assert refreshes(personal, person) == round


@pytest.mark.parametrize("error", ["invalid_grant", "invalid_request"])
async def test_a_dead_token_asks_for_a_sign_in_and_keeps_the_question(personal, error):
    person, secret = personal.person(), Secret(personal)
    account = await sign_in(personal, person)
    personal.databricks.oauth.dead_refresh_error = error
    personal.databricks.oauth.revoke(account)
    channel = personal.channel(person)
    await person.command(channel, f"/genie --private {secret.word}")
    link = await sign_in_link(personal, person, 2)
    await set_mode(personal, channel, "open")

    await consent(personal, link, account)
    await secret.reaches(person, person.dm_channel)
    assert len(secret.asked) == 1
    assert personal.slack.ever_shown(channel) == ""


async def test_a_wrong_client_secret_signs_nobody_out(personal):
    person, integration = personal.person(), personal.databricks.oauth.integration
    personal.databricks.expire_tokens(await sign_in(personal, person))
    secret, integration.secret = integration.secret, "changed in Databricks"
    try:
        await personal.settled(await person.dm(Secret(personal).word))
    finally:
        integration.secret = secret
    await answer(personal, person)
    assert "GENIEBOT_OAUTH_CLIENT_SECRET" in personal.bot.log


async def test_signing_in_just_as_a_run_finds_its_token_dead_still_runs_the_question(personal):
    person, secret = personal.person(), Secret(personal)
    account = await sign_in(personal, person)
    personal.databricks.oauth.revoke(account)
    personal.databricks.faults.hold("/oidc/v1/token", pause=(refresh := Pause()))
    question = await person.dm(secret.word)
    await refresh.reached()
    await person.dm("login")
    assert (await consent(personal, await sign_in_link(personal, person, 2), account))[0] == 200
    refresh.release()

    await secret.reaches(person, question)
    assert len(secret.asked) == 1


async def test_no_log_holds_a_token_a_question_sql_or_a_row_and_no_stored_token_is_readable(personal):
    person = personal.person()
    personal.databricks.expire_tokens(await sign_in(personal, person))
    secret = await answer(personal, person)
    await personal.opens(person, person.dm_channel.messages[-1], "Sources")
    failures = [Fail("odd_code", f"Near {secret.value}"), Refuse(400, "BAD_REQUEST", f"Near {secret.value}")]
    for failure in failures:
        await personal.settled(await person.dm(f"{personal.script(failure)} what of payroll?"))

    databricks, log = personal.databricks, personal.bot.log
    tokens = [
        *databricks.accounts.tokens,
        *databricks.oauth.refresh_tokens,
        databricks.oauth.integration.secret,
    ]
    tokens += [
        URL(await sign_in_link(personal, person)).query["state"],
        personal.bot.env["GENIEBOT_SECRET_KEY"],
    ]
    tokens += [personal.bot.env["SLACK_BOT_TOKEN"], personal.bot.env["SLACK_APP_TOKEN"]]
    assert '"level": "debug"' in log
    assert not [word for word in (*tokens, secret.word, secret.value, "payroll", "SELECT") if word in log]
    stored = b"".join(path.read_bytes() for path in (personal.folder / "data").iterdir() if path.is_file())
    assert secret.value.encode() in stored
    assert not [token for token in tokens if token.encode() in stored]

    record = await personal.bot.audit("--user", person.id)
    entries = [(entry["action"], entry["details"].get("identity")) for entry in record]
    assert entries[:2] == [("sign_in", None), ("ask", person.email)]


async def test_a_link_expires(new_world):
    await new_world.start_bot("personal", timers={"sign_in_link": 0.001})
    person = new_world.person()
    await person.dm("login")
    link = await sign_in_link(new_world, person)
    status, page = await consent(new_world, link, new_world.databricks.add_account(person.email))
    assert (status, "expired" in page) == (400, True)


async def test_the_key_can_be_rotated_and_a_lost_key_only_asks_for_a_sign_in(new_world):
    world, person = new_world, new_world.person()
    bot = await world.start_bot("personal", GENIEBOT_SECRET_KEY=OLD_KEY)
    await sign_in(world, person)
    await bot.restart(GENIEBOT_SECRET_KEY=f"{NEW_KEY},{OLD_KEY}")
    await world.slack.until(lambda: bot.log.count("sealed with the first key") == 2)
    await bot.restart(GENIEBOT_SECRET_KEY=NEW_KEY)
    await answer(world, person)

    await bot.restart(GENIEBOT_SECRET_KEY=OLD_KEY)
    await person.dm((secret := Secret(world)).word)
    await sign_in_link(world, person, 2)
    assert not secret.asked


@pytest.mark.postgres
async def test_replicas_spend_a_single_use_refresh_token_once(new_world, postgres):
    world, databricks, person = new_world, new_world.databricks, new_world.person()
    for _ in range(2):
        url = world.bots[0].env["GENIEBOT_DATABASE_URL"] if world.bots else await postgres.database()
        await world.start_bot("personal", GENIEBOT_DATABASE_URL=url, GENIEBOT_MAX_RUNS=2)
    account = await sign_in(world, person)

    for round in (1, 2):
        databricks.expire_tokens(account)
        # Four runs fill both replicas, and all of them learn at once that the token has expired.
        databricks.faults.hold("/responses", pause=(together := Pause()), times=4)
        databricks.faults.hold("/oidc/v1/token", pause=(refresh := Pause()))
        word = world.script(Answer("Answered as myself."))
        questions = [await person.dm(word) for _ in range(4)]
        await world.slack.until(lambda together=together: together.arrivals == 4)
        together.release()
        await refresh.reached()
        await asyncio.sleep(0.5)  # Time for a second refresh to overtake the first, if one could start.
        refresh.release()
        for question in questions:
            await world.sees(person, question, "Answered as myself.")
        assert refreshes(world, person) == round
    assert sum("/oidc/v1/token" in call.path for call in databricks.calls) == 3
    await world.slack.until(lambda: all('"finished"' in bot.log for bot in world.bots))
