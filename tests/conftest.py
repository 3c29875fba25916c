import os

import pytest

from tests.helpers.postgres import Postgres
from tests.helpers.questions import Talk
from tests.helpers.world import World


def pytest_xdist_auto_num_workers():
    return os.cpu_count() + 1  # Tests spend part of their time waiting for the bot.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts a bot of its own takes seconds, so `make test` leaves it to `make test-rest`."""
    for item in items:
        if {"new_world", "new_pair"} & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
async def world(tmp_path_factory):
    """One running bot with default settings. Tests share it, each with people and channels of its own."""
    async with World(tmp_path_factory.mktemp("world"), grid=True) as world:
        # The stand-ins stand still while a test without a bot runs, and would miss the socket's pings.
        await world.start_bot(timers={"socket_ping": 600})
        yield world


@pytest.fixture
def talk(world):
    return Talk(world)


@pytest.fixture
async def new_world(tmp_path):
    """Stand-ins with no bot yet, for a test that needs its own settings or kills the process."""
    async with World(tmp_path) as world:
        yield world


@pytest.fixture(scope="session")
async def postgres():
    """One server for the whole test run. A test that stops it starts it again."""
    async with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def postgres_or_none(request):
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


@pytest.fixture
async def database_url(postgres_or_none, tmp_path):
    """Run a test once on SQLite and once on PostgreSQL."""
    if postgres_or_none:
        return await postgres_or_none.database()
    return f"sqlite:///{tmp_path}/data/geniebot.db"
