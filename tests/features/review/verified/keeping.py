"""A question that is asked, verified and kept."""

from bot.sandbox.databricks import Answer, Query, cite
from tests.helpers.questions import CLOSING
from tests.helpers.steps import home, published
from tests.helpers.world import marker

STORED = "run without AI"
CONSENT = "would like to keep"
COLUMNS = {"region": "STRING", "revenue": "DECIMAL(18,2)"}


class Kept:
    """`in_sql` is a marked value in its SQL, and `in_rows` one in its rows."""

    def __init__(self, team, where="1 = 1"):
        self.team, self.world, self.word = team, team.world, marker()
        self.in_sql, self.in_rows = f"sql-{marker()}", f"row-{marker()}"
        self.question = f"What is the revenue of {self.word}?"
        sql = f"SELECT region, revenue FROM sales WHERE name = '{self.in_sql}' AND {where}"
        self.query = Query("Revenue", COLUMNS, [[self.in_rows, "1200.46"], ["East", "70.25"]], sql)
        self.answers_with(self.query)

    def answers_with(self, *queries, first=()):
        text = f"Genie’s answer. {' '.join(map(cite, queries))}"
        self.world.databricks.script(self.word, *first, *queries, Answer(text, *queries))

    def another_query(self, rows, columns=COLUMNS, **options):
        return Query("Another", columns, rows, f"SELECT * FROM other_{marker()}", **options)

    @property
    def asked(self):
        return self.world.databricks.asked(self.word)

    async def ask_genie(self, where=None, option=""):
        asker = self.team.asker
        question = await asker.mention(where or self.team.channel, f"{option} {self.question}")
        self.report = await self.world.sees(asker, question, CLOSING)
        await self.team.quiet()
        return self

    async def verify(self, message=None, owner=None, **fields):
        await self.world.opens(owner := owner or self.team.owner, message or self.report, "Verify")
        await owner.submit(fields)
        assert "Verified by" in owner.dialogs.pop().text
        await self.team.quiet()
        return self

    async def keep(self):
        """Keep it in whichever way the bot's identity allows."""
        team = self.team
        if "GENIEBOT_SECRET_KEY" not in self.world.bot.env:
            return await (await self.ask_genie()).verify()
        await self.ask_genie(team.asker.dm_channel)
        await self.verify(await team.ask_expert(self.report))
        await team.asker.click(await self.world.told(team.asker, CONSENT), "Keep it")
        await self.world.told(team.asker, "a verified question now")
        return self

    async def answer_to(self, person, words=None, shows=STORED):
        question = await person.dm(words or self.question)
        answer = await self.world.sees(person, question, shows)
        await self.team.quiet()
        return answer

    async def is_listed_for(self, person):
        return f"{self.word}?”" in (await published(self.world, person, person.open_home())).text


async def press_on_home(world, person, label):
    """Press the first button of that name, which is the newest question's."""
    await home(world, person, label)
    person.dialogs.clear()
    await person.click(person.home, label)
    return await world.dialog(person)


def retire_all(world):
    world.sql("DELETE FROM gb_verified")


def stored_text(world):
    tables = world.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
    return repr([world.sql(f'SELECT * FROM "{name}"') for (name,) in tables])
