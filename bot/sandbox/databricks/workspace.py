"""The state that every service shares: settings, scripts, listeners and the checks on each request."""

import asyncio
import socket
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from aiohttp import web

from .accounts import TOKEN, Accounts
from .faults import LOST, Faults, refusal
from .records import Asked, Call, Records
from .script import Refuse, Step
from .wire import WORKSPACE_ID, Handler, Json, Refusal, Shape, hang_up

Writer = Callable[[Asked], Sequence[Step]]
MAX_REQUEST_BYTES = 4 * 1024 * 1024


@dataclass
class _Script:
    write: Writer
    runs: int = 0
    refusals: int = 0


class Workspace(Records):
    def __init__(self, pace: float) -> None:
        super().__init__()
        self.url = ""
        self.pace = pace  # Seconds that each step takes.
        self.stream_limit = 1800.0  # Seconds after which a stream is ended, while its run goes on.
        # A unified host serves a whole account: a request names its workspace, and OAuth is the account's.
        self.is_unified = False
        self.workspace_id = WORKSPACE_ID
        self.accounts = Accounts()
        self.faults = Faults()
        self._outage: Literal["503", "reset"] | None = None
        self._scripts: dict[str, _Script] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._runners: list[web.AppRunner] = []

    def script(self, marker: str, *steps: Step | Writer) -> None:
        """Play these steps for each question that contains `marker`; the longest marker wins.

        A function among them is called with each `Asked`, and returns the steps to put in its place.
        """

        def write(asked: Asked) -> list[Step]:
            return [each for step in steps for each in (step(asked) if callable(step) else [step])]

        self._scripts[marker] = _Script(write)

    def begin_outage(self, kind: Literal["503", "reset"] = "503") -> None:
        """Cut every connection and fail every request until `end_outage()`. Runs go on."""
        self._outage = kind
        for runner in self._runners:
            cut_connections(runner)

    def end_outage(self) -> None:
        self._outage = None

    def admit(self, asked: Asked, unscripted: Writer) -> list[Step]:
        """Record a question and return the steps of its run, unless its script refuses it."""
        marker = max((each for each in self._scripts if each in asked.text), key=len, default=None)
        script = _Script(unscripted) if marker is None else self._scripts[marker]
        asked.attempt = script.runs
        steps = script.write(asked)
        due = 0.0
        for step in steps:
            if isinstance(step, Refuse) and script.refusals < (due := due + step.times):
                script.refusals += 1
                raise self.turn_away(asked, refusal(step))
        script.runs += 1
        self.record(asked)
        return [step for step in steps if not isinstance(step, Refuse)]

    def record(self, asked: Asked) -> None:
        self.questions.append(asked)
        self.changed()

    def turn_away(self, asked: Asked, error: Refusal) -> Refusal:
        asked.status = "refused"
        self.refused.append(asked)
        return error

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def guard(
        self, handler: Handler, scope: str | None, shape: Shape = "rest", *, oauth_only: bool = False
    ) -> Handler:
        """Wrap a handler in outages, faults and the check of its token.

        An empty scope takes any valid token; None needs no token. With `oauth_only`, a caller
        without an OAuth token is sent to the sign-in page, as by an app's ingress.
        """

        async def guarded(request: web.Request) -> web.StreamResponse:
            call = Call(request.method, request.path_qs)
            self.calls.append(call)
            self.changed()
            try:
                if self._outage == "reset":
                    return hang_up(request)
                if self._outage:
                    raise Refusal(503, "The service is temporarily unavailable.")
                await self.faults.apply(request)
                if oauth_only and not self.accounts.has_oauth_token(request):
                    return web.Response(status=302, headers={"Location": f"{self.url}/oidc/v1/authorize"})
                if scope is not None:
                    request[TOKEN] = token = self.accounts.authenticate(request)
                    call.identity = token.account.user_name
                    if not oauth_only:
                        self._require_workspace(request)
                    if scope:
                        token.require(scope, request.method)
                response = await handler(request)
            except Refusal as error:
                response = error.response(shape)
            finally:
                self.changed()
            return hang_up(request) if request.get(LOST) else response

        return guarded

    def _require_workspace(self, request: web.Request) -> None:
        if self.is_unified and request.headers.get("X-Databricks-Workspace-Id") != self.workspace_id:
            raise Refusal(400, "The request names no workspace of this account.")

    async def listen(self, routes: Iterable[web.RouteDef], port: int = 0) -> tuple[str, web.AppRunner]:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.add_routes(routes)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        self._runners.append(runner)
        listener = socket.create_server(("127.0.0.1", port))
        await web.SockSite(runner, listener, backlog=4096).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}", runner

    async def stop(self) -> None:
        for runner in self._runners:
            cut_connections(runner)
            await runner.cleanup()
        self._runners.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def cut_connections(runner: web.AppRunner) -> None:
    for connection in runner.server.connections if runner.server else ():
        if connection.transport:
            connection.transport.abort()


def question(request: web.Request, body: Json, text: str, kind: str, agent: str) -> Asked:
    headers = {name.lower(): value for name, value in request.headers.items()}
    del headers["authorization"]
    return Asked(text, kind, agent, request[TOKEN].account.user_name, body, headers)
