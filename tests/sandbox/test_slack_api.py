"""The stand-in's Web API, through the real Slack SDK."""

import asyncio

import aiohttp
import pytest
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.sandbox.slack import FakeSlack, Timing

PNG = b"\x89PNG\r\n\x1a\nchart"


def section(text, **options):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, **options}}


def client_of(slack, token=None):
    env = slack.env()
    client = AsyncWebClient(token or env["SLACK_BOT_TOKEN"], base_url=env["SLACK_API_URL"], retry_handlers=[])
    client.proxy = None
    return client


async def error_of(call):
    with pytest.raises(SlackApiError) as caught:
        await call
    return caught.value.response["error"]


@pytest.fixture
async def slack():
    async with FakeSlack(timing=Timing(file_share=0.01), grid=True) as slack:
        yield slack


@pytest.fixture
def client(slack):
    return client_of(slack)


@pytest.fixture
def analyst(slack):
    return slack.add_person("Analyst", tz="Asia/Tokyo")


@pytest.fixture
def sales(slack, analyst):
    return slack.add_channel("sales", [analyst])


async def test_tokens_are_checked(slack, client):
    assert (await client.auth_test())["user_id"] == slack.bot.id
    assert await error_of(client_of(slack, "xoxb-wrong").auth_test()) == "invalid_auth"
    assert await error_of(client.apps_connections_open(app_token=client.token)) == "not_allowed_token_type"
    assert await error_of(client.api_call("chat.shout")) == "unknown_method"


async def test_a_manifest_limits_scopes_and_features():
    async with FakeSlack({"oauth_config": {"scopes": {"bot": ["chat:write", "users:read"]}}}) as slack:
        client, analyst = client_of(slack), slack.add_person("Analyst")
        sales = slack.add_channel("sales", [analyst])
        assert (await client.auth_test()).headers["x-oauth-scopes"] == "chat:write,users:read"
        assert await error_of(client.conversations_info(channel=sales.id)) == "missing_scope"
        assert "email" not in (await client.users_info(user=analyst.id))["user"]["profile"]
        home = {"type": "home", "blocks": []}
        assert await error_of(client.views_publish(user_id=analyst.id, view=home)) == "not_enabled"
        assert (await analyst.mention(sales, "Anyone there?")).deliveries == []


async def test_a_message_is_read_as_a_person_would(client, analyst, sales):
    question = await analyst.say(sales, "Revenue?")
    cells = [[{"type": "raw_text", "text": text} for text in row] for row in (["Region"], ["EMEA"])]
    button = {"type": "button", "text": {"type": "plain_text", "text": "More"}}
    blocks = [section("1 &lt; 2 <https://a.example/x|[1]>"), {"type": "table", "rows": cells}]
    posted = await client.chat_postMessage(channel=sales.id, thread_ts=question.ts, text="Working")
    await client.chat_update(
        channel=sales.id,
        ts=posted["ts"],
        text="Done",
        blocks=[*blocks, {"type": "actions", "elements": [button]}],
    )
    [answer] = question.answers
    assert [version.text for version in answer.versions] == ["Working", "1 < 2 [1]\nRegion\nEMEA\nMore"]
    assert answer.links == [("[1]", "https://a.example/x")]
    assert answer.tables == [[["Region"], ["EMEA"]]]
    assert answer.buttons == ["More"]
    assert answer.notified == {analyst.id}
    assert answer.unfurled == {"https://a.example/x"}


@pytest.mark.parametrize(
    ("arguments", "alerts"),
    [
        ({"text": "<!channel>"}, True),
        ({"text": "&lt;!channel&gt; @here"}, False),
        ({"text": "@here", "link_names": True}, True),
        ({"text": "x", "blocks": [section("@here")]}, True),
        ({"text": "x", "blocks": [section("@here", verbatim=True)]}, False),
        ({"text": "x", "blocks": [section("<!here>", verbatim=True)]}, True),
    ],
)
async def test_live_mentions_notify(client, analyst, sales, arguments, alerts):
    await client.chat_postMessage(channel=sales.id, **arguments)
    assert (analyst.id in sales.messages[0].notified) is alerts


async def test_only_both_flags_stop_an_unfurl(client, sales):
    await client.chat_postMessage(channel=sales.id, text="https://a.example", unfurl_links=False)
    await client.chat_postMessage(
        channel=sales.id, text="https://a.example", unfurl_links=False, unfurl_media=False
    )
    assert [message.unfurled for message in sales.messages] == [{"https://a.example"}, set()]


async def test_posting_is_refused_as_slack_would(slack, client, analyst, sales):
    def post(channel, **arguments):
        return error_of(client.chat_postMessage(channel=channel.id, **({"text": "Hi"} | arguments)))

    assert await post(slack.add_channel("other", with_bot=False)) == "not_in_channel"
    assert await post(slack.add_channel("secret", kind="private", with_bot=False)) == "channel_not_found"
    assert await post(sales, blocks=[section("")]) == "invalid_blocks"
    assert await post(sales, blocks=[section("x" * 3000)] * 5) == "msg_blocks_too_long"
    theirs = await analyst.say(sales, "Mine")
    assert (
        await error_of(client.chat_update(channel=sales.id, ts=theirs.ts, text="x")) == "cant_update_message"
    )
    ours = await client.chat_postMessage(channel=sales.id, text="x")
    assert (
        await error_of(client.chat_update(channel=sales.id, ts=ours["ts"], text="x" * 4001)) == "msg_too_long"
    )
    sales.archived = True
    assert await post(sales) == "is_archived"


async def test_a_reply_to_a_deleted_parent_lands_in_the_channel(client, analyst, sales):
    gone, answered = await analyst.say(sales, "One"), await analyst.say(sales, "Two")
    await analyst.reply(answered, "More")
    for parent in (gone, answered):
        await analyst.delete(parent)
    stray = await client.chat_postMessage(channel=sales.id, thread_ts=gone.ts, text="Stray")
    await client.chat_postMessage(channel=sales.id, thread_ts=answered.ts, text="Kept")
    assert "thread_ts" not in stray["message"]
    assert sales.messages[-1].text == "Stray"
    thread = (await client.conversations_replies(channel=sales.id, ts=answered.ts))["messages"]
    assert [thread[0]["subtype"], thread[-1]["text"]] == ["tombstone", "Kept"]


async def test_an_ephemeral_needs_a_thread_with_replies(slack, client, analyst, sales):
    question = await analyst.say(sales, "Revenue?")
    await client.chat_postEphemeral(channel=sales.id, user=analyst.id, thread_ts=question.ts, text="Unseen")
    await analyst.reply(question, "Well?")
    await client.chat_postEphemeral(channel=sales.id, user=analyst.id, thread_ts=question.ts, text="Secret")
    assert [message.text for message in analyst.sees(question)] == ["Revenue?", "Well?", "Secret"]
    assert "Secret" in slack.ever_shown(analyst)
    assert "Secret" not in slack.ever_shown(sales) + slack.ever_shown(slack.add_person("Manager"))


async def test_metadata_is_read_back_only_on_request(client, sales):
    metadata = {"event_type": "part", "event_payload": {"run": 1}}
    await client.chat_postMessage(channel=sales.id, text="x", metadata=metadata)
    for everything, expected in ((True, metadata), (False, {"event_type": "part"})):
        history = await client.conversations_history(channel=sales.id, include_all_metadata=everything)
        assert history["messages"][0]["metadata"] == expected
    dotted = await client.chat_postMessage(
        channel=sales.id, text="x", metadata=metadata | {"event_type": "a.b"}
    )
    assert dotted["warning"] == "invalid_metadata_schema"
    assert "metadata" not in dotted["message"]


async def test_ten_thousand_members_come_in_short_pages(slack, client):
    crowd = slack.add_channel("all", [slack.add_person(f"Member {n}") for n in range(10_000)])
    slack.faults.page_size = 700
    pages = [
        page["members"] async for page in await client.conversations_members(channel=crowd.id, limit=1000)
    ]
    assert len(pages) == 15
    assert [member for page in pages for member in page] == list(crowd.members)
    assert await error_of(client.users_list()) == "limit_required"


async def test_kinds_of_people_differ_as_in_slack(slack, client, analyst):
    async def info(person):
        return (await client.users_info(user=person.id))["user"]

    own = await info(analyst)
    guest, partner, colleague = [
        await info(slack.add_person(r, r)) for r in ("guest", "external", "colleague")
    ]
    assert (own["tz_offset"], own["is_restricted"], guest["is_restricted"]) == (9 * 3600, False, True)
    assert len({own["team_id"], partner["team_id"], colleague["team_id"]}) == 3
    assert colleague["enterprise_user"]["enterprise_id"] == (await client.auth_test())["enterprise_id"]
    assert "enterprise_user" not in partner


async def test_files_are_shared_after_the_call_returns(slack, client, analyst, sales):
    question = await analyst.say(sales, "Revenue?")
    reply = await client.files_upload_v2(
        channel=sales.id, thread_ts=question.ts, filename="a.csv", content="x,7"
    )
    assert reply["file"]["shares"] == {}
    [share] = await slack.until(lambda: question.answers, thread=question)
    assert [(file.name, file.text) for file in share.files] == [("a.csv", "x,7")]
    assert "x,7" in slack.ever_shown(sales)
    info = await client.files_info(file=reply["file"]["id"])
    assert info["file"]["shares"]["public"][sales.id][0]["ts"] == share.ts


async def test_a_fresh_image_is_invalid_for_a_moment(slack, client, sales):
    async def post_image(ready_after):
        slack.timing.file_ready = ready_after
        file = (await client.files_upload_v2(filename="chart.png", content=PNG))["file"]
        image = {"type": "image", "alt_text": "Chart", "slack_file": {"id": file["id"]}}
        await client.chat_postMessage(channel=sales.id, text="x", blocks=[image])

    with pytest.raises(SlackApiError, match="invalid slack file"):
        await post_image(60)
    await post_image(0)
    assert slack.files[sales.messages[0].images[0].source].data == PNG


async def test_an_image_cannot_come_by_an_edit_and_its_message_takes_none(slack, client, sales):
    slack.timing.file_ready = 0
    file = (await client.files_upload_v2(filename="chart.png", content=PNG))["file"]
    blocks = [{"type": "image", "alt_text": "Chart", "slack_file": {"id": file["id"]}}]
    for first in ([], blocks):
        await client.chat_postMessage(channel=sales.id, text="x", blocks=first)
    edited, posted = sales.messages
    await client.chat_update(channel=sales.id, ts=edited.ts, text="y", blocks=blocks)
    assert (len(edited.images), len(posted.images)) == (0, 1)
    edit = client.chat_update(channel=sales.id, ts=posted.ts, text="y", blocks=blocks)
    assert await error_of(edit) == "invalid_blocks"


async def test_a_file_has_a_mimetype_once_it_is_ready(slack, client):
    slack.timing.file_ready = 60
    file = (await client.files_upload_v2(filename="chart.png", content=PNG))["file"]["id"]
    assert (await client.files_info(file=file))["file"]["mimetype"] == ""
    slack.files[file].ready_at = 0
    assert (await client.files_info(file=file))["file"]["mimetype"] == "image/png"


async def test_agent_sessions(client, analyst):
    question = await analyst.dm("Revenue?")
    thread = {"channel_id": question.channel.id, "thread_ts": question.ts}
    assert await error_of(client.agents_sessions_rename(**thread, title="Sales")) == "session_not_found"
    assert (
        await error_of(client.agents_sessions_setStatus(**thread, status="Thinking")) == "invalid_arguments"
    )
    await client.agents_sessions_setStatus(**thread, status="processing")
    await client.agents_sessions_rename(**thread, title="Sales")
    assert (question.session.status, question.session.title) == ("processing", "Sales")
    [stop] = await analyst.stop_agent(question)
    assert stop.body["event"]["thread_ts"] == question.ts


async def test_planned_faults_take_turns(slack, client, sales):
    slack.faults.rate_limit("chat.postMessage", 7)
    slack.faults.server_error("chat.postMessage")
    slack.faults.fail("chat.postMessage", "fatal_error", after_effect=True)
    slack.faults.lose_reply("chat.postMessage")
    posts = []
    for number in range(5):
        posts += await asyncio.gather(
            client.chat_postMessage(channel=sales.id, text=str(number)), return_exceptions=True
        )
    assert posts[0].response.headers["Retry-After"] == "7"
    assert isinstance(posts[3], aiohttp.ClientError)
    assert [call.error for call in slack.calls] == ["ratelimited", "http_502", "fatal_error", "hung_up", None]
    assert [message.text for message in sales.messages] == ["2", "3", "4"]


@pytest.mark.parametrize("after_effect", [False, True])
async def test_a_call_can_be_held(slack, client, sales, after_effect):
    hold = slack.faults.hold("chat.postMessage", after_effect=after_effect)
    post = asyncio.create_task(client.chat_postMessage(channel=sales.id, text="Held"))
    assert (await hold.reached())["text"] == "Held"
    assert bool(sales.messages) is after_effect
    hold.release()
    assert (await post)["ts"] == sales.messages[0].ts


async def test_standing_faults_last_until_cleared(slack, client, sales):
    def post():
        return client.chat_postMessage(channel=sales.id, text="x", blocks=[section("x" * 100)])

    slack.faults.size_limit = 99
    assert await error_of(post()) == "msg_blocks_too_long"
    slack.faults.refused_blocks = {"section"}
    assert await error_of(post()) == "invalid_blocks"
    slack.faults.refuse_uploads = True
    assert await error_of(client.files_upload_v2(filename="a", content="b")) == "file_uploads_disabled"
    slack.faults.outage = True
    with pytest.raises(aiohttp.ClientError):
        await post()
    slack.faults.clear()
    assert (await post())["ok"]


async def test_random_faults_repeat_with_their_seed(slack, client):
    for _ in range(2):
        slack.faults.randomly(7, rate_limit=0.3, server_error=0.3)
        for _ in range(12):
            await asyncio.gather(client.auth_test(), return_exceptions=True)
    errors = [call.error for call in slack.calls]
    assert errors[:12] == errors[12:]
    assert {None, "ratelimited"} < set(errors)


async def test_rate_limits_are_by_method(slack, client, sales):
    slack.api.rate_limits = True
    for _ in range(20):
        await client.users_list(limit=1)
    assert await error_of(client.users_list(limit=1)) == "ratelimited"
    assert (await client.conversations_info(channel=sales.id))["ok"]


async def test_a_channel_takes_a_short_burst_of_posts_and_files(slack, client, sales):
    slack.api.rate_limits, slack.timing.minute = True, 3600
    for _ in range(4):
        await client.chat_postMessage(channel=sales.id, text="x")
    await client.files_upload_v2(channel=sales.id, filename="a.csv", content="x")
    assert await error_of(client.chat_postMessage(channel=sales.id, text="x")) == "ratelimited"
    assert (await client.chat_postMessage(channel=slack.add_channel("other").id, text="x"))["ok"]


async def test_a_long_label_is_shown_cut(client, sales):
    buttons = [{"type": "button", "text": {"type": "plain_text", "text": "x" * size}} for size in (30, 31)]
    await client.chat_postMessage(
        channel=sales.id, blocks=[{"type": "actions", "elements": buttons}], text="x"
    )
    [message] = sales.messages
    assert message.buttons == message.text.split() == ["x" * 30, "x" * 29 + "…"]


async def test_a_failed_wait_shows_the_recent_state(slack, analyst, sales):
    await analyst.say(sales, "Revenue?")
    with pytest.raises(AssertionError, match='Analyst: "Revenue'):
        await slack.until(lambda: False, 0.01)
