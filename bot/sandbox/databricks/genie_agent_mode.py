"""A turn in Genie's Agent mode: its stream and its items."""

import asyncio
import re
import time
from functools import cached_property
from urllib.parse import quote

from .genie_turn import Agent, Conversation, Turn
from .results import markdown, table_chunk
from .script import (
    CITATION,
    Answer,
    Approval,
    Chart,
    Content,
    Fail,
    FileSearch,
    Item,
    Parallel,
    Query,
    Thought,
    Tool,
)
from .wire import WORKSPACE_ID, Json, Refusal, compact, message_id, tool_id

ERROR_TYPES = {
    code: kind
    for kind, codes in {
        "model_error": ["model_unavailable", "context_length_exceeded", "content_filtered"],
        "too_many_requests": ["rate_limit_exceeded", "budget_exceeded"],
        "not_found": ["warehouse_not_found", "not_found"],
        "invalid_request": [
            "warehouse_access_denied",
            "no_tables_available",
            "invalid_request",
            "permission_denied",
            "conflict",
            "volume_index_not_ready",
        ],
    }.items()
    for code in codes
}


def error_of(fail: Fail) -> Json:
    kind = fail.type or ERROR_TYPES.get(fail.code, "server_error")
    return {"type": kind, "message": fail.message} | ({"code": fail.code} if fail.code else {})


def check_execution_mode(body: Json, agent: Agent, conversation: Conversation | None) -> None:
    """A conversation keeps the mode that it began in. How flash is refused where it is off is assumed."""
    mode = body.get("execution_mode")
    if mode not in (None, "STANDARD", "FLASH"):
        raise Refusal(400, "execution_mode must be STANDARD or FLASH.")
    if mode and conversation:
        if mode != next(iter(conversation.turns.values())).asked.body.get("execution_mode", "STANDARD"):
            raise Refusal(400, "A conversation's execution_mode cannot be changed.", "BAD_REQUEST")
    elif mode == "FLASH" and not agent.flash:
        raise Refusal(400, "FLASH is not enabled for this workspace.", "BAD_REQUEST")


def _chunk(fields: Json) -> Json:
    return {"type": "output_text", "annotations": []} | fields


def _times() -> Json:
    now = round(time.time(), 3)
    return {"created_at": now, "completed_at": now}


def _without_message_id(item: Json) -> Json:
    return item | {"metadata": {key: value for key, value in item["metadata"].items() if key != "message_id"}}


class AgentTurn(Turn):
    @cached_property
    def output(self) -> list[Json]:
        return []

    @cached_property
    def file_names(self) -> dict[int, str]:
        """By the key of the search that found each."""
        return {}

    @property
    def list_status(self) -> str:
        # The list documents no status for a cancelled run: only its system message tells.
        return {"running": "in_progress", "failed": "failed"}.get(self.asked.status, "completed")

    def items(self) -> list[Json]:
        """Return the items as the list shows them: each output follows its call, not the stream's order."""
        asked = {
            "type": "message",
            "id": f"{self.id}_input",
            "role": "user",
            "status": "completed",
            "content": [{"type": "input_text", "text": self.asked.text}],
            "metadata": {"message_id": self.id},
            "created_at": self.created_at,
            "completed_at": self.created_at,
        }
        groups: dict[object, list[Json]] = {}
        for position, item in enumerate(self.output):
            groups.setdefault(item.get("call_id", position), []).append(item)
        lacks = self.conversation.agent.list_lacks
        items = [] if "questions" in lacks else [asked]
        items += (item for group in groups.values() for item in group)
        return [_without_message_id(item) for item in items] if "message_id" in lacks else items

    def emit(self, event: Json) -> None:
        data = compact(event | {"sequence_number": self.cursor + 1})
        self.send(f"event:{event.get('type', 'message')}\ndata:{data}\n\n".encode())

    async def take_time(self) -> None:
        first = next(iter(self.conversation.turns.values()))
        if self.workspace.pace and first.asked.body.get("execution_mode") == "FLASH":
            await asyncio.sleep(self.workspace.pace / 4)
        else:
            await super().take_time()

    def begin(self) -> None:
        self.working_status = "ASKING_AI"
        self.emit({"type": "response.created", "response": self._response("in_progress")})

    async def perform(self, step: Content) -> None:
        match step:
            case Thought():
                self.working_status = "ASKING_AI"  # In this state the query-result call is refused.
                content = [{"type": "reasoning_text", "text": step.text}]
                fields = {"id": message_id(), "status": "completed", "content": content, "summary": []}
                self._add({"type": "reasoning"} | fields)
            case Query():
                await self._query(step)
            case Parallel():
                await self._query(*step.queries)
            case Chart() if self.asked.body.get("enable_viz"):
                self._chart(step)
            case Tool():
                self._use(step)
            case FileSearch():
                self.file_names[step.key] = step.name
                about = f'rank="1" citation_id="file_{step.key:012x}" source="{step.name} (p.{step.page})"'
                self._use(Tool("search_context_files", output=f"<chunk {about}>\n{step.words}\n\n</chunk>"))
            case Answer():
                fields = {"id": tool_id(), "role": "assistant", "status": "completed"}
                self._add({"type": "message", "content": self._report(step)} | fields | _times())
            case Item():
                self._add(step.body)

    def end(self, outcome: Fail | Approval | None) -> None:
        if isinstance(outcome, Fail):
            self._system("error", "failed", outcome.message)
            error = error_of(outcome)
            self.emit({"type": "response.failed", "response": self._response("failed") | {"error": error}})
            return
        if self.cancelled:
            self._system("cancelled", "cancelled", "The response was cancelled.")
        self.emit({"type": "response.completed", "response": self._response(self.asked.status)})

    def _response(self, status: str) -> Json:
        return {
            "object": "response",
            "id": self.id,
            "model": "genie-agent",
            "status": status,
            "output": self.output,
            "conversation_id": self.conversation.id,
            "created_at": self.created_at,
        }

    def _add(self, item: Json, *, done: bool = True) -> int:
        self.output.append(item | {"metadata": {"message_id": self.id} | item.get("metadata", {})})
        index = len(self.output) - 1
        self._announce("added", index)
        if done:
            self._announce("done", index)
        return index

    def _announce(self, phase: str, index: int) -> None:
        self.emit(
            {"type": f"response.output_item.{phase}", "output_index": index, "item": self.output[index]}
        )

    def _system(self, suffix: str, status: str, text: str) -> None:
        fields = {"id": f"{self.id}_{suffix}", "role": "system", "status": status}
        self._add({"type": "message", "content": [_chunk({"text": text})]} | fields, done=False)

    def _call(self, call_id: str, name: str, arguments: Json, fields: Json) -> None:
        call = {"type": "function_call", "id": call_id, "call_id": call_id, "name": name}
        self._add(call | {"arguments": compact(arguments), "created_at": round(time.time(), 3)} | fields)

    def _output(self, call_id: str, item_id: str, text: str, status: str = "completed") -> Json:
        fields = {"id": item_id, "call_id": call_id, "status": status, "output": text}
        return {"type": "function_call_output"} | fields

    async def _query(self, *queries: Query) -> None:
        calls = [(query, tool_id()) for query in queries]
        for query, tool in calls:
            arguments = {"title": query.title, "sql": f"\n{query.sql}\n"}
            self._call(tool.lower(), "execute_sql", arguments, {"status": "completed"})
            self.attach_query(tool.lower(), query)
        running = []
        for query, tool in reversed(calls):
            if query.answered:
                text = f"Error: {query.error}" if query.error else query.title
                output = self._output(tool.lower(), f"pub_{tool}_output", text, "in_progress")
                running.append((self.results[tool.lower()], self._add(output, done=False)))
        for statement, index in running:
            await self.take_time()
            if statement.query.hold:
                await statement.query.hold.hold()
            statement.running = False
            if not statement.query.error:
                self.output[index] |= {"status": "completed", "output": markdown(statement.query)}
                self.output[index]["metadata"]["statement_id"] = statement.id
                self._announce("done", index)

    def _use(self, tool: Tool) -> None:
        call_id = f"pub_{tool_id()}"
        self._call(call_id, tool.name, tool.arguments, {})
        self._add(self._output(call_id, f"{call_id}_output", tool.output) | _times())

    def _chart(self, chart: Chart) -> None:
        call_id = f"pub_{tool_id()}_output"
        arguments = self.attach_chart(call_id, chart)
        self._call(call_id, "generate_visualization", arguments, {"status": "completed"})
        viz = {"attachment_id": call_id, "query_attachment_id": arguments["query_attachment_id"]}
        output = self._output(call_id, f"{call_id}_output", chart.title)
        self._add(output | _times() | {"metadata": {"viz": viz}})

    def _report(self, answer: Answer) -> list[Json]:
        numbers: dict[int, int] = {}

        def citation(mark: re.Match[str]) -> str:
            key = int(mark[1])
            return self._citation(key, numbers.setdefault(key, len(numbers) + 1), mark[2])

        chunks: list[Json] = []
        for chunk in answer.chunks:
            match chunk:
                case str():
                    chunks.append({"text": CITATION.sub(citation, chunk)})
                case Query():
                    chunks.append(table_chunk(chunk))
                case Chart() if self.asked.body.get("enable_viz"):
                    viz = {"attachment_id": self.attachment_ids[chunk.key]}
                    chunks.append({"text": "", "metadata": {"viz": viz}})
                case dict():
                    chunks.append(chunk)
        return [_chunk(chunk) for chunk in chunks]

    def _citation(self, key: int, number: int, form: str) -> str:
        host, chat = self.workspace.url, self.conversation
        focus = self.attachment_ids.get(key) if form != "unknown" else None
        url = f"{host}/genie/rooms/{chat.agent.id}/chats/{chat.id}?o={WORKSPACE_ID}"
        url += f"&gra_focus={focus or tool_id().lower()}"
        name = quote(self.file_names.get(key, "guide.pdf"))
        volume = f"{host}/explore/data/volumes/main/docs/guides?o={WORKSPACE_ID}&filePreviewPath={name}"
        return {
            "plain": f"[{number}]({url})",
            "bare": f"[{number}]",
            "volume": f"\\[[{number}]({volume})\\]",
            "file": f":citation[volume_file.file_{key:012x}]",
        }.get(form, f"\\[[{number}]({url})\\]")
