import pytest

from tests.postgres import Postgres


@pytest.fixture(scope="session")
async def postgres():
    """One server for the whole test run. A test that stops it starts it again."""
    async with Postgres() as server:
        yield server
