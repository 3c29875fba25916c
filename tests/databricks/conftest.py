import pytest

from bot.databricks.client import Databricks
from bot.sandbox.databricks import FakeDatabricks
from tests.databricks.support import FAST


@pytest.fixture
async def fake():
    async with FakeDatabricks() as fake:
        yield fake


@pytest.fixture
async def connect():
    """Make clients, and close them after the test."""
    clients = []

    def connect(url, timers=FAST, **options):
        clients.append(Databricks(url, timers, **options))
        return clients[-1]

    yield connect
    for client in clients:
        await client.close()
