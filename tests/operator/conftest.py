import asyncio
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from bot import manifest
from bot.sandbox.databricks import FakeDatabricks
from bot.sandbox.slack import FakeSlack

TIMERS = {
    "databricks_retry": 0.01,
    "agent_poll": 0.01,
    "slack_retry": 0.01,
    "image_retry": 0.05,
    "read_back": 0.05,
    "post_spacing": 0,
}


@dataclass
class Done:
    code: int
    out: str
    err: str

    def lines(self, verdict):
        """Give the doctor's lines with this verdict, without it."""
        return [line[6:] for line in self.out.splitlines() if line.startswith(verdict)]

    def subjects(self, verdict):
        return [line.partition(":")[0] for line in self.lines(verdict)]


@pytest.fixture
def geniebot(tmp_path):
    """Run the real command in an empty folder, with no settings but those given."""

    async def run(*arguments, env=None):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *arguments),
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "PYTHONPATH": str(Path(__file__).parents[2]), **(env or {})},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            out, err = await asyncio.wait_for(process.communicate(), 100)
        finally:
            if process.returncode is None:
                process.kill()
        assert b"Traceback" not in err, err.decode()
        return Done(process.returncode, out.decode(), err.decode())

    return run


@pytest.fixture
async def slack():
    async with FakeSlack(yaml.safe_load(manifest.text())) as slack:
        yield slack


@pytest.fixture
async def databricks():
    async with FakeDatabricks() as databricks:
        yield databricks


@pytest.fixture
def doctor(geniebot, slack, databricks):
    async def run(*arguments, auth="m2m", timers=None, **changes):
        env = slack.env() | databricks.env(auth, public_url="https://bot.example.com")
        env |= {
            "GENIEBOT_ALLOW": "everyone",
            "GENIEBOT_PORT": "0",
            "GENIEBOT_TIMERS": json.dumps(TIMERS | (timers or {})),
        } | changes
        done = await geniebot("doctor", *arguments, env=env)
        for name, value in env.items():
            if value and name.endswith(("_TOKEN", "_SECRET", "_KEY")):
                assert value not in done.out + done.err
        return done

    return run
