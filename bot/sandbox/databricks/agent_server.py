"""MLflow's AgentServer, LongRunningAgentServer, and the bare server of a custom project."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from aiohttp import web

from .apps import App
from .custom_run import Pending
from .responses_run import DONE, Request, ResponsesRun, admit
from .script import Approval, Fail, Tool
from .wire import Handler, Json, Refusal, hex_id, read_number, read_object
from .workspace import Workspace

Server = Literal["plain", "long_running", "long_running_without_database", "custom"]


class _Run(ResponsesRun):
    """Like the templates, it sends a `response.created` and `response.completed` for each model turn."""

    _turn_start = 0

    @property
    def traced(self) -> bool:
        return self.asked.headers.get("x-mlflow-return-trace-id") == "true"

    def begin(self) -> None:
        self._open_turn()
        super().begin()

    def result(self, call_id: str, tool: Tool) -> None:
        self._close_turn()
        super().result(call_id, tool)
        self._open_turn()

    def end(self, outcome: Fail | Approval | None) -> None:
        super().end(outcome)
        if self.failure:
            self.report(self.failure)
            return
        self._close_turn()
        if self.traced:
            self.emit({"trace_id": self.trace_id})
        self.send(DONE)

    def report(self, failure: Fail) -> None:
        self.emit({"error": failure.message})
        self.send(DONE)

    def _open_turn(self) -> None:
        self._turn_start, self._turn = len(self.output), {"id": hex_id(), "object": "response"}
        self.emit({"type": "response.created", "response": self._turn | {"output": []}})

    def _close_turn(self) -> None:
        self.emit(
            {
                "type": "response.completed",
                "response": self._turn | {"output": self.output[self._turn_start :]},
            }
        )


class _BackgroundRun(_Run):
    attempt = 1

    def emit(self, event: Json) -> None:
        if not self.asked.body.get("stream") and event.get("type") == "response.output_text.delta":
            return
        super().emit(event | {"sequence_number": self.cursor + 1, "response_id": self.asked.id})
        if self.cursor == 0:
            self.frames.append(self.frames[-1])  # The real server repeats event 0 until there is another.

    def report(self, failure: Fail) -> None:
        self.emit({"type": "error", "error": self.view()["error"]})

    def start_again(self) -> None:
        self.attempt += 1
        fields = {
            "from_seq": self.cursor + 1,
            "conversation_id": f"{self.asked.conversation}::attempt-{self.attempt}",
        }
        self.emit({"type": "response.resumed", "attempt": self.attempt} | fields)
        super().start_again()

    def view(self) -> Json:
        view: Json = {"id": self.asked.id, "attempt_number": self.attempt}
        if self.failure:
            code = self.failure.code if self.failure.code == "task_timeout" else "task_failed"
            error = {"message": self.failure.message, "type": "server_error", "code": code}
            return view | {"status": "failed", "error": error}
        if not self.finished.is_set():
            return view | {"status": "in_progress"}
        if self.traced and not self.asked.body.get("stream"):
            view["metadata"] = {"trace_id": self.trace_id}
        return view | {"status": "completed", "output": self.output}


class AgentServerApp(App):
    def __init__(self, workspace: Workspace, name: str, server: Server, keeps_history: bool) -> None:
        super().__init__(workspace, name)
        self.server, self.keeps_history = server, keeps_history
        self._background: dict[str, _BackgroundRun] = {}
        self._pauses: dict[str, Pending] = {}
        self._transcripts: defaultdict[str, list[str]] = defaultdict(list)

    def routes(self) -> Iterable[tuple[str, str, Handler]]:
        yield "POST", "/invocations", self._respond
        if self.server != "custom":
            yield "POST", "/responses", self._respond
            yield "GET", "/health", _health
            yield "GET", "/agent/info", self._info
        if self.server.startswith("long_running"):
            yield "GET", "/responses/{id}", self._retrieve if self.server == "long_running" else _unsupported
            yield "POST", "/responses/{id}/cancel", _unsupported

    def recover(self, *, forget: bool) -> None:
        for run in self._background.values():
            if forget:
                run.kill(Fail())
            elif not run.finished.is_set():
                run.start_again()
        if forget:
            self._background.clear()
            self._transcripts.clear()

    def _admit(self, http: web.Request, body: Json) -> Request:
        if self.server == "custom" and body.keys() != {"input"}:
            raise Refusal(422, "The body must hold input and nothing else.")
        match body.get("input"):
            case [*_, {"type": "task_continue_response"}]:
                raise Refusal(400, "Invalid parameters for ResponsesAgent: unknown item type")
        request = admit(self.workspace, http, body, ("responses", self.name), self._pauses, self.unscripted)
        if self.keeps_history and not request.resumed:
            asked = request.asked
            key = (body.get("custom_inputs") or {}).get("thread_id") or asked.conversation or hex_id()
            self._transcripts[key] += [*asked.history, asked.text]  # Repeats are not removed.
            asked.history = self._transcripts[key][:-1]
        return request

    async def _respond(self, http: web.Request) -> web.StreamResponse:
        body = await read_object(http)
        request = self._admit(http, body)
        if self.server == "long_running" and body.get("background"):
            return await self._respond_in_background(http, request)
        run = _Run(self.workspace, request)
        run.start()
        if body.get("stream"):
            try:
                return await run.stream(http)
            finally:
                run.kill(None)  # A streaming run does not outlive its connection.
        await run.reply_when_finished(http)
        if run.failure:
            raise Refusal(500, run.failure.message)
        metadata = {"metadata": {"trace_id": run.trace_id}} if run.traced else {}
        return web.json_response({"output": run.output, **metadata})

    async def _respond_in_background(self, http: web.Request, request: Request) -> web.StreamResponse:
        run = self._background[request.asked.id] = _BackgroundRun(self.workspace, request)
        run.start()
        if request.asked.body.get("stream"):
            return await run.stream(http)
        await run.reply_when_begun(http)
        return web.json_response(
            {"id": run.asked.id, "object": "response", "status": "in_progress", "output": []}
        )

    async def _retrieve(self, http: web.Request) -> web.StreamResponse:
        after, streamed = read_number(http, "starting_after", 0), http.query.get("stream") == "true"
        if after and not streamed:
            raise Refusal(400, "starting_after needs stream=true")
        run = self._background.get(http.match_info["id"])
        if run is None:
            raise Refusal(404, "Response not found")
        # Zero includes event 0; every other value is exclusive.
        return await run.stream(http, after or -1) if streamed else web.json_response(run.view())

    async def _info(self, http: web.Request) -> web.StreamResponse:
        fields = {"use_case": "agent", "mlflow_version": "3.19.0", "agent_api": "responses"}
        return web.json_response({"name": self.name} | fields)


async def _health(http: web.Request) -> web.StreamResponse:
    return web.json_response({"status": "healthy"})


async def _unsupported(http: web.Request) -> web.StreamResponse:
    raise Refusal(501, "This server does not support that.")
