"""The Socket Mode connection."""

from aiohttp import ClientError, ClientSession, TraceConfig
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from yarl import URL

from bot.errors import StartupError
from bot.slack.client import Slack, proxy_for

BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "not_allowed_token_type",
    "missing_scope",
    "token_revoked",
    "forbidden_team",
)


async def connect(app: AsyncApp, slack: Slack, token: str, ping: float) -> AsyncSocketModeHandler:
    """Open the socket. From then on the SDK reconnects by itself."""
    handler = AsyncSocketModeHandler(app, token, ping_interval=ping)

    async def forget_address(*_: object) -> None:
        handler.client.wss_uri = None

    # An address is good for one attempt, yet after a failed one the SDK would try the same for ever.
    trace = TraceConfig()
    trace.on_request_start.append(forget_address)
    await handler.client.aiohttp_client_session.close()
    handler.client.aiohttp_client_session = ClientSession(trace_configs=[trace])
    try:
        handler.client.wss_uri = (await slack.web.apps_connections_open(app_token=token))["url"]
    except SlackApiError as error:
        if (code := error.response.get("error")) in BAD_TOKEN:  # The SDK would try it for ever.
            await handler.close_async()  # type: ignore[no-untyped-call]
            raise StartupError(
                f"Slack refused SLACK_APP_TOKEN ({code}). In the app's settings, under Basic Information > "
                "App-Level Tokens, make one with the scope connections:write."
            ) from None
    except (OSError, ClientError):
        pass  # An outage, which the SDK waits out.
    handler.client.proxy = proxy_for(URL(handler.client.wss_uri or slack.web.base_url).host or "")
    await handler.connect_async()  # type: ignore[no-untyped-call]
    return handler
