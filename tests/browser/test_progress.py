"""What a visitor sees while a sample runs, with the bot's default timers."""

import time

import pytest
from playwright.async_api import expect

from bot.sandbox.databricks import FOLLOW_UPS, SAMPLE_QUESTIONS
from bot.sandbox.databricks.demo_agent import APPROVAL_QUESTION
from tests.browser.pages import send

pytestmark = pytest.mark.browser

READABLE_SECONDS = 2
QUERIES = [
    "Revenue by region, 2025 and 2026",
    "Monthly revenue, 2026 against 2025",
    "Top five products by revenue in 2026",
    "Return rate by category in 2026",
    "Orders in December 2026",
    "Orders by region in 2026",
    "Revenue by channel, 2025 and 2026",
    "Asia Pacific revenue by category",
    "Return rate by product in 2026",
    "Best-selling product in December 2026",
]
QUESTIONS = [*SAMPLE_QUESTIONS, *FOLLOW_UPS, f"--agent purchasing {APPROVAL_QUESTION}"]


@pytest.mark.parametrize(("question", "query"), list(zip(QUESTIONS, QUERIES, strict=True)))
async def test_a_sample_shows_its_query_while_it_runs(page, question, query):
    plan = page.locator("#thread .plan")
    await send(page, f"@genie {question}")
    step = plan.locator(".task + .task", has_text=query)
    await step.get_by_role("img", name="in progress").wait_for()
    shown_at = time.monotonic()
    await expect(step).to_be_in_viewport()
    assert "SELECT" not in await plan.inner_text()
    await page.wait_for_function("() => !document.querySelector('#thread .plan')")
    assert time.monotonic() - shown_at > READABLE_SECONDS
