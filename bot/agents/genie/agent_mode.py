"""Agent mode: read a turn's stream of items, or poll the conversation's list if the stream is lost."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass, field, replace
from functools import partial

from bot.agents.failures import LOST, NO_ANSWER
from bot.agents.genie import flash
from bot.agents.genie.failures import turn_failure
from bot.agents.genie.items import GenieItem, StepTracker, report
from bot.agents.genie.space import ListedTurn, Space
from bot.agents.inquiry import Inquiry
from bot.databricks.client import Caller, segment
from bot.databricks.errors import Unavailable
from bot.databricks.reply import EVENT_STREAM, Reply
from bot.databricks.wire import Json, Wire
from bot.model import Failure, Handle, Outcome, Stopped

RUNNING = "in_progress"
CANCELLED = ("cancelled", "canceled")
FAILURES = ("response.failed", "error")
MAX_LIST_READS = 4  # The list may lag behind the stream, so a missing turn is looked for this often.
# After a restart every run reads its list. By taking turns they share a few connections.
MAX_READS_AT_ONCE = 64


class TurnError(Wire):
    type: str = ""
    code: str = ""
    message: str = ""

    def failure(self, inquiry: Inquiry) -> Failure:
        return turn_failure(self.code, self.message, inquiry.caller.tokens, error_type=self.type)


class _Response(Wire):
    id: str = ""
    conversation_id: str = ""
    status: str = ""
    output: tuple[GenieItem, ...] = ()
    error: TurnError | None = None


class _Event(TurnError):
    response: _Response | None = None
    item: GenieItem | None = None
    error: TurnError | None = None


class _Page(Wire):
    data: tuple[GenieItem, ...] = ()
    last_id: str = ""
    has_more: bool = False
    status: str = ""


@dataclass(slots=True)
class _ItemsOfTurn:
    """A turn in the list of items."""

    id: str  # Empty if no item names it.
    items: list[GenieItem] = field(default_factory=list)
    status: str = ""  # The list gives a status only for its latest turn.


def _body(inquiry: Inquiry) -> Json:
    content = [{"type": "input_text", "text": inquiry.question.text}]
    body: Json = {"input": [{"type": "message", "role": "user", "content": content}], "enable_viz": True}
    return body | ({"execution_mode": "FLASH"} if flash.is_requested(inquiry.handle) else {})


def post_question(inquiry: Inquiry, path: str, body: Json) -> AbstractAsyncContextManager[Reply]:
    """Ask for a stream, in the handle's conversation if it has one."""
    if inquiry.handle.conversation:
        body = body | {"conversation_id": inquiry.handle.conversation}
    headers, silence = {"Accept": EVENT_STREAM}, inquiry.timers.stream_silence
    return inquiry.caller.open("POST", path, body=body, headers=headers, silence=silence)


async def save_ids(inquiry: Inquiry, conversation: str | None, turn: str) -> None:
    if turn and (conversation := conversation or inquiry.handle.conversation):
        await inquiry.save_handle(replace(inquiry.handle, conversation=conversation, turn=turn))
        inquiry.end_wait()


class AgentMode:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._path = f"/api/2.0/genie/agents/{segment(space.id)}"
        self._reads = asyncio.Semaphore(MAX_READS_AT_ONCE)

    async def send(self, inquiry: Inquiry) -> Outcome | None:
        tracker, limit = StepTracker(), time.monotonic() + inquiry.timers.stream_limit
        async with post_question(inquiry, f"{self._path}/responses", _body(inquiry)) as reply:
            if not reply.is_stream:
                response = _Response.model_validate(await reply.json())
                await save_ids(inquiry, response.conversation_id, response.id)
                return None
            async with aclosing(reply.events()) as events:
                async for frame in events:
                    event = _Event.model_validate(frame.data)
                    if event.item:
                        inquiry.show(*tracker.steps(event.item))
                    elif event.response:
                        await save_ids(inquiry, event.response.conversation_id, event.response.id)
                    if event.type in FAILURES and time.monotonic() > limit and inquiry.handle.turn:
                        return None  # Perhaps only the stream has timed out, so poll the list.
                    if event.type == "error":
                        return (event.error or event).failure(inquiry)
                    if event.response and event.type in ("response.completed", *FAILURES):
                        return self._outcome(inquiry, event.response, tracker)
                    del frame, event  # Free their rows before a wait that can last minutes.
        return None

    async def follow(self, inquiry: Inquiry) -> Outcome:
        tracker, polls, reads = StepTracker(), inquiry.poll_pauses(), 0
        while reads < MAX_LIST_READS:
            turn = await inquiry.retry(partial(self._read_turn, inquiry))
            is_listed = turn is not None
            if turn and turn.status == RUNNING:
                inquiry.show(*tracker.steps(*turn.output))
            elif turn and (outcome := self._outcome(inquiry, turn, tracker)):
                return outcome
            else:
                reads += 1
            del turn  # Free its rows before a wait that can last minutes.
            if await self._still_runs(inquiry, polls):
                reads = 0
        return NO_ANSWER if is_listed else LOST

    async def turns(self, handle: Handle, caller: Caller) -> list[ListedTurn]:
        return [
            ListedTurn(
                turn.id, turn.items[0].text if turn.items[0].is_question else None, turn.status == RUNNING
            )
            async for turn in self._listed(handle, caller)
        ]

    async def cancel(self, handle: Handle, caller: Caller) -> bool:
        await caller.post(f"{self._conversation(handle)}/responses/{segment(handle.turn)}/cancel", body={})
        return True

    def _outcome(self, inquiry: Inquiry, turn: _Response, tracker: StepTracker) -> Outcome | None:
        """Give a finished turn's outcome, or None if these items do not show one."""
        inquiry.show(*tracker.steps(*turn.output), *tracker.abandoned())
        notices = [item for item in turn.output if item.role == "system"]
        if turn.status in CANCELLED or any(
            n.status in CANCELLED or n.id.endswith("_cancelled") for n in notices
        ):
            return Stopped()
        failed = [n for n in notices if n.status == "failed" or n.id.endswith("_error")]
        if turn.error or failed or turn.status not in ("completed", ""):
            error = turn.error or TurnError(message=failed[-1].text if failed else "")
            return error.failure(inquiry)
        return report(turn.output, partial(self._space.link, inquiry))

    async def _read_turn(self, inquiry: Inquiry) -> _Response | None:
        turn, count = None, 0
        async with aclosing(self._listed(inquiry.handle, inquiry.caller)) as turns:
            async for turn in turns:
                count += 1
                if turn.id == inquiry.handle.turn:
                    break
        # If this question began the conversation, a lone turn must be ours, even if the list omits its id.
        is_alone = count == 1 and "after" not in inquiry.handle.extra
        if turn and (turn.id == inquiry.handle.turn or is_alone):
            return _Response(status=turn.status, output=tuple(turn.items))
        return None

    async def _still_runs(self, inquiry: Inquiry, polls: Iterator[float]) -> bool:
        """Poll the status alone, until it is final or the steps are due to be read again."""
        until = time.monotonic() + inquiry.timers.turn_reread
        while time.monotonic() < until:
            await asyncio.sleep(next(polls))
            # The oldest item is a question, so this reply is small.
            page = await inquiry.retry(partial(self._items, inquiry.handle, inquiry.caller, {"limit": 1}))
            if page.get("status") != RUNNING:
                return False
        return True

    async def _listed(self, handle: Handle, caller: Caller) -> AsyncGenerator[_ItemsOfTurn]:
        """Yield the turns, oldest first.

        Newest first would be shorter, but if a server ignored `order`, a turn would get the previous report.
        """
        params: dict[str, str | int] = {"limit": 100}
        turn, status, cursors = None, "", set()
        while True:
            page = _Page.model_validate(await self._items(handle, caller, params))
            # Items change in place, so a turn that ended between two pages has to be read again.
            status = RUNNING if status == RUNNING else page.status
            for item in page.data:
                if turn is None or item.turn not in ("", turn.id):
                    if turn:
                        yield turn
                    turn = _ItemsOfTurn(item.turn)
                turn.items.append(item)
            if not page.has_more:
                break
            if not page.last_id or page.last_id in cursors:
                raise Unavailable("The list of items does not advance.")
            cursors.add(page.last_id)
            params["after"] = page.last_id
        if turn:
            yield replace(turn, status=status)

    async def _items(self, handle: Handle, caller: Caller, params: dict[str, str | int]) -> Json:
        async with self._reads:
            return await caller.get(f"{self._conversation(handle)}/items", params=params)

    def _conversation(self, handle: Handle) -> str:
        return f"{self._path}/conversations/{segment(handle.conversation)}"
