"""Asking Genie exactly once, in the right conversation and mode.

Genie takes no idempotency key. So before a follow-up is sent, its handle records the latest turn.
If the reply is lost, the question is looked for among the turns after that one. A handle's `extra` holds:

mode    "agent" or "chat". A conversation cannot change its mode.
after   For a follow-up, the conversation's last turn before this one ("" if it had none).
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
from bot.agents.failures import LOST, TELL_AN_ADMIN, Failed
from bot.agents.genie import charts, results
from bot.agents.genie.agent_mode import AgentMode
from bot.agents.genie.chat_mode import ChatMode
from bot.agents.genie.failures import GONE, TOO_LONG, oversized
from bot.agents.genie.space import GenieMode, Space
from bot.agents.inquiry import Inquiry, InquiryBackoff
from bot.databricks.client import Caller
from bot.databricks.errors import (
    NO_ROUTE,
    Conflict,
    DatabricksError,
    FeatureDisabled,
    Forbidden,
    NotFound,
    NotSent,
    RateLimited,
    Unavailable,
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
MAX_SENDS_WITHOUT_REPLY = 6  # Each may have started a turn that is billed.
IDLE_CHECKS = 3  # A lost request may yet arrive, so an idle conversation is checked this many times.


class Genie(CoroutineAgent):
    keeps_history = True

    def __init__(self, config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> None:
        super().__init__(config, timers, wait_for_rate_limit)
        self._space = Space(config.id or "")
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
        async def delete() -> None:
            async with caller.open("DELETE", self._space.conversation(handle)):
                pass

        with suppress(NotFound):  # It is gone already.
            await retry(delete, Backoff(self.timers, self.timers.databricks_timeout))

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
        return self._modes[handle.extra.get("mode", self.config.mode)]

    async def _first_handle(self, inquiry: Inquiry) -> Handle:
        previous = inquiry.question.previous or Handle()
        mode, notes = previous.extra.get("mode", self.config.mode), previous.extra.get("notes", [])
        if not previous.conversation:
            # The previous question may have failed before its report could say that the conversation is new.
            return _new_conversation(self.config.mode, [note for note in notes if note != FALLBACK])
        notes = [FALLBACK] if FALLBACK in notes and mode != self.config.mode else []
        if mode != self.config.mode and not notes:
            return _new_conversation(self.config.mode, [GONE])
        after = previous.turn
        if not after:  # The previous question was stopped before it was known whether it had arrived.
            try:
                after = await inquiry.retry(partial(self._latest_turn, previous, inquiry.caller))
            except (NotFound, Forbidden, FeatureDisabled):
                return _new_conversation(self.config.mode, [GONE])
        return Handle(previous.conversation, extra={"mode": mode, "after": after, "notes": notes})

    async def _answer(self, inquiry: Inquiry, *, may_be_sent: bool) -> Outcome:
        """Ask, and start again in a new conversation or in chat mode if this one cannot be used."""
        while True:
            mode, notes = (
                inquiry.handle.extra.get("mode", self.config.mode),
                inquiry.handle.extra.get("notes", []),
            )
            is_follow_up = "after" in inquiry.handle.extra
            try:
                outcome = await self._send_and_follow(inquiry, may_be_sent=may_be_sent)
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
                    return replace(outcome, notes=(*(NOTES[note] for note in notes), *outcome.notes))
                if not (is_follow_up and isinstance(outcome, Failure) and outcome.cause in (GONE, TOO_LONG)):
                    return outcome
                notes = [*notes, outcome.cause]
                inquiry.end_running_steps(StepState.FAILED)
            await inquiry.save_handle(_new_conversation(mode, notes))
            may_be_sent = False

    async def _send_and_follow(self, inquiry: Inquiry, *, may_be_sent: bool) -> Outcome:
        mode, backoff, sends_without_reply = self._mode(inquiry.handle), InquiryBackoff(inquiry), 0
        while not inquiry.handle.turn:
            if may_be_sent and (turn := await self._find_turn(inquiry)):
                await inquiry.save_handle(replace(inquiry.handle, turn=turn))
                break
            await self.wait_for_rate_limit()
            try:
                if outcome := await mode.send(inquiry):
                    return outcome
                raise Unavailable("The reply ended before the answer.")
            except (NotSent, RateLimited, Conflict) as error:
                await backoff.wait(error)
            except Unavailable as error:
                if inquiry.handle.turn:
                    break
                may_be_sent = True
                sends_without_reply += error.status != 503  # A 503 is an outage, which starts no turn.
                if sends_without_reply == MAX_SENDS_WITHOUT_REPLY:
                    raise
                await backoff.wait(error)
        return await mode.follow(inquiry)

    async def _find_turn(self, inquiry: Inquiry) -> str | None:
        """Find the turn that a lost request started. None means that it may be sent again."""
        if not inquiry.handle.conversation:
            # A first question has no conversation to look in. Wait out any outage before it is sent again.
            with suppress(NotFound, Forbidden):
                await inquiry.retry(partial(inquiry.caller.get, self._space.path))
            return None
        polls, idle_checks = inquiry.poll_pauses(), 0
        while True:
            try:
                turn, is_busy = await inquiry.retry(partial(self._look_for_turn, inquiry))
            except NotFound as error:
                if error.code == NO_ROUTE:  # The list is missing, not the conversation.
                    raise Failed(LOST) from error
                raise
            idle_checks = 0 if is_busy else idle_checks + 1
            if turn or idle_checks == IDLE_CHECKS:
                return turn
            await asyncio.sleep(next(polls))

    async def _look_for_turn(self, inquiry: Inquiry) -> tuple[str | None, bool]:
        """Give this question's turn if it is listed, and whether any turn is running."""
        after, words = inquiry.handle.extra.get("after"), inquiry.question.text.split()
        turns = await self._mode(inquiry.handle).turns(inquiry.handle, inquiry.caller)
        is_busy, ids = any(turn.is_running for turn in turns), [turn.id for turn in turns]
        lists_previous = bool(after) and after in ids
        for turn in reversed(turns[ids.index(str(after)) + 1 :] if lists_previous else turns):
            # If the list lacks a turn's text, or the turn that ours follows, this may be another question's.
            if turn.text is None or (turn.text.split() == words and after and not lists_previous):
                raise Failed(LOST)
            if turn.text.split() == words:
                return turn.id, is_busy
        return None, is_busy

    async def _latest_turn(self, handle: Handle, caller: Caller) -> str:
        turns = await self._mode(handle).turns(handle, caller)
        return turns[-1].id if turns else ""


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


def _new_conversation(mode: str, notes: Sequence[str]) -> Handle:
    return Handle(extra={"mode": mode, "notes": list(dict.fromkeys(notes))})
