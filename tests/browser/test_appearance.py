"""A report on a phone, and in the system's light and dark modes."""

import io
import math

import pytest
from PIL import Image, ImageStat
from playwright.async_api import expect

from bot.sandbox.databricks import Answer, Chart, Query, cite
from tests.browser.pages import DESKTOP, PHONE, open_thread, press
from tests.helpers.world import World

pytestmark = pytest.mark.browser

CHARTS = ["Orders as an image", "Orders drawn by Slack"]
SIDEWAYS_SCROLLERS = """() => [...document.querySelectorAll("html, .scroll, #dialog, #dialog .blocks")]
  .filter((node) => node.scrollWidth > node.clientWidth)
  .map((node) => node.className || node.tagName)"""
# Each visible text whose contrast with what lies behind it is below 4.5, which is WCAG's level AA.
FAINT_TEXTS = """() => {
  const parse = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const over = ([r, g, b, alpha = 1], back) => [r, g, b].map((v, i) => v * alpha + back[i] * (1 - alpha));
  const behind = (node) =>
    node ? over(parse(getComputedStyle(node).backgroundColor), behind(node.parentElement)) : [255, 255, 255];
  const linear = (v) => (v <= 10 ? v / 3294 : ((v / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const hasText = (node) => [...node.childNodes].some((child) => child.data?.trim());
  const isFaint = (node) => {
    const style = getComputedStyle(node);
    const ratio = light(parse(node instanceof SVGElement ? style.fill : style.color)) / light(behind(node));
    return Math.max(ratio, 1 / ratio) < 4.5;
  };
  return [...document.querySelectorAll("body :not(:disabled)")]
    .filter((node) => node.checkVisibility() && hasText(node) && isFaint(node))
    .map((node) => node.textContent);
}"""


@pytest.fixture(scope="module")
async def report(tmp_path_factory):
    """An asker, and their question, whose answer has a long word, a wide table and both kinds of chart."""
    orders = Query("Orders", {"region": "STRING", "orders": "BIGINT"}, [["West", 1200], ["East", 700]])
    wide = Query("Wide", {f"measure_{n}": "BIGINT" for n in range(12)}, [list(range(12))] * 3)
    charts = Chart(CHARTS[0], orders), Chart(CHARTS[1], orders, unavailable=math.inf)
    text = f"## Orders\n\n**West** leads in `orders`. {cite(wide)} {'long_name_' * 12}\n\n> A quote"
    async with World(tmp_path_factory.mktemp("report")) as world:
        await world.start_bot()
        asker = world.person()
        question = await asker.dm(world.script(orders, wide, *charts, Answer(text, *charts, wide)))
        await world.slack.until(lambda: any(reply.charts for reply in question.answers))
        await world.settled(question)
        yield asker, question


async def brightness(locator):
    picture = Image.open(io.BytesIO(await locator.screenshot())).convert("L")
    return ImageStat.Stat(picture).median[0]


async def open_sources(page):
    await press(page, "Sources")
    await expect(page.get_by_role("dialog")).to_contain_text("SELECT")


async def close_dialog(page):
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("dialog")).to_be_hidden()


async def test_on_a_phone_only_wide_tables_scroll_sideways(browser, report):
    async with open_thread(browser, *report, width=PHONE) as page:
        assert (await page.locator("#thread").bounding_box())["width"] == PHONE
        assert await page.evaluate(SIDEWAYS_SCROLLERS) == []
        last_column = page.get_by_role("columnheader").last
        await expect(last_column).not_to_be_in_viewport()
        await last_column.scroll_into_view_if_needed()
        assert await page.locator(".table").last.evaluate("(table) => table.scrollLeft") > 0
        await open_sources(page)
        assert await page.evaluate(SIDEWAYS_SCROLLERS) == []
        await close_dialog(page)


async def test_on_a_phone_the_sidebar_is_folded(browser, report):
    async with open_thread(browser, *report, width=PHONE) as page:
        sidebar = page.get_by_role("navigation")
        await expect(sidebar).to_be_hidden()
        await page.get_by_role("button", name="Conversations").tap()
        await sidebar.get_by_role("button", name="Home").tap()
        await expect(sidebar).to_be_hidden()
        await expect(page.get_by_role("main")).to_contain_text("Your recent answers")
        assert await page.evaluate(SIDEWAYS_SCROLLERS) == []


@pytest.mark.parametrize("title", CHARTS)
async def test_a_chart_opens_large_and_closes_by_tap_or_escape(browser, report, title):
    async with open_thread(browser, *report, width=PHONE) as page:
        small = page.get_by_role("button", name=f"Enlarge: {title}")
        large = page.get_by_role("dialog").get_by_role("img")
        await small.tap()
        assert (await large.bounding_box())["width"] > 1.5 * (await small.bounding_box())["width"]
        await page.touchscreen.tap(PHONE / 2, 400)
        await expect(large).to_be_hidden()
        await small.tap()
        await expect(large).to_be_visible()
        await close_dialog(page)


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
@pytest.mark.parametrize("dark", [False, True])
async def test_the_page_follows_the_systems_mode_with_good_contrast(browser, report, width, dark):
    async with open_thread(browser, *report, width=width, dark=dark) as page:
        surfaces = [page.locator("#thread"), *await page.locator("figure button").all()]
        levels = [await brightness(surface) for surface in surfaces]
        assert await page.evaluate(FAINT_TEXTS) == []
        await open_sources(page)
        levels.append(await brightness(page.get_by_role("dialog")))
        assert await page.evaluate(FAINT_TEXTS) == []
        await close_dialog(page)
    assert len(levels) == 4
    assert max(levels) < 60 if dark else min(levels) > 230
