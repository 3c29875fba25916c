"""The parts of a running bot, as every step and listener sees them."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from bot.access.controls import Controls
from bot.access.identity import Identities
from bot.access.rules import Access
from bot.access.signin import SignIns
from bot.agents.base import Agent
from bot.model import Step
from bot.outbox.outbox import Outbox
from bot.runs.evidence import Evidence
from bot.runs.replicas import Replica
from bot.runs.result_files import ResultFiles
from bot.runs.workflows import Engine
from bot.settings import Settings
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.store import runs
from bot.store.database import Database
from bot.store.runs import Run
from bot.tasks import Tasks

# When many runs end together they take turns at these, since each holds far more memory than waiting does.
MAX_LAYOUTS = 64
MAX_UPLOADS = 16


@dataclass(slots=True)
class Live:
    """A run that this process is working on. All of it can be lost: the row holds what matters."""

    run: Run
    steps: dict[str, Step] = field(default_factory=dict)
    hidden: bool = False  # Its steps may no longer be shown where its progress message is.
    stop_by: str | None = None
    stopping: asyncio.Timeout | None = None  # Set while the agent is being followed.
    opening: asyncio.Task[None] | None = None
    status_at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True, slots=True)
class Bot:
    settings: Settings
    database: Database
    slack: Slack
    directory: Directory
    outbox: Outbox
    controls: Controls
    access: Access
    sign_ins: SignIns | None
    identities: Identities
    agents: dict[str, Agent]
    evidence: Evidence
    files: ResultFiles
    engine: Engine
    replica: Replica
    tasks: Tasks = field(default_factory=Tasks)
    live: dict[int, Live] = field(default_factory=dict)
    settling: set[int] = field(default_factory=set)
    layouts: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_LAYOUTS))
    uploads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_UPLOADS))

    async def admitted(self, run_id: int) -> Run:
        """Wait briefly for a run to be given its thread, or refused, and give it as it then stands."""
        deadline = time.monotonic() + self.settings.timers.dialog_answer
        return await self.wait_for(
            run_id, lambda run: run.place or run.outcome or time.monotonic() > deadline
        )

    async def wait_for(self, run_id: int, is_ready: Callable[[Run], object]) -> Run:
        """Wait for a change to a run, which another replica may make."""
        pause = self.settings.timers.row_poll
        while True:
            run = await self.database.read(runs.get, run_id)
            if run is None:
                raise LookupError(f"run {run_id} is gone")
            if is_ready(run):
                return run
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, self.settings.timers.tick)
