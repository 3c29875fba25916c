"""Signing in to Databricks, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.helpers.questions import Secret
from tests.helpers.steps import sign_in_link
from tests.helpers.world import World

pytestmark = pytest.mark.browser


async def test_signing_in_runs_the_question_that_waited(browser, tmp_path):
    async with World(tmp_path) as world, await browser.new_page() as page:
        await world.start_bot("personal")
        asker, secret = world.person(), Secret(world)
        world.databricks.add_account(asker.email, "Own account")
        world.databricks.add_account("<img src=x>@example.com", "Other account")
        question = await asker.dm(secret.word)

        async def choose(link, button, heading):
            await page.goto(link)
            await page.get_by_role("button", name=button).click()
            await expect(page.get_by_role("heading")).to_have_text(heading)
            return await page.inner_text("body")

        link = await sign_in_link(world, asker)
        assert "did not complete" in await choose(link, "Deny", "Not signed in")
        refusal = await choose(link, "Other account", "Not signed in")
        assert "as <img src=x>@example.com" in refusal
        assert "the address that you use in Slack" in refusal
        assert not secret.asked

        await asker.dm("login")
        link = await sign_in_link(world, asker, 2)
        assert asker.email in await choose(link, "Own account", "You are signed in")
        await secret.reaches(asker, question)

        await page.reload()
        assert "You are signed in" in await page.inner_text("body")
        assert [asked.identity for asked in secret.asked] == [asker.email]
