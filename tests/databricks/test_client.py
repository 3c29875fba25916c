import asyncio
import socket

import pytest
from aiohttp import web

from bot.databricks import errors, reply
from bot.databricks.client import segment
from bot.databricks.tokens import ServicePrincipal, StaticToken
from tests.databricks.support import canned, sse

TOKEN = StaticToken("dapi-secret")


async def events(caller):
    async with caller.open("GET", "/") as answer:
        return [event async for event in answer.events()]


def streamed(*pieces):
    async def handler(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for piece in pieces:
            await response.write(piece)
            await asyncio.sleep(0)
        return response

    return handler


async def test_me_tells_a_person_from_a_service_principal(fake, connect):
    databricks = connect(fake.url)
    person = await databricks.caller(StaticToken(fake.token)).me()
    tokens = ServicePrincipal(databricks, fake.principal.user_name, fake.principal.secret)
    assert (person.display_name, person.emails, person.is_person) == ("Owner", ("owner@example.com",), True)
    assert not (await databricks.caller(tokens).me()).is_person


async def test_a_redirect_is_not_followed(connect):
    async with (
        canned({}) as other,
        canned(web.Response(status=302, headers={"Location": other.url})) as server,
    ):
        with pytest.raises(errors.Redirected):
            await connect(server.url).caller(TOKEN).get("/")
    assert not other.seen


async def test_a_path_cannot_name_another_host(connect):
    async with canned({}) as other, canned({}) as server:
        for path in (other.url, f"@127.0.0.1:{other.port}/"):
            with pytest.raises(errors.DatabricksError, match="outside itself"):
                await connect(server.url).caller(TOKEN).get(path)
    assert not other.seen


async def test_an_app_without_tls_gets_no_token(connect, monkeypatch):
    monkeypatch.setattr("bot.network.is_loopback", lambda host: False)  # So 127.0.0.1 counts as remote.
    async with canned({}) as app:
        with pytest.raises(errors.DatabricksError, match="https"):
            await connect(app.url).caller(TOKEN).at_app(app.url).get("/")
    assert not app.seen


@pytest.mark.parametrize(
    ("value", "quoted"), [("a/b?c#d", "a%2Fb%3Fc%23d"), ("..", "%2E%2E"), ("A_b-1", "A_b-1")]
)
def test_an_id_stays_one_segment(value, quoted):
    assert segment(value) == quoted


async def test_loopback_is_not_sent_to_a_proxy(connect, monkeypatch):
    async with canned({}) as proxy, canned({"direct": True}) as server:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert await connect(server.url).caller(TOKEN).get("/") == {"direct": True}


async def test_one_identitys_cookie_is_not_sent_for_another(connect):
    async with canned(web.json_response({}, headers={"Set-Cookie": "session=first"}), {}) as server:
        databricks = connect(server.url)
        await databricks.caller(TOKEN).get("/")
        await databricks.caller(StaticToken("other")).get("/")
    assert "Cookie" not in server.seen[1].headers


async def test_the_workspace_id_goes_to_the_workspace_only(connect):
    async with canned({}) as server, canned({}) as app:
        caller = connect(server.url, workspace_id="123").caller(TOKEN)
        await caller.get("/")
        await caller.at_app(app.url).get("/")
    assert server.seen[0].headers["X-Databricks-Workspace-Id"] == "123"
    assert "X-Databricks-Workspace-Id" not in app.seen[0].headers


async def test_a_path_keeps_its_own_query(connect):
    async with canned({}) as server:
        await connect(server.url).caller(TOKEN).get("/chunks/1?row_offset=5")
    assert server.seen[0].path_qs == "/chunks/1?row_offset=5"


async def test_an_echoed_token_is_blanked_out(connect):
    async with canned(web.json_response({"message": "Bad header dapi-secret"}, status=400)) as server:
        with pytest.raises(errors.DatabricksError) as caught:
            await connect(server.url).caller(TOKEN).get("/")
    assert caught.value.message == "Bad header [secret]"


@pytest.mark.parametrize("token", ["dapi-secret\n", "dapi-secret…"])
async def test_a_mangled_token_is_refused_without_being_shown(connect, token):
    async with canned({}) as server:
        with pytest.raises(errors.DatabricksError) as caught:
            await connect(server.url).caller(StaticToken(token)).get("/")
    assert "secret" not in repr(caught.value)
    assert not isinstance(caught.value, errors.Unavailable)


async def test_a_refused_connection_is_known_not_to_have_been_sent(connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(errors.NotSent):
            await connect(f"http://127.0.0.1:{deaf.getsockname()[1]}").caller(TOKEN).post("/")


async def test_a_lost_reply_may_have_been_carried_out(fake, connect):
    fake.faults.lose("/Me")
    with pytest.raises(errors.Unavailable) as caught:
        await connect(fake.url).caller(StaticToken(fake.token)).me()
    assert not isinstance(caught.value, errors.NotSent)


async def test_events_survive_any_split(connect):
    body = 'id:4\r\ndata:{"text":"a\u2028b\u0085売"}\r\n\r\n: ping\n\ndata: [DONE]\n\ndata: {"half'.encode()
    async with canned(streamed(*(bytes([byte]) for byte in body))) as server:
        got = await events(connect(server.url).caller(TOKEN))
    assert got == [reply.Event("4", {"text": "a\u2028b\u0085売"}), reply.Event("4", {}, is_end=True)]


async def test_an_endless_event_is_refused_at_the_limit(connect):
    async with canned(streamed(b'data:{"a":"', *[b"x" * 2**20] * 40)) as server:
        with pytest.raises(errors.TooLarge):
            await events(connect(server.url).caller(TOKEN))


async def test_the_limit_is_on_each_event_not_on_the_stream(connect, monkeypatch):
    monkeypatch.setattr(reply, "MAX_BYTES", 300_000)
    async with canned(sse(*[{"text": "x" * 100_000}] * 10)) as server:
        assert len(await events(connect(server.url).caller(TOKEN))) == 10
