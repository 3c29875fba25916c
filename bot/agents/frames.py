"""Turn the replies and stream frames of MLflow's three agent interfaces into steps and an outcome. No I/O."""

import re
from typing import Any

from bot.agents.failures import IF_IT_LASTS
from bot.agents.transcript import Annotation, Transcript, TranscriptItem, tool_call
from bot.databricks.wire import Json, Wire
from bot.model import Approval, Failure, Outcome, Step, StepState

NO_TRACE = "MLFLOW_NO_OP_SPAN_TRACE_ID"
CUT_SHORT = "The agent reached its limit on length, so this answer may be incomplete."
UNMARKED_END = "The agent did not mark the end of its answer, so some of it may be missing."

AGENT_FAILED = Failure(
    "agent_failed",
    f"The agent ran into a problem. Try again. {IF_IT_LASTS}",
    retry=True,
    for_operator="The agent failed with an error of its own. Its owner can find why in its logs.",
)
LONG_TASK = Failure(
    "long_task",
    "This takes the agent longer than it can work for in Slack. "
    "Ask a narrower question, or ask this one in Databricks.",
)
_BY_CODE = {
    "task_timeout": Failure(
        "timeout", "The agent ran out of time. Try again, or ask a narrower question.", retry=True
    ),
    "content_filter": Failure(
        "content_filtered", "A content filter blocked this. Try asking it in other words."
    ),
}
_LOGIN = re.compile(r"\blog ?in\b", re.I)
_URL = re.compile(r"https://[^\s'\"<>)]*[^\s'\"<>).,]")


class AgentError(Wire):
    code: str = ""
    error_code: str = ""
    message: str = ""

    @classmethod
    def of(cls, value: object) -> "AgentError":
        return cls(message=value) if isinstance(value, str) else cls.model_validate(value)

    def failure(self) -> Failure:
        """Word the error for the asker. Its own text is a raw exception, so that is never shown."""
        if (
            _LOGIN.search(self.message)
            and "connection" in self.message
            and (url := _URL.search(self.message))
        ):
            message = f"The agent uses a service that needs you to log in. Log in at {url[0]} and try again."
            return Failure("connection_login", message, retry=True)
        return _BY_CODE.get(self.code, AGENT_FAILED)


class _TraceInfo(Wire):
    trace_id: str | None = None


class _Trace(Wire):
    info: _TraceInfo = _TraceInfo()


class _DatabricksOutput(Wire):
    trace: _Trace = _Trace()
    error: Any = None


class _Choice(Wire):
    index: int = 0
    message: TranscriptItem | None = None
    delta: TranscriptItem | None = None
    finish_reason: str = ""


class _Response(Wire):
    status: str = ""
    output: tuple[Any, ...] = ()
    error: Any = None


class _Frame(_Response):
    type: str = ""
    item_id: str = ""
    item: Json | None = None
    delta: Any = None
    annotation: Annotation | None = None
    response: _Response = _Response()
    messages: tuple[TranscriptItem, ...] = ()
    choices: tuple[_Choice, ...] = ()
    trace_id: str | None = None
    metadata: _TraceInfo = _TraceInfo()
    databricks_output: _DatabricksOutput = _DatabricksOutput()
    error_code: str = ""


class FrameReader:
    """Reads the frames of one attempt at a turn. An unstreamed reply counts as one frame."""

    def __init__(self) -> None:
        self.error: AgentError | None = None
        self._transcript = Transcript()
        self._items: list[Json] = []
        self._trace_id: str | None = None
        self._notes: tuple[str, ...] = ()
        self._closes_messages = False  # Chat streams do not mark a message's end.
        self._has_finish_reason = False

    def accept_unmarked_end(self) -> bool:
        """Tell whether the answer may be complete although its stream ended without `[DONE]`."""
        transcript = self._transcript
        if transcript.is_mid_call or (transcript.is_mid_message and self._closes_messages):
            return False
        if transcript.is_mid_message and not self._has_finish_reason:
            self._notes = (UNMARKED_END,)
        return True

    def feed(self, data: Json) -> list[Step]:
        frame, steps = _Frame.model_validate(data), []
        self._note_status(frame, data)
        if frame.type == "response.output_text.delta":
            self._closes_messages = True
            self._transcript.add_delta(frame.item_id, frame.delta)
        elif frame.type.startswith("response.reasoning"):
            steps.append(Step("thinking", "thought", "Thinking", StepState.DONE))
        elif frame.annotation:
            self._transcript.cite(frame.annotation)
        elif isinstance(frame.delta, dict):
            steps += self._add_delta(TranscriptItem.model_validate(frame.delta))
        items = [frame.item] if frame.type == "response.output_item.done" else frame.output
        if frame.type == "response.completed" and not self._items:
            items = frame.response.output
        for item in items:
            if isinstance(item, dict):
                self._items.append(item)
                steps += self._transcript.add(TranscriptItem.model_validate(item))
        for message in frame.messages:
            steps += self._transcript.add(message)
        for choice in (choice for choice in frame.choices if choice.index == 0):
            self._has_finish_reason |= bool(choice.finish_reason)
            steps += self._add_delta(choice.delta or choice.message or TranscriptItem())
        return steps

    def outcome(self, sent: list[Json]) -> Outcome:
        """Say how the turn ended. `sent` is its input, which a reply to an approval must repeat.

        It reads the tools' outputs, which can be large, so call it off the event loop.
        """
        if self.error:
            return self.error.failure()
        if any(item.get("type") == "task_continue_request" for item in self._items):
            return LONG_TASK
        items = [*sent, *self._items]
        answered = {item.get("approval_request_id") for item in sent} | _finished_calls(items)
        requests = {
            str(item.get("id")): item
            for item in self._items
            if item.get("type") == "mcp_approval_request" and item.get("id") not in answered
        }
        if not requests:
            return self._transcript.report(trace_id=self._trace_id, notes=self._notes)
        calls = tuple(
            tool_call(
                str(item.get("name") or ""), item.get("arguments", {}), str(item.get("server_label") or "")
            )
            for item in requests.values()
        )
        return Approval(calls, self._transcript.text, {"input": items, "requests": list(requests)})

    def _add_delta(self, delta: TranscriptItem) -> list[Step]:
        # Only a chat stream's first chunk need name the role.
        return self._transcript.add(
            delta.model_copy(update={"role": delta.role or "assistant"}), is_delta=True
        )

    def _note_status(self, frame: _Frame, data: Json) -> None:
        hosted = frame.databricks_output
        trace_id = frame.trace_id or frame.metadata.trace_id or hosted.trace.info.trace_id
        if trace_id and trace_id != NO_TRACE:
            self._trace_id = trace_id
        statuses = {frame.status, frame.response.status, *(choice.finish_reason for choice in frame.choices)}
        if statuses & {"incomplete", "length"}:
            self._notes = (CUT_SHORT,)
        if error := frame.error or frame.response.error or hosted.error:
            self.error = AgentError.of(error)
        elif frame.type in ("error", "response.failed") or frame.error_code or "failed" in statuses:
            self.error = AgentError.of(data)
        elif "content_filter" in statuses:
            self.error = AgentError(code="content_filter")


def decision_input(approval: Approval, *, approved: bool) -> list[Json]:
    """Write the input that answers an approval."""
    items: list[Json] = approval.state["input"]
    finished = _finished_calls(items)
    # The server refuses an approval response for a call that already has its output.
    kept = [i for i in items if i.get("type") != "mcp_approval_response" or i["id"] not in finished]
    return kept + [
        {"type": "mcp_approval_response", "id": id_, "approval_request_id": id_, "approve": approved}
        for id_ in approval.state["requests"]
    ]


def without_context(state: Json, question: str) -> Json:
    """Cut an approval's state down to the bare question and what followed it. It can still be answered."""
    items: list[Json] = state.get("input", [])
    if not (asked_at := [at for at, item in enumerate(items) if item.get("role") == "user"]):
        return state
    return state | {"input": [items[asked_at[-1]] | {"content": question}, *items[asked_at[-1] + 1 :]]}


def _finished_calls(items: list[Json]) -> set[str]:
    return {str(item.get("call_id")) for item in items if item.get("type") == "function_call_output"}
