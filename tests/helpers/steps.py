"""What people do in several steps: commands, signing in, Home and schedules."""

import time

import aiohttp

from tests.helpers.waiting import eventually
from tests.helpers.world import showing

LINK = "Sign in to Databricks"
TICK = {"schedule_tick": 1}


async def command(world, person, channel, line, reply):
    await person.command(channel, f"/genie {line}")
    return await world.told(person, reply)


async def set_mode(world, channel, mode):
    admin = world.person("Admin", "admin")
    await world.slack.join(channel, admin)
    reply = {"default": "only if everyone", "off": "I am off"}.get(mode, f"This channel is {mode}")
    await command(world, admin, channel, f"channel {mode}", reply)
    return admin


async def sign_in_link(world, person, number=1):
    await world.slack.until(lambda: len(showing(person, person.dm_channel, LINK)) >= number)
    message = showing(person, person.dm_channel, LINK)[number - 1]
    return next(control.element["url"] for control in message.controls if control.label == LINK)


async def visit(url):
    async with aiohttp.request("GET", url) as response:
        return response.status, await response.text()


async def consent(world, link, account):
    return await visit(world.databricks.oauth.consent(link, account))


async def sign_in(world, person, **grants):
    """Give a person a Databricks account, and sign them in to it."""
    account = world.databricks.add_account(person.email, **grants)
    earlier = len(showing(person, person.dm_channel, LINK))
    await person.command(person.dm_channel, "/genie login")
    link = await sign_in_link(world, person, earlier + 1)
    status, page = await consent(world, link, account)
    assert status == 200, page
    return account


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

    async def has_text():
        view = await published(world, person, person.open_home())
        return text in view.text and without not in view.text

    await eventually(has_text, 20)
    return person.home


async def press(world, person, button):
    return await published(world, person, person.click(person.home, button))


async def schedule(world, person, report, question, **fields):
    await world.opens(person, report, "Schedule")
    await person.submit({"Question": question, **fields})
    assert person.dialog.title == "Scheduled", person.dialog
    return person.dialogs.pop()


def make_due(world, *people, at=None):
    """Stand in for the passing of time: make these people's active schedules due at a past moment."""
    for person in people:
        change = 'UPDATE gb_schedules SET next_at = :at WHERE "user" = :user AND next_at IS NOT NULL'
        world.sql(change, at=at or time.time() - 60, user=person.id)


async def ticked(world):
    """Wait until a tick has dealt with all that is due."""
    due = "SELECT id FROM gb_schedules WHERE next_at <= :now"
    await eventually(lambda: not world.sql(due, now=time.time()), 20)


def runs_of(world, person):
    """Count the runs that a person's schedules have started."""
    query = """SELECT id FROM gb_runs WHERE "user" = :user AND source LIKE 'schedule%'"""
    return len(world.sql(query, user=person.id))
