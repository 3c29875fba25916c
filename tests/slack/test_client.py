import asyncio
import socket
import time

import pytest
from slack_sdk.web.async_client import AsyncWebClient

from bot import metrics
from bot.network import proxy_for
from bot.render.blocks import notice
from bot.sandbox.slack.workspace import Grant
from bot.slack import errors
from bot.slack.client import Slack
from bot.slack.rate_limit import AFTER_REPORTS, BURST, POST_BURST, RateLimiter


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


async def test_connecting_learns_who_the_bot_is(fake, client):
    assert (client.me.user_id, client.me.enterprise_id) == (fake.bot.id, fake.enterprise_id)
    assert client.me.scopes == set(fake.install.scopes)


async def test_a_wrong_token_fails_at_once(fake, timers):
    client = Slack("xoxb-wrong", f"{fake.url}/api", timers)
    with pytest.raises(errors.NeedsOperator, match="invalid_auth"):
        await client.connect()
    await client.close()
    assert len(fake.calls) == 1


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("is_archived", errors.PlaceGone),
        ("restricted_action_thread_locked", errors.PlaceGone),
        ("fatal_error", errors.Unreachable),
        ("update_failed", errors.Unreachable),
        ("external_channel_migrating", errors.NotSent),
        ("app_access_restricted", errors.PlaceGone),
        ("accesslimited", errors.NeedsOperator),
        ("msg_blocks_too_long", errors.TooLarge),
        ("invalid_blocks", errors.BadBlocks),
        ("never_heard_of_it", errors.SlackError),
    ],
)
async def test_errors_are_named_for_what_to_do_next(fake, client, sales, code, kind):
    fake.faults.fail("chat.postMessage", code)
    with pytest.raises(errors.SlackError) as raised:
        await client.call("chat.postMessage", channel=sales.id, text="Hello")
    assert (type(raised.value), raised.value.code) == (kind, code)


async def test_a_call_whose_reply_is_lost_is_not_sent_again(fake, client, sales):
    fake.faults.lose_reply("chat.postMessage")
    with pytest.raises(errors.Unreachable) as raised:
        await client.call("chat.postMessage", channel=sales.id, text="Hello")
    assert not isinstance(raised.value, errors.NotSent)
    assert len(sales.messages) == 1


async def test_a_refused_connection_is_known_to_have_sent_nothing(closed_port, timers):
    client = Slack("xoxb-any", f"http://127.0.0.1:{closed_port}/api/", timers)
    with pytest.raises(errors.NotSent):
        await client.call("auth.test")
    await client.close()


async def test_asking_rides_out_an_outage_but_not_for_ever(fake, client, analyst):
    fake.faults.server_error("users.info", times=2)
    assert (await client.ask("users.info", user=analyst.id))["user"]["id"] == analyst.id
    fake.faults.outage = True
    with pytest.raises(errors.Unreachable):
        await client.ask("users.info", patience=0.05, user=analyst.id)


async def test_a_call_with_retries_outlasts_an_outage_but_not_a_broken_method(fake, client, analyst):
    fake.faults.outage = True
    asking = asyncio.create_task(client.call_with_retries("users.info", user=analyst.id))
    await fake.until(lambda: len(fake.calls_to("users.info")) > 7)
    fake.faults.clear()
    assert (await asking)["ok"]
    fake.faults.server_error("users.info", times=None)
    with pytest.raises(errors.SlackError, match="http_502"):
        await client.call_with_retries("users.info", user=analyst.id)


async def test_a_limit_on_posts_holds_up_that_channel_alone(fake, client, sales):
    other = fake.add_channel("other")
    waited = metrics.RATE_LIMIT_WAITS.labels("slack", "chat.postMessage")
    before = waited._value.get()
    fake.faults.rate_limit("chat.postMessage", 1)
    limited = asyncio.create_task(client.call("chat.postMessage", channel=sales.id, text="Late"))
    await fake.until(lambda: fake.calls_to("chat.postMessage"))
    await client.call("chat.postMessage", channel=other.id, text="Prompt")
    await limited
    refused, prompt, late = fake.calls_to("chat.postMessage")
    assert (prompt.args["text"], late.args["text"]) == ("Prompt", "Late")
    assert late.at - refused.at >= 1
    assert waited._value.get() > before


async def test_the_gate_comes_before_every_request_even_a_repeat(fake, client, sales):
    passes = []

    async def gate():
        passes.append(len(fake.calls_to("chat.postMessage")))
        if len(passes) == 2:
            raise RuntimeError("fenced")

    client.gate = gate
    fake.faults.fail("chat.postMessage", "rate_limited")
    with pytest.raises(RuntimeError):
        await client.call("chat.postMessage", channel=sales.id, text="Hello")
    assert (passes, sales.messages) == ([0, 1], [])


async def test_responding_posts_replaces_and_deletes(fake, client, analyst, sales):
    fake.response_urls["command"] = Grant(analyst, time.monotonic(), sales)
    await client.respond(f"{fake.url}/respond/command", notice("First"))
    fake.response_urls["click"] = Grant(analyst, time.monotonic(), sales, analyst.ephemerals[0])
    await client.respond(f"{fake.url}/respond/click", notice("Second"), replace=True)
    assert [message.text for message in analyst.ephemerals] == ["Second"]
    await client.respond(f"{fake.url}/respond/click", None)
    assert analyst.ephemerals == []
    with pytest.raises(errors.SlackError) as raised:
        await client.respond(f"{fake.url}/respond/expired", None)
    assert not isinstance(raised.value, errors.Unreachable)


async def test_a_response_url_elsewhere_is_not_used(client, closed_port):
    for address in (f"http://127.0.0.1:{closed_port}/respond", "not an address"):
        with pytest.raises(errors.SlackError, match="foreign_response_url"):
            await client.respond(address, None)


async def test_loopback_never_goes_through_a_proxy(fake, client, closed_port, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{closed_port}")
    as_bolt_makes = AsyncWebClient(client.web.token, client.web.base_url, session=client.web.session)
    assert as_bolt_makes.proxy
    assert (await as_bolt_makes.auth_test())["user_id"] == fake.bot.id


def test_other_hosts_follow_the_proxy_settings(monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", ".inside.example")
    assert proxy_for("outside.example") == "http://proxy.example:3128"
    assert proxy_for("slack.inside.example") is None


async def test_a_paced_lane_allows_a_burst_and_then_goes_by_rank():
    limiter, order = RateLimiter(), []
    limiter.spacing = 0.2

    async def go(rank):
        await limiter.wait((rank, 0))
        order.append(rank)

    began = time.monotonic()
    tasks = [asyncio.create_task(go(rank)) for rank in [9] * BURST + [5, 0, 1]]
    await asyncio.sleep(0)
    tasks.pop(-2).cancel()
    await asyncio.gather(*tasks)
    assert order == [9] * BURST + [1, 5]
    assert time.monotonic() - began >= 0.4


@pytest.mark.parametrize("timers", [{"post_spacing": 0.3}], indirect=True)
async def test_past_a_burst_a_channels_reports_go_before_its_progress_and_files(client, sales):
    order = []

    async def go(name, turn):
        await turn
        order.append(name)

    def post(rank):
        return client.limiter("chat.postMessage", sales.id).wait((rank, time.monotonic()))

    for _ in range(POST_BURST):
        await post(0)  # Nothing holds the limiter between these, and it must still count them.
    await asyncio.gather(
        go("progress", post(AFTER_REPORTS)),
        go("files", client.wait_to_share(sales.id)),
        go("report", post(0)),
    )
    assert order == ["report", "progress", "files"]
