"""The HTTP side of the Web API: encodings, tokens, faults and the log of calls."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import parse_qsl

from aiohttp import web

from bot.sandbox.slack import agents, chat, directory, files, views  # noqa: F401  Each adds to METHODS.
from bot.sandbox.slack.faults import Fault, RateLimits
from bot.sandbox.slack.methods import METHODS
from bot.sandbox.slack.model import Refusal
from bot.sandbox.slack.shapes import Json
from bot.sandbox.slack.workspace import Workspace


@dataclass
class Call:
    method: str
    args: Json = field(repr=False)
    at: float = field(default_factory=time.monotonic)
    ended_at: float | None = None
    error: str | None = None
    """Slack's error code, `http_<status>` or `hung_up`."""
    details: list[str] = field(default_factory=list)
    took_effect: bool = False


class Api:
    def __init__(self, slack: Workspace, *, rate_limits: bool) -> None:
        self._slack = slack
        self.rate_limits = rate_limits
        self._limits = RateLimits(slack.timing)
        self.calls: list[Call] = []
        self.by_method: defaultdict[str, list[Call]] = defaultdict(list)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/api/{method}", self._call_method),
            web.post("/upload/{file_id}", self._upload),
            web.get("/files-pri/{file_id}", self._download),
            web.post("/respond/{key}", self._respond),
        ]

    async def _call_method(self, request: web.Request) -> web.Response:
        name, body = request.match_info["method"], await request.read()
        method = METHODS.get(name)
        args: Json = dict(request.query)
        if request.content_type == "application/x-www-form-urlencoded":
            args.update(parse_qsl(body.decode(), keep_blank_values=True))
        elif request.content_type == "application/json" and body and method and method.reads_json:
            args |= _json_object(body)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or args.pop("token", "")

        def effect() -> web.Response:
            if not method:
                raise Refusal("unknown_method")
            self._authorize(name, token)
            if method.scope:
                self._slack.install.need(method.scope)
            if self.rate_limits and (wait := self._limits.retry_after(name, method.per_minute, args)):
                raise _Throttled(wait)
            return web.json_response({"ok": True, **method.handle(self._slack, args)})

        response = await self._serve(request, Call(name, args), effect, refusal_status=200)
        if token == self._slack.install.bot_token:
            response.headers["x-oauth-scopes"] = ",".join(sorted(self._slack.install.scopes))
        return response

    def _authorize(self, name: str, token: str) -> None:
        install = self._slack.install
        if token not in (install.bot_token, install.app_token):
            raise Refusal("invalid_auth" if token else "not_authed")
        if (token == install.app_token) != (name == "apps.connections.open"):
            raise Refusal("not_allowed_token_type")

    async def _upload(self, request: web.Request) -> web.Response:
        file_id, data = request.match_info["file_id"], await request.read()

        def effect() -> web.Response:
            files.receive(self._slack, file_id, data)
            return web.Response(text=f"OK - {len(data)}")

        return await self._serve(request, Call("upload", {"file_id": file_id}), effect, refusal_status=400)

    async def _download(self, request: web.Request) -> web.Response:
        file_id, token = request.match_info["file_id"], request.headers.get("Authorization", "")
        effect = partial(files.download, self._slack, file_id, token.removeprefix("Bearer "))
        return await self._serve(request, Call("download", {"file_id": file_id}), effect, refusal_status=404)

    async def _respond(self, request: web.Request) -> web.Response:
        args = _json_object(await request.read())

        def effect() -> web.Response:
            chat.use_response_url(self._slack, request.match_info["key"], args)
            return web.json_response({"ok": True})

        return await self._serve(request, Call("response_url", args), effect, refusal_status=404)

    async def _serve(
        self, request: web.Request, call: Call, effect: Callable[[], web.Response], refusal_status: int
    ) -> web.Response:
        self.calls.append(call)
        self.by_method[call.method].append(call)
        self._slack.changed()
        faults = self._slack.faults.draw(call.method, call.args)
        try:
            await _suffer([fault for fault in faults if not fault.after_effect], call)
            response = effect()
            call.took_effect = True
            self._slack.changed()
            await _suffer([fault for fault in faults if fault.after_effect], call)
        except Refusal as refusal:
            call.error, call.details = refusal.body["error"], refusal.body.get("errors", [])
            response = web.json_response(refusal.body, status=refusal_status)
        except _Throttled as throttled:
            call.error = "ratelimited"
            headers = {"Retry-After": str(throttled)}
            response = web.json_response({"ok": False, "error": call.error}, status=429, headers=headers)
        except _Broken as broken:
            call.error = f"http_{broken}"
            page = "<html><body>Server error</body></html>"
            response = web.Response(status=broken.args[0], text=page, content_type="text/html")
        except _HungUp:
            call.error, response = "hung_up", web.Response()
            if request.transport:
                request.transport.abort()
        call.ended_at = time.monotonic()
        self._slack.changed()
        return response


class _Throttled(Exception):
    """Holds the seconds to wait."""


class _Broken(Exception):
    """Holds an HTTP status."""


class _HungUp(Exception):
    pass


async def _suffer(faults: list[Fault], call: Call) -> None:
    for fault in faults:
        if fault.delay:
            await asyncio.sleep(fault.delay)
        if fault.hang_up or (fault.hold and not await fault.hold.keep(call.args)):
            raise _HungUp
        if fault.error:
            raise Refusal(fault.error)
        if fault.status:
            raise _Throttled(fault.retry_after) if fault.status == 429 else _Broken(fault.status)


def _json_object(body: bytes) -> Json:
    try:
        return dict(json.loads(body))
    except (ValueError, TypeError):
        raise web.HTTPOk(
            text='{"ok":false,"error":"invalid_json"}', content_type="application/json"
        ) from None
