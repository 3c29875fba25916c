"""The server behind the demo's page."""

import aiohttp
import pytest
from aiohttp import test_utils

from bot.sandbox.page.server import Page, Scene
from bot.sandbox.slack import FakeSlack


@pytest.fixture
async def client():
    async with FakeSlack() as slack:
        server = test_utils.TestServer(Page(slack, Scene("Scripted", [], [])).app())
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
