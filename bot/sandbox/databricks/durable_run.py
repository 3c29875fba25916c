"""A run on DurableAgentServer, as its LangGraph and OpenAI Agents templates play it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from .custom_run import CustomRun, Pending, deltas
from .records import Asked
from .script import Approval, Fail, Source, Step, Tool
from .wire import Json, compact, hex_id
from .workspace import Workspace

DECISIONS = ["approve", "edit", "reject", "respond"]
INVALID_APPROVAL = Fail("INVALID_APPROVAL", "The decisions do not match the pending approval.")


@dataclass(frozen=True)
class Deployment:
    template: Literal["langgraph", "openai"] = "langgraph"
    version: Literal["0.3.0", "0.5.1", "0.7.0"] = "0.7.0"
    content_blocks: bool = False  # LangGraph's content is then a string of JSON.
    # Request-user mode. "missing" is an app that needs the user's token, but is not sent it.
    user_auth: Literal["forwarded", "missing"] | None = None

    @property
    def old_openai(self) -> bool:
        return self.template == "openai" and self.version != "0.7.0"


@dataclass
class Session:
    questions: list[str] = field(default_factory=list)
    pauses: dict[str, Pending] = field(default_factory=dict)  # By actor; LangGraph has one for all.
    latest: "DurableRun | None" = None


class DurableRun(CustomRun):
    asks_for_approval = True

    def __init__(
        self,
        workspace: Workspace,
        asked: Asked,
        steps: Sequence[Step],
        deployment: Deployment,
        session: Session,
        event_ids: Iterator[int],
    ) -> None:
        super().__init__(workspace, asked, steps)
        self.deployment, self.session, self._event_ids = deployment, session, event_ids
        self.status = "queued"
        self.failure: Fail | None = None
        self.output: list[Json] = []
        self._langgraph = deployment.template == "langgraph"
        self._input: Json = asked.body["input"] if isinstance(asked.body.get("input"), dict) else {}
        self._actor = "" if self._langgraph else str(self._input.get("actor", asked.conversation))
        self._previous, session.latest = session.latest, self
        self._resumed: Pending | None = None
        self._thought = ""

    async def play(self) -> None:
        if self._previous:
            await self._previous.finished.wait()
        if self.status == "queued":
            self.status = "active"
            self._consult_session()
        await super().play()

    def view(self) -> Json:
        view: Json = {"id": self.asked.id, "status": self.status}
        if self.failure:
            error = {"code": self.failure.code, "message": self.failure.message}
            return view | {"error": error if self.failure_is_public else "agent invocation failed"}
        if self.status == "completed":
            view["output"] = {"output": self.output, "status": self.asked.status}
        return view

    @property
    def failure_is_public(self) -> bool:
        return self.failure is not None and self.failure.code.startswith(("INVALID_APPROVAL", "MCP_USER_"))

    def _consult_session(self) -> None:
        pending = self.session.pauses.get(self._actor)
        self.asked.history = list(self.session.questions)
        if "resume" not in self._input:
            if pending and not self._langgraph:
                self.steps = [Fail()]
            else:
                self.session.pauses.pop(self._actor, None)
                self.session.questions.append(self.asked.text)
        elif pending is None:
            self.steps = [] if self._langgraph else [Fail()]
        elif decisions := self._decisions(pending):
            self.asked.text, self.asked.decisions = pending.asked.text, decisions
            self.steps, self._resumed = pending.branch(decisions), self.session.pauses.pop(self._actor)
        else:
            self.steps = [Fail() if self.deployment.old_openai else INVALID_APPROVAL]

    def _decisions(self, pending: Pending) -> list[bool] | None:
        resume: Any = self._input["resume"]
        if self._langgraph and isinstance(resume, dict) and pending.id in resume:
            resume = resume[pending.id]
        decisions = resume.get("decisions") if isinstance(resume, dict) else None
        if not isinstance(decisions, list) or len(decisions) != len(pending.calls):
            return None
        kinds = DECISIONS if self._langgraph else ["approve", "reject"]
        needs_id = not self._langgraph and not self.deployment.old_openai
        for decision, call_id in zip(decisions, pending.calls, strict=True):
            if not isinstance(decision, dict) or decision.get("type") not in kinds:
                return None
            if needs_id and decision.get("call_id") != call_id:
                return None
        return [decision["type"] in ("approve", "edit") for decision in decisions]

    def emit(self, event: Json) -> None:
        event_id, name = next(self._event_ids), event.get("type", "message")
        self.send(f"id: {event_id}\nevent: {name}\ndata: {compact(event)}\n\n".encode(), event_id)

    def begin(self) -> None:
        self.output = []
        self.emit({"type": "run.started"})
        if self._resumed:
            if self._langgraph:
                self._call_all(self._resumed.calls)
            for call_id, tool in self._resumed.outputs(self.asked.decisions).items():
                self.result(call_id, tool)

    def end(self, outcome: Fail | Approval | None) -> None:
        if isinstance(outcome, Approval):
            self._interrupt(Pending(outcome, self.asked))
        self.failure = outcome if isinstance(outcome, Fail) else None
        self.status = "failed" if self.failure else "completed"
        self.emit({"type": f"run.{self.status}"})

    def add(self, item: Json) -> None:
        self.output.append(item)
        self.emit(item if item.get("type") == "interrupt" else {"type": "message", "message": item})

    def think(self, text: str) -> None:
        self._thought = text
        if not self._langgraph:
            self.add({"role": "assistant", "content": [_reasoning(text)]})

    def call(self, call_id: str, tool: Tool) -> None:
        self._call_all({call_id: tool})

    def result(self, call_id: str, tool: Tool) -> None:
        if self._langgraph:
            status = "error" if tool.output.startswith("Error:") else "success"
            fields = {"name": tool.name, "content": tool.output, "tool_call_id": call_id, "status": status}
            self.add({"type": "tool"} | fields)
        else:
            self.add({"role": "tool", "name": None, "content": tool.output})
            self.emit({"type": "checkpoint"})

    def say(self, text: str, sources: Mapping[str, Source]) -> None:
        message_id, pieces = f"run-{hex_id()}" if self._langgraph else "__fake_id__", deltas(text)
        if self._langgraph and self.deployment.content_blocks:
            blocks = [_reasoning(self._thought), *({"type": "text", "text": piece} for piece in pieces)]
            pieces = [compact([block]) for block in blocks]
        for piece in pieces:
            self.emit({"type": "delta", "content": piece, "id": message_id})
        fields = (
            {"type": "ai", "id": message_id, "tool_calls": []} if self._langgraph else {"role": "assistant"}
        )
        self.add({"content": "".join(pieces), **fields})

    def _call_all(self, calls: dict[str, Tool]) -> None:
        if self._langgraph:
            named = [_request(tool) | {"id": call_id} for call_id, tool in calls.items()]
            self.add({"type": "ai", "content": "", "id": f"run-{next(iter(calls))}", "tool_calls": named})
        else:
            self.add({"role": "assistant", "content": "", "tool_calls": list(map(_request, calls.values()))})

    def _interrupt(self, pending: Pending) -> None:
        self.session.pauses[self._actor] = pending
        calls = pending.calls
        self._call_all(calls)
        values: dict[str, Json]
        if self._langgraph:
            description = {"description": pending.approval.description}
            requests = [_request(tool) | description for tool in calls.values()]
            configs = [{"action_name": tool.name, "allowed_decisions": DECISIONS} for tool in calls.values()]
            values = {pending.id: {"action_requests": requests, "review_configs": configs}}
        elif self.deployment.old_openai:
            values = {call_id: {"action_requests": [_request(tool)]} for call_id, tool in calls.items()}
        else:
            requests = [_request(tool) | {"call_id": call_id} for call_id, tool in calls.items()]
            values = {next(iter(calls)): {"action_requests": requests}}
        for interrupt_id, value in values.items():
            self.add({"type": "interrupt", "id": interrupt_id, "value": value})


def _request(tool: Tool) -> Json:
    return {"name": tool.name, "args": tool.arguments}


def _reasoning(text: str) -> Json:
    return {"type": "reasoning", "summary": [{"type": "summary_text", "text": text}]}
