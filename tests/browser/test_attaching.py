"""Attaching a file in the demo's page."""

import pytest
from playwright.async_api import expect

from tests.browser.pages import press, send

pytestmark = pytest.mark.browser


async def test_a_file_that_is_too_large_is_narrowed_and_answered(page):
    rows = f"Camp stove,{'x' * 15_000}\nDay pack,{'y' * 15_000}"
    async with page.expect_file_chooser() as chooser:
        await press(page.locator("#channel"), "Attach a file")
    file = {"name": "range.csv", "mimeType": "text/csv", "buffer": f"product,notes\n{rows}".encode()}
    await (await chooser.value).set_files(file)
    await send(page, "@genie Revenue for these?")
    thread, dialog = page.locator("#thread"), page.get_by_role("dialog")
    await press(thread, "Choose columns")
    await dialog.get_by_role("checkbox", name="product").check()
    await press(dialog, "Ask")
    await expect(thread).to_contain_text("2 rows of range.csv (only the column product)")
    await expect(thread.get_by_role("listitem").filter(has_text="Camp stove")).to_be_visible()
