"""A run in the Responses shape, which MLflow's servers and Model Serving share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aiohttp import web

from .custom_run import CustomRun, Pending, deltas
from .records import Asked
from .script import Approval, Continue, Fail, Source, Step, Tool
from .wire import Json, Refusal, compact, hex_id, message_id, user_texts
from .workspace import Workspace, Writer, question

DONE = b"data: [DONE]\n\n"


@dataclass
class Request:
    """A request that has been let in, with the steps that answer it."""

    asked: Asked
    steps: Sequence[Step]
    pauses: dict[str, Pending]  # The agent's, by the id of each request item.
    resumed: Pending | None = None


def admit(
    workspace: Workspace,
    http: web.Request,
    body: Json,
    agent: tuple[str, str],
    pauses: dict[str, Pending],
    unscripted: Writer,
) -> Request:
    """Check a body's `input`, and find whether it asks a question or answers a pause."""
    items = body.get("input")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise Refusal(400, "Invalid parameters for ResponsesAgent: input should be a valid list")
    *history, text = user_texts(items) or [""]
    asked = question(http, body, text, *agent)
    asked.history, asked.id = history, f"resp_{hex_id()}"
    asked.conversation = (body.get("context") or {}).get("conversation_id", "")
    replies = {_answers(item): item for item in items if _answers(item)}
    if any(item.get("type") == "function_call_output" and item.get("call_id") in replies for item in items):
        raise Refusal(400, "An approval response may not be sent together with that call's output.")
    if not items or not _answers(items[-1]):
        return Request(asked, workspace.admit(asked, unscripted), pauses)
    pending = pauses.get(_answers(items[-1]))
    requests = {item.get("id") for item in items if str(item.get("type")).endswith("_request")}
    if pending is None or not pending.calls.keys() <= replies.keys() & requests:
        raise Refusal(400, "Each request item must be sent back, together with its response.")
    if not isinstance(pending.approval, Continue):
        asked.decisions = [replies[call_id].get("approve") is True for call_id in pending.calls]
    asked.text = pending.asked.text
    workspace.record(asked)
    return Request(asked, pending.branch(asked.decisions), pauses, pending if asked.decisions else None)


def _answers(item: Json) -> str:
    """Return the id of the request that this item responds to, if it does."""
    keys = {"mcp_approval_response": "approval_request_id", "task_continue_response": "continue_request_id"}
    return str(item.get(keys.get(str(item.get("type")), ""), ""))


class ResponsesRun(CustomRun):
    asks_for_approval = True

    def __init__(self, workspace: Workspace, request: Request) -> None:
        super().__init__(workspace, request.asked, request.steps)
        self.request = request
        self.output: list[Json] = []
        self.failure: Fail | None = None
        self.trace_id = f"tr-{hex_id()}"

    def emit(self, event: Json) -> None:
        self.send(f"data: {compact(event)}\n\n".encode())

    def begin(self) -> None:
        if self.request.resumed:
            for call_id, tool in self.request.resumed.outputs(self.asked.decisions).items():
                self.result(call_id, tool)

    def end(self, outcome: Fail | Approval | None) -> None:
        if not isinstance(outcome, Approval):
            self.failure = outcome
            return
        pending = Pending(outcome, self.asked)
        for call_id, tool in pending.calls.items():
            self.request.pauses[call_id] = pending
            if isinstance(outcome, Continue):
                self.add({"type": "task_continue_request", "id": call_id, "step": len(self.output)})
            else:
                fields = {"name": tool.name, "arguments": compact(tool.arguments), "server_label": "sandbox"}
                self.add({"type": "mcp_approval_request", "id": call_id} | fields)

    def add(self, item: Json) -> None:
        self.output.append(item)
        self.emit({"type": "response.output_item.done", "item": item})

    def think(self, text: str) -> None:
        self.add(
            {"type": "reasoning", "id": message_id(), "summary": [{"type": "summary_text", "text": text}]}
        )

    def call(self, call_id: str, tool: Tool) -> None:
        fields = {"call_id": call_id, "name": tool.name, "arguments": compact(tool.arguments)}
        self.add({"type": "function_call", "id": f"fc_{hex_id()}"} | fields)

    def result(self, call_id: str, tool: Tool) -> None:
        self.add({"type": "function_call_output", "call_id": call_id, "output": tool.output})

    def say(self, text: str, sources: Mapping[str, Source]) -> None:
        item_id = message_id()
        for piece in deltas(text):
            self.emit({"type": "response.output_text.delta", "item_id": item_id, "delta": piece})
        annotations = [
            {"type": "url_citation", "url": source.url, "title": title} for title, source in sources.items()
        ]
        for index, annotation in enumerate(annotations):
            fields = {"item_id": item_id, "annotation_index": index, "annotation": annotation}
            self.emit({"type": "response.output_text.annotation.added"} | fields)
        streamed = self.asked.body.get("stream")  # A stream's closing item does not repeat them.
        self.add(message(self.closing_text(text, sources), item_id, [] if streamed else annotations))

    def closing_text(self, text: str, sources: Mapping[str, Source]) -> str:
        return text


def message(text: str, item_id: str, annotations: Sequence[Json] = ()) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": list(annotations)}]
    return {"type": "message", "id": item_id, "role": "assistant", "content": content}
