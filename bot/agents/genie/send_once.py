"""Sending a question to Genie without asking it twice.

Genie takes no idempotency key. So before a follow-up is sent, its handle records the conversation's latest
turn in `extra["after"]`. If the reply is lost, the question is looked for among the turns after that one.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from bot.agents.coroutine_agent import WaitForRateLimit
from bot.agents.failures import LOST, Failed
from bot.agents.genie.space import GenieMode
from bot.agents.inquiry import Inquiry, InquiryBackoff
from bot.databricks.errors import NO_ROUTE, Conflict, Forbidden, NotFound, NotSent, RateLimited, Unavailable
from bot.model import Outcome

MAX_SENDS_WITHOUT_REPLY = 6  # Each may have started a turn that is billed.
IDLE_CHECKS = 3  # A lost request may yet arrive, so an idle conversation is checked this many times.


@dataclass(frozen=True)
class Sender:
    mode: GenieMode
    wait_for_rate_limit: WaitForRateLimit
    probe: str  # A path that is cheap to read, to learn whether an outage is over.

    async def send_and_follow(self, inquiry: Inquiry, *, may_be_sent: bool) -> Outcome:
        backoff, sends_without_reply = InquiryBackoff(inquiry), 0
        while not inquiry.handle.turn:
            if may_be_sent and (turn := await self._find_turn(inquiry)):
                await inquiry.save_handle(replace(inquiry.handle, turn=turn))
                break
            await self.wait_for_rate_limit()
            try:
                if outcome := await self.mode.send(inquiry):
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
        return await self.mode.follow(inquiry)

    async def _find_turn(self, inquiry: Inquiry) -> str | None:
        """Find the turn that a lost request started. None means that it may be sent again."""
        if not inquiry.handle.conversation:
            # A first question has no conversation to look in. Wait out any outage before it is sent again.
            with suppress(NotFound, Forbidden):
                await inquiry.retry(partial(inquiry.caller.get, self.probe))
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
        turns = await self.mode.turns(inquiry.handle, inquiry.caller)
        is_busy, ids = any(turn.is_running for turn in turns), [turn.id for turn in turns]
        lists_previous = bool(after) and after in ids
        for turn in reversed(turns[ids.index(str(after)) + 1 :] if lists_previous else turns):
            # If the list lacks a turn's text, or the turn that ours follows, this may be another question's.
            if turn.text is None or (turn.text.split() == words and after and not lists_previous):
                raise Failed(LOST)
            if turn.text.split() == words:
                return turn.id, is_busy
        return None, is_busy
