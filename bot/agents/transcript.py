"""What a custom agent said and did in one turn, whichever framework wrote it. No I/O."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from bot import surrogates
from bot.agents.failures import NO_ANSWER
from bot.agents.outputs.contents import sql_in
from bot.agents.outputs.evidence import Output, with_evidence
from bot.databricks.wire import Json, Wire
from bot.model import Citation, Failure, Prose, Question, Report, Step, StepState, ToolCall

MAX_HISTORY_TURNS = 10
MAX_HISTORY_CHARS = 60_000

_SPEAKER = re.compile(r"<name>([^<>]*)</name>")
_THINKING = re.compile(r"\A(\s*<think>.*?</think>)+", re.S)
_TEXT_BLOCKS = ("text", "output_text", "refusal")
_OTHER_BLOCKS = ("reasoning", "thinking", "redacted_thinking", "tool_use", "tool_call", "function_call")


class Annotation(Wire):
    url: str | None = None
    title: str = ""
    filename: str = ""


class _Block(Wire):
    type: str = "text"
    text: str = ""
    refusal: str = ""
    annotations: tuple[Annotation, ...] = ()


class _Function(Wire):
    name: str = ""
    arguments: Any = None


class _Call(Wire):
    id: str = ""
    name: str = ""
    args: Any = None
    function: _Function = _Function()


class TranscriptItem(Wire):
    """A chat message, a LangChain message or a Responses item."""

    type: str = ""
    role: str = ""
    id: str = ""
    call_id: str = ""
    tool_call_id: str = ""
    name: str = ""
    status: str = ""
    content: Any = None
    arguments: Any = None
    output: Any = None
    tool_calls: tuple[_Call, ...] = ()

    @property
    def is_assistant(self) -> bool:
        return self.role == "assistant" or (
            not self.role and self.type in ("ai", "AIMessageChunk", "message")
        )


@dataclass(slots=True)
class _Message:
    pieces: list[str] = field(default_factory=list)
    is_finished: bool = False

    @property
    def text(self) -> str:
        return _THINKING.sub("", "".join(self.pieces)).strip("\n").rstrip()


class Transcript:
    """Gathers messages, and makes a step of each tool call and of each sub-agent that speaks."""

    def __init__(self) -> None:
        self._messages: list[_Message] = []
        self._by_id: dict[str, _Message] = {}
        self._open: _Message | None = None
        self._sources: dict[tuple[str | None, str], None] = {}
        self._calls: dict[str, Step] = {}
        self._has_speakers = False
        self._expected: dict[str, Output] = {}  # By call: the title and SQL of the output that is to come.
        self.outputs: list[Output] = []  # Of the tool calls that succeeded.

    @property
    def is_mid_message(self) -> bool:
        return self._open is not None

    @property
    def is_mid_call(self) -> bool:
        return any(step.state is StepState.RUNNING for step in self._calls.values())

    @property
    def text(self) -> str:
        texts = [message.text for message in self._messages]
        texts = [text for text in texts if text and not _SPEAKER.fullmatch(text)]
        # A supervisor's earlier messages are its plan and its agents' replies.
        return "\n\n".join(texts[-1:] if self._has_speakers else dict.fromkeys(texts))

    def add_delta(self, message_id: str, content: object) -> None:
        if not (text := _text(_blocks(content))):
            return
        message = self._by_id.get(message_id)
        if message is None or message.is_finished:
            message = self._by_id[message_id] = _Message()
            self._messages.append(message)
        message.pieces.append(text)
        self._open = message

    def add(self, item: TranscriptItem, *, is_delta: bool = False) -> list[Step]:
        steps = []
        if item.is_assistant and is_delta:
            self.add_delta(item.id, item.content)
        elif item.is_assistant:
            steps += self._add_finished(item)
        if item.type == "function_call":
            steps.append(self._call(item.call_id or item.id, item.name, item.arguments))
        elif "tool" in (item.type, item.role) or item.type == "function_call_output":
            steps += self._result(item)
        for call in item.tool_calls:
            if name := call.name or call.function.name:
                steps.append(self._call(call.id, name, call.args or call.function.arguments))
        return steps

    def cite(self, annotation: Annotation) -> None:
        title = annotation.title or annotation.filename
        if annotation.url or title:
            self._sources[annotation.url, title] = None

    def report(self, *, trace_id: str | None = None, notes: tuple[str, ...] = ()) -> Report | Failure:
        if not (text := self.text):
            return NO_ANSWER
        citations = tuple(Citation(str(n), url, title) for n, (url, title) in enumerate(self._sources, 1))
        report = Report((Prose(text),), citations=citations, notes=notes, trace_id=trace_id)
        # A supervisor may repeat a tool's output as that agent's message.
        returned = {output.content.strip() for output in self.outputs if isinstance(output.content, str)}
        replies = (reply for reply in self._replies() if str(reply.content).strip() not in returned)
        return with_evidence(report, [*self.outputs, *replies])

    def _replies(self) -> Iterator[Output]:
        """Yield what a supervisor's agents said. Its own plans are no evidence for its answer."""
        said: list[tuple[str, str]] = []
        speakers = [""]
        for text in filter(None, (message.text for message in self._messages)):
            if label := _SPEAKER.fullmatch(text.strip()):
                speakers.append(label[1])
            else:
                said.append((speakers[-1], text))
        # The supervisor speaks last, but may not have been named again after the agent that it called.
        is_agent = len(set(speakers)) == 2 or any(c.title == speakers[-1] for c in self._calls.values())
        own = ("",) if is_agent else ("", speakers[-1])
        yield from (Output(text, speaker) for speaker, text in dict.fromkeys(said[:-1]) if speaker not in own)

    def _add_finished(self, item: TranscriptItem) -> list[Step]:
        """Replace a message's deltas with its finished text, which may add footnotes to them."""
        blocks = _blocks(item.content)
        for block in blocks:
            for annotation in block.annotations:
                self.cite(annotation)
        if not (text := _text(blocks, between="\n\n" if item.type == "message" else "")):
            return []
        speaker = _SPEAKER.fullmatch(text.strip())
        # Some frameworks give deltas another id than their message, and some give all messages one id.
        message = self._by_id.get(item.id)
        if message is None or message.is_finished:
            message = None if speaker else self._open
        if message is None:
            message = _Message()
            self._messages.append(message)
        message.pieces, message.is_finished = [text], True
        if message is self._open:
            self._open = None
        if not speaker:
            return []
        self._has_speakers = True
        return [
            Step(f"speaker:{len(self._messages)}", "thought", f"Hearing from {speaker[1]}", StepState.DONE)
        ]

    def _call(self, call_id: str, name: str, arguments: object) -> Step:
        call_id = call_id or f"call:{len(self._calls)}"
        fields = _fields(arguments)
        title = fields.get("title")
        self._expected[call_id] = Output(None, title if isinstance(title, str) else name, sql_in(fields))
        return self._calls.setdefault(call_id, Step(call_id, "tool", name or "Tool"))

    def _result(self, item: TranscriptItem) -> list[Step]:
        running = [step.id for step in self._calls.values() if step.state is StepState.RUNNING]
        if not (call_id := item.call_id or item.tool_call_id):
            call_id = next(iter(running), "")
            if (
                len(running) > 1
            ):  # Nothing says which call this answers, and the wrong SQL is worse than none.
                self._expected.clear()
        state = StepState.FAILED if item.status in ("error", "failed") else StepState.DONE
        if state is StepState.DONE:
            expected = self._expected.get(call_id, Output(None, item.name))
            self.outputs.append(
                replace(expected, content=item.content if item.output is None else item.output)
            )
        if call_id not in self._calls:
            return []
        self._calls[call_id] = replace(self._calls[call_id], state=state)
        return [self._calls[call_id]]


def _fields(arguments: object) -> Json:
    """Read a call's arguments, which are an object or its JSON."""
    try:
        fields = surrogates.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _blocks(content: object) -> list[_Block]:
    if isinstance(content, str):
        content = _parse_blocks(content) or [content]
    if not isinstance(content, list):
        return []
    return [
        _Block(text=block) if isinstance(block, str) else _Block.model_validate(block) for block in content
    ]


def _parse_blocks(text: str) -> list[Json] | None:
    """Read content blocks that LangGraph wrote as JSON arrays, end to end. Any other text is an answer."""
    if not text.startswith("[{"):
        return None
    blocks: list[Json] = []
    at, decoder = 0, json.JSONDecoder()
    try:
        while at < len(text):
            if text[at] != "[":  # Plain deltas were joined to the arrays.
                return [*blocks, {"text": text[at:]}]
            array, at = decoder.raw_decode(text, at)
            if not all(block["type"] in _TEXT_BLOCKS + _OTHER_BLOCKS for block in array):
                return None
            blocks += surrogates.mend(array)
    except (ValueError, TypeError, KeyError):
        return None
    return blocks


def _text(blocks: list[_Block], *, between: str = "") -> str:
    return between.join(filter(None, (b.text or b.refusal for b in blocks if b.type in _TEXT_BLOCKS)))


def tool_call(name: str, arguments: object, description: str = "") -> ToolCall:
    """Show a call for approval. Arguments that came as text stay exactly as they came."""
    shown = arguments if isinstance(arguments, str) else json.dumps(arguments, indent=2, ensure_ascii=False)
    return ToolCall(name or "Tool", shown, description)


def messages(question: Question, *, with_history: bool) -> list[Json]:
    """Write the question as chat messages, after as many of the latest turns as fit."""
    written: list[Json] = [{"role": "user", "content": question.text}]
    room = MAX_HISTORY_CHARS
    for exchange in reversed(question.history[-MAX_HISTORY_TURNS:] if with_history else ()):
        answer = exchange.answer
        room -= len(exchange.question) + len(answer)
        if room < 0:
            if len(written) > 1:
                break
            answer = f"{answer[:room]}\n[The rest of this answer is left out.]"
        if exchange.question and answer:
            written[:0] = [
                {"role": "user", "content": exchange.question},
                {"role": "assistant", "content": answer},
            ]
    return written
