"""Scripted turns at the agent, and the questions that get them."""

import re

from bot.sandbox.databricks import Answer, Chart, Pause, Query, Thought, cite
from tests.helpers.world import files_in, marker

CLOSING = "AI-generated"
REPORT = "The finding is"
FILLER = " ".join(["Orders rose in every region."] * 240)  # Two of these do not fit in one message.
_turns = {}


def regions(title="Orders by region", **options):
    return Query(title, {"region": "STRING", "orders": "BIGINT"}, [["West", 1200], ["East", 7]], **options)


def numbers(count, title="Numbers", **options):
    return Query(title, {"n": "BIGINT"}, [[n] for n in range(count)], **options)


def prose(word, parts=1):
    return "\n\n".join(
        f"{word}part{part} {FILLER if parts > 1 else 'is the answer.'}" for part in range(parts)
    )


class Talk:
    """An analyst and a colleague in a channel, for tests of what one answer holds."""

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
        return await self.world.dialog(person or self.analyst, title)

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


async def answered(world, person, where, question="Revenue?", words="It was 7."):
    """Ask, and give the report once its run has settled."""
    asked = await person.mention(where, f"{question} {world.script(Answer(words))}")
    report = await world.slack.until(lambda: next((m for m in asked.answers if words in m.text), None))
    await world.settled(asked)
    return report


class Question:
    """A question whose answer has numbered parts, to tell whether each is shown once and in order."""

    def __init__(self, world, *steps, parts=1, chunks=(), person=None):
        self.world, self.word, self.parts = world, marker(), parts
        self.person = person or world.person()
        self.message = self.pause = None
        world.databricks.script(f"{self.word}?", *steps, Answer(prose(self.word, parts), *chunks))

    @property
    def replies(self):
        return [reply for reply in self.message.root.replies if reply.from_bot]

    @property
    def asked(self):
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
        # Such a line is left by the first release, and where Slack will not delete progress.
        assert sum("Answered in" in reply.text for reply in self.replies) <= len(questions)


async def under_way(world, *, where=None, **options):
    """Ask, and return once the stream is open and shown. The run goes on at `pause.release()`."""
    pause = Pause()
    question = await Question(world, Thought(thought := f"Counting {marker()}"), pause, **options).ask(where)
    question.pause = pause
    await question.shows(thought)
    return question


def _word_of(asked):
    """Find the question's own word, which comes after those of any quoted questions."""
    return re.findall(r"ask-q\d+x", asked.text)[-1]


class Secret:
    """A scripted turn with `value` in its reasoning, title, SQL, rows and prose. `pause` holds it midway."""

    def __init__(self, world, *pause, chart=False):
        self.world, self.value = world, f"secret-{marker()}"
        columns, rows = {"name": "STRING", "total": "BIGINT"}, [[self.value, 7], ["other", 8]]
        query = Query(f"Rows of {self.value}", columns, rows, f"SELECT '{self.value}'")
        charts = [Chart(f"Chart of {self.value}", query)] if chart else []
        answer = Answer(f"{REPORT} {self.value}. {cite(query)}", query, *charts)
        self.word = f"ask-{marker()}"
        _turns[self.word] = [*pause, Thought(f"Looking at {self.value}."), query, *charts, answer]
        world.databricks.script(self.word, lambda asked: _turns[_word_of(asked)])

    async def reaches(self, person, where):
        """Wait for the report, its file and the end of its progress, and give the report."""
        report = await self.world.sees(person, where, f"{REPORT} {self.value}")
        await self.world.slack.until(lambda: any(self.value in file.text for file in files_in(report)))
        await self.world.settled(report)
        return report

    def was_shown(self, *where):
        return any(self.value in self.world.slack.ever_shown(each) for each in where)

    @property
    def asked(self):
        return [asked for asked in self.world.databricks.asked(self.word) if _word_of(asked) == self.word]
