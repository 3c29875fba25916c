"""What the stand-in sends to an app, received by real Bolt in both of its modes."""

import contextlib

import aiohttp
import pytest
from aiohttp.test_utils import TestServer as LocalServer
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.sandbox.slack import CannotDo, FakeSlack, Timing


def plain(text):
    return {"type": "plain_text", "text": text}


def field(label, kind, **element):
    element = {"type": kind, "action_id": "value", **element}
    return {"type": "input", "block_id": label.lower(), "label": plain(label), "element": element}


OPTIONS = [{"text": plain(label), "value": label.lower()} for label in ("Daily", "Weekly")]
BUTTONS = {
    "type": "actions",
    "elements": [{"type": "button", "text": plain("Go"), "action_id": "go", "value": "1"}],
}
FORM = {
    "type": "modal",
    "callback_id": "form",
    "title": plain("Schedule"),
    "submit": plain("Save"),
    "blocks": [
        field("Question", "plain_text_input"),
        field("Repeat", "static_select", options=OPTIONS, initial_option=OPTIONS[0]),
        field("Days", "checkboxes", options=OPTIONS) | {"optional": True},
        field("Time", "timepicker", initial_time="09:00"),
        field("Where", "conversations_select") | {"optional": True},
    ],
}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
async def slack():
    async with FakeSlack(timing=Timing(ack=30, trigger=30)) as slack:
        yield slack


@pytest.fixture
def analyst(slack):
    return slack.add_person("Analyst")


@pytest.fixture
def sales(slack, analyst):
    return slack.add_channel("sales", [analyst])


def new_app(slack):
    client = AsyncWebClient(slack.install.bot_token, base_url=slack.env()["SLACK_API_URL"])
    app = AsyncApp(client=client, signing_secret=slack.install.signing_secret, process_before_response=True)
    app.heard = []

    @app.event({"type": "message"})
    @app.event("app_mention")
    @app.event("member_joined_channel")
    async def hear(event):
        app.heard.append(event)

    return app


@contextlib.asynccontextmanager
async def socket_mode(slack, app):
    before = slack.connections
    handler = AsyncSocketModeHandler(app, slack.install.app_token)
    await handler.connect_async()
    await slack.connected(before + 1)
    yield
    await handler.close_async()


@pytest.fixture(params=["socket", "http"])
async def app(request, slack):
    app = new_app(slack)
    if request.param == "socket":
        async with socket_mode(slack, app):
            yield app
    else:
        async with LocalServer(app.web_app()) as server:
            slack.use_http(str(server.make_url("/slack/events")))
            yield app


async def test_a_mention_arrives_twice_and_a_dm_once(app, analyst, sales):
    question = await analyst.mention(sales, "Revenue?")
    assert sorted((event["type"], event["ts"]) for event in app.heard) == [
        ("app_mention", question.ts),
        ("message", question.ts),
    ]
    assert len({delivery.body["event_id"] for delivery in question.deliveries if delivery.acked}) == 2
    await analyst.mention(analyst.dm_channel, "Revenue?")
    assert [event["channel_type"] for event in app.heard[2:]] == ["im"]


async def test_edits_deletions_and_joins_are_events(slack, app, analyst, sales):
    question = await analyst.say(sales, "Revenue?")
    await analyst.edit(question, "Profit?")
    await analyst.delete(question)
    await slack.join(sales, guest := slack.add_person("Guest", "guest"))
    _, edit, deletion, join = app.heard
    assert (edit["previous_message"]["text"], edit["message"]["text"]) == ("Revenue?", "Profit?")
    assert (deletion["deleted_ts"], join["user"]) == (question.ts, guest.id)


async def test_the_apps_own_message_comes_back(slack, app, sales):
    await app.client.chat_postMessage(channel=sales.id, text="Hello")
    assert slack.deliveries[0].body["event"]["user"] == slack.bot.id


async def test_a_command_is_answered_by_its_ack_and_five_responses(app, analyst, sales):
    statuses = []

    @app.command("/genie")
    async def command(ack, respond, command):
        await ack(f"You said {command['text']}")
        statuses.extend([(await respond("More")).status_code for _ in range(6)])

    delivery = await analyst.command(sales, "/genie a + b")
    assert delivery.payload == {"text": "You said a + b"}
    assert statuses == [200] * 5 + [404]
    assert len(analyst.ephemerals) == 6
    assert sales.messages == []


async def test_a_click_on_an_ephemeral_can_replace_it(slack, app, analyst, sales):
    @app.action("go")
    async def go(ack, respond, body, action):
        await ack()
        await respond(f"{action['value']} {'message' in body}", replace_original=True)

    await app.client.chat_postEphemeral(channel=sales.id, user=analyst.id, text="x", blocks=[BUTTONS])
    [notice] = analyst.ephemerals
    with pytest.raises(CannotDo):
        await slack.add_person("Manager").click(notice, "Go")
    await analyst.click(notice, "Go", value="forged")
    assert notice.text == "forged False"


async def test_a_dialog_is_opened_corrected_and_submitted(app, analyst, sales):
    saved = []

    @app.shortcut("schedule")
    async def open_form(ack, body, client):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view=FORM)

    @app.view("form")
    async def save(ack, view):
        values = {block: state["value"] for block, state in view["state"]["values"].items()}
        if values["question"]["value"] == "?":
            return await ack(response_action="errors", errors={"question": "Say more"})
        saved.append(values)
        return await ack()

    opened = await analyst.shortcut(await analyst.say(sales, "Revenue?"), "schedule")
    with pytest.raises(SlackApiError, match="exchanged_trigger_id"):
        await app.client.views_open(trigger_id=opened.body["trigger_id"], view=FORM)
    with pytest.raises(CannotDo, match="Question"):
        await analyst.submit()
    await analyst.submit({"Question": "?", "Days": ["Weekly"], "Where": sales})
    assert analyst.dialog.errors == {"question": "Say more"}
    await analyst.submit({"Question": "Revenue?"})
    assert analyst.dialog is None
    assert saved == [
        {
            "question": {"type": "plain_text_input", "value": "Revenue?"},
            "repeat": {"type": "static_select", "selected_option": OPTIONS[0]},
            "days": {"type": "checkboxes", "selected_options": [OPTIONS[1]]},
            "time": {"type": "timepicker", "selected_time": "09:00"},
            "where": {"type": "conversations_select", "selected_conversation": sales.id},
        }
    ]


async def test_home_is_published_and_its_trigger_expires(slack, app, analyst):
    @app.event("app_home_opened")
    async def publish(event, client):
        await client.views_publish(user_id=event["user"], view={"type": "home", "blocks": [BUTTONS]})

    @app.action("go")
    async def go(ack):
        await ack()

    await analyst.open_home()
    click = await analyst.click(analyst.home, "go")
    slack.timing.trigger = 0
    with pytest.raises(SlackApiError, match="expired_trigger_id"):
        await app.client.views_open(trigger_id=click.body["trigger_id"], view=FORM)


async def test_events_can_be_repeated(slack, app, analyst):
    slack.faults.repeat_events = 1
    await slack.redeliver(await analyst.dm("Revenue?"))
    assert len(app.heard) == 4


async def test_an_event_sent_with_no_socket_open_arrives_as_a_retry(slack, analyst):
    slack.timing.retries = (0.05,) * 600
    [delivery] = (await analyst.dm("Revenue?")).deliveries
    assert not delivery.acked
    async with socket_mode(slack, app := new_app(slack)):
        await slack.until(lambda: delivery.acked)
    assert [event["text"] for event in app.heard] == ["Revenue?"]


async def test_an_event_with_no_ack_is_tried_four_times(slack, analyst):
    slack.timing.ack, slack.timing.retries = 0.01, (0, 0, 0)
    link = await new_app(slack).client.apps_connections_open(app_token=slack.install.app_token)
    async with aiohttp.ClientSession() as session, session.ws_connect(link["url"]) as socket:
        assert (await socket.receive_json())["type"] == "hello"
        await analyst.dm("Revenue?")
        frames = [await socket.receive_json() for _ in range(4)]
    assert [frame["retry_attempt"] for frame in frames] == [0, 1, 2, 3]
    assert [frame["retry_reason"] for frame in frames[:2]] == ["", "timeout"]


async def test_each_payload_goes_to_one_of_the_sockets(slack, analyst):
    first, second = new_app(slack), new_app(slack)
    async with socket_mode(slack, first), socket_mode(slack, second):
        for number in range(12):
            await analyst.dm(str(number))
    assert first.heard
    assert second.heard
    assert sorted(int(event["text"]) for event in first.heard + second.heard) == list(range(12))


async def test_the_app_reconnects_when_asked(slack, analyst):
    async with socket_mode(slack, app := new_app(slack)):
        [old] = slack.sender.sockets
        await slack.refresh_sockets()
        await slack.until(lambda: slack.connections and old not in slack.sender.sockets)
        await analyst.dm("Revenue?")
    assert len(app.heard) == 1


async def test_changes_to_a_channel_are_events_until_the_bot_leaves(slack, analyst):
    private = slack.add_channel("plans", [analyst], kind="private")
    await slack.share(private)
    await slack.unshare(private)
    await slack.archive(private)
    await slack.archive(private, undo=True)
    await slack.leave(private, slack.bot)
    await analyst.say(private, "Alone at last")
    events = [delivery.body["event"]["type"] for delivery in slack.deliveries]
    assert events == ["channel_shared", "channel_unshared", "group_archive", "group_unarchive", "group_left"]
