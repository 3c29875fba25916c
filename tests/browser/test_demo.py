"""`geniebot demo`, as a newcomer meets it: a command, then a page in a browser."""

import math
import signal
import socket

import pytest
from playwright.async_api import expect

from bot.sandbox.databricks import Answer, Chart, FakeDatabricks, Query
from tests.browser.launch import address_of, demo
from tests.browser.pages import press, send, visit

pytestmark = pytest.mark.browser


async def test_a_sample_question_ends_in_a_report_with_its_evidence(page):
    await expect(page.locator("#notice")).to_contain_text("Genie is scripted")
    await press(page, "How did revenue do by region")
    thread = page.locator("#thread")
    await expect(thread.locator(".plan")).to_be_visible()
    await expect(thread.get_by_role("cell", name="Asia Pacific")).to_be_visible()
    await expect(thread.locator("figure img")).not_to_have_js_property("naturalWidth", 0)
    await expect(thread.locator(".plan")).to_have_count(0)

    async with page.expect_download() as download:
        await thread.locator(".file", has_text="Revenue by region").click()
    assert "Asia Pacific" in (await (await download.value).path()).read_text()

    await press(thread, "Sources")
    await expect(page.get_by_role("dialog")).to_contain_text("GROUP BY region")
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("dialog")).to_be_hidden()

    await send(page, "Break that down by channel", box="Reply")
    await expect(thread.get_by_role("heading", name="Revenue by channel")).to_be_visible()


async def test_an_agent_that_was_discovered_in_the_second_workspace_answers(page):
    await press(page, "--agent outlet-stores")
    await expect(page.locator("#thread").get_by_role("cell", name="Asia Pacific")).to_be_visible()
    await expect(page.locator("#thread")).to_contain_text("outlet-stores")


async def test_a_schedule_made_in_a_dialog_shows_on_home(page):
    await send(page, "@genie What are our top five products?")
    thread = page.locator("#thread")
    await expect(thread.get_by_role("button", name="Sources")).to_be_visible()
    await thread.get_by_label("More").select_option(label="Schedule")
    dialog = page.get_by_role("dialog")
    await dialog.get_by_label("Repeat").select_option(label="Every Monday")
    await dialog.get_by_label("Time").fill("07:45")
    await dialog.get_by_label("My direct messages").check()
    await press(dialog, "Schedule")
    await expect(dialog.get_by_label("Repeat")).to_be_hidden()
    await page.keyboard.press("Escape")
    await press(page, "Home")
    await expect(page.get_by_role("main")).to_contain_text("Every Monday at 07:45")

    await page.get_by_role("button", name="Open").first.click()
    await expect(page.locator("#thread")).to_contain_text("top five products")


async def test_a_run_in_the_dm_can_be_stopped(page):
    await press(page.get_by_role("navigation"), "genie")
    await send(page, "Show the monthly revenue trend")
    await press(page.locator("#thread"), "Stop")
    await expect(page.locator("#thread")).to_contain_text("Stopped")


async def test_the_second_agent_waits_for_an_approval(page):
    await press(page, "--agent purchasing")
    await press(page.locator("#thread"), "Approve")
    await expect(page.locator("#thread")).to_contain_text("are on order")


async def test_a_slash_command_is_answered_in_private(page):
    await send(page, "/genie help")
    await expect(page.locator(".ephemeral").last).to_contain_text("Only visible to you")
    await send(page, "/nothing")
    await expect(page.get_by_role("alert")).to_contain_text("no /nothing")


async def test_typed_markup_stays_text(page):
    await send(page, typed := "<img src=x> & <!channel>")
    await expect(page.locator("#channel .words").last).to_have_text(typed)


async def test_live_asks_the_workspace_in_the_settings(browser, tmp_path):
    async with FakeDatabricks() as databricks:
        settings = databricks.env() | {"SLACK_BOT_TOKEN": "unused", "GENIEBOT_DATABASE_URL": "unused"}
        (tmp_path / ".env").write_text("\n".join(f"{name}={value}" for name, value in settings.items()))
        async with demo(tmp_path, "--live") as process, visit(browser, await address_of(process)) as page:
            await expect(page.locator("#notice")).to_contain_text("real Databricks")
            await send(page, "@genie What are our top five products?")
            await expect(page.locator("#thread").get_by_role("button", name="Sources")).to_be_visible()
        assert len(databricks.asked("top five")) == 1


async def test_slacks_own_chart_is_drawn(browser, tmp_path):
    query = Query("Orders", {"region": "STRING", "orders": "BIGINT"}, [["West", 1200], ["East", -70]])
    chart = Chart("Orders by region", query, unavailable=math.inf)
    async with FakeDatabricks() as databricks:
        databricks.script("orders", query, chart, Answer("West leads.", chart))
        (tmp_path / ".env").write_text("\n".join(f"{k}={value}" for k, value in databricks.env().items()))
        async with demo(tmp_path, "--live") as process, visit(browser, await address_of(process)) as page:
            await send(page, "@genie Show the orders")
            drawing = page.get_by_role("img", name="Orders by region")
            await expect(drawing.locator("rect")).to_have_text(["orders, West: 1200", "orders, East: -70"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
async def test_it_ignores_real_settings_and_leaves_nothing_behind(tmp_path, stop):
    real = dict.fromkeys(("GENIEBOT_DATABASE_URL", "SLACK_SIGNING_SECRET", "DATABRICKS_TOKEN"), "not valid")
    async with demo(tmp_path, **real) as process:
        await address_of(process)
        process.send_signal(stop)
        assert await process.communicate() == (b"", None)
    assert process.returncode == 0
    assert list(tmp_path.iterdir()) == []


async def test_a_bot_that_cannot_start_says_why(tmp_path):
    async with demo(tmp_path, "--live") as process:
        output, _ = await process.communicate()
    assert process.returncode == 1
    assert b"DATABRICKS_HOST is not set" in output


async def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        async with demo(tmp_path, "--port", str(taken.getsockname()[1])) as process:
            output, _ = await process.communicate()
    assert process.returncode == 1
    assert b"Choose another with --port" in output
