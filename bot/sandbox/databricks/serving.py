"""Model Serving: the endpoints' records, and the routes that query them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from aiohttp import web

from .accounts import TOKEN
from .custom_run import Pending, unscripted
from .responses_run import Request, admit
from .serving_run import ChatAgentRun, ChatModelRun, KnowledgeRun, ServingRun, SupervisorRun
from .wire import Json, Refusal, hex_id, read_object, user_texts
from .workspace import Workspace, question

Interface = Literal["responses", "chat_agent", "chat_model", "knowledge_assistant", "supervisor"]
# Each interface's task, its OpenAI-style routes and its run.
INTERFACES: dict[Interface, tuple[str, tuple[str, ...], type[ServingRun]]] = {
    "responses": ("agent/v1/responses", ("responses",), ServingRun),
    "knowledge_assistant": ("agent/v1/responses", ("responses",), KnowledgeRun),
    "supervisor": ("agent/v1/responses", ("responses",), SupervisorRun),
    "chat_agent": ("agent/v2/chat", ("chat/completions", "completions"), ChatAgentRun),
    "chat_model": ("agent/v1/chat", ("chat/completions",), ChatModelRun),
}


@dataclass
class Endpoint:
    name: str
    interface: Interface
    task: str | None  # As the record shows it; real ones may have none.
    ready: bool = True
    pauses: dict[str, Pending] = field(default_factory=dict, repr=False)

    def record(self) -> Json:
        state = {"ready": "READY" if self.ready else "NOT_READY"}
        record: Json = {"name": self.name, "state": state, "permission_level": "CAN_QUERY"}
        if self.task:
            record["task"] = self.task
        if self.interface == "supervisor":
            record["tile_endpoint_metadata"] = {"problem_type": "MULTI_AGENT_SUPERVISOR"}
        return record | {"route_optimized": False}


class Serving:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.endpoints: dict[str, Endpoint] = {}

    def routes(self) -> Iterator[web.RouteDef]:
        for method, path, handler in [
            ("GET", "/api/2.0/serving-endpoints", self._list),
            ("GET", "/api/2.0/serving-endpoints/{name}", self._get),
            ("POST", "/serving-endpoints/{name}/invocations", self._invoke),
            ("POST", "/serving-endpoints/{route:responses|chat/completions|completions}", self._invoke),
        ]:
            yield web.route(method, path, self.workspace.guard(handler, "model-serving"))

    def _endpoint(self, http: web.Request, name: str) -> Endpoint:
        if name not in self.endpoints:
            raise Refusal(404, f"Endpoint with name '{name}' does not exist.", "RESOURCE_DOES_NOT_EXIST")
        if not http[TOKEN].account.may_use(name):
            raise Refusal(403, f"User does not have permission 'Can Query' on endpoint {name}.")
        return self.endpoints[name]

    async def _list(self, http: web.Request) -> web.StreamResponse:
        account = http[TOKEN].account
        records = [each.record() for name, each in self.endpoints.items() if account.may_use(name)]
        return web.json_response({"endpoints": records})

    async def _get(self, http: web.Request) -> web.StreamResponse:
        return web.json_response(self._endpoint(http, http.match_info["name"]).record())

    async def _invoke(self, http: web.Request) -> web.StreamResponse:
        body = await read_object(http)
        endpoint = self._endpoint(http, http.match_info.get("name") or str(body.get("model")))
        _, routes, kind = INTERFACES[endpoint.interface]
        if not endpoint.ready:
            raise Refusal(503, "The endpoint is not ready.")
        key, wrong_key = ("input", "messages") if "responses" in routes else ("messages", "input")
        if http.match_info.get("route", routes[0]) not in routes:
            raise Refusal(400, "The endpoint's task is not served on this route.")
        if wrong_key in body or not isinstance(body.get(key), list):
            raise Refusal(400, f"Failed to enforce schema: the model is missing inputs ['{key}'].")
        if key == "input":
            request = admit(
                self.workspace, http, body, ("serving", endpoint.name), endpoint.pauses, unscripted
            )
        else:
            request = self._admit_chat(http, body, endpoint)
        run = kind(self.workspace, request)
        run.start()
        if body.get("stream"):
            return await run.stream(http)
        await run.reply_when_finished(http)
        if run.failure:
            raise Refusal(400, run.failure.message, "BAD_REQUEST")
        return web.json_response(run.reply() | run.envelope())

    def _admit_chat(self, http: web.Request, body: Json, endpoint: Endpoint) -> Request:
        if not all(isinstance(each, dict) and "role" in each for each in body["messages"]):
            raise Refusal(400, "Every message needs a role.")
        *history, text = user_texts(body["messages"]) or [""]
        asked = question(http, body, text, "serving", endpoint.name)
        asked.history, asked.id = history, hex_id()
        asked.conversation = (body.get("context") or {}).get("conversation_id", "")
        return Request(asked, self.workspace.admit(asked, unscripted), {})
