"""Asking Genie exactly once, in the right conversation and mode.

Genie takes no idempotency key. So before a follow-up is sent, its handle notes which turn it comes after;
if the reply is lost, only a later turn can be this question's. A handle's `extra` holds:

mode    "agent" or "chat". A conversation belongs to one.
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
from bot.agents.failures import LOST, Failed, sentence
from bot.agents.genie import charts, results
from bot.agents.genie.agent_mode import AgentMode
from bot.agents.genie.chat_mode import ChatMode
from bot.agents.genie.failures import GONE, TOO_LONG, oversized
from bot.agents.genie.space import Mode, Space
from bot.agents.inquiry import Kind, Pace, Patience, Run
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
from bot.databricks.retry import retry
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
MAX_UNSURE_SENDS = 6  # Each may have started a run that is billed.
QUIET_LOOKS = 3  # A request may still be on its way, so an idle conversation gets this many looks.


class Genie(Kind):
    keeps_history = True

    def __init__(self, config: AgentConfig, timers: Timers, pace: Pace) -> None:
        super().__init__(config, timers, pace)
        self._space = Space(config.id or "")
        self._modes: dict[str, Mode] = {"agent": AgentMode(self._space), "chat": ChatMode(self._space)}

    async def ask(self, run: Run) -> Outcome:
        await run.keep(await self._first_handle(run))
        return await self._answer(run, may_be_sent=False)

    async def recover(self, run: Run) -> Outcome:
        return await self._answer(run, may_be_sent=True)

    async def cancel(self, handle: Handle, caller: Caller) -> bool:
        async def stop() -> bool:
            turn = handle.turn
            if not turn and handle.conversation:
                latest = await self._latest(handle, caller)
                turn = latest if latest != handle.extra.get("after") else None
            return bool(turn) and await self._mode(handle).cancel(replace(handle, turn=turn), caller)

        with suppress(TimeoutError):
            async with asyncio.timeout(self.timers.databricks_timeout):
                return bool(await _optional(retry(stop, self.timers)))
        return False

    async def profile(self, caller: Caller) -> Profile:
        space = await caller.get(self._space.path)
        return Profile(str(space.get("title") or self.config.name), str(space.get("description") or ""))

    def rows(self, handle: Handle, query_id: str, caller: Caller) -> AsyncGenerator[Table]:
        return results.chunks(caller, self._space.attachment(handle, query_id), query_id)

    async def chart(self, handle: Handle, chart_id: str, caller: Caller) -> bytes | None:
        return await _optional(charts.download(caller, self._space.attachment(handle, chart_id)))

    async def rate(self, handle: Handle, caller: Caller, *, positive: bool, comment: str) -> None:
        body = {"rating": "POSITIVE" if positive else "NEGATIVE"} | ({"comment": comment} if comment else {})
        request = partial(caller.post, f"{self._space.message(handle)}/feedback", body=body)
        await _optional(retry(request, self.timers))

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        if isinstance(error, FeatureDisabled):
            message = "Genie is turned off in this workspace. Ask a workspace admin to turn it on."
            return Failure("feature_disabled", message)
        if type(error) is DatabricksError and error.message:
            message = (
                f"Genie refused the request: {sentence(error.message)} Reword it, or ask in a new thread."
            )
            return Failure("bad_request", message)
        grant = "CAN VIEW on it and SELECT on its tables"
        return failures.explain(error, caller, subject="The Genie agent", grant=grant)

    def _mode(self, handle: Handle) -> Mode:
        return self._modes[handle.extra.get("mode", self.config.mode)]

    async def _first_handle(self, run: Run) -> Handle:
        previous = run.question.previous or Handle()
        mode, notes = previous.extra.get("mode", self.config.mode), previous.extra.get("notes", [])
        if not previous.conversation:
            # If that question never got its new conversation, the reader is yet to be told of it.
            return _new_conversation(self.config.mode, [note for note in notes if note != FALLBACK])
        notes = [FALLBACK] if FALLBACK in notes and mode != self.config.mode else []
        if mode != self.config.mode and not notes:
            return _new_conversation(self.config.mode, [GONE])
        after = previous.turn
        if not after:  # The previous question was stopped before it was known whether it had arrived.
            try:
                after = await run.patiently(partial(self._latest, previous, run.caller))
            except (NotFound, Forbidden, FeatureDisabled):
                return _new_conversation(self.config.mode, [GONE])
        return Handle(previous.conversation, extra={"mode": mode, "after": after, "notes": notes})

    async def _answer(self, run: Run, *, may_be_sent: bool) -> Outcome:
        """See the turn through, moving to a new conversation or to chat mode where that helps."""
        while True:
            mode, notes = run.handle.extra.get("mode", self.config.mode), run.handle.extra.get("notes", [])
            is_follow_up = "after" in run.handle.extra
            try:
                outcome = await self._turn(run, may_be_sent=may_be_sent)
            except (FeatureDisabled, NotFound, Forbidden) as error:
                if mode == "agent" and not run.handle.turn and _lacks_agent_mode(error):
                    mode, notes = "chat", [*notes, FALLBACK, *([GONE] if is_follow_up else [])]
                elif not _is_gone(error) or not (run.handle.turn or is_follow_up):
                    raise
                elif run.handle.turn:
                    return LOST
                else:
                    notes = [*notes, GONE]
            else:
                if isinstance(outcome, Report):
                    return replace(outcome, notes=(*(NOTES[note] for note in notes), *outcome.notes))
                if not (is_follow_up and isinstance(outcome, Failure) and outcome.cause in (GONE, TOO_LONG)):
                    return outcome
                notes = [*notes, outcome.cause]
                run.settle(StepState.FAILED)
            await run.keep(_new_conversation(mode, notes))
            may_be_sent = False

    async def _turn(self, run: Run, *, may_be_sent: bool) -> Outcome:
        mode, patience, unsure_sends = self._mode(run.handle), Patience(run), 0
        while not run.handle.turn:
            if may_be_sent and (turn := await self._find(run)):
                await run.keep(replace(run.handle, turn=turn))
                break
            await self.pace()
            try:
                if outcome := await mode.send(run):
                    return outcome
                raise Unavailable("The reply ended before the answer.")
            except (NotSent, RateLimited, Conflict) as error:
                await patience.wait(error)
            except Unavailable as error:
                if run.handle.turn:
                    break
                may_be_sent = True
                unsure_sends += error.status != 503  # That one tells of an outage, which is waited out.
                if unsure_sends == MAX_UNSURE_SENDS:
                    raise
                await patience.wait(error)
            except DatabricksError as error:
                # How Genie words this refusal is not documented, so the size itself has to tell.
                is_plain_refusal = type(error) is DatabricksError and error.status in (400, 413)
                if is_plain_refusal and (failure := oversized(run.question.text)):
                    return failure
                raise
        return await mode.follow(run)

    async def _find(self, run: Run) -> str | None:
        """Find the turn that a lost request started. None means that it may be sent again."""
        if not run.handle.conversation:
            # A first question cannot be found. At least spend no attempt on it during an outage.
            with suppress(NotFound, Forbidden):
                await run.patiently(partial(run.caller.get, self._space.path))
            return None
        polls, quiet_looks = run.polls(), 0
        while True:
            try:
                turn, is_busy = await run.patiently(partial(self._look, run))
            except NotFound as error:
                if error.code == NO_ROUTE:  # The list is missing, not the conversation.
                    raise Failed(LOST) from error
                raise
            quiet_looks = 0 if is_busy else quiet_looks + 1
            if turn or quiet_looks == QUIET_LOOKS:
                return turn
            await asyncio.sleep(next(polls))

    async def _look(self, run: Run) -> tuple[str | None, bool]:
        """Give this question's turn if it is listed, and whether any turn is running."""
        after, words = run.handle.extra.get("after"), run.question.text.split()
        turns = await self._mode(run.handle).turns(run.handle, run.caller)
        is_busy, ids = any(turn.is_running for turn in turns), [turn.id for turn in turns]
        has_marker = bool(after) and after in ids
        for turn in reversed(turns[ids.index(str(after)) + 1 :] if has_marker else turns):
            # Without its words, or without the marker, it could as well be another question's turn.
            if turn.text is None or (turn.text.split() == words and after and not has_marker):
                raise Failed(LOST)
            if turn.text.split() == words:
                return turn.id, is_busy
        return None, is_busy

    async def _latest(self, handle: Handle, caller: Caller) -> str:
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
