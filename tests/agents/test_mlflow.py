"""`responses` and `serving` against MLflow's own servers."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from bot.agents.base import Profile
from bot.databricks.tokens import StaticToken
from bot.model import AgentConfig, Decision, Exchange
from tests.agents.support import Driver, question

pytestmark = pytest.mark.mlflow

APPS = ["streamed", "unstreamed"]
ENDPOINTS = [
    f"{name}-{how}" for name in ("responses", "agent", "model") for how in ("whole", "streamed", "untold")
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Start each server when it is first needed, and give its URL."""
    processes, urls = [], {}

    def server(name):
        if name not in urls:
            folder = tmp_path_factory.mktemp(name)
            with socket.create_server(("127.0.0.1", 0)) as listener:
                script, descriptor = Path(__file__).with_name("mlflow_servers.py"), listener.fileno()
                command = [sys.executable, script, name, str(descriptor), folder]
                processes.append(subprocess.Popen(command, pass_fds=[descriptor], cwd=folder))
                urls[name] = f"http://127.0.0.1:{listener.getsockname()[1]}"
            try:
                httpx.get(f"{urls[name]}/health", timeout=100, trust_env=False)
            except httpx.TransportError:
                urls[name] = None
        return urls[name] or pytest.fail("MLflow's server did not start. It needs the `mlflow` extra.")

    yield server
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def driver(server, connect, name):
    url = server(name if name in APPS else "serving")
    where = {"kind": "responses", "url": url} if name in APPS else {"kind": "serving", "endpoint": name}
    config = AgentConfig("helper", custom_inputs={"team": "sales"}, **where)
    return Driver(config, connect(url).caller(StaticToken("unchecked")))


@pytest.mark.parametrize("name", APPS + ENDPOINTS)
async def test_an_answer_with_history_and_custom_inputs(driver, name):
    assert isinstance(await driver.agent.describe(driver.caller), Profile)
    turn = await driver.ask(question("売上?", history=(Exchange("Earlier", "Reply"),)))
    assert json.loads(turn.text) == {"texts": ["Earlier", "Reply", "売上?"], "custom": {"team": "sales"}}
    assert (
        (turn.outcome.trace_id or "").startswith("tr-") if name == "streamed" else not turn.outcome.trace_id
    )
    assert [step.title for step in turn.steps] == ([] if name.startswith(("agent", "model")) else ["clock"])


@pytest.mark.parametrize("name", [*APPS, "responses-whole", "agent-whole", "model-whole"])
async def test_an_exception_is_a_plain_failure(driver):
    failure = (await driver.ask("fail")).outcome
    assert failure.cause == "agent_failed" and "private" not in failure.message


@pytest.mark.parametrize("name", [*APPS, "responses-whole", "responses-streamed"])
@pytest.mark.parametrize("approved", [True, False])
async def test_an_approval(driver, approved):
    paused = await driver.ask("send")
    assert (
        await driver.ask(paused.then("", decision=Decision(paused.outcome, approved)))
    ).text == f"Sent: {approved}"
    turn = await driver.ask(paused.then("Instead", decision=Decision(paused.outcome, False)))
    assert json.loads(turn.text)["texts"] == ["send", "Instead"]
