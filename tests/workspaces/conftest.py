import pytest

from tests.workspaces.support import two_workspaces


@pytest.fixture
async def new_pair(tmp_path):
    """Two workspaces with no bot yet."""
    async with two_workspaces(tmp_path) as world:
        yield world
