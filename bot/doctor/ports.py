"""Whether the bot could listen where the settings say."""

import asyncio
import errno

from bot.doctor.findings import Findings
from bot.settings import Settings


async def check(findings: Findings, settings: Settings) -> None:
    for variable, port in {
        "GENIEBOT_PORT": settings.port,
        "GENIEBOT_METRICS_PORT": settings.metrics_port,
    }.items():
        if port is not None:
            await _check_port(findings, variable, settings.host, port)


async def _check_port(findings: Findings, variable: str, host: str, port: int) -> None:
    try:
        server = await asyncio.get_running_loop().create_server(
            asyncio.Protocol, host, port, start_serving=False
        )
    except (OSError, UnicodeError) as error:  # A malformed name raises the second.
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            findings.note(variable, f"{host}:{port} is in use. Unless that is the bot, it cannot start.")
        else:
            mend = f"Change {variable} or GENIEBOT_HOST."
            findings.fault(variable, f"The bot cannot listen on {host}:{port}: {error}. {mend}")
    else:
        server.close()
        findings.ok(variable, f"{host}:{port} is free.")
