"""Each method's calls in a minute, and who may spend them: https://docs.slack.dev/apis/web-api/rate-limits"""

import asyncio
import heapq
import itertools
import time

from bot.slack.rate_limit import RateLimiter
from bot.urgency import Urgency, urgency

# chat.update is missing because progress would use any budget up at once. The outbox spaces edits evenly.
_TIERS = {
    20: "users.list usergroups.list usergroups.users.list auth.teams.list",
    50: """chat.delete conversations.info conversations.open conversations.replies conversations.history
        agents.sessions.setStatus""",
    100: """users.info conversations.members chat.postEphemeral views.open views.push views.update
        views.publish files.getUploadURLExternal files.completeUploadExternal files.info
        assistant.threads.setSuggestedPrompts""",
    300: "chat.postMessage",  # Slack says only "several hundred" for a workspace.
}
PER_MINUTE = {method: calls for calls, methods in _TIERS.items() for method in methods.split()}
ONLY_IN_BULK = ("users.list",)  # No person waits for one such call, so nothing is held back.

# Shares of a minute's calls.
KEPT_FOR_NOW = 0.2  # Only a person who is waiting may use the last of them.
PACE_OF_LATER = 0.5  # Work that can wait is spread evenly, at this pace,
BURST_OF_LATER = 0.1  # after a burst of this size.
MARGIN = 1.02  # Slack counts a call from when it arrives, which is a little after it is let through here.


class Budget:
    """Lets no more calls through in any minute than Slack promises to take. The most urgent go first."""

    def __init__(self, method: str, minute: float) -> None:
        self._per_minute = self._limit = PER_MINUTE[method]
        self._minute = minute
        self._holds_back = method not in ONLY_IN_BULK
        self._spent = 0
        self._callers = 0
        self._waiting: list[tuple[Urgency, int, asyncio.Future[None]]] = []
        self._tickets = itertools.count()
        self._pace = RateLimiter(burst=int(self._limit * BURST_OF_LATER))
        self.share_among(1)

    @property
    def left(self) -> int:
        return self._limit - self._spent

    @property
    def has_queue(self) -> bool:
        return self._callers > 0

    def share_among(self, replicas: int) -> None:
        """Slack counts the calls of all replicas together, so each gets an equal part."""
        self._limit = max(self._per_minute // replicas, 1)
        self._pace.spacing = self._minute / (self._limit * PACE_OF_LATER)

    async def spend(self) -> float:
        """Wait until the current task may make one call, and return how long that took."""
        since, level = time.monotonic(), urgency.get()
        self._callers += 1
        try:
            waited = level is Urgency.LATER and self._holds_back and await self._pace.wait((0, since))
            turn = asyncio.get_running_loop().create_future()
            heapq.heappush(self._waiting, (level, next(self._tickets), turn))
            self._admit()
            if turn.done() and not waited:
                return 0
            await turn
        finally:
            self._callers -= 1
        return time.monotonic() - since

    def _admit(self) -> None:
        while self._waiting:
            level, _, turn = self._waiting[0]
            kept = self._limit * KEPT_FOR_NOW if self._holds_back and level is not Urgency.NOW else 0
            if not turn.cancelled():
                if self.left <= kept:
                    return
                turn.set_result(None)
                self._spent += 1
                asyncio.get_running_loop().call_later(self._minute * MARGIN, self._regain)
            heapq.heappop(self._waiting)

    def _regain(self) -> None:
        self._spent -= 1
        self._admit()
