import pytest

from bot.databricks.tokens import ServicePrincipal
from bot.model import AgentConfig
from tests.agents.support import Driver
from tests.databricks.conftest import connect, fake

__all__ = ["connect", "fake"]


@pytest.fixture
def deploy(fake, connect):
    """Put an agent named "helper" on the stand-in, and drive it as a service principal."""

    async def deploy(kind, variant, server=None, **config):
        if kind == "genie":
            config |= {"id": fake.agent.id, "mode": variant}
        elif kind == "serving":
            config["endpoint"] = fake.add_endpoint("helper", variant).name
        elif kind == "durable":
            config["app"] = (await fake.add_durable_app("helper", template=variant, **server or {})).name
        elif kind == "responses":
            config["app"] = (await fake.add_responses_app("helper", variant, **server or {})).name
        databricks = connect(fake.url)
        tokens = ServicePrincipal(databricks, fake.principal.user_name, fake.principal.secret)
        return Driver(AgentConfig("helper", kind, **config), databricks.caller(tokens))

    return deploy
