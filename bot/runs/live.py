"""The runs whose agent this process is following. All of this can be lost: the row holds what matters."""

import asyncio
import time
from dataclasses import dataclass, field

from bot.model import Step
from bot.runs.state import Asking, Opened, Stopping


@dataclass(slots=True)
class Live:
    run: Opened | Asking | Stopping
    steps: dict[str, Step] = field(default_factory=dict)
    vetted_steps: tuple[Step, ...] = ()  # As they were at the last check of who can see them.
    is_hidden: bool = False  # Its steps may no longer be shown where its progress message is.
    is_audience_awaited: bool = False  # Slack is slow to tell who can see them.
    stopped_by: str | None = None
    deadline: asyncio.Timeout | None = None  # Ends the wait for the agent.
    early_fetches: list[asyncio.Task[None]] = field(default_factory=list)
    fetched: set[str] = field(default_factory=set)  # The queries whose rows are stored, or have been tried.
    saved_sql: tuple[str, ...] = ()
    spinner_set_at: float = field(default_factory=time.monotonic)

    @property
    def sql(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.run.sql, *(step.sql for step in self.steps.values() if step.sql)]))

    def interrupt(self, by: str | None, grace: float) -> None:
        """End the wait for the agent: at once, or after `grace` if the ids for cancelling are to come."""
        self.stopped_by = self.stopped_by or by
        if self.deadline and not self.deadline.expired():
            handle = self.run.handle
            when = asyncio.get_running_loop().time() + (grace if handle and not handle.turn else 0)
            self.deadline.reschedule(min(when, self.deadline.when() or when))


LiveRuns = dict[int, Live]
