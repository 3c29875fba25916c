"""HTTP sessions for Slack, with the bot's certificates and proxy."""

from typing import Any

import aiohttp
import structlog
from yarl import URL

from bot import network

log = structlog.get_logger()


def open_session(**options: Any) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(ssl=network.tls_context())
    return aiohttp.ClientSession(connector=connector, middlewares=(_send,), **options)


def certificate_fault(error: BaseException) -> str | None:
    """If this error is about a certificate, say what is wrong and what the operator can do."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return network.certificate_fault(error.certificate_error, error.host)
    return None


async def _send(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    # This overrules the SDK, whose clients all take a proxy from the environment and ignore NO_PROXY.
    proxy = network.proxy_for(request.url.host or "")
    request.update_proxy(URL(proxy) if proxy else None, None, None)
    try:
        return await send(request)
    except aiohttp.ClientError as error:
        if fault := certificate_fault(error):
            log.error("untrusted_certificate", detail=fault)
        raise
