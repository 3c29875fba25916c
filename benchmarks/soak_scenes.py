"""The soak's other kinds of run. Each scene is set up before the faults begin, and is set off among them.

Slack never resends a click, so a scene is set off by a message or by the clock.
"""

from bot.sandbox.databricks import Answer, Query, Sleep, cite
from tests.features.schedules.support import scheduled
from tests.helpers.steps import make_due
from tests.helpers.watches import REGIONS, Watcher, orders
from tests.helpers.world import marker

WITHOUT_AI = "run without AI"


class Scene:
    name = ""

    def __init__(self, world):
        self.world, self.mark = world, marker()

    async def set_up(self):
        self.asker, self.owner = self.world.person(), self.world.person("Owner", "admin")
        self.channel = self.world.channel(self.asker, self.owner)

    async def set_off(self):
        raise NotImplementedError

    def expected(self):
        """Give, for each message that should stand once, the messages that do stand for it."""
        raise NotImplementedError

    def in_order(self):
        """Give the messages that should stand in this order."""
        return []

    def showing(self, *texts, where=None):
        standing = (m for m in (where or self.channel).log.values() if m.from_bot and not m.deleted)
        return [message for message in standing if all(text in message.text for text in texts)]

    def spinning(self):
        standing = [message for message in self.channel.log.values() if not message.deleted]
        return [
            message
            for message in standing
            if "Stop" in message.buttons or (message.session and message.session.status == "processing")
        ]

    async def ask_for_report(self):
        word = marker()
        self.query = Query("Orders", REGIONS, orders(), f"SELECT region, orders FROM sales_{word}")
        self.world.databricks.script(word, self.query, Answer(f"They are in. {cite(self.query)}"))
        self.question = f"What are the orders of {word}?"
        asked = await self.asker.mention(self.channel, self.question)
        self.report = await self.world.sees(self.asker, asked, "They are in.")
        await self.world.settled(asked)


class Refresh(Scene):
    name = "refreshes"

    async def set_up(self):
        await super().set_up()
        await self.ask_for_report()

    async def set_off(self):
        self.query.rows = [*orders(), [self.mark, 44]]
        await self.asker.mention(self.report, "refresh")

    def expected(self):
        return [self.showing(self.mark, WITHOUT_AI)]


class Watch(Scene):
    name = "watches"

    async def set_up(self):
        query = Query("Orders by region", REGIONS, orders(), f"SELECT region, orders FROM sales_{self.mark}")
        self.watcher = await Watcher(self.world, query).watch()
        self.channel = self.watcher.channel

    async def set_off(self):
        self.watcher.query.rows = orders(west=432)
        self.watcher.make_due()

    def expected(self):
        return [[m for m in self.showing("The rule") if not m.parent], self.showing(WITHOUT_AI)]


class File(Scene):
    """The agent gives the marked answer only to a question that holds the file's text."""

    name = "questions with a file"

    async def set_off(self):
        account = self.world.script(Sleep(0.5), Answer(f"It is {self.mark}."))
        files = {"accounts.csv": f"account\n{account}\n".encode()}
        await self.asker.mention(self.channel, "Revenue for these?", files=files)

    def expected(self):
        return [self.showing(self.mark, "accounts.csv")]


class Digest(Scene):
    name = "digests"

    async def set_up(self):
        self.headlines = [f"Store {marker()} is open." for _ in range(3)]
        # The later questions end first, and their reports must still come later.
        words = [self.world.script(Sleep(1 - n / 2), Answer(text)) for n, text in enumerate(self.headlines)]
        self.asker, self.channel = await scheduled(self.world, *words)

    async def set_off(self):
        make_due(self.world, self.asker)

    def expected(self):
        reports = [[message for message in self.showing(text) if message.parent] for text in self.headlines]
        return [[m for m in self.showing("scheduled question") if not m.parent], *reports]

    def in_order(self):
        return [copies[0] for copies in self.expected() if copies]


class Correction(Scene):
    name = "corrections"

    async def set_up(self):
        await super().set_up()
        await self.ask_for_report()

    async def set_off(self):
        await self.owner.mention(self.report, f"correct: it must exclude {self.mark}")

    def expected(self):
        told = self.showing(self.mark, where=self.asker.dm_channel)
        return [self.showing("Corrected by", self.mark), told]


class Verified(Scene):
    name = "verified questions"

    async def set_up(self):
        await super().set_up()
        await self.ask_for_report()
        await self.world.opens(self.owner, self.report, "Verify")
        await self.owner.submit()
        await self.world.sees(self.asker, self.report.root, "Verified by")

    async def set_off(self):
        self.query.rows = [*orders(), [self.mark, 44]]
        await self.asker.mention(self.channel, self.question)

    def expected(self):
        return [self.showing(self.mark, WITHOUT_AI, "Verified by")]


SCENES = (Refresh, Watch, File, Digest, Correction, Verified)
