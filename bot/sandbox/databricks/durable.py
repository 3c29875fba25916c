"""DurableAgentServer: idempotent invocations, whose events are stored."""

import itertools
import uuid
from collections import defaultdict
from collections.abc import Iterable

from aiohttp import web

from .accounts import TOKEN
from .apps import App
from .durable_run import Deployment, DurableRun, Session
from .script import Fail, Step
from .wire import Handler, Json, Refusal, read_number, read_object, user_texts
from .workspace import Workspace, question

FIELDS = {"id": str, "session_id": str | None, "input": object, "stream": bool, "background": bool}


class DurableApp(App):
    def __init__(self, workspace: Workspace, name: str, deployment: Deployment) -> None:
        super().__init__(workspace, name)
        self.deployment = deployment
        # Both are keyed by caller too, which matters in request-user mode only.
        self._runs: dict[tuple[str, str], DurableRun] = {}
        self._sessions: defaultdict[tuple[str, str], Session] = defaultdict(Session)
        self._event_ids = itertools.count(26)  # They count across the store, not from each run's start.

    def routes(self) -> Iterable[tuple[str, str, Handler]]:
        return [
            ("POST", "/api/invocations", self._invoke),
            ("GET", "/api/invocations/{id}", self._status),
            ("GET", "/api/invocations/{id}/events", self._events),
            ("DELETE", "/api/invocations/{id}", _not_allowed),
        ]

    def recover(self, *, forget: bool) -> None:
        for run in self._runs.values():
            if forget:
                run.kill(Fail())
            elif run.status == "active" and self.deployment.user_auth:
                run.kill(
                    Fail("MCP_USER_AUTH_RECOVERY_UNSUPPORTED", "The user's token was lost in a restart.")
                )
            elif run.status == "active":
                run.start_again()
        if forget:
            self._runs.clear()
            self._sessions.clear()
        elif self.deployment.old_openai:
            for session in self._sessions.values():
                session.pauses.clear()

    def _caller(self, request: web.Request) -> str:
        if self.deployment.user_auth == "missing":
            error = {"code": "MCP_USER_AUTH_REQUIRED", "message": "The request carries no user token."}
            raise Refusal(401, error["message"], body={"error": error})
        routing_key = request.headers.get("X-Routing-Key", "none")
        if not routing_key.strip() or len(routing_key.encode()) > 128:
            raise Refusal(400, "X-Routing-Key must be from 1 to 128 bytes.")
        return request[TOKEN].account.id if self.deployment.user_auth else ""

    def _find(self, request: web.Request) -> DurableRun:
        run = self._runs.get((self._caller(request), request.match_info["id"]))
        if run is None:
            raise Refusal(404, "invocation not found")
        return run

    async def _invoke(self, request: web.Request) -> web.StreamResponse:
        caller, body = self._caller(request), await read_object(request)
        run_id = self._validate(body)
        run = self._runs.get((caller, run_id)) or self._start(request, body, caller, run_id)
        if any(run.asked.body.get(name) != body.get(name) for name in ("input", "session_id")):
            raise Refusal(409, "id was already used for another request")
        if body.get("background"):
            url = f"/api/invocations/{run_id}"
            reply = {"id": run_id, "status": run.status, "status_url": url}
            await run.reply_when_begun(request)
            events = {"events_url": f"{url}/events"} if body.get("stream") else {}
            return web.json_response(reply | events, status=202)
        if body.get("stream"):
            return await run.stream(request)
        await run.reply_when_finished(request)
        if run.failure and run.failure_is_public:
            status = 400 if run.failure.code == "INVALID_APPROVAL" else 401
            raise Refusal(status, run.failure.message, body={"error": run.view()["error"]})
        if run.failure:
            raise Refusal(500, "agent invocation failed")
        return web.json_response(run.view())

    def _validate(self, body: Json) -> str:
        for name, value in body.items():
            if name not in FIELDS or (name == "session_id" and self.deployment.version == "0.3.0"):
                raise _invalid("extra_forbidden", name, "Extra inputs are not permitted")
            if not isinstance(value, FIELDS[name]):
                raise _invalid("value_error", name, "Input has the wrong type")
        if "id" not in body:
            raise _invalid("missing", "id", "Field required")
        try:
            return str(uuid.UUID(body["id"]))
        except ValueError:
            raise _invalid("uuid_parsing", "id", "Input should be a valid UUID") from None

    def _start(self, request: web.Request, body: Json, caller: str, run_id: str) -> DurableRun:
        given = body.get("input")
        fields = given if isinstance(given, dict) else {"messages": given}
        session_id = (fields if self.deployment.version == "0.3.0" else body).get("session_id")
        texts = user_texts(fields.get("messages"))
        asked = question(request, body, texts[-1] if texts else "", "durable", self.name)
        asked.id, asked.conversation = run_id, str(session_id or "")
        steps: list[Step]
        if session_id and texts and "resume" not in fields:
            steps = self.workspace.admit(asked, self.unscripted)
        else:
            self.workspace.record(asked)
            steps = [Fail()]  # The template raises, unless this turns out to answer a pause.
        session = self._sessions[caller, asked.conversation] if session_id else Session()
        run = DurableRun(self.workspace, asked, steps, self.deployment, session, self._event_ids)
        self._runs[caller, run_id] = run
        run.start()
        return run

    async def _status(self, request: web.Request) -> web.StreamResponse:
        return web.json_response(self._find(request).view())

    async def _events(self, request: web.Request) -> web.StreamResponse:
        return await self._find(request).stream(request, read_number(request, "after", 0) or -1)


def _invalid(kind: str, name: str, message: str) -> Refusal:
    return Refusal(422, message, body={"detail": [{"type": kind, "loc": ["body", name], "msg": message}]})


async def _not_allowed(request: web.Request) -> web.StreamResponse:
    raise Refusal(405, "Method Not Allowed")
