"""The system's Chromium, kept to loopback."""

import shutil

import pytest
from playwright.async_api import async_playwright

CHROMIUM = ("chromium", "chromium-browser", "google-chrome")
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="module")
async def browser():
    path = next(filter(None, map(shutil.which, CHROMIUM)), None)
    assert path, f"These tests need one of {', '.join(CHROMIUM)} on the PATH."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=path, args=LOOPBACK_ONLY)
        yield browser
        await browser.close()
