"""A seeded, bounded chaos test on loopback. docs/reliability.md has its method and its figures."""

import argparse
import asyncio
import contextlib
import math
import random
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import astuple, dataclass, field

from benchmarks.rig import in_lanes
from benchmarks.soak_scenes import SCENES, Scene
from bot.sandbox.databricks import Answer, Chart, Query, Sleep, Thought
from bot.sandbox.slack import Message, Timing
from tests.helpers.postgres import Postgres
from tests.helpers.world import World

FAULT_RATE = 0.05
REPEAT_RATE = DROP_RATE = 0.1
PEOPLE = 60  # More than the bot takes at once, so that some questions wait.
MAX_RUNS = 48
QUESTIONS_PER_ROUND = 100  # For so many questions, there is one scene of each other kind.
FILLER = " ".join(["Orders rose in every region."] * 240)  # Two of these do not fit in one message.
MARK = re.compile(r"mark(\d+)part(\d+)")
PROGRESS = re.compile(r"Answered in|No answer after|Stopped after")
TIMERS = {
    "slack_retry": 0.1,
    "read_back": 0.5,
    "progress_interval": 1,
    "databricks_retry": 0.2,
    "agent_poll": 0.2,
    "agent_poll_max": 1,
    "heartbeat": 1,
    "replica_expiry": 8,
    "tick": 0.5,
    "schedule_tick": 1,
    "sweep": 2,
    "socket_ping": 2,
}


@dataclass
class Question:
    number: int
    parts: int
    has_file: bool
    has_chart: bool
    seconds: float

    @property
    def text(self):
        return f"question{self.number}x"

    @property
    def steps(self):
        rows = [["West", 7], ["East", 9]]
        query = Query(f"rows{self.number}x", {"region": "STRING", "orders": "BIGINT"}, rows)
        queries = [query] if self.has_file else []
        charts = [Chart("Orders", query)] if self.has_chart else []
        filler = FILLER if self.parts > 1 else "Orders rose."
        prose = "\n\n".join(f"mark{self.number}part{part} {filler}" for part in range(self.parts))
        return Thought("Counting."), Sleep(self.seconds), *queries, *charts, Answer(prose, *queries, *charts)


@dataclass
class Thread:
    questions: list[Question]
    root: Message | None = None


@dataclass
class Counts:
    """Questions and scenes whose answer met each fate. One that was never asked counts as lost."""

    lost: int = 0
    doubled: int = 0
    out_of_order: int = 0
    left_spinning: int = 0

    def __bool__(self):
        return any(astuple(self))


@dataclass
class Result:
    threads: list[Thread]
    scenes: list[Scene]
    counts: Counts
    notes: dict[str, int] = field(default_factory=dict)

    @property
    def passed(self):
        return not (self.counts or self.notes["follow-ups asked twice"])


def plan(dice, questions):
    """Divide the questions among threads of one to three."""
    threads, number = [], 0
    while number < questions:
        threads.append(Thread([]))
        for _ in range(min(dice.choice((1, 1, 2, 3)), questions - number)):
            has_file = dice.random() < 0.3
            has_chart = has_file and dice.random() < 0.2
            question = Question(number, dice.choice((1, 1, 1, 3)), has_file, has_chart, dice.uniform(0, 1))
            threads[-1].questions.append(question)
            number += 1
    return threads


def count(threads, scenes=()):
    """Judge by what stands in Slack, as a person would find it."""
    counts = Counts()
    for scene in scenes:
        copies, times = list(map(len, scene.expected())), [message.ts for message in scene.in_order()]
        counts.lost += min(copies) == 0
        counts.doubled += max(copies) > 1
        counts.out_of_order += times != sorted(times)
        counts.left_spinning += bool(scene.spinning())
    for thread in threads:
        replies = thread.root.answers if thread.root else []
        marks = [(int(number), int(part)) for reply in replies for number, part in MARK.findall(reply.text)]
        seen = Counter(marks)
        files = Counter(file.title for reply in replies for file in reply.files)
        for question in thread.questions:
            copies = [seen[question.number, part] for part in range(question.parts)]
            copies += [files[f"rows{question.number}x"]] if question.has_file else []
            counts.lost += min(copies) == 0
            counts.doubled += max(copies) > 1
        firsts = list(seen)
        counts.out_of_order += len(
            {mark[0] for at, mark in enumerate(firsts) if mark < max(firsts[: at + 1])}
        )
        spinning = sum("Stop" in reply.buttons for reply in replies)
        settled = sum(bool(PROGRESS.search(reply.text)) for reply in replies)
        counts.doubled += max(0, spinning + settled - len(thread.questions))
        session = thread.root and thread.root.session
        counts.left_spinning += spinning or bool(session and session.status == "processing")
    return counts


class Soak:
    def __init__(self, world, *, questions, kills, seed, patience):
        self.world, self.patience = world, patience
        self.dice = random.Random(seed)
        self.threads = plan(self.dice, questions)
        self.kill_at = sorted(self.dice.randrange(1, questions) for _ in range(kills))
        self.scenes = [scene(world) for scene in SCENES * math.ceil(questions / QUESTIONS_PER_ROUND)]
        self.scene_at = sorted(self.dice.randrange(1, questions) for _ in self.scenes)
        self.asked = self.killed = 0
        self.seed = seed

    async def run(self):
        await in_lanes(3, (scene.set_up() for scene in self.scenes))
        slack, databricks, began = self.world.slack, self.world.databricks, time.monotonic()
        chances = dict.fromkeys(("rate_limit", "server_error", "lose_reply"), FAULT_RATE)
        slack.faults.randomly(self.seed, **chances, repeat_event=REPEAT_RATE)
        chances = dict.fromkeys(("throttle", "error", "lose"), FAULT_RATE)
        databricks.faults.randomize(self.seed, **chances, drop=DROP_RATE)
        waiting = iter(self.threads)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self.patience * 3 + sum(len(t.questions) for t in self.threads)):
                people = (self._person(n, waiting) for n in range(PEOPLE))
                await asyncio.gather(self._kill(), self._set_off_scenes(), *people)
                await self._wait_for_quiet()
        counts = count(self.threads, self.scenes)
        return Result(self.threads, self.scenes, counts, self._notes(time.monotonic() - began))

    async def _person(self, number, waiting):
        slack, person = self.world.slack, self.world.person()
        place = person.dm_channel if number % 3 == 0 else self.world.channel(person)
        for thread in waiting:
            for question in thread.questions:
                self.world.databricks.script(question.text, *question.steps)
                message = await person.mention(thread.root or place, question.text)
                thread.root = message.root
                self.asked += 1
                # A follow-up comes while the question before it runs, but cannot overtake its event.
                while not any(delivery.acked for delivery in message.deliveries):
                    await asyncio.sleep(0.1)
            with contextlib.suppress(AssertionError):  # What never came is counted at the end.
                await slack.until(lambda t=thread: not count([t]).lost, self.patience, thread=thread.root)

    async def _kill(self):
        for moment in self.kill_at:
            await self._until_asked(moment)
            await self.dice.choice(self.world.bots).restart()
            self.killed += 1

    async def _set_off_scenes(self):
        async def set_off(scene, moment):
            await self._until_asked(moment)
            await scene.set_off()

        await asyncio.gather(*map(set_off, self.scenes, self.scene_at))

    async def _until_asked(self, moment):
        while self.asked < moment:
            await asyncio.sleep(0.05)
        await asyncio.sleep(self.dice.random())

    async def _wait_for_quiet(self):
        """Wait for the last edits, and then for long enough that a late double would show."""
        slack, best, end = self.world.slack, math.inf, math.inf

        def sends():
            return len(slack.calls_to("chat.postMessage")) + len(slack.calls_to("files.info"))

        while time.monotonic() < end:
            before = sends()
            await asyncio.sleep(2 * TIMERS["sweep"])
            counts = count(self.threads, self.scenes)
            pending = counts.lost + counts.left_spinning
            if not pending and sends() == before:
                return
            if pending < best:  # Each 429 stops its method for a second, so the last edits take minutes.
                best, end = pending, time.monotonic() + self.patience

    def _notes(self, seconds):
        slack, databricks = self.world.slack, self.world.databricks
        errors = Counter(call.error for call in slack.calls)
        numbers = (re.findall(r"question(\d+)x", asked.text) for asked in databricks.questions)
        sends = Counter(int(found[-1]) for found in numbers if found)
        again = [[sends[question.number] > 1 for question in thread.questions] for thread in self.threads]
        return {
            "questions": self.asked,
            **Counter(scene.name for scene in self.scenes),
            "kills": self.killed,
            "seconds": round(seconds),
            "Slack calls": len(slack.calls),
            "Slack 429": errors["ratelimited"],
            "Slack 5xx": sum(errors[f"http_{status}"] for status in (500, 502, 503)),
            "Slack replies lost": errors["hung_up"],
            "Databricks 429": databricks.faults.injected["throttle"],
            "Databricks 5xx": databricks.faults.injected["error"],
            "Databricks replies lost": databricks.faults.injected["lose"],
            "streams dropped": databricks.faults.injected["drop"],
            "first questions asked again": sum(thread[0] for thread in again),
            "follow-ups asked twice": sum(sum(thread[1:]) for thread in again),
        }


async def soak(folder, database_url=None, *, questions, kills, seed=1, patience=120):
    """Run on SQLite, or given a PostgreSQL database on three replicas."""
    replicas = 3 if database_url else 1
    async with World(folder, timing=Timing(retries=(0, *[2] * 60))) as world:
        world.errors_expected = True  # Slack's SDK logs each failed attempt to connect as one.
        for number in range(replicas):
            (own := world.folder / f"tmp-{number}").mkdir()
            world.add_bot(
                timers=TIMERS,
                TMPDIR=own,
                GENIEBOT_DATABASE_URL=database_url,
                GENIEBOT_MAX_RUNS=MAX_RUNS // replicas,
                GENIEBOT_DAILY_LIMIT=questions,
            )
        await asyncio.gather(*(bot.start() for bot in world.bots))
        return await Soak(world, questions=questions, kills=kills, seed=seed, patience=patience).run()


async def main(setups, **options):
    passed = True
    for setup in setups:
        async with contextlib.AsyncExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="geniebot-soak-"))
            server = await stack.enter_async_context(Postgres()) if setup == "replicas" else None
            result = await soak(folder, server and await server.database(), **options)
            print(f"{setup}, seed {options['seed']}")
            for name, value in (vars(result.counts) | result.notes).items():
                print(f"  {name.replace('_', ' '):<28}{value:>8,}", flush=True)
            for thread in [thread for thread in result.threads if thread.root and count([thread])][:5]:
                print(count([thread]), thread.root.session, thread.root, *thread.root.replies, sep="\n  ")
            for scene in [scene for scene in result.scenes if count([], [scene])][:5]:
                print(scene.name, count([], [scene]), *scene.channel.log.values(), sep="\n  ")
            if not result.passed:
                passed = False
                print(f"The bots' logs are in {shutil.copytree(folder, f'{folder}-failed')}")
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("sqlite", "replicas"))
    parser.add_argument("--questions", type=int, default=2_000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    given = vars(parser.parse_args())
    if given["questions"] < 2:
        parser.error("--questions should be 2 or more")
    only = given.pop("only")
    sys.exit(not asyncio.run(main([only] if only else ["sqlite", "replicas"], **given)))
