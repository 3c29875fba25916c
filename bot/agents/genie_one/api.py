"""Genie One's API: read a response's stream, or poll the stored response if the stream is lost."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from bot.agents.failures import LOST, NO_ANSWER, Failed
from bot.agents.genie.agent_mode import FAILURES, RUNNING, TurnError, post_question, save_ids
from bot.agents.genie.space import ListedTurn
from bot.agents.genie_one import items
from bot.agents.genie_one.items import OneItem
from bot.agents.inquiry import Inquiry
from bot.databricks.client import Caller, segment
from bot.databricks.wire import Wire
from bot.model import Failure, Handle, Outcome

ROOT = "/api/2.0/genie/one"
ENDINGS = ("response.completed", "response.incomplete", "response.failed")
INCOMPLETE = Failure(
    "incomplete",
    "Genie One stopped before its answer was whole. Try again, or ask a narrower question.",
    retry=True,
)


class _Response(Wire):
    id: str = ""
    conversation_id: str = ""
    status: str = ""
    output: tuple[OneItem, ...] = ()
    error: TurnError | None = None


class _Event(TurnError):
    response: _Response | None = None
    item: OneItem | None = None
    error: TurnError | None = None


class _Page(Wire):
    data: tuple[OneItem, ...] = ()
    last_id: str = ""
    has_more: bool = False


def conversation_path(handle: Handle) -> str:
    return f"{ROOT}/conversations/{segment(handle.conversation)}"


class GenieOneApi:
    async def send(self, inquiry: Inquiry) -> Outcome | None:
        limit = time.monotonic() + inquiry.timers.stream_limit
        # Genie One refuses any field that it does not know, such as Agent mode's `enable_viz`.
        body = {"input": inquiry.question.text}
        async with (
            post_question(inquiry, f"{ROOT}/responses", body) as reply,
            aclosing(reply.events()) as events,
        ):
            async for frame in events:
                event = _Event.model_validate(frame.data)
                if event.item:
                    inquiry.show(*items.steps(event.item))
                elif event.response:
                    await save_ids(inquiry, event.response.conversation_id, event.response.id)
                if event.type in FAILURES and time.monotonic() > limit and inquiry.handle.turn:
                    return None  # Perhaps only the stream has timed out, so poll the response.
                if event.type == "error":
                    return (event.error or event).failure(inquiry)
                if event.response and event.type in ENDINGS:
                    status = event.type.removeprefix("response.")
                    return _outcome(inquiry, event.response, event.response.status or status)
        return None

    async def follow(self, inquiry: Inquiry) -> Outcome:
        path = f"{conversation_path(inquiry.handle)}/responses/{segment(inquiry.handle.turn)}"
        polls = inquiry.poll_pauses()
        while True:
            response = _Response.model_validate(await inquiry.retry(partial(inquiry.caller.get, path)))
            inquiry.show(*items.steps(*response.output))
            if response.status != RUNNING:
                return _outcome(inquiry, response, response.status) or NO_ANSWER
            await asyncio.sleep(next(polls))

    async def turns(self, handle: Handle, caller: Caller) -> list[ListedTurn]:
        """List the questions, oldest first.

        The shape of this list is an assumption. It is trusted only if it names each question's response,
        and has the conversation's first one at one end.
        """
        turns = [
            ListedTurn(item.response_id, item.text or None, is_running=False)
            async for item in self._listed(handle, caller)
            if item.role == "user"
        ]
        ids, first = [turn.id for turn in turns], handle.extra.get("first")
        if not (ids and all(ids) and first in (ids[0], ids[-1])):
            raise Failed(LOST)
        return turns if ids[0] == first else turns[::-1]

    async def cancel(self, handle: Handle, caller: Caller) -> bool:
        return False  # Databricks documents no way to.

    async def _listed(self, handle: Handle, caller: Caller) -> AsyncGenerator[OneItem]:
        params: dict[str, str] = {}
        cursors = {""}
        while True:
            reply = await caller.get(f"{conversation_path(handle)}/items", params=params)
            page = _Page.model_validate(reply)
            for item in page.data:
                yield item
            if not (page.has_more or reply.get("next_page_token")):
                return
            if page.last_id in cursors:  # The rest of the list cannot be reached.
                raise Failed(LOST)
            cursors.add(page.last_id)
            params["after"] = page.last_id


def _outcome(inquiry: Inquiry, response: _Response, status: str) -> Outcome | None:
    """Give a finished response's outcome, or None if it shows no answer."""
    if response.error or status == "failed":
        return (response.error or TurnError()).failure(inquiry)
    return items.report(response.output) if status == "completed" else INCOMPLETE
