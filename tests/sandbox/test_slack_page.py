"""The server behind the demo's page."""

import re
import time

import aiohttp
import pytest
from aiohttp import test_utils
from slack_sdk.web.async_client import AsyncWebClient

from bot.sandbox.page.server import Page, Scene
from bot.sandbox.slack import FakeSlack
from bot.sandbox.slack.workspace import Grant


@pytest.fixture
async def slack():
    async with FakeSlack() as slack:
        yield slack


@pytest.fixture
def people(slack):
    people = [slack.add_person("You"), slack.add_person("Admin", "admin")]
    slack.add_channel("sales", people)
    return people


@pytest.fixture
async def client(people):
    server = test_utils.TestServer(Page(dict.fromkeys(people, ""), Scene("Scripted", [], [])).app())
    async with test_utils.TestClient(server) as client:
        yield client


async def test_the_page_may_load_nothing_from_outside(client):
    response = await client.get("/")
    assert response.status == 200
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


async def test_other_sites_are_kept_out(client):
    assert (await client.get("/", headers={"Host": "rebound.example"})).status == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await client.ws_connect("/socket", origin="https://other.example")


async def test_typed_text_is_sent_as_slack_would(client):
    async with client.ws_connect("/socket") as socket:
        state = (await socket.receive_json())["state"]
        channel = state["channels"][0]["id"]
        await socket.send_json({"do": "say", "channel": channel, "ts": None, "text": "@GenieBot is 1 < 2?"})
        news = await socket.receive_json() | await socket.receive_json()
    [message] = news["state"]["channels"][0]["messages"]
    assert message["text"] == f"<@{state['bot']}> is 1 &lt; 2?"
    assert news["thread"] == message["ts"]


async def test_a_browser_is_sent_only_what_its_person_sees(slack, people, client):
    you, admin = people
    [sales] = [channel for channel in slack.channels.values() if channel.name == "sales"]
    bot = AsyncWebClient(slack.install.bot_token, base_url=f"{slack.url}/api/")

    def showing(text):
        return [{"type": "section", "text": {"type": "plain_text", "text": text}}]

    await you.dm("own-dm")
    await bot.chat_postEphemeral(channel=sales.id, user=you.id, text="own-notice")
    await bot.views_publish(user_id=you.id, view={"type": "home", "blocks": showing("own-home")})
    slack.triggers["trigger"] = Grant(you, time.monotonic())
    title = {"type": "plain_text", "text": "Dialog"}
    await bot.views_open(
        trigger_id="trigger", view={"type": "modal", "title": title, "blocks": showing("own-dialog")}
    )

    for person, expected in ((you, {"own-dm", "own-notice", "own-home", "own-dialog"}), (admin, set())):
        async with client.ws_connect("/socket", params={"as": person.id}) as socket:
            assert set(re.findall(r"own-\w+", await socket.receive_str())) == expected


async def test_a_file_is_served_only_to_those_who_see_it(slack, people, client):
    you, admin = people
    [file] = (await you.dm("Rows", files={"rows.csv": b"7"})).files
    assert await (await client.get(f"/files/{file.id}", params={"as": you.id})).read() == b"7"
    assert (await client.get(f"/files/{file.id}", params={"as": admin.id})).status == 404


async def test_nobody_acts_in_the_dm_of_another(people, client):
    you, admin = people
    message = await you.dm("Mine")
    async with client.ws_connect("/socket", params={"as": admin.id}) as socket:
        await socket.receive_json()
        await socket.send_json(
            {"do": "shortcut", "name": "Ask", "channel": you.dm_channel.id, "ts": message.ts}
        )
        assert await socket.receive_json() == {"problem": "You are not in that conversation."}
