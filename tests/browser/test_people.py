"""Switching between the demo's people, to see who sees what."""

import pytest
from playwright.async_api import expect

from tests.browser.pages import go_to, press, send, switch_to

pytestmark = pytest.mark.browser


async def test_a_private_answer_reaches_no_other_browser(page):
    await press(page, "--private")
    await expect(page.locator("#thread")).to_contain_text("direct message")
    await go_to(page, "genie")
    await page.locator(".replies").last.click()
    await expect(page.get_by_role("cell", name="Ridge tent")).to_be_visible()

    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    for name in ("Colleague", "Admin", "Guest"):
        await switch_to(page, name)
        await expect(page.get_by_role("heading", level=2)).to_have_text(["genie"])
    assert "top five products" in "".join(frames)  # The question was asked in the open.
    assert "Ridge tent" not in "".join(frames)

    await switch_to(page, "You")
    await page.locator(".replies").last.click()
    await expect(page.get_by_role("cell", name="Ridge tent")).to_be_visible()


async def test_a_colleague_sees_an_answer_in_the_channel_with_its_chart(page):
    await press(page, "monthly revenue trend")
    await expect(page.locator("#thread .plan")).to_be_visible()
    await switch_to(page, "Colleague")
    await expect(page.locator("#thread figure img")).not_to_have_js_property("naturalWidth", 0)


async def test_only_the_admins_home_shows_usage(page):
    usage = page.get_by_role("heading", name="Usage")
    await go_to(page, "Home")
    await expect(page.get_by_role("main")).to_contain_text("Your schedules")
    await expect(usage).to_have_count(0)
    await switch_to(page, "Admin")
    await expect(usage).to_be_visible()


async def test_the_guest_is_refused_and_nobody_else_sees_that(page):
    await switch_to(page, "Guest")
    await expect(page.locator("#places")).not_to_contain_text("sales")
    await send(page, "@genie May I see the revenue?")
    await expect(page.locator(".ephemeral")).to_contain_text("not guests")
    await expect(page.locator("#thread")).to_be_hidden()  # On a phone it would cover the refusal.
    await switch_to(page, "You")
    await expect(page.get_by_role("main")).to_contain_text("May I see the revenue?")
    await expect(page.locator(".ephemeral")).to_have_count(0)
