"""The HTTP listeners."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

import structlog
from aiohttp import web

from bot.access.signin import CALLBACK_PATH
from bot.errors import StartupError
from bot.features.signin import callback as oauth
from bot.runs.services import Bot
from bot.web import probes

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

log = structlog.get_logger()


async def start(bot: Bot, readiness: probes.Readiness, slack_events: Handler | None) -> None:
    settings = bot.settings
    routes = [web.get("/healthz", probes.healthz), web.get("/readyz", readiness.readyz)]
    if bot.sign_ins:
        routes.append(web.get(CALLBACK_PATH, partial(oauth.callback, bot, bot.sign_ins), allow_head=False))
    if slack_events:
        routes.append(web.post("/slack/events", slack_events))
    await _listen(routes, settings.host, settings.port, "GENIEBOT_PORT")
    if settings.metrics_port is not None:
        await _listen(
            [web.get("/metrics", probes.metrics)],
            settings.host,
            settings.metrics_port,
            "GENIEBOT_METRICS_PORT",
        )


async def _listen(routes: Iterable[web.RouteDef], host: str, port: int, variable: str) -> None:
    app = web.Application()
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        raise StartupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Change {variable} or GENIEBOT_HOST."
        ) from None
    log.info("Listening", setting=variable, url=f"http://{host}:{runner.addresses[0][1]}")
