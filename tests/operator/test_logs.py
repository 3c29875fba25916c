"""Logging is process-wide, so these tests set it up in a process of their own."""

import json
import subprocess
import sys

import pytest

SCRIPT = """
import asyncio, logging, sys, warnings
import httpx, sqlalchemy, structlog
from dbos._logger import init_logger
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from bot import logs
from bot.settings import Settings

secret = sys.argv[2]
logs.configure(Settings(GENIEBOT_LOG_LEVEL="debug", GENIEBOT_LOG_FORMAT=sys.argv[1]))
init_logger()
log = structlog.get_logger()
structlog.contextvars.bind_contextvars(run=7)
log.debug("ours", count=3)

httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200))).get(f"http://localhost/?q={secret}")
logging.getLogger("dbos").setLevel("DEBUG")
logging.getLogger("dbos").info(secret)
logging.getLogger("dbos").error(f"Step failed: {secret}")
logging.getLogger("aiohttp.server").error("Bad request from %s", secret)
logging.getLogger("oauthlib").warning(ValueError(secret))
warnings.warn(secret)
try:
    try:
        sqlalchemy.create_engine("sqlite://").connect().exec_driver_sql(f"SELECT {secret}")
    except Exception as error:
        raise ExceptionGroup(secret, [KeyError(secret)]) from error
except Exception:
    log.exception("failed")

async def slack():
    async def authorize():
        return AuthorizeResult(enterprise_id=None, team_id="T1", bot_token="xoxb-1")
    app = AsyncApp(authorize=authorize, request_verification_enabled=False, process_before_response=True)
    @app.event("app_mention")
    async def broken(event):
        raise ValueError(event["text"])
    for kind in ("app_mention", "message"):
        body = {"type": "event_callback", "team_id": "T1", "event": {"type": kind, "text": secret}}
        await app.async_dispatch(AsyncBoltRequest(body=body, mode="socket_mode"))
asyncio.run(slack())
"""


@pytest.mark.parametrize("log_format", ["json", "console"])
def test_libraries_and_exceptions_give_nothing_away(log_format):
    command = [sys.executable, "-c", SCRIPT, log_format, "hunter"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=100)
    assert done.stdout == ""
    assert "hunter" not in done.stderr
    for kept in ("ours", "Step failed", "Unhandled request", "OperationalError", "KeyError", "in broken"):
        assert kept in done.stderr
    if log_format == "json":
        assert {json.loads(line)["run"] for line in done.stderr.splitlines()} == {7}
