"""The Socket Mode connection."""

from collections.abc import Awaitable, Callable

from aiohttp import ClientError, TraceConfig, TraceRequestExceptionParams, WSMessage
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

from bot.errors import StartupError
from bot.inbox.messages import is_noise
from bot.slack import connection
from bot.slack.client import Slack

BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "not_allowed_token_type",
    "missing_scope",
    "token_revoked",
    "forbidden_team",
)


class _Handler(AsyncSocketModeHandler):
    bot_user: str

    async def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        event = req.payload.get("event") or {}
        # Slack sends every message of every channel, and Bolt's dispatch is most of what each one costs.
        if event.get("type") == "message" and is_noise(event, self.bot_user):
            await client.send_socket_mode_response(SocketModeResponse(req.envelope_id))
        else:
            await super().handle(client, req)


async def connect(
    app: AsyncApp, slack: Slack, token: str, ping: float, on_gap: Callable[[], None]
) -> AsyncSocketModeHandler:
    """Open the socket. From then on the SDK reconnects by itself; `on_gap` hears of unplanned breaks."""
    handler = _Handler(app, token, ping_interval=ping)
    handler.bot_user = slack.me.user_id
    certificate_faults: list[str] = []

    async def forget_address(*_: object) -> None:
        handler.client.wss_uri = None

    async def stop_at_certificate(
        _session: object, _context: object, failed: TraceRequestExceptionParams
    ) -> None:
        fault = connection.certificate_fault(failed.exception)
        if fault and handler.client.current_session is None:
            certificate_faults.append(fault)
            handler.client.closed = True  # Or the SDK would try for ever, and the start would never end.

    # An address is good for one attempt, yet after a failed one the SDK would try the same for ever.
    trace = TraceConfig()
    trace.on_request_start.append(forget_address)
    trace.on_request_exception.append(stop_at_certificate)
    await handler.client.aiohttp_client_session.close()
    handler.client.aiohttp_client_session = connection.open_session(trace_configs=[trace])
    handler.client.on_message_listeners.append(_watch_for_gaps(on_gap))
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
    await handler.connect_async()  # type: ignore[no-untyped-call]
    if certificate_faults:
        raise StartupError(certificate_faults[0])
    return handler


def _watch_for_gaps(on_gap: Callable[[], None]) -> Callable[[WSMessage], Awaitable[None]]:
    is_planned = True

    async def listener(message: WSMessage) -> None:
        nonlocal is_planned
        kind = message.json().get("type")
        if kind == "hello" and not is_planned:
            on_gap()
        if kind in ("hello", "disconnect"):
            is_planned = kind == "disconnect"

    return listener
