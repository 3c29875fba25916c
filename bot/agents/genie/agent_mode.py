"""Agent mode: a stream of items, and their list for when the stream is lost."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from bot.agents.failures import LOST, NO_ANSWER
from bot.agents.genie.failures import turn_failure
from bot.agents.genie.items import Item, Progress, report
from bot.agents.genie.space import Asked, Space
from bot.agents.run import Run
from bot.databricks.client import Caller, segment
from bot.databricks.errors import Unavailable
from bot.databricks.reply import EVENT_STREAM
from bot.databricks.wire import Json, Wire
from bot.model import Handle, Outcome, Stopped

RUNNING = "in_progress"
CANCELLED = ("cancelled", "canceled")
LOOKS = 4  # The list may lag behind the stream, so a turn that is not in it gets this many looks.


class _Error(Wire):
    type: str = ""
    code: str = ""
    message: str = ""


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


class AgentMode:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._path = f"/api/2.0/genie/agents/{segment(space.id)}"

    async def send(self, run: Run) -> Outcome | None:
        content = [{"type": "input_text", "text": run.question.text}]
        body: Json = {"input": [{"type": "message", "role": "user", "content": content}], "enable_viz": True}
        if run.handle.conversation:
            body["conversation_id"] = run.handle.conversation
        progress = Progress()
        async with run.caller.open(
            "POST",
            f"{self._path}/responses",
            body=body,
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
                        if event.type in ("response.completed", "response.failed"):
                            return self._end(run, event.response, progress)
                    elif event.type == "error":
                        error = event.error or event
                        return turn_failure(error.code, error.message, run.caller.tokens.label)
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
            for pause in polls:
                await asyncio.sleep(pause)
                if not await run.patiently(partial(self._is_running, run)):
                    break
        return NO_ANSWER if is_listed else LOST

    async def turns(self, handle: Handle, caller: Caller) -> AsyncIterator[Asked]:
        async for item, status in self._newest_first(handle, caller):
            if turn := item.opens_turn:
                yield Asked(turn, item.text, status == RUNNING)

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
            return turn_failure(error.code, error.message, run.caller.tokens.label)
        return report(turn.output, partial(self._space.link, run))

    async def _read_turn(self, run: Run) -> _Response | None:
        items: list[Item] = []
        is_latest = True
        async for item, status in self._newest_first(run.handle, run.caller):
            if item.opens_turn == run.handle.turn:
                # The list's status is that of its latest turn only.
                return _Response(status=status if is_latest else "", output=tuple(reversed(items)))
            if item.opens_turn:
                items, is_latest = [], False
            else:
                items.append(item)
        return None

    async def _is_running(self, run: Run) -> bool:
        # The oldest item is a question, so this reply is small.
        page = await run.caller.get(f"{self._conversation(run.handle)}/items", params={"limit": 1})
        return page.get("status") == RUNNING

    async def _newest_first(self, handle: Handle, caller: Caller) -> AsyncIterator[tuple[Item, str]]:
        """Yield items, each with the conversation's status as of the first page."""
        params: dict[str, str | int] = {"order": "desc", "limit": 100}
        status, cursors = "", set()
        while True:
            page = _Page.model_validate(
                await caller.get(f"{self._conversation(handle)}/items", params=params)
            )
            status = status or page.status
            for item in page.data:
                yield item, status
            if not page.has_more:
                return
            if not page.last_id or page.last_id in cursors:
                raise Unavailable("The list of items does not advance.")
            cursors.add(page.last_id)
            params["after"] = page.last_id

    def _conversation(self, handle: Handle) -> str:
        return f"{self._path}/conversations/{segment(handle.conversation)}"
