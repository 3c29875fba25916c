import pytest

from tests.features.review.support import Team
from tests.helpers.steps import TICK
from tests.helpers.world import World

CONFIG = """
default_agent = "sales"
agents.sales = {{ kind = "genie", id = "{id}", owners = ["{group}"] }}
agents.stock = {{ kind = "genie", id = "{id}" }}
"""


async def with_owners(world, auth, **options):
    """Start a bot whose agent `sales` is owned by a group, and `stock` by the admins."""
    world.group, world.admin = world.slack.add_group(name="Data team"), world.person("Admin", "admin")
    config = CONFIG.format(id=world.databricks.agent.id, group=world.group)
    options = {"timers": TICK} | options
    await world.start_bot(auth, config=config, **options)
    return world


@pytest.fixture(scope="session")
async def shared_world(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("shared")) as world:
        yield await with_owners(world, "pat")


@pytest.fixture(scope="session")
async def personal_world(tmp_path_factory):
    async with World(tmp_path_factory.mktemp("personal")) as world:
        yield await with_owners(world, "personal")


@pytest.fixture
async def team(shared_world):
    yield await Team.of(shared_world)
    shared_world.slack.faults.clear()


@pytest.fixture
async def personal_team(personal_world):
    return await Team.of(personal_world, signs_in=True)


@pytest.fixture(params=["shared", "personal"])
async def either_team(request, shared_world, personal_world):
    is_personal = request.param == "personal"
    return await Team.of(personal_world if is_personal else shared_world, signs_in=is_personal)
