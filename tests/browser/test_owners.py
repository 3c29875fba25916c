"""From a doubt to a correction, in the demo."""

import pytest
from playwright.async_api import expect

from tests.browser.pages import go_to, press, switch_to

pytestmark = pytest.mark.browser


async def test_an_owner_corrects_a_report_that_its_asker_has_sent(page):
    dialog = page.get_by_role("dialog")
    await press(page, "--private")
    await expect(page.locator("#thread")).to_contain_text("direct message")
    await go_to(page, "genie")
    await page.locator(".replies").last.click()
    await page.get_by_role("combobox", name="More").select_option(label="Other choices…")
    await press(page.locator("#thread"), "Ask an expert")
    await dialog.get_by_role("textbox").fill("Are returns left out?")
    await press(dialog, "Send to the owners")
    await press(dialog, "Close")

    await switch_to(page, "Owner")
    await go_to(page, "genie")
    await expect(page.get_by_role("main")).to_contain_text("Are returns left out?")
    await press(page, "Read the report")
    await expect(dialog).to_contain_text("Ridge tent")
    await press(dialog, "Close")
    await press(page, "Correct")
    await dialog.get_by_role("textbox").fill("Returns must be left out.")
    await press(dialog, "Correct")
    await press(dialog, "Close")
    await expect(page.get_by_role("main")).to_contain_text("This request is settled")

    await switch_to(page, "You")
    await go_to(page, "genie")
    await page.locator(".replies").last.click()
    await expect(page.locator("#thread")).to_contain_text("Corrected by Owner")
    await expect(page.locator("#thread")).to_contain_text("Returns must be left out.")
