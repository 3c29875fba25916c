"""Agent mode: a stream of items, and their list for when the stream is lost."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial

from bot.agents.failures import LOST, NO_ANSWER
from bot.agents.genie.failures import turn_failure
from bot.agents.genie.items import Item, Progress, report
from bot.agents.genie.space import Asked, Space
from bot.agents.inquiry import Run
from bot.databricks.client import Caller, segment
from bot.databricks.errors import Unavailable
from bot.databricks.reply import EVENT_STREAM
from bot.databricks.wire import Json, Wire
from bot.model import Failure, Handle, Outcome, Stopped

RUNNING = "in_progress"
CANCELLED = ("cancelled", "canceled")
FAILURES = ("response.failed", "error")
LOOKS = 4  # The list may lag behind the stream, so a turn that is not in it gets this many looks.


class _Error(Wire):
    type: str = ""
    code: str = ""
    message: str = ""

    def failure(self, run: Run) -> Failure:
        return turn_failure(self.code, self.message, run.caller.tokens.label, error_type=self.type)


class _Response(Wire):
    id: str = ""
    conversation_id: str = ""
    status: str = ""
    output: tuple[Item, ...] = ()
    error: _Error | None = None


class _Event(_Error):
    response: _Response | None = None
    item: Item | None = None
    error: _Error | None = None


class _Page(Wire):
    data: tuple[Item, ...] = ()
    last_id: str = ""
    has_more: bool = False
    status: str = ""


@dataclass(slots=True)
class _Listed:
    """A turn in the list of items."""

    id: str  # Empty if no item names it.
    items: list[Item] = field(default_factory=list)
    status: str = ""  # The list gives that of its latest turn only.


def _body(run: Run) -> Json:
    content = [{"type": "input_text", "text": run.question.text}]
    body: Json = {"input": [{"type": "message", "role": "user", "content": content}], "enable_viz": True}
    return body | ({"conversation_id": run.handle.conversation} if run.handle.conversation else {})


class AgentMode:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._path = f"/api/2.0/genie/agents/{segment(space.id)}"

    async def send(self, run: Run) -> Outcome | None:
        progress, limit = Progress(), time.monotonic() + run.timers.stream_limit
        async with run.caller.open(
            "POST",
            f"{self._path}/responses",
            body=_body(run),
            headers={"Accept": EVENT_STREAM},
            silence=run.timers.stream_silence,
        ) as reply:
            if not reply.is_stream:
                await self._keep_ids(run, _Response.model_validate(await reply.json()))
                return None
            async with aclosing(reply.events()) as events:
                async for frame in events:
                    event = _Event.model_validate(frame.data)
                    if event.item:
                        run.show(*progress.steps(event.item))
                    elif event.response:
                        await self._keep_ids(run, event.response)
                    if event.type in FAILURES and time.monotonic() > limit and run.handle.turn:
                        return None  # It may be only the stream that has ended. The list will say.
                    if event.type == "error":
                        return (event.error or event).failure(run)
                    if event.response and event.type in ("response.completed", *FAILURES):
                        return self._end(run, event.response, progress)
                    del frame, event  # Their rows are not held through the wait for the next.
        return None

    async def follow(self, run: Run) -> Outcome:
        progress, polls, looks = Progress(), run.polls(), 0
        while looks < LOOKS:
            turn = await run.patiently(partial(self._read_turn, run))
            is_listed = turn is not None
            if turn and turn.status == RUNNING:
                run.show(*progress.steps(*turn.output))
            elif turn and (outcome := self._end(run, turn, progress)):
                return outcome
            else:
                looks += 1
            del turn  # Its rows are not held through a wait of minutes.
            if await self._still_runs(run, polls):
                looks = 0
        return NO_ANSWER if is_listed else LOST

    async def turns(self, handle: Handle, caller: Caller) -> list[Asked]:
        return [
            Asked(turn.id, turn.items[0].text if turn.items[0].is_question else None, turn.status == RUNNING)
            async for turn in self._listed(handle, caller)
        ]

    async def cancel(self, handle: Handle, caller: Caller) -> bool:
        await caller.post(f"{self._conversation(handle)}/responses/{segment(handle.turn)}/cancel", body={})
        return True

    async def _keep_ids(self, run: Run, response: _Response) -> None:
        conversation = response.conversation_id or run.handle.conversation
        if response.id and conversation:
            await run.keep(replace(run.handle, conversation=conversation, turn=response.id))
            run.resume()

    def _end(self, run: Run, turn: _Response, progress: Progress) -> Outcome | None:
        """Give a finished turn's outcome, or None if these items do not show one."""
        run.show(*progress.steps(*turn.output), *progress.abandoned())
        notices = [item for item in turn.output if item.role == "system"]
        if turn.status in CANCELLED or any(
            n.status in CANCELLED or n.id.endswith("_cancelled") for n in notices
        ):
            return Stopped()
        failed = [n for n in notices if n.status == "failed" or n.id.endswith("_error")]
        if turn.error or failed or turn.status not in ("completed", ""):
            error = turn.error or _Error(message=failed[-1].text if failed else "")
            return error.failure(run)
        return report(turn.output, partial(self._space.link, run))

    async def _read_turn(self, run: Run) -> _Response | None:
        turn, count = None, 0
        async with aclosing(self._listed(run.handle, run.caller)) as turns:
            async for turn in turns:
                count += 1
                if turn.id == run.handle.turn:
                    break
        # The only turn of a conversation that this question began is its own, whatever the list calls it.
        is_alone = count == 1 and "after" not in run.handle.extra
        if turn and (turn.id == run.handle.turn or is_alone):
            return _Response(status=turn.status, output=tuple(turn.items))
        return None

    async def _still_runs(self, run: Run, polls: Iterator[float]) -> bool:
        """Poll the status alone, until it is final or the steps are due to be read again."""
        path, until = f"{self._conversation(run.handle)}/items", time.monotonic() + run.timers.turn_reread
        while time.monotonic() < until:
            await asyncio.sleep(next(polls))
            # The oldest item is a question, so this reply is small.
            page = await run.patiently(partial(run.caller.get, path, params={"limit": 1}))
            if page.get("status") != RUNNING:
                return False
        return True

    async def _listed(self, handle: Handle, caller: Caller) -> AsyncGenerator[_Listed]:
        """Yield the turns, oldest first.

        Newest first would be shorter, but if a server ignored `order`, a turn would get the previous report.
        """
        params: dict[str, str | int] = {"limit": 100}
        turn, status, cursors = None, "", set()
        while True:
            reply = await caller.get(f"{self._conversation(handle)}/items", params=params)
            page = _Page.model_validate(reply)
            # Items change in place, so a turn that ended between two pages has to be read again.
            status = RUNNING if status == RUNNING else page.status
            for item in page.data:
                if turn is None or item.turn not in ("", turn.id):
                    if turn:
                        yield turn
                    turn = _Listed(item.turn)
                turn.items.append(item)
            if not page.has_more:
                break
            if not page.last_id or page.last_id in cursors:
                raise Unavailable("The list of items does not advance.")
            cursors.add(page.last_id)
            params["after"] = page.last_id
        if turn:
            yield replace(turn, status=status)

    def _conversation(self, handle: Handle) -> str:
        return f"{self._path}/conversations/{segment(handle.conversation)}"
