"""From a verdict to a verified question and a check for changes, in the demo."""

import pytest
from playwright.async_api import expect

from tests.browser.pages import go_to, press, send, switch_to

pytestmark = pytest.mark.browser


async def test_a_verified_question_is_answered_by_its_sql_and_checked_again(page):
    dialog, thread, main = page.get_by_role("dialog"), page.locator("#thread"), page.get_by_role("main")
    await send(page, "@genie What are our top five products?")
    await expect(thread.get_by_role("button", name="Sources")).to_be_visible()
    await switch_to(page, "Owner")
    await page.locator(".replies").last.click()
    await send(page, "@genie verify", box="Reply")
    await expect(thread).to_contain_text("Verified by Owner")

    await press(page, "Home")
    await press(main, "Check for changes")
    await press(dialog, "Close")
    await go_to(page, "genie")
    await expect(main).to_contain_text("0 of 1 changed")

    await send(page, "what are our top five products")
    await expect(thread).to_contain_text("run without AI")
    await expect(thread.get_by_role("button", name="Ask Genie instead")).to_be_visible()
