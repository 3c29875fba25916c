"""Runs as a release leaves them when it is killed, kept so that later code must finish them.

Record a release with `python -m tests.runs.release NAME`. Never record one again to make a test pass.
"""

import asyncio
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import aiohttp
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from bot.sandbox.databricks import Answer, Pause, Thought
from bot.sandbox.slack import Message
from bot.sandbox.slack.content import Content
from tests.helpers.process import CHECKOUT
from tests.helpers.questions import Question
from tests.helpers.world import World, holding

RELEASES = Path(__file__).parent / "releases"
AGENT = "0123456789abcdef0123456789abcdef"
STAGES = ("admit", "ask", "queued", "deliver", "settle")
STOP = {"type": "button", "action_id": "stop", "text": {"type": "plain_text", "text": "Stop"}}


def set_scene(world):
    """Make the same people, channels and scripts for recording and for replay."""
    slack, databricks = world.slack, world.databricks
    databricks.agent.id = AGENT
    databricks.genie.agents[AGENT] = databricks.agent
    person, cases = slack.add_person("Analyst", id="U0ANALYST01"), {}
    for stage in STAGES:
        parts, pause = 3 if stage == "deliver" else 1, Pause()
        # Headings fill a message by their number, which keeps the recording small.
        filler = "\n\n# Orders" * 30 if parts > 1 else ""
        report = Answer("\n\n".join(f"{stage}part{part}{filler}" for part in range(parts)))
        databricks.script(f"{stage}?", Thought(f"Counting for {stage}"), pause, report)
        cases[stage] = Question(world, parts=parts, person=person)
        cases[stage].word, cases[stage].pause = stage, pause
        slack.add_channel(stage, [person], id=_channel(stage))
    return cases


async def record(world):
    cases, slack = set_scene(world), world.slack
    bot, holds = await world.start_bot(), []
    for stage in ("ask", "deliver", "settle"):
        await cases[stage].ask(slack.channels[_channel(stage)])
        await cases[stage].shows(f"Counting for {stage}")
    holds += [slack.faults.hold("chat.postMessage", after_effect=True, when=holding("deliverpart1"))]
    holds += [slack.faults.hold("chat.update", when=holding("Answered"))]
    holds += [slack.faults.hold("conversations.info", when=holding(_channel("admit")))]
    holds += [slack.faults.hold("chat.postMessage", after_effect=True, when=holding("Waiting"))]
    await cases["admit"].ask(slack.channels[_channel("admit")])
    await cases["queued"].ask(cases["ask"].message)
    for stage in ("deliver", "settle"):
        cases[stage].pause.release()
    await asyncio.gather(*(hold.reached() for hold in holds))
    await bot.stop()
    [turn] = cases["ask"].asked
    messages = [message for channel in slack.channels.values() for message in channel.log.values()]
    return {
        "turn": [turn.conversation, turn.id],
        "slack": [_kept(message) for message in messages],
        **_dump(world.folder / "data" / "geniebot.db"),
    }


async def restore(world, text):
    """Put Slack, Genie and the database as they were, and give the questions."""
    cases, slack = set_scene(world), world.slack
    turn = await _ask_genie(world.databricks, "ask?")
    for old, new in zip(json.loads(text)["turn"], (turn.conversation, turn.id), strict=True):
        text = text.replace(old, new)
    kept = json.loads(text)
    for each in kept["slack"]:
        channel = slack.channels[each["channel"]]
        blocks = [{"type": "actions", "block_id": "stop", "elements": [STOP]}] if each["spins"] else []
        parent, author = channel.log.get(each["thread"]), slack.users[each["author"]]
        message = Message([Content(each["text"], blocks)], channel, each["ts"], author, parent)
        message.metadata = each["metadata"]
        slack.add(message)
        if not message.from_bot:
            cases[each["text"].split()[-1].removesuffix("?")].message = message
    (data := world.folder / "data").mkdir()
    with sa.create_engine(f"sqlite:///{data}/geniebot.db", poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(CHECKOUT / "migrations"))
        command.upgrade(config, kept["revision"])
        for statement in kept["engine"]:
            connection.exec_driver_sql(statement)
        for table, row in kept["rows"]:
            connection.execute(sa.table(table, *map(sa.column, row)).insert(), row)
    return cases


def _channel(stage):
    return f"C0{stage.upper():0<9}"


def _kept(message):
    return {
        "channel": message.channel.id,
        "ts": message.ts,
        "thread": message.parent and message.parent.ts,
        "author": message.author.id,
        "text": message.text.replace("\nOrders", "") if message.from_bot else message.content.fallback,
        "spins": "Stop" in message.buttons,
        "metadata": message.metadata,
    }


def _dump(path):
    """Keep every row, and the engine's schema. Ours comes from the migrations."""
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        objects = database.execute("SELECT * FROM sqlite_master WHERE sql != '' AND name NOT GLOB 'sqlite_*'")
        objects = [each for each in objects if each["name"] != "gb_version"]
        return {
            "revision": database.execute("SELECT * FROM gb_version").fetchone()[0],
            "engine": [
                " ".join(each["sql"].split()) for each in objects if not each["tbl_name"].startswith("gb_")
            ],
            "rows": [
                [table, {name: value for name, value in dict(row).items() if value is not None}]
                for table in [each["name"] for each in objects if each["type"] == "table"]
                for row in database.execute(f"SELECT * FROM {table}")
            ],
        }


async def _ask_genie(databricks, text):
    content = [{"type": "input_text", "text": text}]
    async with aiohttp.request(
        "POST",
        f"{databricks.url}/api/2.0/genie/agents/{AGENT}/responses",
        json={"input": [{"type": "message", "role": "user", "content": content}]},
        headers={"Authorization": f"Bearer {databricks.token}", "Accept": "text/event-stream"},
    ) as reply:
        reply.raise_for_status()
    return databricks.questions[0]


async def main(name):
    with tempfile.TemporaryDirectory() as folder:
        async with World(folder) as world:
            kept = await record(world)

    def lines(value):
        is_long = isinstance(value, list) and len(value) > 2
        return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]" if is_long else json.dumps(value)

    text = ",\n".join(f'"{key}": {lines(value)}' for key, value in kept.items())
    (RELEASES / f"{name}.json").write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
