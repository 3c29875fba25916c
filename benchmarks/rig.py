"""The bot between the stand-ins, and questions put to it with their times taken."""

import asyncio
import itertools
import json
import random
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.figures import Figure, timed
from benchmarks.program import GENIEBOT, Program
from benchmarks.workload import Workload
from bot.sandbox.databricks import Asked
from bot.sandbox.databricks.script import Step
from bot.sandbox.slack import Delivery, Message, Person
from tests.helpers.postgres import Postgres
from tests.helpers.world import World

T = TypeVar("T")

ACK_MS = {"sqlite": 10, "postgres": 20}
REQUEST_MS = PROGRESS_MS = CONTROL_MS = 50
REPORT_MS = 25
REST = (0.1, 0.25)  # Seconds between one answer and the next question.
PATIENCE = 90  # Seconds that one thing may take before its scenario counts as broken.
NO_EDIT_BUDGET = {"edit_spacing": 0.0}
# Every question is asked in one channel, several in a second.
NO_PACING = {"post_spacing": 0.0, "slack_minute": 0.0}
REFERENCE = re.compile(r"ref\d+x")


@dataclass(eq=False)
class Turn:
    """One question, from its script to its report."""

    reference: str
    text: str
    steps: list[Step]
    asked: asyncio.Future[Asked] = field(default_factory=asyncio.Future)
    question: Message = field(init=False)

    @property
    def progress(self) -> Message | None:
        """The progress message, also once it has been deleted."""
        return next((m for m in self.question.children if m.from_bot), None)

    @property
    def is_settled(self) -> bool:
        return not any("Stop" in message.buttons for message in self.question.answers)

    def part_with(self, word: str) -> Message | None:
        """Find the message where a mark ends. Slack may divide the relay's long text in the middle of one."""
        mark, so_far = word + self.reference, ""
        for message in self.question.answers:
            if mark in (so_far := so_far[-len(mark) :] + "".join(message.text.split())):
                return message
        return None


@dataclass(frozen=True)
class Times:
    """The seconds that the bot added to one question."""

    ack: float  # A mention is two events, and this is the slower.
    request: float
    progress: float
    report: float  # From the end of the agent's turn to the report's first message.
    whole: float  # And to its last.


class Rig(World):
    """Slack's stand-in has no rate limits here. Times are taken as requests reach the stand-ins."""

    def __init__(
        self,
        folder: str,
        postgres: Postgres | None,
        dice: random.Random,
        *,
        quick: bool,
        profile: Path | None,
    ) -> None:
        super().__init__(folder)
        self.database = "postgres" if postgres else "sqlite"
        self.database_url = ""
        self._postgres = postgres
        self.dice, self.workload, self.quick = dice, Workload(dice), quick
        self.people: list[Person] = []
        self.room = self.channel()
        self.slack_delay = 0.0
        self._profile = profile
        self._serial = itertools.count(1)
        self._unasked: dict[str, Turn] = {}
        self.databricks.script("(ref", self._play)
        self.populate(5)

    def count(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def populate(self, count: int) -> None:
        """Fill the channel up to so many people. Each may have 5 questions unfinished, and 100 a day."""
        self.people += [self.person() for _ in range(count - len(self.people))]
        self.room.members |= {person.id: person for person in self.people}
        self._askers = itertools.cycle(self.people)

    def slow_slack(self, seconds: float) -> None:
        self.slack_delay = seconds
        self.slack.faults.delay("*", seconds)

    async def launch(
        self, timers: dict[str, float] | None = None, *, command: tuple[str, ...] = GENIEBOT, **options: Any
    ) -> float:
        """Start a bot on a new database, with only these timers changed. Give the seconds until ready."""
        file = self.folder / f"bot-{len(self.bots)}.db"
        self.database_url = await self._postgres.database() if self._postgres else f"sqlite:///{file}"
        changed = json.dumps(NO_PACING | (timers or {}))  # In place of the short ones that tests use.
        env = self.add_bot(GENIEBOT_TIMERS=changed, GENIEBOT_DATABASE_URL=self.database_url, **options).env
        self.bots[-1] = Program(self.folder, env, command)
        return await self.boot()

    @property
    def bot(self) -> Program:
        return self.bots[-1]

    async def boot(self) -> float:
        began, over_http = time.monotonic(), bool(self.slack.sender.urls)
        await self.bot.spawn()
        # The socket is the last thing to open, so probing need not slow the start.
        await self.slack.until(
            lambda: over_http or self.slack.connections or self.bot.process.returncode is not None, PATIENCE
        )
        while (await self.bot.get("/readyz"))[0] != 200:
            assert self.bot.process.returncode is None, self.bot.log
            await asyncio.sleep(0.002)
        seconds = time.monotonic() - began
        if self._profile:
            await self.bot.record(Path(f"{self._profile}-{self.bot.process.pid}.txt"))
        return seconds

    async def kill(self) -> None:
        await self.bot.stop()
        await self.slack.until(lambda: not self.slack.connections)

    def prepare(self, **shape: Any) -> Turn:
        """Script a turn, before any clock runs. `shape` is as for `Workload.turn`."""
        reference = f"ref{next(self._serial)}x"
        steps = self.workload.turn(f"Report {reference}", f"End {reference}", **shape)
        turn = self._unasked[reference] = Turn(
            reference, f"{self.workload.words(5, 14)}? ({reference})", steps
        )
        return turn

    def _play(self, asked: Asked) -> list[Step]:
        turn = self._unasked.pop(REFERENCE.findall(asked.text)[-1])  # A question that is asked twice fails.
        turn.asked.set_result(asked)
        return turn.steps

    async def send(self, turn: Turn, *, by: Person | None = None, dm: bool = False, agent: str = "") -> Turn:
        """Ask, and wait until the agent has the question."""
        person, text = by or next(self._askers), f"--agent {agent} {turn.text}" if agent else turn.text
        turn.question = await (person.dm(text) if dm else person.mention(self.room, text))
        await self.in_thread(turn, lambda: turn.question.answers)
        await asyncio.wait_for(turn.asked, PATIENCE)
        return turn

    async def in_thread(self, turn: Turn, predicate: Callable[[], T | None], patience: float = PATIENCE) -> T:
        return await self.slack.until(predicate, patience, thread=turn.question)

    async def answered(self, turn: Turn, patience: float = PATIENCE) -> Turn:
        await self.in_thread(turn, lambda: turn.part_with("End"), patience)
        return turn

    async def ask(self, turn: Turn, **how: Any) -> Times:
        await self.answered(await self.send(turn, **how))
        asked, events = turn.asked.result(), turn.question.deliveries
        sent = min(event.sent_at for event in events)
        return Times(
            ack=max(map(ack_of, events)),
            request=asked.at - sent,
            progress=self.posted_at(turn.progress) - sent,
            report=self.posted_at(turn.part_with("Report")) - asked.finished_at,
            whole=self.posted_at(turn.part_with("End")) - asked.finished_at,
        )

    def posted_at(self, message: Message) -> float:
        """Leave out the stand-in's own checking of the blocks."""
        calls = reversed(self.slack.calls_to("chat.postMessage"))
        return self.slack_delay + next(c.at for c in calls if c.args.get("metadata") == message.metadata)

    async def rest(self) -> None:
        await asyncio.sleep(self.dice.uniform(*REST))

    async def sample(self, count: int, *, size: int = 1, charted: bool = False, **how: Any) -> list[Times]:
        """Ask one question at a time. A report waits for its chart, so such reports are timed apart."""
        taken = []
        for _ in range(count):
            turn = self.prepare(size=size, chart_chance=charted)
            await self.rest()
            taken.append(await self.ask(turn, **how))
        return taken

    async def sample_polled(
        self, count: int, seconds: tuple[float, float], *, size: int = 1, **how: Any
    ) -> list[Times]:
        """Overlap turns that are long enough to end anywhere between two polls."""
        async with asyncio.TaskGroup() as group:
            tasks = []
            for turn in [self.prepare(size=size, seconds=seconds, chart_chance=0) for _ in range(count)]:
                await self.rest()
                tasks.append(group.create_task(self.ask(turn, **how)))
        return [task.result() for task in tasks]

    async def warm_up(self, **how: Any) -> None:
        """Fill the caches, with a question from each of the first five people."""
        for person in self.people[:5]:
            await self.ask(self.prepare(seconds=(0, 0.05)), by=person, **how)

    def against_targets(self, label: str, taken: Sequence[Times], *, factor: int = 1) -> list[Figure]:
        targets = (ACK_MS[self.database], REQUEST_MS, PROGRESS_MS, REPORT_MS)
        return stages(label, taken, [factor * target for target in targets])


def stages(label: str, taken: Sequence[Times], targets: Sequence[float | None] = (None,) * 4) -> list[Figure]:
    names = {
        "ack": "event to ack",
        "request": "event to the request at Databricks",
        "progress": "event to the progress message",
        "report": "last event to the report",
    }
    return [
        timed(f"{label}: {name}", (getattr(times, stage) for times in taken), target)
        for (stage, name), target in zip(names.items(), targets, strict=True)
    ]


def ack_of(delivery: Delivery) -> float:
    assert delivery.seconds is not None and delivery.attempts == 1, "Slack got no ack within 3 s."
    return delivery.seconds


async def in_lanes(lanes: int, work: Iterable[Awaitable[object]]) -> None:
    """Await a generator's items, so many at a time."""

    async def lane() -> None:
        for item in work:
            await item

    async with asyncio.TaskGroup() as group:
        for _ in range(lanes):
            group.create_task(lane())
