import pytest

from bot.sandbox.slack import FakeSlack, Timing
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.timers import Timers


@pytest.fixture
def timers(request):
    """Short waits. A test may change some by parametrizing this fixture."""
    short = {"slack_retry": 0.002, "read_back": 0.01, "image_retry": 0.02, "post_spacing": 0}
    short |= {"slack_minute": 0, "quick_listing": 10}
    return Timers(**short | {"progress_interval": 0.01, "edit_spacing": 0} | getattr(request, "param", {}))


@pytest.fixture
async def fake():
    async with FakeSlack(timing=Timing(file_share=0, file_ready=0), grid=True) as fake:
        yield fake


@pytest.fixture
async def client(fake, timers):
    client = Slack(fake.install.bot_token, f"{fake.url}/api/", timers)
    await client.connect()
    yield client
    await client.close()


@pytest.fixture
async def directory(client, timers):
    directory = Directory(client, timers)
    yield directory
    await directory.close()


@pytest.fixture
def analyst(fake):
    return fake.add_person("Analyst")


@pytest.fixture
def sales(fake, analyst):
    return fake.add_channel("sales", [analyst])
