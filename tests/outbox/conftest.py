import asyncio
import re

import pytest
from sqlalchemy import create_engine

from bot.model import Button, Frame, Place, Prose, Report
from bot.outbox.outbox import Outbox
from bot.store import posts
from bot.store.database import Database
from tests.slack.conftest import analyst, client, directory, fake, sales, timers  # noqa: F401

BUTTONS = (
    Button("Sources", "sources"),
    Button("Export", "export", needs_rows=True),
    Button("Schedule", "schedule"),
)
FRAME = Frame(
    1,
    "sales",
    "shared access",
    1_800_000_000,
    "workspace.example",
    has_sources=True,
    has_votes=True,
    buttons=BUTTONS,
)


def new_database(path):
    engine = create_engine(f"sqlite:///{path}")
    with engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        posts.metadata.create_all(connection, [posts.posts, posts.layouts, posts.uploads])
    return Database(engine)


@pytest.fixture
def database(tmp_path):
    database = new_database(tmp_path / "bot.db")
    yield database
    database.close()


@pytest.fixture
async def restart(client, directory, database, timers):  # noqa: F811
    """Give an outbox that knows only what the database does."""
    made = []

    def restart(database=database):
        made.append(outbox := Outbox(client, directory, database, timers))
        outbox.start()
        return outbox

    yield restart
    for outbox in made:
        await outbox.close()


@pytest.fixture
def outbox(restart):
    return restart()


@pytest.fixture
async def question(analyst, sales):  # noqa: F811
    return await analyst.say(sales, "Revenue?")


@pytest.fixture
def place(question):
    return Place(question.channel.id, question.ts)


def numbered(count):
    """Make a report whose words can be counted off."""
    paragraphs = (" ".join(f"w{n}" for n in range(at, min(at + 50, count))) for at in range(0, count, 50))
    return Report((Prose("\n\n".join(paragraphs)),))


def numbers(messages):
    text = " ".join(" ".join([message.text, *(file.text for file in message.files)]) for message in messages)
    return [int(n) for n in re.findall(r"\bw(\d+)\b", text)]


async def die_at(hold, work):
    """Cut the work off at a held call, as a crash would."""
    task = asyncio.create_task(work)
    await hold.reached()
    task.cancel()
    await asyncio.wait([task])
    hold.drop()
