"""Genie's routes for agents, conversations and questions."""

from collections.abc import Iterator
from typing import TypeVar

from aiohttp import web

from . import samples
from .accounts import TOKEN
from .genie_agent_mode import AgentTurn, check_execution_mode
from .genie_chat_mode import ChatTurn
from .genie_turn import Agent, Conversation, Turn
from .results import Statement
from .script import Fail
from .warehouse import WAREHOUSE_ID, Warehouse
from .wire import Json, Refusal, compact, hex_id, page, read_number, read_object
from .workspace import Workspace, question

AGENT = "/api/2.0/genie/agents/{agent}"
SPACE = "/api/2.0/genie/spaces/{agent}"
CONVERSATION = "/conversations/{conversation}"
MAX_INPUT_BYTES = 25_000  # Documented for Genie One. No limit is published for an agent.
T = TypeVar("T", bound=Turn)


class Genie:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.agents: dict[str, Agent] = {}
        self.conversations: dict[str, Conversation] = {}
        self.statements: dict[str, Statement] = {}
        self.warehouse = Warehouse(workspace, self.statements)

    def routes(self) -> Iterator[web.RouteDef]:
        yield from self.warehouse.routes()
        for method, path, handler in [
            ("POST", AGENT + "/responses", self._respond),
            ("GET", AGENT + CONVERSATION + "/items", self._items),
            ("POST", AGENT + CONVERSATION + "/responses/{message}/cancel", self._cancel),
        ]:
            yield web.route(method, path, self.workspace.guard(handler, "genie", "agent"))
        for method, path, handler in [
            ("GET", "/api/2.0/genie/agents", self._list_agents),
            ("GET", AGENT, self._get_agent),
            ("GET", "/api/2.0/genie/spaces", self._list_spaces),
            ("GET", SPACE, self._get_space),
            ("GET", SPACE + "/conversations", self._list_conversations),
            ("DELETE", SPACE + CONVERSATION, self._delete_conversation),
            ("POST", SPACE + "/start-conversation", self._chat),
            ("POST", SPACE + CONVERSATION + "/messages", self._chat),
            ("GET", SPACE + CONVERSATION + "/messages", self._list_messages),
        ]:
            yield web.route(method, path, self.workspace.guard(handler, "genie"))

    def turn(self, request: web.Request) -> Turn:
        turn = self._conversation(request).turns.get(request.match_info["message"])
        if turn is None:
            raise _missing(request, f"Message {request.match_info['message']}")
        return turn

    def _agent(self, request: web.Request) -> Agent:
        agent_id = request.match_info["agent"]
        agent, allowed = self.agents.get(agent_id), request[TOKEN].account.may_use(agent_id)
        if agent is None or (not allowed and "/spaces/" in request.path):
            raise _missing(request, f"Space with id {agent_id}")
        if not allowed:
            raise Refusal(403, 'You need "Can View" permission to perform this action.')
        return agent

    def _conversation(self, request: web.Request, conversation_id: str | None = None) -> Conversation:
        agent, account = self._agent(request), request[TOKEN].account
        conversation_id = conversation_id or request.match_info["conversation"]
        conversation = self.conversations.get(conversation_id)
        if conversation is None or conversation.agent is not agent:
            raise _missing(request, f"Conversation {conversation_id}")
        if conversation.owner is not account:
            raise Refusal(403, f"User {account.id} does not own conversation {conversation_id}", shape="rest")
        return conversation

    def _start(self, request: web.Request, body: Json, text: str, mode: type[T], known_id: str | None) -> T:
        agent, account = self._agent(request), request[TOKEN].account
        kind = "genie" if mode is AgentTurn else "chat"
        chat = self._conversation(request, known_id) if known_id else Conversation(agent, account, kind)
        _require_kind(chat, kind)
        asked = question(request, body, text, kind, agent.id)
        asked.conversation, asked.id = chat.id, hex_id()
        asked.history = [turn.asked.text for turn in chat.turns.values()]
        if len(text.encode(errors="replace")) > MAX_INPUT_BYTES:
            raise self.workspace.turn_away(asked, Refusal(400, "The input is not valid."))
        if chat.turns and not chat.latest.finished.is_set():
            busy = Refusal(409, "A response is already being generated for this conversation.")
            raise self.workspace.turn_away(asked, busy)
        steps = self.workspace.admit(asked, samples.answer)
        turn = mode(self.workspace, asked, steps if account.can_select else [Fail()], chat, self.statements)
        self.conversations[chat.id], chat.turns[turn.id] = chat, turn
        turn.start()
        return turn

    async def _respond(self, request: web.Request) -> web.StreamResponse:
        if not self._agent(request).agent_mode:
            raise Refusal(404, "Agent mode is not enabled for this workspace.", "FEATURE_DISABLED")
        body = await read_object(request)
        conversation_id = body.get("conversation_id")
        if not isinstance(conversation_id, str | None) or not isinstance(body.get("enable_viz", False), bool):
            raise Refusal(400, "conversation_id must be a string and enable_viz a boolean.")
        check_execution_mode(body, self._agent(request), self.conversations.get(conversation_id or ""))
        turn = self._start(request, body, _question_text(body), AgentTurn, conversation_id)
        try:
            return await turn.stream(request)
        finally:
            turn.frames.clear()  # This stream cannot be resumed, so nobody will read them again.

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        body = await read_object(request)
        text, conversation_id = body.get("content"), request.match_info.get("conversation")
        if not isinstance(text, str) or not text.strip():
            raise Refusal(400, "Field 'content' is required.")
        turn = self._start(request, body, text, ChatTurn, conversation_id)
        message = turn.message()
        await turn.reply_when_begun(request)
        if conversation_id:
            return web.json_response(message)
        ids = {"conversation_id": turn.conversation.id, "message_id": turn.id}
        return web.json_response(ids | {"message": message, "conversation": _summary(turn.conversation)})

    async def _items(self, request: web.Request) -> web.StreamResponse:
        conversation = self._conversation(request)
        _require_kind(conversation, "genie")
        limit, order = read_number(request, "limit", 100), request.query.get("order", "asc")
        if not 1 <= limit <= 100 or order not in ("asc", "desc"):
            raise Refusal(400, "limit must be from 1 to 100, and order asc or desc.")
        turns = [turn for turn in conversation.turns.values() if isinstance(turn, AgentTurn)]
        items = [item for turn in turns for item in turn.items()]
        if order == "desc" and "order" not in conversation.agent.list_lacks:
            items.reverse()
        if after := request.query.get("after"):
            ids = [item.get("id") for item in items]
            if after not in ids:
                raise Refusal(400, f"No item has the id {after}.")
            items = items[ids.index(after) + 1 :]
        data = items[:limit]
        body = {"object": "list", "data": data, "has_more": len(items) > limit}
        ends = {"first_id": data[0].get("id"), "last_id": data[-1].get("id")} if data else {}
        return web.json_response(body | ends | {"status": turns[-1].list_status})

    async def _cancel(self, request: web.Request) -> web.StreamResponse:
        turn = self.turn(request)
        _require_kind(turn.conversation, "genie")
        self.workspace.cancels.append(turn.asked)
        turn.cancelled = True
        return web.json_response(turn.message())

    def _visible(self, request: web.Request) -> list[Agent]:
        return [agent for agent in reversed(self.agents.values()) if request[TOKEN].account.may_use(agent.id)]

    async def _list_spaces(self, request: web.Request) -> web.StreamResponse:
        return page(request, "spaces", self._visible(request), _as_space)

    async def _list_agents(self, request: web.Request) -> web.StreamResponse:
        return page(request, "genie_agents", self._visible(request), _as_agent)

    async def _get_space(self, request: web.Request) -> web.StreamResponse:
        agent = self._agent(request)
        body = _as_space(agent)
        if request.query.get("include_serialized_space") == "true":
            if not request[TOKEN].account.can_edit:
                raise Refusal(403, 'You need "Can Edit" permission to perform this action.')
            questions = [{"id": hex_id(), "question": [text]} for text in agent.sample_questions]
            body |= {"etag": "1", "serialized_space": compact({"config": {"sample_questions": questions}})}
        return web.json_response(body)

    async def _get_agent(self, request: web.Request) -> web.StreamResponse:
        agent = self._agent(request)
        body = _as_agent(agent)
        if request[TOKEN].account.can_edit:
            questions = [{"id": hex_id(), "question": text} for text in agent.sample_questions]
            body["definition"] = {"config": {"sample_questions": questions}}
        return web.json_response(body)

    async def _list_conversations(self, request: web.Request) -> web.StreamResponse:
        agent, account = self._agent(request), request[TOKEN].account
        if request.query.get("include_all") == "true":
            raise Refusal(403, 'You need "Can Manage" permission to perform this action.')
        own = [c for c in reversed(self.conversations.values()) if c.agent is agent and c.owner is account]
        return page(request, "conversations", own, _summary)

    async def _list_messages(self, request: web.Request) -> web.StreamResponse:
        return page(request, "messages", list(self._conversation(request).turns.values()), Turn.message)

    async def _delete_conversation(self, request: web.Request) -> web.StreamResponse:
        del self.conversations[self._conversation(request).id]
        return web.json_response({})


def _missing(request: web.Request, what: str) -> Refusal:
    code = "RESOURCE_DOES_NOT_EXIST" if "/spaces/" in request.path else "NOT_FOUND"
    return Refusal(404, f"{what} does not exist.", code)


def _require_kind(conversation: Conversation, kind: str) -> None:
    if conversation.kind != kind:
        raise Refusal(400, "This conversation belongs to the other mode.")


def _question_text(body: Json) -> str:
    match body.get("input"):
        case [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": str(text)}]}]:
            if text.strip():
                return text
    raise Refusal(400, "input must hold exactly one user message, with text.")


def _as_space(agent: Agent) -> Json:
    fields = {"description": agent.description, "warehouse_id": WAREHOUSE_ID}
    return {"space_id": agent.id, "title": agent.title} | fields


def _as_agent(agent: Agent) -> Json:
    fields = {"description": agent.description, "warehouse_id": WAREHOUSE_ID}
    return {"name": f"agents/{agent.id}", "display_name": agent.title} | fields


def _summary(conversation: Conversation) -> Json:
    first = next(iter(conversation.turns.values()))
    return {
        "conversation_id": conversation.id,
        "title": first.asked.text,
        "created_timestamp": int(first.created_at * 1000),
        "agent_type": "GENIE_CONVERSATION_TYPE_" + ("AGENT" if conversation.kind == "genie" else "CHAT"),
    }
