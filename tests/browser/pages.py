"""Open the demo's page, or any thread of a stand-in Slack in that page, and use it as a visitor does."""

import contextlib

from aiohttp import test_utils
from playwright.async_api import expect

from bot.sandbox.page.server import Page, Scene

PHONE, DESKTOP = 390, 1280


@contextlib.asynccontextmanager
async def visit(browser, url, *, width=DESKTOP, dark=False):
    """Leaving the page fails if it logged an error or asked another site for anything."""
    page = await browser.new_page(
        viewport={"width": width, "height": 800},
        has_touch=width <= PHONE,
        color_scheme="dark" if dark else "light",
    )
    origin, faults = url.partition("?")[0], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
    try:
        await page.goto(url)
        await expect(page.locator("#notice")).not_to_be_empty()
        yield page
    finally:
        await page.close()
    assert faults == []


@contextlib.asynccontextmanager
async def open_thread(browser, person, message, **options):
    """Show a message's thread, live, as a member of its channel sees it. The options are those of `visit`."""
    app = Page({person: ""}, Scene("Slack is a stand-in.", [], [])).app()
    async with test_utils.TestServer(app) as server:
        url = server.make_url("/").with_query(place=message.channel.id, thread=message.root.ts)
        async with visit(browser, str(url), **options) as page:
            await expect(page.locator("#thread article").first).to_be_visible()
            yield page


async def screenshot(page, path):
    """Save the page with the whole of its open thread, by making the window as tall as that needs."""
    await page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
    size = page.viewport_size
    below = await page.locator("#thread .scroll").evaluate("(pane) => pane.scrollHeight - pane.clientHeight")
    await page.set_viewport_size(size | {"height": size["height"] + below})
    await page.screenshot(path=path)
    await page.set_viewport_size(size)


async def switch_to(page, name):
    button = page.get_by_role("region", name="View as").get_by_role("button", name=name)
    await button.click()
    await expect(button).to_have_attribute("aria-pressed", "true")


async def go_to(page, name):
    await press(page.get_by_role("navigation"), name)


async def press(where, label):
    await where.get_by_role("button", name=label).last.click()


async def send(page, text, box="Message"):
    await page.get_by_role("textbox", name=box, exact=True).fill(text)
    await page.keyboard.press("Enter")
