import pytest

from tests.harness import World


@pytest.fixture(scope="session")
async def world(tmp_path_factory):
    """One bot with default settings. Tests share it, each with people and channels of its own."""
    async with World(tmp_path_factory.mktemp("world"), grid=True) as world:
        await world.start_bot()
        yield world


@pytest.fixture
async def new_world(tmp_path):
    """Stand-ins with no bot yet, for a test that needs its own settings or kills the process."""
    async with World(tmp_path) as world:
        yield world
