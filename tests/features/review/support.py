"""An asker, a colleague and two owners, and what they do."""

from tests.helpers.questions import CLOSING, Secret
from tests.helpers.steps import sign_in
from tests.helpers.waiting import eventually
from tests.helpers.world import marker, press, showing

REQUEST = "asks an expert"
BUSY_JOBS = "SELECT 1 FROM workflow_status WHERE name = 'job' AND status IN ('ENQUEUED', 'PENDING')"


class Team:
    @classmethod
    async def of(cls, world, *, signs_in=False):
        self = cls()
        self.world, self.until = world, world.slack.until
        self.asker, self.colleague = world.person("Asker"), world.person("Colleague")
        self.owner, self.other_owner = world.person("Dana"), world.person("Lee")
        self.channel = world.channel(self.asker, self.colleague, self.owner, self.other_owner)
        earlier = [world.slack.users[id] for id in world.slack.groups[world.group]]
        await world.slack.change_group(world.group, add=[self.owner, self.other_owner], remove=earlier)
        if signs_in:
            await sign_in(world, self.asker)
        return self

    async def report(self, where=None, **options):
        """Get an answer that holds a marked value, by default in the channel."""
        secret = Secret(self.world, **options)
        question = await self.asker.mention(where or self.channel, secret.word)
        await secret.reaches(self.asker, question)
        return secret, await self.world.sees(self.asker, question, CLOSING)

    async def private_report(self):
        return await self.report(self.asker.dm_channel)

    async def ask_expert(self, report, note=""):
        """Send a request, and give the first owner's DM."""
        await self.world.opens(self.asker, report, "Ask an expert")
        await self.asker.submit({"Note": note} if note else {})
        assert "on its way" in self.asker.dialogs.pop().text
        await self.quiet()
        return self.requests_of(self.owner)[-1]

    def requests_of(self, person):
        return showing(person, person.dm_channel, REQUEST)

    async def verify(self, message, owner=None):
        await self.world.opens(owner := owner or self.owner, message, "Verify")
        await owner.submit()
        assert "Verified by" in owner.dialogs.pop().text
        await self.quiet()

    async def correct(self, message, owner=None, *, words=None, waits=True):
        """Correct a report with marked words, and give them."""
        words = words or f"It must exclude tax-{marker()}"
        await self.world.opens(owner := owner or self.owner, message, "Correct")
        await owner.submit({"Correction": words})
        assert "Corrected by" in owner.dialogs.pop().text
        if waits:
            await self.quiet()
        return words

    async def share(self, report, channel, *, with_sources=True):
        await self.world.opens(self.asker, report, "Share")
        await self.asker.submit({"Channel": channel, "Sources": ["yes"] * with_sources})
        await self.asker.submit()
        copy = await self.world.sees(self.asker, channel, CLOSING)
        await self.quiet()
        return copy

    async def export(self, person, message):
        """Export a report, and give the workbook's message."""

        def workbooks():
            dm = person.sees(person.dm_channel)
            return [each for each in dm if any(file.name.endswith(".xlsx") for file in each.files)]

        before = len(workbooks())
        await press(person, message, "Export")
        [workbook] = await self.until(lambda: workbooks()[before:], 60)
        await self.quiet()
        return workbook

    async def quiet(self):
        """Wait until every run and job is over, so that what has not been sent never will be."""
        schema = "" if self.world.bot.database_url.startswith("sqlite") else "dbos."
        jobs = BUSY_JOBS.replace("workflow_status", f"{schema}workflow_status")
        busy = f"SELECT 1 FROM gb_runs WHERE state != 'done' UNION {jobs}"
        await eventually(lambda: not self.world.sql(busy), 60)

    def ever_saw(self, where, text):
        return text in self.world.slack.ever_shown(where)


def thread_text(message):
    return "\n".join(reply.text for reply in message.root.replies if reply.from_bot)
