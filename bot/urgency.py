"""Who is waiting for the work in hand. Slack's budgets read this to decide whose call goes first."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum


class Urgency(IntEnum):
    NOW = 0  # A person is waiting for it.
    SOON = 1  # A person's answer needs it by the time that the agent has finished.
    LATER = 2  # Work by the clock, and learning in bulk or ahead of need.


urgency: ContextVar[Urgency] = ContextVar("urgency", default=Urgency.NOW)


@contextmanager
def no_sooner_than(level: Urgency) -> Iterator[None]:
    """Let a block, and the tasks that it starts, yield to more urgent work."""
    token = urgency.set(max(level, urgency.get()))
    try:
        yield
    finally:
        urgency.reset(token)
