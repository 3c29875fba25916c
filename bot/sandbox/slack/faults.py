"""Ways for Slack to misbehave, and its rate limits.

A method is named as in the Web API, or is `upload` or `download` (a file's bytes), `response_url` or `*`.
`times=None` means until `clear()`. `when` picks calls by their arguments.
"""

import asyncio
import math
import random
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from bot.sandbox.slack.model import Timing
from bot.sandbox.slack.shapes import Json

When = Callable[[Json], object] | None


class Hold:
    """A call kept waiting, so that a test can act at just that moment."""

    def __init__(self) -> None:
        self.args: Json = {}
        self._reached = asyncio.Event()
        self._released = asyncio.Event()
        self._dropped = False

    async def reached(self, timeout: float = 20) -> Json:
        """Wait for the call, and return its arguments."""
        await asyncio.wait_for(self._reached.wait(), timeout)
        return self.args

    def release(self) -> None:
        self._released.set()

    def drop(self) -> None:
        """Hang up. A call held before its effect then never has it."""
        self._dropped = True
        self.release()

    async def keep(self, args: Json) -> bool:
        """Wait to be let go, and say whether the call goes on."""
        self.args = args
        self._reached.set()
        await self._released.wait()
        return not self._dropped


@dataclass
class Fault:
    method: str = "*"
    times: int | None = 1
    when: When = None
    after_effect: bool = False
    delay: float = 0
    hold: Hold | None = None
    error: str | None = None
    status: int | None = None
    retry_after: int = 1
    hang_up: bool = False


@dataclass
class Chances:
    """The share of calls, or of events, that meet each fault."""

    delay: float = 0
    rate_limit: float = 0
    server_error: float = 0
    lose_reply: float = 0
    repeat_event: float = 0
    longest_delay: float = 0.2


@dataclass
class Faults:
    outage: bool = False
    """Every call is hung up on, and nothing is delivered."""
    repeat_events: int = 0
    """Extra copies of every event."""
    refused_blocks: set[str] = field(default_factory=set)
    """Types of block that messages may not hold; `*` is all."""
    refuse_uploads: bool = False
    size_limit: int | None = None
    """A hidden limit on a message's blocks, counting words, cells and addresses."""
    page_size: int | None = None
    """The most items on a page, whatever limit was asked for."""
    chances: Chances = field(default_factory=Chances)
    dice: random.Random = field(default_factory=lambda: random.Random(0))
    _planned: list[Fault] = field(default_factory=list)
    _holds: list[Hold] = field(default_factory=list)

    def fail(
        self, method: str, error: str, *, times: int | None = 1, when: When = None, after_effect: bool = False
    ) -> None:
        self._planned.append(Fault(method, times, when, after_effect, error=error))

    def rate_limit(
        self, method: str, retry_after: int = 1, *, times: int | None = 1, when: When = None
    ) -> None:
        self._planned.append(Fault(method, times, when, status=429, retry_after=retry_after))

    def server_error(
        self,
        method: str,
        status: int = 502,
        *,
        times: int | None = 1,
        when: When = None,
        after_effect: bool = False,
    ) -> None:
        self._planned.append(Fault(method, times, when, after_effect, status=status))

    def lose_reply(self, method: str, *, times: int | None = 1, when: When = None) -> None:
        self._planned.append(Fault(method, times, when, after_effect=True, hang_up=True))

    def delay(self, method: str, seconds: float, *, times: int | None = None, when: When = None) -> None:
        self._planned.append(Fault(method, times, when, delay=seconds))

    def hold(self, method: str, *, after_effect: bool = False, when: When = None) -> Hold:
        self._holds.append(hold := Hold())
        self._planned.append(Fault(method, 1, when, after_effect, hold=hold))
        return hold

    def randomly(self, seed: int, **chances: float) -> None:
        """Misbehave by chance. The keywords are the fields of `Chances`."""
        self.dice, self.chances = random.Random(seed), Chances(**chances)

    def clear(self) -> None:
        """Behave again, and hang up on calls still held."""
        for hold in self._holds:
            hold.drop()
        vars(self).update(vars(Faults()))

    def draw(self, method: str, args: Json) -> list[Fault]:
        """Take the faults that this call meets. Planned delays add up; other faults take turns."""
        if self.outage:
            return [Fault(hang_up=True)]
        fitting = [f for f in self._planned if f.method in (method, "*") and (not f.when or f.when(args))]
        met = [f for f in fitting if f.delay] + [f for f in fitting if not f.delay][:1]
        for fault in met:
            if fault.times is not None:
                fault.times -= 1
        self._planned = [fault for fault in self._planned if fault.times != 0]
        return met + self._by_chance()

    def copies_of_event(self) -> int:
        return self.repeat_events + self._happens(self.chances.repeat_event)

    def _by_chance(self) -> list[Fault]:
        met = []
        if self._happens(self.chances.delay):
            met.append(Fault(delay=self.dice.uniform(0, self.chances.longest_delay)))
        if self._happens(self.chances.rate_limit):
            met.append(Fault(status=429))
        if self._happens(self.chances.server_error):
            met.append(Fault(status=self.dice.choice((500, 502, 503))))
        if self._happens(self.chances.lose_reply):
            met.append(Fault(after_effect=True, hang_up=True))
        return met

    def _happens(self, chance: float) -> bool:
        return chance > 0 and self.dice.random() < chance


class RateLimits:
    """A sliding window for each method, at the documented floor of its tier, and a pace for each channel."""

    POST_BURST = 5  # A channel takes one message a second. Slack tolerates bursts, of unpublished size.

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._windows: defaultdict[str, deque[float]] = defaultdict(deque)
        self._busy_until: defaultdict[str, float] = defaultdict(float)  # By channel.

    def retry_after(self, method: str, per_minute: int, args: Json) -> int:
        """Count a call, or say how many seconds too early it is."""
        now, minute, calls = time.monotonic(), self._timing.minute, self._windows[method]
        while calls and calls[0] <= now - minute:
            calls.popleft()
        wait = calls[0] + minute - now if len(calls) >= per_minute else 0
        second, channel = minute / 60, _posts_in(method, args)
        if channel:
            wait = max(wait, self._busy_until[channel] - now - (self.POST_BURST - 1) * second)
        if wait > 0:
            return math.ceil(wait)
        calls.append(now)
        if channel:
            self._busy_until[channel] = max(self._busy_until[channel], now) + second
        return 0


def _posts_in(method: str, args: Json) -> str | None:
    """Name the channel in which a call makes a message. Sharing files makes one too."""
    argument = {"chat.postMessage": "channel", "files.completeUploadExternal": "channel_id"}.get(method)
    return args.get(argument) if argument else None
