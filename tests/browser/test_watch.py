"""A watch in the demo, whose data moves."""

import asyncio

import pytest
from playwright.async_api import expect

from bot.sandbox.databricks.warehouse import SECONDS_BETWEEN_ORDERS
from tests.browser.pages import go_to, press

pytestmark = pytest.mark.browser


async def test_a_watch_fires_without_waiting_for_its_hour(page):
    await press(page, "How did revenue do by region")
    thread, dialog = page.locator("#thread"), page.get_by_role("dialog")
    await expect(thread.get_by_role("button", name="Sources")).to_be_visible()
    await press(thread, "tell me when")
    await press(thread, "Watch")
    await expect(dialog).to_contain_text("no earlier look")
    await press(dialog, "Watch")
    await expect(dialog).to_contain_text("I will post when revenue_2026 in any row changes")
    await page.keyboard.press("Escape")

    await asyncio.sleep(SECONDS_BETWEEN_ORDERS)
    await press(page, "Home")
    await press(page, "Look now")
    await expect(page.get_by_role("main")).to_contain_text("The rule holds.")
    await go_to(page, "sales")
    await expect(page.get_by_role("main")).to_contain_text("your watch has fired")
    await page.locator(".replies").last.click()
    await press(thread, "Ask why")
    await expect(thread).to_contain_text("takes new orders")
