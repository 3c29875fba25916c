import asyncio
import time
from contextlib import suppress

import pytest

from bot import manifest
from bot.model import Column, Prose, Report, Step, Table
from bot.outbox.files import SHARE_POLLS
from bot.render import progress, rich, samples
from bot.render.blocks import Message
from bot.render.document import Line, Span
from bot.render.files import MAX_FILES, csv_file
from bot.render.limits import PLAN_TASKS, TABLE_ROWS
from bot.render.report import draw, layout
from bot.slack.errors import PlaceGone
from bot.slack.rate_limit import POST_BURST
from tests.live.summary import require

pytestmark = pytest.mark.timeout(600)  # The clean-up counts towards the last test, and may meet rate limits.


def drawn(report, chart=None, refused=frozenset()):
    """Give a report's messages as the bot would draw them."""
    parts = layout(report, samples.frame(), {samples.CHART.id: chart})
    return [draw(part, samples.frame(), refused=refused) for part in parts]


def only(kind, report, chart=None):
    """Give one block of a report as a message, so that a refusal can be about nothing else."""
    blocks = [block for message in drawn(report, chart) for block in message.blocks]
    return Message(f"Sample: {kind}", (next(block for block in blocks if block["type"] == kind),))


def types_in(node):
    if isinstance(node, dict):
        return {node.get("type"), *types_in(list(node.values()))}
    return {kind for child in node for kind in types_in(child)} if isinstance(node, list) else set()


async def test_header(thread):
    """Slack takes a header with a level."""
    await thread.post(only("header", samples.TEXT_REPORT))


async def test_rich_text(thread):
    """Slack takes a list with an offset, and code with a language."""
    await thread.post(only("rich_text", samples.TEXT_REPORT))


async def test_votes(thread):
    """Slack takes feedback buttons in a thread."""
    await thread.post(only("context_actions", samples.TEXT_REPORT))


async def test_data_table(thread):
    """Slack takes a sortable table in a thread."""
    await thread.post(only("data_table", samples.TABLE_REPORT))


async def test_native_chart(thread):
    """Slack takes its own kind of chart in a thread."""
    await thread.post(only("data_visualization", samples.CHART_REPORT, samples.ROWS))


async def test_longest_prose(thread):
    """The most text that the bot puts in a message is within Slack's unpublished limit on size."""
    await thread.post(drawn(Report((Prose("A sample of plain text. " * 8),) * 100))[0])


async def test_most_structure(thread):
    """A message full of lists, styles and links is within the limit on size."""
    await thread.post(drawn(Report((Prose("- **a** _b_ [c](https://example.com/)\n" * 600),)))[0])


async def test_largest_table(thread):
    """The largest table that the bot shows is within the limit on size."""
    table = Table((Column("sample", "STRING"),), [["A sample cell. " * 6]] * TABLE_ROWS)
    await thread.post(drawn(Report((table,)))[0])


async def test_longest_plan(thread):
    """The longest plan of progress is within the limit on size."""
    steps = [Step(str(n), "query", "A sample step. " * 20) for n in range(PLAN_TASKS)]
    await thread.post(progress.working(samples.NO_RUN, steps))


async def test_edit_to_other_blocks(thread):
    """A bot can edit its own rich text into other kinds of block."""
    posted = await thread.post(only("rich_text", samples.TEXT_REPORT))
    await thread.edit(posted["ts"], drawn(samples.TEXT_REPORT, refused=frozenset({"rich_text"}))[0])


async def test_literal_text(thread):
    """Slack makes no mention or link out of the words in rich text."""
    words = f"<@{thread.slack.me.user_id}> https://example.com/"  # If it is a mention, it alerts nobody.
    posted = await thread.post(Message("Sample", (rich.rich_text([Line("paragraph", (Span(words),))]),)))
    require(not types_in(posted["message"]["blocks"]) & {"user", "link"}, "text_was_parsed")


async def test_image_is_usable(thread):
    """An image can go in a new message as soon as files.info gives its type."""
    await thread.post(only("image", samples.CHART_REPORT, await thread.host(samples.image())))


async def test_image_is_quick(thread):
    """An image is usable within the time that a report waits for its charts."""
    began = time.monotonic()
    await thread.host(samples.image())
    require((took := time.monotonic() - began) <= thread.timers.chart_wait, f"seconds_{took:.0f}")


async def test_most_files(thread):
    """Slack shares as many files in one message as a report can have."""
    await thread.share("most", [csv_file(f"Sample {n}", samples.ROWS) for n in range(MAX_FILES)])


async def test_share_is_listed(thread):
    """files.info shows that a file was shared before the bot would give up and share it again."""
    file_id = await thread.share("one", [csv_file("Sample", samples.ROWS)])
    for _ in range(SHARE_POLLS):
        await asyncio.sleep(thread.timers.read_back)
        info = await thread.slack.ask("files.info", file=file_id)
        if is_listed := any((info["file"].get("shares") or {}).values()):
            break
    require(is_listed, "share_not_listed")


async def test_read_back(thread):
    """A bot can read a post back from its thread a moment later, with its metadata."""
    metadata = {"event_type": "geniebot_post", "event_payload": {"token": "sample"}}
    posted = await thread.post(Message("Sample: metadata"), metadata=metadata)
    await asyncio.sleep(thread.timers.read_back)
    found = [message for message in await thread.read() if message["ts"] == posted["ts"]]
    require(found, "not_listed_yet")
    require(
        (found[0].get("metadata"), found[0].get("bot_id")) == (metadata, thread.slack.me.bot_id), "altered"
    )


async def test_burst(thread):
    """Slack keeps every message of a short burst."""
    await asyncio.sleep(POST_BURST * thread.timers.post_spacing)  # The bot bursts only after a quiet spell.
    posted = [await thread.post(Message(f"Sample: burst {n}")) for n in range(POST_BURST)]
    await asyncio.sleep(thread.timers.read_back)
    kept = {message["ts"] for message in await thread.read()}
    require(all(reply["ts"] in kept for reply in posted), "message_dropped")


async def test_deleted_parent(thread):
    """Slack's reply to a post shows whether the thread still exists."""
    reply = await thread.post(Message("Sample: a reply"))
    require(reply["message"].get("thread_ts"), "live_thread_not_named")
    parent = await thread.post(Message("Sample: a message to delete"), thread_ts=None)
    await thread.slack.ask("chat.delete", channel=thread.channel, ts=parent["ts"])
    with suppress(PlaceGone):  # A refusal tells the bot just as well.
        stray = await thread.post(Message("Sample: a reply to nothing"), thread_ts=parent["ts"])
        require(not stray["message"].get("thread_ts"), "deleted_thread_named")


async def test_agent_status(thread):
    """The workspace's plan lets an agent set a status in a channel's thread."""
    if thread.slack.me.scopes and manifest.AGENT_SCOPE not in thread.slack.me.scopes:
        pytest.skip("no_agent_pane")
    for status in ("processing", "active"):
        await thread.slack.ask(
            "agents.sessions.setStatus", channel_id=thread.channel, thread_ts=thread.ts, status=status
        )
