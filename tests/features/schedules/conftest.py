import pytest

from tests.helpers.steps import TICK
from tests.helpers.world import World


@pytest.fixture(scope="session")
async def ticking(tmp_path_factory):
    """One bot for all of these tests, which looks for due schedules every second."""
    async with World(tmp_path_factory.mktemp("schedules")) as world:
        await world.start_bot(timers=TICK, GENIEBOT_MAX_SCHEDULES=6)
        yield world
