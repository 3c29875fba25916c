"""An analyst in a channel, and short ways to put questions to the bot there."""

import csv
import io

from bot.sandbox.databricks import Answer, Query
from tests.helpers.world import files_in, marker

CLOSING = "AI-generated"


def regions(title="Orders by region", **options):
    return Query(title, {"region": "STRING", "orders": "BIGINT"}, [["West", 1200], ["East", 7]], **options)


def numbers(count, title="Numbers", **options):
    return Query(title, {"n": "BIGINT"}, [[n] for n in range(count)], **options)


def rows_in(file):
    return list(csv.reader(io.StringIO(file.text, newline="")))


class Talk:
    def __init__(self, world, *others, **channel):
        self.world, self.until = world, world.slack.until
        self.analyst, self.colleague = world.person(), world.person("Colleague")
        self.channel = world.channel(self.analyst, self.colleague, *others, **channel)

    def here(self, arguments):
        """Aim a fault at this channel."""
        return self.channel.id in (arguments.get("channel"), arguments.get("channel_id"))

    def word(self, *steps):
        """Script a turn. With no steps, its answer repeats its word."""
        word = marker()
        self.world.databricks.script(word, *(steps or [Answer(f"Answer to {word}.")]))
        return word

    async def ask(self, *steps, where=None):
        return await self.analyst.mention(where or self.channel, self.word(*steps))

    async def answered(self, *steps, where=None):
        question = await self.ask(*steps, where=where)
        return question, await self.report(question)

    async def report(self, question):
        """Wait for the last message of the report that follows a question."""
        return await self.until(lambda: next((m for m in question.answers if CLOSING in m.text), None))

    async def sees(self, where, text):
        return await self.world.sees(self.analyst, where, text)

    async def files(self, question):
        return await self.until(lambda: files_in(question))

    async def dialog(self, title, person=None):
        person = person or self.analyst
        return await self.until(
            lambda: person.dialog if person.dialog and person.dialog.title == title else None
        )

    async def flush(self, thread):
        """Have a later question answered. A thread's runs go in order, so any earlier one is then over."""
        word = self.word()
        await self.analyst.mention(thread, word)
        await self.sees(thread, f"Answer to {word}.")
        return self.asked(word)

    def asked(self, message):
        """Give the one request that reached the agent for a word, or for a message that ends in one."""
        [asked] = [
            asked
            for asked in self.world.databricks.questions
            if asked.text.endswith(message if isinstance(message, str) else message.text.split()[-1])
        ]
        return asked
