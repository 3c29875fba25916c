"""What the stand-in has been sent, and a way to wait for it."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from .wire import Json

T = TypeVar("T")


@dataclass(eq=False)
class Asked:
    """One question. Times are from `time.monotonic()`."""

    text: str
    kind: str  # genie, chat, genie-one, durable, responses or serving
    agent: str  # The Genie agent's id, or the app's or endpoint's name.
    identity: str  # The caller's user name: an email address, or a service principal's client id.
    body: Json
    headers: dict[str, str]  # Lower-case names; no credential.
    conversation: str = ""
    id: str = ""  # Of the response, message or invocation.
    history: list[str] = field(default_factory=list)  # The earlier questions that the agent can see.
    decisions: list[bool] = field(default_factory=list)  # Set when this run answers an approval.
    attempt: int = 0  # How many runs the same marker started before this one.
    status: str = "running"  # Then completed, failed, cancelled, interrupted or refused.
    at: float = field(default_factory=time.monotonic)
    last_event_at: float | None = None  # When the stream last sent something.
    finished_at: float | None = None


@dataclass
class Feedback:
    asked: Asked
    rating: str
    comment: str | None


@dataclass
class Call:
    method: str
    path: str  # With its query string.
    identity: str | None = None


class Records:
    def __init__(self) -> None:
        self.questions: list[Asked] = []  # Those that started a run.
        self.refused: list[Asked] = []  # Those turned away by `Refuse` or a busy conversation.
        self.cancels: list[Asked] = []
        self.feedback: list[Feedback] = []
        self.calls: deque[Call] = deque(maxlen=10_000)
        self.open_streams = 0
        self._waiters: set[asyncio.Event] = set()

    def asked(self, marker: str = "") -> list[Asked]:
        return [asked for asked in self.questions if marker in asked.text]

    def changed(self) -> None:
        for waiter in self._waiters:
            waiter.set()

    async def until(self, predicate: Callable[[], T], timeout: float = 30) -> T:
        """Return the predicate's first true value, trying it again whenever a record changes."""
        waiter = asyncio.Event()
        self._waiters.add(waiter)
        try:
            async with asyncio.timeout(timeout):
                while not (value := predicate()):
                    waiter.clear()
                    await waiter.wait()
                return value
        finally:
            self._waiters.discard(waiter)
