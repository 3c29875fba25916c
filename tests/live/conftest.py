"""`make test-live`: what the bot assumes of Slack and Databricks, where their documentation does not say.

A test's docstring is its assumption. Only GENIEBOT_LIVE_CHANNEL, in the environment, turns the suite to the
real settings. Without it the suite runs against the stand-ins.
"""

import os

import pytest

from bot.doctor.checkup import impatient
from bot.settings import SettingsError, load, values
from tests.live import stand_ins
from tests.live.genie import QUESTION, open_genie
from tests.live.summary import Summary
from tests.live.thread import open_thread

# They are taken out, because the bot refuses a GENIEBOT_ variable that is not one of its settings.
LIVE_CHANNEL = os.environ.pop("GENIEBOT_LIVE_CHANNEL", "").strip()
LIVE_QUESTION = os.environ.pop("GENIEBOT_LIVE_QUESTION", "").strip()


def pytest_configure(config):
    if LIVE_CHANNEL and not values.slack_id(LIVE_CHANNEL).startswith(("C", "G")):
        raise pytest.UsageError("GENIEBOT_LIVE_CHANNEL takes a channel's id or link.")
    config.pluginmanager.register(Summary(is_live=bool(LIVE_CHANNEL)))


@pytest.fixture(scope="session")
async def target():
    """Give the settings to use, and the channel to post in."""
    if not LIVE_CHANNEL:
        async with stand_ins.start() as world:
            yield load(world.env), world.channel.id
        return
    try:
        settings = load()
    except SettingsError as error:
        pytest.exit(str(error), returncode=pytest.ExitCode.USAGE_ERROR)
    yield impatient(settings), values.slack_id(LIVE_CHANNEL)


@pytest.fixture(scope="session")
async def thread(target):
    async with open_thread(*target) as thread:
        yield thread


@pytest.fixture(scope="session")
async def genie(target):
    async with open_genie(target[0], (LIVE_CHANNEL and LIVE_QUESTION) or QUESTION) as genie:
        yield genie
