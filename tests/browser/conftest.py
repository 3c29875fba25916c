import pytest
from playwright.async_api import expect

from tests.browser.launch import address_of, chromium, demo
from tests.browser.pages import visit

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
async def url(tmp_path_factory):
    async with demo(tmp_path_factory.mktemp("demo")) as process:
        yield await address_of(process)


@pytest.fixture
async def page(browser, url):
    async with visit(browser, url) as page:
        yield page
