"""What the runs of all custom agents share: a script comes down to thoughts, tool calls and text."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .records import Asked
from .results import markdown
from .run import Run
from .script import (
    Answer,
    Approval,
    Content,
    Item,
    Parallel,
    Query,
    Source,
    Step,
    Thought,
    Tool,
    without_citations,
)
from .wire import Json, hex_id

DELTA_CHARS = 400


def unscripted(asked: Asked) -> list[Step]:
    return [
        Answer(f"I am a **scripted stand-in** for `{asked.agent}`, and have no script for that question.")
    ]


def deltas(text: str) -> list[str]:
    """Cut text into at least two pieces where it can be, so that a reader has to join them."""
    size = min(DELTA_CHARS, len(text) // 2) or 1
    return re.findall(f".{{1,{size}}}", text, re.DOTALL)


def written(answer: Answer) -> str:
    return "\n\n".join(
        without_citations(chunk) if isinstance(chunk, str) else markdown(chunk)
        for chunk in answer.chunks
        if isinstance(chunk, str | Query)
    )


@dataclass
class Pending:
    """An approval that waits for its decisions, one for each call."""

    approval: Approval
    asked: Asked
    id: str = field(default_factory=hex_id)

    @property
    def calls(self) -> dict[str, Tool]:
        first = Tool(self.approval.name, self.approval.arguments, self.approval.output)
        return {f"call_{self.id}_{n}": tool for n, tool in enumerate([first, *self.approval.also])}

    def branch(self, decisions: Sequence[bool]) -> Sequence[Step]:
        return self.approval.approved if all(decisions) else self.approval.rejected

    def outputs(self, decisions: Sequence[bool]) -> dict[str, Tool]:
        return {
            call_id: tool if approved else Tool(tool.name, tool.arguments, "The call was rejected.")
            for (call_id, tool), approved in zip(self.calls.items(), decisions, strict=True)
        }


class CustomRun(Run):
    @abstractmethod
    def think(self, text: str) -> None: ...

    @abstractmethod
    def call(self, call_id: str, tool: Tool) -> None: ...

    @abstractmethod
    def result(self, call_id: str, tool: Tool) -> None: ...

    @abstractmethod
    def say(self, text: str, sources: Mapping[str, Source]) -> None: ...

    @abstractmethod
    def add(self, item: Json) -> None: ...

    async def perform(self, step: Content) -> None:
        match step:
            case Thought():
                self.think(step.text)
            case Tool() | Query():
                await self._use(step)
            case Parallel():
                await self._use(*step.queries)
            case Answer():
                self.say(written(step), step.sources)
            case Item():
                self.add(step.body)

    async def _use(self, *steps: Tool | Query) -> None:
        calls = [(f"call_{hex_id()}", step, _as_tool(step)) for step in steps]
        for call_id, _, tool in calls:
            self.call(call_id, tool)
        for call_id, step, tool in reversed(calls):
            await self.take_time()
            if isinstance(step, Query) and step.hold:
                await step.hold.hold()
            if isinstance(step, Tool) or step.answered:
                self.result(call_id, tool)


def _as_tool(step: Tool | Query) -> Tool:
    if isinstance(step, Tool):
        return step
    output = f"Error: {step.error}" if step.error else markdown(step)
    return Tool("execute_sql", {"title": step.title, "sql": step.sql}, output)
