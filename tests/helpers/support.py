"""What the reliability tests ask, and how they judge an answer."""

import asyncio
import json
import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from bot.sandbox.databricks import Answer, Pause, Thought
from bot.sandbox.slack import Message, Person
from tests.helpers.world import World, marker

CHECKOUT = Path(__file__).parents[2]
FILLER = " ".join(["Orders rose in every region."] * 240)  # Two of these do not fit in one message.


def prose(word, parts=1):
    return "\n\n".join(
        f"{word}part{part} {FILLER if parts > 1 else 'is the answer.'}" for part in range(parts)
    )


def holding(text):
    """Aim a fault at the Slack calls that hold this text."""
    return lambda arguments: text in json.dumps(arguments)


@dataclass
class Case:
    world: World
    word: str
    parts: int
    person: Person
    pause: Pause | None = None
    message: Message | None = None

    @property
    def replies(self):
        return [reply for reply in self.message.root.replies if reply.from_bot]

    @property
    def sends(self):
        return self.world.databricks.asked(f"{self.word}?")

    @property
    def parts_shown(self):
        return [int(n) for reply in self.replies for n in re.findall(rf"{self.word}part(\d+)", reply.text)]

    async def ask(self, where=None):
        self.message = await self.person.mention(where or self.world.channel(self.person), f"{self.word}?")
        return self

    async def shows(self, text, timeout=30):
        return await self.world.sees(self.person, self.message, text, timeout)

    async def answered(self, timeout=30):
        """Wait for the end, and check that each part came once and in order, and that nothing spins."""
        await self.shows(f"{self.word}part{self.parts - 1}", timeout)
        await self.world.settled(self.message, timeout)
        await self.world.slack.until(lambda: getattr(self.message.root.session, "status", "") != "processing")
        assert self.parts_shown == list(range(self.parts))
        questions = [m for m in [self.message.root, *self.message.root.replies] if not m.from_bot]
        assert sum("Answered in" in reply.text for reply in self.replies) <= len(questions)


def case(world, *steps, parts=1, chunks=(), person=None):
    word = marker()
    world.databricks.script(f"{word}?", *steps, Answer(prose(word, parts), *chunks))
    return Case(world, word, parts, person or world.person())


async def under_way(world, *, where=None, **options):
    """Ask, and return once the stream is open and shown. The run goes on at `pause.release()`."""
    pause = Pause()
    asked = await case(world, Thought(thought := f"Counting {marker()}"), pause, **options).ask(where)
    asked.pause = pause
    await asked.shows(thought)
    return asked


async def eventually(predicate, timeout=30):
    """Wait for something outside the stand-ins. The predicate may block or be a coroutine function."""
    end = time.monotonic() + timeout
    while not (result := await predicate() if asyncio.iscoroutinefunction(predicate) else predicate()):
        assert time.monotonic() < end, "It never came about."
        await asyncio.sleep(0.05)
    return result


async def refusal(bot):
    """Start a bot that should stop at once, and give what it said."""
    await bot.spawn()
    assert await asyncio.wait_for(bot.process.wait(), 60) == 1
    return bot.log


def connect(url):
    return sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)


def execute(url, statement):
    with connect(url).begin() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else []


def next_release(folder):
    """Copy the code and add a migration. The result goes in PYTHONPATH."""
    release = folder / "next-release"
    for name in ("bot", "migrations"):
        shutil.copytree(CHECKOUT / name, release / name)
    shutil.copy(CHECKOUT / "manifest.yml", release)
    versions = release / "migrations" / "versions"
    latest = max(path.name.partition("_")[0] for path in versions.glob("*.py"))
    (versions / "9999_later.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9999', '{latest}'\n"
        "def upgrade():\n    op.execute('ALTER TABLE gb_runs ADD COLUMN later TEXT')\n"
    )
    return str(release)
