"""The HTTP listeners."""

from collections.abc import Iterable

import structlog
from aiohttp import web

from bot.errors import StartupError
from bot.settings import Settings
from bot.web import probes

log = structlog.get_logger()


async def start(settings: Settings, readiness: probes.Readiness, others: Iterable[web.RouteDef]) -> None:
    routes = [web.get("/healthz", probes.healthz), web.get("/readyz", readiness.readyz), *others]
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
