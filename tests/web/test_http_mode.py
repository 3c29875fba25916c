"""Another set-up: signed HTTP in place of the socket, a service principal, and a renamed command."""

import hmac
import json
import time

import aiohttp
import pytest

from bot.sandbox.databricks import Answer
from bot.sandbox.slack.model import BOT_USER_ID
from tests.helpers.questions import Talk, regions
from tests.helpers.world import World


@pytest.fixture(scope="module")
async def http_world(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("http")) as world:
        world.slack.install.commands[0]["command"] = "/data"
        await world.start_bot("m2m", http=True)
        yield world


@pytest.fixture
def http_talk(http_world):
    return Talk(http_world)


async def post(world, body, *, secret=None, age=0):
    text, sent = json.dumps(body), str(int(time.time()) - age)
    key = world.slack.install.signing_secret if secret is None else secret
    headers = {"Content-Type": "application/json", "X-Slack-Request-Timestamp": sent}
    if key:
        digest = hmac.new(key.encode(), f"v0:{sent}:{text}".encode(), "sha256").hexdigest()
        headers["X-Slack-Signature"] = f"v0={digest}"
    async with aiohttp.request("POST", f"{world.bot.url}/slack/events", data=text, headers=headers) as reply:
        return reply.status, await reply.text()


async def test_events_clicks_and_dialogs_work_with_no_socket(http_talk, http_world):
    _, report = await http_talk.answered(query := regions(), Answer("Text."))
    await http_talk.analyst.click(report, "Sources")
    assert query.sql in (await http_talk.dialog("Sources")).text
    await http_talk.analyst.shortcut(report, "Ask Genie about this")
    dialog = await http_talk.dialog("Ask a question")
    await http_talk.analyst.submit({"Question": " "}, forged=True)
    assert dialog.errors
    await http_talk.analyst.submit({"Question": (word := http_talk.word())})
    await http_talk.sees(report, f"Answer to {word}")
    assert http_world.slack.connections == 0


async def test_slacks_check_of_the_address_is_answered(http_world):
    status, text = await post(http_world, {"type": "url_verification", "challenge": "abc123"})
    assert (status, json.loads(text)) == (200, {"challenge": "abc123"})


@pytest.mark.parametrize("flaw", [{"secret": "another"}, {"secret": ""}, {"age": 600}], ids=str)
async def test_only_a_fresh_and_rightly_signed_event_is_taken(http_talk, http_world, flaw):
    message = await http_talk.analyst.say(http_talk.channel, "placeholder")
    body = message.deliveries[0].body

    def asking(word):
        return body | {"event": body["event"] | {"text": f"<@{BOT_USER_ID}> {word}"}}

    assert (await post(http_world, asking(http_talk.word()), **flaw))[0] == 401
    assert (await post(http_world, asking(word := http_talk.word())))[0] == 200
    assert f"Answer to {word}" in (await http_talk.report(message)).text


async def test_the_command_works_under_the_manifests_name(http_talk):
    await http_talk.analyst.command(http_talk.channel, "/data help")
    assert "/genie" not in (await http_talk.sees(http_talk.channel, "/data your question")).text
    await http_talk.analyst.command(http_talk.channel, f"/data {(word := http_talk.word())}")
    await http_talk.sees(http_talk.channel, f"Answer to {word}")


async def test_a_service_principals_token_is_reused_and_then_renewed(http_talk, http_world):
    databricks = http_world.databricks
    question, _ = await http_talk.answered()
    issued = len(databricks.accounts.tokens)
    await http_talk.flush(question)
    assert len(databricks.accounts.tokens) == issued
    databricks.expire_tokens()
    assert (await http_talk.flush(question)).identity == databricks.principal.user_name
    assert len(databricks.accounts.tokens) == issued + 1


async def test_half_an_emoji_in_a_signed_event_is_replaced(http_talk):
    word = http_talk.word()
    await http_talk.report(await http_talk.analyst.mention(http_talk.channel, f"Cut \ud83d {word}"))
    assert http_talk.asked(word).text == f"Cut \ufffd {word}"
