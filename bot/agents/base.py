"""What every kind of agent offers."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Protocol

from bot.databricks.client import Caller
from bot.model import Failure, Handle, Outcome, Question, Step, Table

Update = Handle | Step | Outcome


@dataclass(frozen=True, slots=True)
class Profile:
    """How Databricks describes an agent."""

    title: str
    description: str = ""


class Agent(Protocol):
    """One agent, whatever protocol its server speaks.

    `start` and `attach` yield handles and steps, and end with exactly one outcome. They wait out outages,
    and give a server's fault as a Failure. The caller must store each handle before it takes the next update.
    `start` yields a handle before it sends anything, so after a crash, a run that has one must use `attach`.
    """

    keeps_history: bool  # If False, each question must carry the earlier turns in its `history`.

    def start(self, question: Question, caller: Caller) -> AsyncGenerator[Update]: ...

    def attach(self, question: Question, handle: Handle, caller: Caller) -> AsyncGenerator[Update]: ...

    async def cancel(self, handle: Handle, caller: Caller) -> bool:
        """Ask the server to stop, and say whether it agreed."""
        return False

    async def describe(self, caller: Caller) -> Profile | Failure:
        """Check that the agent can be reached, without asking it anything."""

    async def rows(self, handle: Handle, query_id: str, caller: Caller) -> AsyncGenerator[Table]:
        """Yield a query's result a chunk at a time, or nothing if it has expired or the agent keeps none.

        A chunk's `total_rows` and `cut` describe all the rows up to its end, so the latest chunk always says
        whether what has come is whole. A failure raises DatabricksError; after Unavailable, ask again.
        """
        return
        yield

    async def chart(self, handle: Handle, chart_id: str, caller: Caller) -> bytes | None:
        """Fetch a chart as PNG, or None if it cannot be had."""
        return None

    async def rate(self, handle: Handle, caller: Caller, *, positive: bool, comment: str) -> None:
        """Pass on the asker's vote, where the server takes one."""
        return

    async def comment(self, handle: Handle, caller: Caller, text: str) -> None:
        """Leave a comment on a turn, where the server takes one. Repeating it leaves no second one."""
        return
