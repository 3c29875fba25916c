"""/healthz, /readyz and /metrics."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import DBAPIError

from bot.slack.client import Slack
from bot.slack.errors import SlackError
from bot.store import health
from bot.store.database import Database
from bot.timers import Timers


async def healthz(request: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def metrics(request: web.Request) -> web.Response:
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})


class Readiness:
    """Anyone may call /readyz, so its checks run one at a time and their result is kept for a moment."""

    def __init__(self, database: Database, slack: Slack, timers: Timers) -> None:
        self.is_listening: Callable[[], bool] | None = None  # Set once start-up is over.
        self._database = database
        self._slack = slack
        self._timers = timers
        self._checking = asyncio.Lock()
        self._faults: list[str] = []
        self._checked_at = float("-inf")

    async def readyz(self, request: web.Request) -> web.Response:
        if self.is_listening is None:
            return web.Response(status=503, text="starting\n")
        async with self._checking:
            if time.monotonic() - self._checked_at > self._timers.tick:
                checks = (self._database.write(health.check), self._slack.call("auth.test"))
                works = await asyncio.gather(*map(self._passes, checks))
                self._faults = [
                    name for name, ok in zip(("the database", "Slack"), works, strict=True) if not ok
                ]
                self._checked_at = time.monotonic()
        faults = self._faults or ([] if self.is_listening() else ["Slack"])
        return (
            web.Response(status=503, text=f"cannot reach {' or '.join(faults)}\n")
            if faults
            else web.Response(text="ok\n")
        )

    async def _passes(self, check: Awaitable[object]) -> bool:
        try:
            await asyncio.wait_for(check, self._timers.probe)
        except (OSError, SlackError, DBAPIError):
            return False
        return True
