"""A person with a watch, and the passing of time for it."""

import time

from bot.sandbox.databricks import Answer, Query, cite
from tests.helpers.steps import home
from tests.helpers.waiting import eventually
from tests.helpers.world import showing

REGIONS = {"region": "STRING", "orders": "BIGINT"}
BELOW_500 = {"Row": "West", "Threshold": "500"}


def orders(west=1_200, east=700):
    return [["West", west], ["East", east]]


class Watcher:
    def __init__(self, world, query=None, *others, **person):
        self.world, self.query = world, query or Query("Orders by region", REGIONS, orders())
        self.owner, self.colleague = world.person("Owner", **person), world.person("Colleague")
        self.channel = world.channel(self.owner, self.colleague, *others)
        self.report = None

    async def ask(self, *others, where=None, answered_in=None):
        word = self.world.script(*others, self.query, Answer(f"They are in. {cite(self.query)}"))
        asked = await self.owner.mention(where or self.channel, word)
        self.report = await self.world.sees(self.owner, answered_in or asked, "They are in.")
        await self.world.settled(self.report)
        return self.report

    async def shows(self, text, person=None):
        person = person or self.owner
        return await self.world.slack.until(
            lambda: person.dialog if person.dialog and text in person.dialog.text else None
        )

    async def open(self):
        await self.world.opens(self.owner, self.report or await self.ask(), "Watch")
        return await self.shows("Repeat")

    async def choose(self, field, value):
        dialog = self.owner.dialog
        before = len(dialog.versions)
        await self.owner.choose(dialog, field, value)
        await self.world.slack.until(lambda: len(dialog.versions) > before)
        return dialog

    async def save(self, fields):
        await self.owner.submit(fields)
        assert self.owner.dialog.title == "Watching", (self.owner.dialog.errors, self.owner.dialog.text)
        return self.owner.dialogs.pop()

    async def watch(self, fields=BELOW_500):
        await self.open()
        await self.save(fields)
        return self

    def runs(self):
        query = """SELECT state FROM gb_runs WHERE "user" = :user AND kind IN ('watch', 'watch_now')"""
        return [state for (state,) in self.world.sql(query, user=self.owner.id)]

    async def looked(self, count):
        await eventually(lambda: self.runs() == ["done"] * count, 40)

    async def look(self, rows=None):
        """Move the data, press Look now, and wait for the look's end."""
        self.query.rows, before = self.query.rows if rows is None else rows, len(self.runs())
        await self.owner.click(await home(self.world, self.owner, "Look now"), "Look now")
        await self.looked(before + 1)

    def make_due(self, at=None):
        """Stand in for the passing of time. Each turn needs a minute of its own."""
        change = 'UPDATE gb_watches SET next_at = :at WHERE "user" = :user AND next_at IS NOT NULL'
        self.world.sql(change, at=at or time.time() - 120 * (len(self.runs()) + 1), user=self.owner.id)

    async def tick(self, rows=None, at=None):
        self.query.rows, before = self.query.rows if rows is None else rows, len(self.runs())
        self.make_due(at)
        await self.looked(before + 1)

    def alerts(self, where=None):
        return [m for m in showing(self.owner, where or self.channel, "The rule") if m.root is m]

    def told(self, text):
        return showing(self.owner, self.owner.dm_channel, text)
