import pytest

from tests.harness import World


@pytest.fixture
async def world(tmp_path):
    """Stand-ins with no bot yet: these tests kill, freeze and starve theirs."""
    async with World(tmp_path) as world:
        yield world


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def server(request):
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


@pytest.fixture
async def database_url(server, tmp_path):
    return await server.database() if server else f"sqlite:///{tmp_path}/data/geniebot.db"
