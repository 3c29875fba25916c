"""Questions whose answers carry a marked value, and the steps of a sign-in."""

import re

import aiohttp

from bot.sandbox.databricks import Answer, Chart, Query, Thought, cite
from tests.helpers.world import files_in, marker, showing

REPORT = "The finding is"
LINK = "Sign in to Databricks"
_turns = {}


def _word_of(asked):
    """Find the question's own word, which comes after those of any quoted questions."""
    return re.findall(r"ask-q\d+x", asked.text)[-1]


class Secret:
    """A scripted turn with `value` in its reasoning, title, SQL, rows and prose. `pause` holds it midway."""

    def __init__(self, world, *pause, chart=False):
        self.world, self.value = world, f"secret-{marker()}"
        columns, rows = {"name": "STRING", "total": "BIGINT"}, [[self.value, 7]]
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


async def told(world, person, text):
    """Wait until a text is somewhere on a person's screen, and clear it from their notices."""

    def find():
        places = [*person.ephemerals, *person.sees(person.dm_channel), *filter(None, [person.dialog])]
        return next((each for each in reversed(places) if text in each.text), None)

    found = await world.slack.until(find)
    if found in person.ephemerals:
        person.ephemerals.remove(found)
    return found


async def command(world, person, channel, line, reply):
    await person.command(channel, f"/genie {line}")
    return await told(world, person, reply)


async def set_mode(world, channel, mode):
    admin = world.person("Admin", "admin")
    await world.slack.join(channel, admin)
    reply = {"default": "only if everyone", "off": "I am off"}.get(mode, f"This channel is {mode}")
    await command(world, admin, channel, f"channel {mode}", reply)
    return admin


async def opens(world, person, message, button):
    person.dialogs.clear()
    await person.click(message, button)
    return await world.slack.until(lambda: person.dialog)


def run_id(report):
    return next(control.value for control in report.controls if control.label == "Good answer").split(":")[0]


async def sign_in_link(world, person, number=1):
    await world.slack.until(lambda: len(showing(person, person.dm_channel, LINK)) >= number)
    message = showing(person, person.dm_channel, LINK)[number - 1]
    return next(control.element["url"] for control in message.controls if control.label == LINK)


async def visit(url):
    async with aiohttp.request("GET", url) as response:
        return response.status, await response.text()


async def sign_in(world, person, **grants):
    """Give a person a Databricks account, and sign them in to it."""
    account = world.databricks.add_account(person.email, **grants)
    earlier = len(showing(person, person.dm_channel, LINK))
    await person.command(person.dm_channel, "/genie login")
    link = await sign_in_link(world, person, earlier + 1)
    status, page = await visit(world.databricks.oauth.consent(link, account))
    assert status == 200, page
    return account
