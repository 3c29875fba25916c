"""Steps on the Home tab and in the Schedule dialog."""

import asyncio
import time

import sqlalchemy as sa

from bot.sandbox.databricks import Answer
from tests.helpers.secrets_kit import opens

TICK = {"schedule_tick": 1}


async def answered(world, person, where, question="Revenue?", words="It was 7."):
    """Ask, and give the report once its run has settled."""
    asked = await person.mention(where, f"{question} {world.script(Answer(words))}")
    report = await world.slack.until(lambda: next((m for m in asked.answers if words in m.text), None))
    await world.settled(asked)
    return report


async def schedule(world, person, report, question, **fields):
    await opens(world, person, report, "Schedule")
    await person.submit({"Question": question, **fields})
    assert person.dialog.title == "Scheduled", person.dialog
    return person.dialogs.pop()


async def published(world, person, act):
    """Do something, and give the Home tab that it leads to."""

    def drawings():
        return sum(len(view.versions) for view in set(person.views) if view.definition["type"] == "home")

    before = drawings()
    await act
    await world.slack.until(lambda: drawings() > before)
    return person.home


async def home(world, person, text="", *, without="\0"):
    """Open the Home tab until it has the text, as counting comes after the last thing that Slack sees."""
    deadline = time.monotonic() + 20
    while (
        text not in (view := await published(world, person, person.open_home())).text or without in view.text
    ):
        assert time.monotonic() < deadline, view.text
        await asyncio.sleep(0.1)
    return view


async def press(world, person, button):
    return await published(world, person, person.click(person.home, button))


async def execute(world, statement, **values):
    url = world.bot.env.get("GENIEBOT_DATABASE_URL", f"sqlite:///{world.folder}/data/geniebot.db")
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)

    def run():
        with engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else []

    return await asyncio.to_thread(run)


async def make_due(world, *people, at=None):
    """Stand in for the passing of time: make these people's active schedules due at a past moment."""
    for person in people:
        change = 'UPDATE gb_schedules SET next_at = :at WHERE "user" = :user AND next_at IS NOT NULL'
        await execute(world, change, at=at or time.time() - 60, user=person.id)


async def ticked(world):
    """Wait until a tick has dealt with all that is due."""
    async with asyncio.timeout(20):
        while await execute(world, "SELECT id FROM gb_schedules WHERE next_at <= :now", now=time.time()):
            await asyncio.sleep(0.05)


async def runs_of(world, person):
    """Count the runs that a person's schedules have started."""
    query = """SELECT id FROM gb_runs WHERE "user" = :user AND source LIKE 'schedule%'"""
    return len(await execute(world, query, user=person.id))
