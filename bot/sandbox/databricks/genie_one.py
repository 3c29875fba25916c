"""Genie One: its routes, and a response's stream and stored form.

Databricks documents the routes and the stored response. The events, an item's `phase`, the errors and the
shape of the list of items are assumed.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from aiohttp import web

from . import samples
from .accounts import TOKEN, Account
from .genie_agent_mode import error_of
from .results import markdown
from .run import Run
from .script import Answer, Approval, Content, Fail, Item, Query, Step, Thought, without_citations
from .wire import Handler, Json, Refusal, compact, hex_id, message_id, page, read_object, user_texts
from .workspace import Workspace, question

ROOT = "/api/2.0/genie/one"
CONVERSATION = ROOT + "/conversations/{conversation}"
NAME = "genie-one"  # An account's `agents` must hold this, unless it may use all.
FIELDS = {"input", "conversation_id", "warehouse_id", "user_timezone"}
MAX_INPUT_BYTES = 25_000
ITEMS_A_PAGE = 20
INCOMPLETE = Fail("incomplete")  # A script's step that ends the response as incomplete.


class Response(Run):
    """It shows what it says, and never its SQL, rows, tools or charts."""

    status = "in_progress"
    error: Json | None = None

    @cached_property
    def output(self) -> list[Json]:
        return []

    def stored(self) -> Json:
        fields = {"id": self.asked.id, "object": "response", "model": NAME, "status": self.status}
        return fields | {"output": self.output} | ({"error": self.error} if self.error else {})

    def items(self) -> list[Json]:
        content = [{"type": "input_text", "text": self.asked.text}]
        asked = {"type": "message", "id": f"msg_{self.asked.id[::-1]}", "role": "user", "content": content}
        return [item | {"response_id": self.asked.id} for item in (asked, *self.output)]

    def emit(self, event: Json) -> None:
        self.send(f"event: {event.get('type', 'message')}\ndata: {compact(event)}\n\n".encode())

    def begin(self) -> None:
        self._announce("created")

    async def perform(self, step: Content) -> None:
        match step:
            case Thought():
                self._say("commentary", step.text, [])
            case Answer():
                chunks = (markdown(each) if isinstance(each, Query) else each for each in step.chunks)
                text = "\n\n".join(without_citations(each) for each in chunks if isinstance(each, str))
                assets = [_asset(title, source.url) for title, source in step.sources.items()]
                self._say("final_answer", text, assets)
            case Item():
                self._add(step.body)

    def end(self, outcome: Fail | Approval | None) -> None:
        if outcome == INCOMPLETE or self.cancelled:
            self.status = "incomplete"
        elif isinstance(outcome, Fail):
            self.status, self.error = "failed", error_of(outcome)
        else:
            self.status = "completed"
        self._announce(self.status)
        self.send(b"data: [DONE]\n\n")

    def _announce(self, what: str) -> None:
        response = self.stored() | {"conversation_id": self.asked.conversation}
        self.emit({"type": f"response.{what}", "response": response})

    def _say(self, phase: str, text: str, annotations: list[Json]) -> None:
        content = [{"type": "output_text", "text": text, "annotations": annotations}]
        fields = {"type": "message", "id": message_id(), "role": "assistant", "phase": phase}
        self._add(fields | {"content": content})

    def _add(self, item: Json) -> None:
        self.output.append(item)
        empty: Json = item | {"content": []}
        for what, shown in (("added", empty), ("updated", item), ("done", item)):
            index = len(self.output) - 1
            self.emit({"type": f"response.output_item.{what}", "output_index": index, "item": shown})


def _asset(title: str, identifier: str) -> Json:
    kind = "WEB" if "://" in identifier else "TABLE"
    return {"type": "asset", "title": title, "asset_type": kind, "identifier": identifier}


@dataclass(eq=False)
class Conversation:
    owner: Account
    id: str = field(default_factory=hex_id)
    responses: dict[str, Response] = field(default_factory=dict)

    def summary(self) -> Json:
        responses = list(self.responses.values())
        return {"conversation_id": self.id, "title": responses[0].asked.text, "status": responses[-1].status}


class GenieOne:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.conversations: dict[str, Conversation] = {}
        self.is_on = True  # The workspace's preview.
        # How its list of items differs from what is assumed: "newest_first", "no_response_id" or "no_data".
        self.list_quirks: Collection[str] = ()

    def routes(self) -> Iterator[web.RouteDef]:
        for method, path, handler in [
            ("POST", ROOT + "/responses", self._respond),
            ("GET", ROOT + "/conversations", self._list),
            ("DELETE", CONVERSATION, self._delete),
            ("GET", CONVERSATION + "/items", self._items),
            ("GET", CONVERSATION + "/responses/{response}", self._stored),
        ]:
            yield web.route(method, path, self.workspace.guard(self._if_allowed(handler), "genie"))

    def _if_allowed(self, handler: Handler) -> Handler:
        async def checked(request: web.Request) -> web.StreamResponse:
            if not self.is_on:
                raise Refusal(404, "The Genie One API is not enabled for this workspace.", "FEATURE_DISABLED")
            if not request[TOKEN].account.may_use(NAME):
                raise Refusal(403, "You do not have access to Genie One.")
            return await handler(request)

        return checked

    def _conversation(self, request: web.Request, conversation_id: str = "") -> Conversation:
        found = self.conversations.get(conversation_id or request.match_info["conversation"])
        if found is None or found.owner is not request[TOKEN].account:
            raise Refusal(404, "The conversation does not exist.")
        return found

    async def _respond(self, request: web.Request) -> web.StreamResponse:
        body, account = await read_object(request), request[TOKEN].account
        if unknown := body.keys() - FIELDS:
            raise Refusal(400, f"Unknown field: {min(unknown)}.")
        given, known = body.get("input"), body.get("conversation_id")
        texts = [given] if isinstance(given, str) else user_texts(given)
        if len(texts) != 1 or not texts[0].strip() or not isinstance(known, str | None):
            raise Refusal(400, "input must be text or one user message, and conversation_id a string.")
        chat = self._conversation(request, known) if known else Conversation(account)
        asked = question(request, body, texts[0], NAME, NAME)
        asked.conversation, asked.id = chat.id, hex_id()
        asked.history = [each.asked.text for each in chat.responses.values()]
        if len(asked.text.encode(errors="replace")) > MAX_INPUT_BYTES:
            raise self.workspace.turn_away(asked, Refusal(400, "The input is too long."))
        if not all(each.finished.is_set() for each in chat.responses.values()):
            raise self.workspace.turn_away(asked, Refusal(409, "Another response is active."))
        steps = self.workspace.admit(asked, lambda asked: list(map(_citing_orders, samples.answer(asked))))
        response = Response(self.workspace, asked, steps)
        self.conversations[chat.id], chat.responses[asked.id] = chat, response
        response.start()
        return await response.stream(request)

    async def _stored(self, request: web.Request) -> web.StreamResponse:
        response = self._conversation(request).responses.get(request.match_info["response"])
        if response is None:
            raise Refusal(404, "The response does not exist.")
        return web.json_response(response.stored())

    async def _list(self, request: web.Request) -> web.StreamResponse:
        own = [each for each in reversed(self.conversations.values()) if each.owner is request[TOKEN].account]
        return page(request, "conversations", own, Conversation.summary)

    async def _delete(self, request: web.Request) -> web.StreamResponse:
        del self.conversations[self._conversation(request).id]
        return web.json_response({})

    async def _items(self, request: web.Request) -> web.StreamResponse:
        items = [item for each in self._conversation(request).responses.values() for item in each.items()]
        if "newest_first" in self.list_quirks:
            items.reverse()
        if "no_response_id" in self.list_quirks:
            items = [{key: item[key] for key in item if key != "response_id"} for item in items]
        if after := request.query.get("after"):
            items = items[[item["id"] for item in items].index(after) + 1 :]
        shown, key = items[:ITEMS_A_PAGE], "items" if "no_data" in self.list_quirks else "data"
        return web.json_response({key: shown, "last_id": shown[-1]["id"], "has_more": shown != items})


def _citing_orders(step: Step) -> Step:
    """Have a sample answer cite the table that it was made from."""
    if isinstance(step, Answer) and any(isinstance(chunk, Query) for chunk in step.chunks):
        return Answer(*step.chunks, sources={"Orders": "main.demo.orders"})
    return step
