"""The Socket Mode connection: https://docs.slack.dev/apis/events-api/using-socket-mode

The SDK's client closes a socket before it opens the next, so events can be missed at every planned refresh.
This one opens the next first, and knows when it has none.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

import aiohttp
import structlog

from bot.errors import StartupError
from bot.slack.client import Json, Slack
from bot.slack.errors import NeedsOperator, SlackError, UntrustedCertificate
from bot.slack.text import mend_payload
from bot.timers import Timers

Dispatch = Callable[[Json], Awaitable[Json | None]]  # Gives the ack's payload, or None to withhold the ack.

OLD_SOCKET_SECONDS = 30  # Slack closes a replaced socket after about ten. Its last acks need it until then.

log = structlog.get_logger()


class Socket:
    def __init__(
        self, slack: Slack, token: str, timers: Timers, dispatch: Dispatch, after_gap: Callable[[], None]
    ) -> None:
        self._slack = slack
        self._token = token
        self._timers = timers
        self._dispatch = dispatch
        self._after_gap = after_gap
        self._open_sockets: set[aiohttp.ClientWebSocketResponse] = set()
        self._first_hello = asyncio.Event()
        self._tasks: set[asyncio.Task[object]] = set()

    def is_open(self) -> bool:
        return any(not socket.closed for socket in self._open_sockets)

    async def connect(self) -> None:
        """Return once a socket is open. From then on it is opened again whenever it closes."""
        keeping = self._spawn(self._keep_open())
        await asyncio.wait([keeping, self._spawn(self._first_hello.wait())], return_when="FIRST_COMPLETED")
        if keeping.done():
            keeping.result()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep_open(self) -> None:
        while True:
            # The pause starts now, so only a socket that fails quickly has to wait for it.
            pause = self._spawn(asyncio.sleep(self._timers.socket_ping))
            try:
                socket = await self._slack.open_socket(self._token)
            except SlackError as error:
                log.warning("socket_not_opened", error=error.code)
                if not self._first_hello.is_set():
                    _refuse_to_start(error)
                await pause
                continue
            is_planned: asyncio.Future[bool] = asyncio.Future()
            self._spawn(self._read(socket, is_planned))
            if not await is_planned:
                await pause

    async def _read(self, socket: aiohttp.ClientWebSocketResponse, is_planned: asyncio.Future[bool]) -> None:
        """Read a socket to its end. `is_planned` gets its result as soon as another socket is needed."""
        try:
            async with socket, asyncio.timeout(None) as deadline:
                async for frame in socket:
                    is_json = frame.type is aiohttp.WSMsgType.TEXT and frame.data.startswith("{")
                    match frame.json() if is_json else {}:
                        case {"envelope_id": _} as envelope:
                            self._spawn(self._answer(socket, envelope))
                        case {"type": "hello"}:
                            if not self.is_open():
                                self._after_gap()
                            self._open_sockets.add(socket)
                            self._first_hello.set()
                        case {"type": "disconnect"} as warning if not is_planned.done():
                            is_planned.set_result(warning.get("reason") in ("warning", "refresh_requested"))
                            deadline.reschedule(asyncio.get_running_loop().time() + OLD_SOCKET_SECONDS)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            log.warning("socket_lost", error=type(error).__name__)
        finally:
            self._open_sockets.discard(socket)
            if not is_planned.done():
                is_planned.set_result(False)

    async def _answer(self, socket: aiohttp.ClientWebSocketResponse, envelope: Json) -> None:
        try:
            payload = await self._dispatch(mend_payload(envelope.get("payload") or {}))
        except Exception:
            log.exception("listener_failed")
            return
        if payload is not None:
            with suppress(aiohttp.ClientError, OSError):  # Slack sends an event again if it gets no ack.
                ack = {"envelope_id": envelope["envelope_id"]}
                await socket.send_json(ack | ({"payload": payload} if payload else {}))

    def _spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _refuse_to_start(error: SlackError) -> None:
    """End the start if the fault is one that only the operator can mend."""
    if isinstance(error, UntrustedCertificate):
        raise StartupError(*error.details) from None
    if isinstance(error, NeedsOperator):
        raise StartupError(
            f"Slack refused SLACK_APP_TOKEN ({error.code}). In the app's settings, under Basic Information > "
            "App-Level Tokens, make one with the scope connections:write."
        ) from None
