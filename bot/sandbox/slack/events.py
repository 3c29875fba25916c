"""Carry payloads to the app, over Socket Mode or signed HTTP, and retry events that get no ack."""

import asyncio
import contextlib
import hmac
import json
import random
import time
import uuid
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from bot.sandbox.slack.faults import Faults
from bot.sandbox.slack.install import Install
from bot.sandbox.slack.model import APP_ID, Delivery, Timing
from bot.sandbox.slack.shapes import Json

MAX_SOCKETS = 10


class NoAck(Exception):
    """Holds the reason that Slack gives with the next attempt, or none if the app wants no more."""


class PayloadSender:
    def __init__(self, install: Install, timing: Timing, faults: Faults, changed: Callable[[], None]) -> None:
        self._install, self._timing, self._faults, self._changed = install, timing, faults, changed
        self.sockets: list[web.WebSocketResponse] = []
        self.urls: list[str] = []
        self.pick: Callable[[list[Any]], Any] = random.Random(0).choice
        """Chooses the socket, or address, for each attempt. Sockets are listed oldest first."""
        self.deliveries: list[Delivery] = []
        self._tickets: set[str] = set()
        self._acks: dict[str, asyncio.Future[Json]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._http: aiohttp.ClientSession | None = None

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.hang_up(self.sockets)
        if self._http:
            await self._http.close()

    def send(self, delivery: Delivery, *, first_attempt: int = 0) -> asyncio.Event:
        """Start a delivery. The event is set once its first attempt is acknowledged or has failed."""
        self.deliveries.append(delivery)
        self.spawn(self._deliver(delivery, first_attempt, tried := asyncio.Event()))
        return tried

    async def _deliver(self, delivery: Delivery, first_attempt: int, tried: asyncio.Event) -> None:
        delivery.sent_at = time.monotonic()
        retries = self._timing.retries[first_attempt:] if delivery.kind == "events_api" else ()
        reason = "http_timeout" if self.urls else "timeout"
        for attempt, pause in enumerate((0, *retries), first_attempt):
            await asyncio.sleep(pause)
            delivery.attempts += 1
            began = time.monotonic()
            try:
                carry = self._post if self.urls else self._push
                delivery.payload = await carry(delivery, attempt, reason if attempt else "")
                delivery.seconds = time.monotonic() - began
            except NoAck as failure:
                reason = str(failure)
            tried.set()
            self._changed()
            if delivery.acked or not reason:
                return

    async def _push(self, delivery: Delivery, attempt: int, reason: str) -> Json:
        if self._faults.outage or not self.sockets:
            raise NoAck("timeout")
        envelope_id = str(uuid.uuid4())
        envelope: Json = {"type": delivery.kind, "envelope_id": envelope_id, "payload": delivery.body}
        envelope["accepts_response_payload"] = delivery.kind != "events_api"
        if delivery.kind == "events_api":
            envelope |= {"retry_attempt": attempt, "retry_reason": reason}
        self._acks[envelope_id] = ack = asyncio.Future[Json]()
        try:
            async with asyncio.timeout(self._timing.ack):
                await self.pick(self.sockets).send_json(envelope)
                return await ack
        except (TimeoutError, ConnectionError):
            raise NoAck("timeout") from None
        finally:
            del self._acks[envelope_id]

    async def _post(self, delivery: Delivery, attempt: int, reason: str) -> Json:
        if self._faults.outage:
            raise NoAck("connection_failed")
        body, headers = self._signed(delivery)
        if attempt:
            headers |= {"X-Slack-Retry-Num": str(attempt), "X-Slack-Retry-Reason": reason}
        self._http = self._http or aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        try:
            async with (
                asyncio.timeout(self._timing.ack),
                self._http.post(
                    self.pick(self.urls), data=body, headers=headers, allow_redirects=False
                ) as reply,
            ):
                text = await reply.text()
        except TimeoutError:
            raise NoAck("http_timeout") from None
        except aiohttp.ClientError:
            raise NoAck("connection_failed") from None
        if reply.status >= 300:
            raise NoAck("" if reply.headers.get("X-Slack-No-Retry") == "1" else "http_error")
        if text and reply.content_type == "application/json":
            return dict(json.loads(text))
        return {"text": text} if text else {}

    def _signed(self, delivery: Delivery) -> tuple[str, dict[str, str]]:
        body, content_type = json.dumps(delivery.body), "application/json"
        if delivery.kind != "events_api":
            body = urlencode({"payload": body} if delivery.kind == "interactive" else delivery.body)
            content_type = "application/x-www-form-urlencoded"
        now = str(int(time.time()))
        digest = hmac.new(self._install.signing_secret.encode(), f"v0:{now}:{body}".encode(), "sha256")
        signature = f"v0={digest.hexdigest()}"
        return body, {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": signature,
        }

    def ticket(self) -> str:
        self._tickets.add(ticket := uuid.uuid4().hex)
        return ticket

    async def serve_socket(self, request: web.Request) -> web.StreamResponse:
        if self._faults.outage:
            raise web.HTTPServiceUnavailable
        if (ticket := request.query.get("ticket", "")) not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse(timeout=0.5, compress=False)
        await socket.prepare(request)
        if len(self.sockets) >= MAX_SOCKETS:
            await socket.send_json({"type": "disconnect", "reason": "too_many_websockets"})
            return socket
        hello = {
            "type": "hello",
            "num_connections": len(self.sockets) + 1,
            "connection_info": {"app_id": APP_ID},
        }
        self.sockets.append(socket)
        self._changed()
        try:
            if self._timing.hello:
                await asyncio.sleep(self._timing.hello)
            await socket.send_json(hello | {"debug_info": {"approximate_connection_time": 3600}})
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    self._acknowledge(frame.json())
        finally:
            self.sockets.remove(socket)
            self._changed()
        return socket

    def _acknowledge(self, frame: Json) -> None:
        if (ack := self._acks.get(frame.get("envelope_id", ""))) and not ack.done():
            ack.set_result(frame.get("payload") or {})

    async def hang_up(self, sockets: list[web.WebSocketResponse]) -> None:
        await asyncio.gather(*(socket.close() for socket in sockets))

    async def ask_to_reconnect(self, reason: str) -> None:
        async def close_later(sockets: list[web.WebSocketResponse]) -> None:
            await asyncio.sleep(self._timing.disconnect_warning)
            await self.hang_up(sockets)

        self.spawn(close_later(sockets := list(self.sockets)))
        for socket in sockets:
            with contextlib.suppress(ConnectionError):
                await socket.send_json({"type": "disconnect", "reason": reason})
