"""Runs on Model Serving: the three agent tasks, Knowledge Assistant and Supervisor Agent."""

import time
from collections.abc import Mapping

from .custom_run import deltas, written
from .responses_run import DONE, ResponsesRun, message
from .script import Approval, Content, Continue, Fail, Source, SubAgent, Tool
from .wire import Json, compact, hex_id, message_id


class ServingRun(ResponsesRun):
    """A ResponsesAgent."""

    @property
    def options(self) -> Json:
        return self.asked.body.get("databricks_options") or {}

    def reply(self) -> Json:
        return {"object": "response", "output": self.output}

    def envelope(self) -> Json:
        output: Json = {"databricks_request_id": self.asked.id}
        if self.options.get("return_trace"):
            output["trace"] = {"info": {"trace_id": self.trace_id}}
        return {"id": self.asked.id, "databricks_output": output}

    def emit(self, event: Json) -> None:
        closing = event.get("type") == "response.output_item.done"
        super().emit({"id": self.asked.id} | event | (self.envelope() if closing else {}))

    def begin(self) -> None:
        self.send(b"\n")  # A keep-alive.
        super().begin()

    def end(self, outcome: Fail | Approval | None) -> None:
        super().end(outcome)
        if self.failure:
            error = {"error_code": "BAD_REQUEST", "message": self.failure.message}
            self.emit({"databricks_output": {"error": error}})
        else:
            self.send(DONE)


class KnowledgeRun(ServingRun):
    def think(self, text: str) -> None:
        self.emit({"type": "response.reasoning_summary_text.delta", "item_id": message_id(), "delta": text})

    def closing_text(self, text: str, sources: Mapping[str, Source]) -> str:
        labels = [
            f"[^{source.label or f'{self.trace_id[-4:]}-{number}'}]"
            for number, source in enumerate(sources.values(), 1)
        ]
        pairs = zip(labels, sources.items(), strict=True)
        notes = [f"{label}: {source.words} [{title}]({source.url})" for label, (title, source) in pairs]
        return "\n\n".join([text + "".join(labels), *notes])


class SupervisorRun(KnowledgeRun):
    """Its planning and its sub-agents' words are messages too, sent with no deltas."""

    def think(self, text: str) -> None:
        self.add(message(text, message_id()))

    def result(self, call_id: str, tool: Tool) -> None:
        super().result(call_id, tool)
        self._hear(tool.name, tool.output)

    async def perform(self, step: Content) -> None:
        if not isinstance(step, SubAgent):
            await super().perform(step)
            return
        call_id, hand_off = f"call_{hex_id()}", Tool(step.name, output=f"Handed off to: {step.name}")
        self.call(call_id, hand_off)
        super().result(call_id, hand_off)
        self._hear(step.name, self.closing_text(written(step.answer), step.answer.sources))

    def _hear(self, speaker: str, words: str) -> None:
        for text in (f"<name>{speaker}</name>", words, f"<name>{self.asked.agent}</name>"):
            self.add(message(text, message_id()))

    def finish(self, outcome: Fail | Approval | None) -> None:
        if isinstance(outcome, Continue) and not self.options.get("long_task"):
            outcome = Fail("timeout", "The request timed out.")
        super().finish(outcome)


class ChatAgentRun(ServingRun):
    asks_for_approval = False

    def reply(self) -> Json:
        return {"messages": self.output}

    def add(self, item: Json) -> None:
        self.output.append(item)
        self.emit({"delta": item})

    def think(self, text: str) -> None:
        """A ChatAgent does not show its reasoning."""

    def call(self, call_id: str, tool: Tool) -> None:
        function = {"name": tool.name, "arguments": compact(tool.arguments)}
        calls = [{"id": call_id, "type": "function", "function": function}]
        self.add({"role": "assistant", "content": "", "id": message_id(), "tool_calls": calls})

    def result(self, call_id: str, tool: Tool) -> None:
        fields = {"name": tool.name, "id": message_id(), "tool_call_id": call_id}
        self.add({"role": "tool", "content": tool.output} | fields)

    def say(self, text: str, sources: Mapping[str, Source]) -> None:
        fields = {"role": "assistant", "id": message_id()}
        self.output.append(fields | {"content": text})
        for piece in deltas(text):
            self.emit({"delta": fields | {"content": piece}})


class ChatModelRun(ServingRun):
    asks_for_approval = False

    def reply(self) -> Json:
        content = "".join(str(delta.get("content", "")) for delta in self.output)
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        return {"object": "chat.completion", "created": int(time.time()), "choices": [choice]}

    def add(self, item: Json) -> None:
        self.output.append(item)
        choices = [{"index": 0, "delta": item}]
        self.emit({"object": "chat.completion.chunk", "created": int(time.time()), "choices": choices})

    def think(self, text: str) -> None:
        self.say(f"<think>{text}</think>", {})

    def call(self, call_id: str, tool: Tool) -> None:
        """A ChatModel keeps its tool calls to itself."""

    def result(self, call_id: str, tool: Tool) -> None:
        """And their results."""

    def say(self, text: str, sources: Mapping[str, Source]) -> None:
        for piece in deltas(text):
            self.add({"role": "assistant", "content": piece})
