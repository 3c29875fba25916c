"""How the page draws what a bot posts, edits and deletes. The test plays the bot."""

import pytest
from PIL import Image
from playwright.async_api import expect
from slack_sdk.web.async_client import AsyncWebClient

from bot.sandbox.slack import FakeSlack, Timing
from tests.browser.pages import PHONE, open_thread, screenshot

pytestmark = pytest.mark.browser


@pytest.fixture
async def slack():
    async with FakeSlack(timing=Timing(ack=0.05, retries=())) as slack:
        yield slack


@pytest.fixture
def bot(slack):
    return AsyncWebClient(slack.install.bot_token, base_url=f"{slack.url}/api/")


@pytest.fixture
async def question(slack):
    return await slack.add_person("You").dm("Revenue?")


async def reply(bot, question, text, *blocks):
    posted = await bot.chat_postMessage(
        channel=question.channel.id, thread_ts=question.ts, text=text, blocks=list(blocks) or None
    )
    return posted["ts"]


def plain(text):
    return {"type": "plain_text", "text": text}


async def test_a_deleted_reply_leaves_the_thread_and_its_count(browser, bot, question):
    progress = await reply(bot, question, "Working")
    await reply(bot, question, "Report")
    async with open_thread(browser, question.author, question) as page:
        await expect(page.locator(".replies")).to_have_text("2 replies")
        await bot.chat_delete(channel=question.channel.id, ts=progress)
        await expect(page.locator("#thread .words")).to_have_text(["Revenue?", "Report"])
        await expect(page.locator(".replies")).to_have_text("1 reply")


async def test_a_menu_beside_buttons_can_be_chosen_twice(browser, slack, bot, question):
    options = [
        {"text": plain(text), "value": text.lower()} for text in ("Schedule", "Ask again in a new thread")
    ]
    menu = {"type": "overflow", "action_id": "more", "options": options}
    buttons = [{"type": "button", "text": plain(text)} for text in ("Sources", "Export", "Share")]
    await reply(bot, question, "Report", {"type": "actions", "elements": [*buttons, menu]})

    def choices():
        return [action for each in slack.deliveries for action in each.body.get("actions", [])]

    async with open_thread(browser, question.author, question, width=PHONE) as page:
        more = page.get_by_role("combobox", name="More")
        button = await page.get_by_role("button", name="Sources").bounding_box()
        assert (await more.bounding_box())["y"] == pytest.approx(button["y"], abs=1)
        for _ in range(2):
            await more.tap()
            await page.get_by_role("option", name="Schedule").tap()
            await expect(more).to_have_value("")
        await slack.until(lambda: len(choices()) == 2)
    assert [(each["action_id"], each["selected_option"]) for each in choices()] == [("more", options[0])] * 2


async def test_emoji_are_drawn_from_their_code_or_name(browser, bot, question):
    parts = [
        {"type": "emoji", "name": "warning"},
        {"type": "emoji", "name": "flag-se", "unicode": "1f1f8-1f1ea"},
        {"type": "emoji", "name": "our_logo"},
        {"type": "text", "text": " 📈"},
    ]
    section = {"type": "rich_text_section", "elements": parts}
    await reply(bot, question, "Report", {"type": "rich_text", "elements": [section]})
    async with open_thread(browser, question.author, question) as page:
        await expect(page.locator(".rich")).to_have_text("⚠️🇸🇪:our_logo: 📈")


async def test_a_screenshot_holds_the_whole_thread(browser, bot, question, tmp_path):
    await reply(bot, question, "A line\n" * 100)
    async with open_thread(browser, question.author, question, width=PHONE) as page:
        await screenshot(page, path := tmp_path / "thread.png")
        thread = await page.locator("#thread .messages").bounding_box()
    with Image.open(path) as picture:
        assert picture.width == PHONE
        assert picture.height > thread["height"] > 2000
