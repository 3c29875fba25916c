"""Asking Genie in the right conversation and mode. A handle's `extra` holds:

mode    "agent" or "chat". A conversation cannot change its mode.
flash   Whether Agent mode is in its fast form. See `flash.py`.
after   For a follow-up, the conversation's last turn before this one ("" if it had none). See `send_once.py`.
notes   Keys of NOTES, for the report.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import structlog

from bot.agents import failures
from bot.agents.base import Profile
from bot.agents.coroutine_agent import CoroutineAgent, WaitForRateLimit
from bot.agents.failures import LOST, TELL_AN_ADMIN
from bot.agents.genie import charts, flash, results
from bot.agents.genie.agent_mode import AgentMode
from bot.agents.genie.chat_mode import ChatMode
from bot.agents.genie.failures import GONE, TOO_LONG, oversized
from bot.agents.genie.send_once import Sender
from bot.agents.genie.space import GenieMode, Space
from bot.agents.inquiry import Inquiry
from bot.databricks.client import Caller
from bot.databricks.errors import (
    NO_ROUTE,
    DatabricksError,
    FeatureDisabled,
    Forbidden,
    NotFound,
)
from bot.databricks.retry import Backoff, retry
from bot.model import AgentConfig, Failure, Handle, Outcome, Report, StepState, Table
from bot.timers import Timers

T = TypeVar("T")

log = structlog.get_logger()

FALLBACK = "fallback"
NOTES = {
    FALLBACK: "Agent mode is turned off in this workspace, so this answer comes from Genie's chat mode.",
    GONE: "The earlier conversation is no longer available, so this answer starts a new one.",
    TOO_LONG: "The earlier conversation grew too long for Genie, so this answer starts a new one.",
}


class Genie(CoroutineAgent):
    keeps_history = True
    has_quick_mode = True

    def __init__(self, config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> None:
        super().__init__(config, timers, wait_for_rate_limit)
        self._space = Space(config.id or "")
        self._usual_mode = "chat" if config.mode == "chat" else "agent"
        self._modes: dict[str, GenieMode] = {"agent": AgentMode(self._space), "chat": ChatMode(self._space)}

    async def ask(self, inquiry: Inquiry) -> Outcome:
        if too_long := oversized(inquiry.question.text):
            return too_long
        await inquiry.save_handle(await self._first_handle(inquiry))
        return await self._answer(inquiry, may_be_sent=False)

    async def recover(self, inquiry: Inquiry) -> Outcome:
        return await self._answer(inquiry, may_be_sent=True)

    async def cancel(self, handle: Handle, caller: Caller) -> bool:
        async def stop() -> bool:
            turn = handle.turn
            if not turn and handle.conversation:
                latest = await self._latest_turn(handle, caller)
                turn = latest if latest != handle.extra.get("after") else None
            return bool(turn) and await self._mode(handle).cancel(replace(handle, turn=turn), caller)

        with suppress(TimeoutError):
            async with asyncio.timeout(self.timers.databricks_timeout):
                return bool(await _optional(retry(stop, Backoff.brief(self.timers))))
        return False

    async def profile(self, caller: Caller) -> Profile:
        space = await caller.get(self._space.path)
        return Profile(str(space.get("title") or self.config.name), str(space.get("description") or ""))

    def rows(self, handle: Handle, query_id: str, caller: Caller) -> AsyncGenerator[Table]:
        return results.chunks(caller, self._space.attachment(handle, query_id), query_id)

    async def chart(self, handle: Handle, chart_id: str, caller: Caller) -> bytes | None:
        return await _optional(charts.download(caller, self._space.attachment(handle, chart_id)))

    async def delete_conversation(self, handle: Handle, caller: Caller) -> None:
        with suppress(NotFound):  # It is gone already.
            await delete(self._space.conversation(handle), caller)

    async def rate(self, handle: Handle, caller: Caller, *, positive: bool, comment: str) -> None:
        body = {"rating": "POSITIVE" if positive else "NEGATIVE"} | ({"comment": comment} if comment else {})
        request = partial(caller.post, f"{self._space.message(handle)}/feedback", body=body)
        await _optional(retry(request, Backoff.brief(self.timers)))

    async def comment(self, handle: Handle, caller: Caller, text: str) -> None:
        path = f"{self._space.message(handle)}/comments"

        async def add_if_missing() -> None:
            if all(each.get("content") != text for each in (await caller.get(path)).get("comments") or ()):
                await caller.post(path, body={"content": text})

        await _optional(retry(add_if_missing, Backoff.brief(self.timers)))

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        if isinstance(error, FeatureDisabled):
            return Failure(
                "feature_disabled",
                f"Genie is turned off in Databricks. {TELL_AN_ADMIN}",
                for_operator="Genie is turned off in this workspace. Have a Databricks admin turn it on.",
            )
        if type(error) is DatabricksError and error.status:
            return failures.bad_request(error, "Genie", error.message)
        grant = "CAN VIEW on it and SELECT on its tables"
        return failures.explain(error, caller, subject="The Genie agent", grant=grant)

    def _mode(self, handle: Handle) -> GenieMode:
        return self._modes[handle.extra.get("mode", self._usual_mode)]

    async def _first_handle(self, inquiry: Inquiry) -> Handle:
        previous = inquiry.question.previous or Handle()
        mode, notes = previous.extra.get("mode", self._usual_mode), previous.extra.get("notes", [])
        if not previous.conversation:
            # The previous question may have failed before its report could say that the conversation is new.
            return self._new_conversation(inquiry, self._usual_mode, [n for n in notes if n != FALLBACK])
        notes = [FALLBACK] if FALLBACK in notes and mode != self._usual_mode else []
        if mode != self._usual_mode and not notes:
            return self._new_conversation(inquiry, self._usual_mode, [GONE])
        after = previous.turn
        if not after:  # The previous question was stopped before it was known whether it had arrived.
            try:
                after = await inquiry.retry(partial(self._latest_turn, previous, inquiry.caller))
            except (NotFound, Forbidden, FeatureDisabled):
                return self._new_conversation(inquiry, self._usual_mode, [GONE])
        extra = previous.extra | {"mode": mode, "after": after, "notes": notes}
        return Handle(previous.conversation, extra=extra)

    def _new_conversation(self, inquiry: Inquiry, mode: str, notes: Sequence[str]) -> Handle:
        previous = inquiry.question.previous or Handle()
        was_flash = previous.conversation and previous.extra.get("flash")
        is_flash = mode == "agent" and (inquiry.question.quick or self.config.mode == "flash" or was_flash)
        extra = {"mode": mode, "notes": list(dict.fromkeys(notes))}
        return Handle(extra=extra | ({"flash": True} if is_flash else {}))

    async def _answer(self, inquiry: Inquiry, *, may_be_sent: bool) -> Outcome:
        """Ask, and start again in a new conversation or in chat mode if this one cannot be used."""
        while True:
            mode, notes = (
                inquiry.handle.extra.get("mode", self._usual_mode),
                inquiry.handle.extra.get("notes", []),
            )
            is_follow_up = "after" in inquiry.handle.extra
            try:
                outcome = await self._send_with_or_without_flash(inquiry, may_be_sent=may_be_sent)
            except (FeatureDisabled, NotFound, Forbidden) as error:
                if mode == "agent" and not inquiry.handle.turn and _lacks_agent_mode(error):
                    mode, notes = "chat", [*notes, FALLBACK, *([GONE] if is_follow_up else [])]
                elif not _is_gone(error) or not (inquiry.handle.turn or is_follow_up):
                    raise
                elif inquiry.handle.turn:
                    return LOST
                else:
                    notes = [*notes, GONE]
            else:
                if isinstance(outcome, Report):
                    said = [*(NOTES[note] for note in notes), *flash.notes(inquiry.handle, inquiry.question)]
                    return replace(outcome, notes=(*said, *outcome.notes))
                if not (is_follow_up and isinstance(outcome, Failure) and outcome.cause in (GONE, TOO_LONG)):
                    return outcome
                notes = [*notes, outcome.cause]
                inquiry.end_running_steps(StepState.FAILED)
            await inquiry.save_handle(self._new_conversation(inquiry, mode, notes))
            may_be_sent = False

    async def _send_with_or_without_flash(self, inquiry: Inquiry, *, may_be_sent: bool) -> Outcome:
        sender = Sender(self._mode(inquiry.handle), self.wait_for_rate_limit, self._space.path)
        if not flash.is_requested(inquiry.handle):
            return await sender.send_and_follow(inquiry, may_be_sent=may_be_sent)
        try:
            if not flash.may_be_off(
                outcome := await sender.send_and_follow(inquiry, may_be_sent=may_be_sent)
            ):
                return outcome
        except DatabricksError as error:
            if inquiry.handle.turn or not flash.may_be_off(error):
                raise
        await inquiry.save_handle(Handle(extra=inquiry.handle.extra | {"flash": False}))
        return await sender.send_and_follow(inquiry, may_be_sent=False)

    async def _latest_turn(self, handle: Handle, caller: Caller) -> str:
        turns = await self._mode(handle).turns(handle, caller)
        return turns[-1].id if turns else ""


async def delete(path: str, caller: Caller) -> None:
    async def request() -> None:
        async with caller.open("DELETE", path):
            pass

    timers = caller.databricks.timers
    await retry(request, Backoff(timers, timers.databricks_timeout))


async def _optional(request: Awaitable[T]) -> T | None:
    """Await a request that the answer can do without."""
    try:
        return await request
    except DatabricksError as error:
        log.info("genie_extra_failed", error=type(error).__name__, detail=str(error))
        return None


def _lacks_agent_mode(error: DatabricksError) -> bool:
    return isinstance(error, FeatureDisabled) or error.code == NO_ROUTE


def _is_gone(error: DatabricksError) -> bool:
    return isinstance(error, NotFound) or (isinstance(error, Forbidden) and "does not own" in error.message)
