"""Bots between the two stand-ins, and ways to wait for what a person sees."""

import csv
import io
import itertools
import json
import os
from pathlib import Path

import yaml

from bot.resources import find
from bot.sandbox.databricks import FakeDatabricks
from bot.sandbox.slack import FakeSlack, Timing
from tests.helpers.database import sql
from tests.helpers.process import CHECKOUT, BotProcess, free_port

QUICK = {
    "databricks_retry": 0.05,
    "databricks_retry_max": 0.5,
    "agent_poll": 0.05,
    "agent_poll_max": 0.3,
    "chat_poll_max": 0.1,
    "progress_interval": 0.05,
    "edit_spacing": 0,
    "post_spacing": 0,
    "slack_minute": 0,
    "slack_retry": 0.05,
    "read_back": 0.1,
    "image_retry": 0.1,
    "tick": 0.1,
    "fetch_anyway": 0.1,
    "sweep": 0.5,
    "database_retry": 0.2,
    "row_poll": 0.02,
    "remark_wait": 10,  # Longer than usual, so that a busy machine does not move a warning into a reply.
    "audience_wait": 10,  # Likewise, so that it does not put off the choice between channel and DM.
    "quick_listing": 10,
}
_markers = itertools.count(10_000)  # So that none reads as a year.


def marker():
    """Make a word that ties a question to its script, and is part of no other."""
    return f"q{next(_markers)}x"


class World:
    """A workspace, a Databricks and any number of bots. Leaving it fails if a bot logged an error."""

    def __init__(self, folder, **slack_options):
        self.folder = Path(folder)
        manifest = yaml.safe_load(find("manifest.yml").read_text())
        self.slack = FakeSlack(manifest, **({"timing": Timing(retries=(0, 1, 3, 10))} | slack_options))
        self.databricks = FakeDatabricks()
        self.bots = []
        self.errors_expected = False

    async def __aenter__(self):
        await self.slack.start()
        await self.databricks.start()
        return self

    async def __aexit__(self, failure, *_):
        for bot in self.bots:
            await bot.stop()
        await self.slack.stop()
        await self.databricks.stop()
        errors = [line for bot in self.bots for line in bot.errors]
        assert self.errors_expected or not errors, "\n".join(errors)

    @property
    def bot(self):
        return self.bots[0]

    def add_bot(self, auth="pat", *, timers=None, config=None, http=False, **settings):
        """Set a bot up without starting it. `config` is the text of a TOML file; None unsets a setting."""
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        if http:
            self.slack.use_http(*self.slack.sender.urls, f"{url}/slack/events")
        env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(CHECKOUT),
            "TMPDIR": str(self.folder),
            "GENIEBOT_PORT": str(port),
            "GENIEBOT_ALLOW": "everyone",
            "GENIEBOT_TIMERS": json.dumps(QUICK | (timers or {})),
            **self.slack.env(),
            **self.databricks.env(auth, public_url=url),
        }
        if auth == "personal":
            env["GENIEBOT_SECRET_KEY"] = "a secret key that is long enough to be taken"
        if config:
            (self.folder / "agents.toml").write_text(config)
            env |= {"GENIEBOT_CONFIG": "agents.toml", "GENIE_AGENT_ID": None}
        env = {name: str(value) for name, value in (env | settings).items() if value is not None}
        self.bots.append(BotProcess(self.folder, env))
        return self.bots[-1]

    async def start_bot(self, *arguments, **options):
        return await self.add_bot(*arguments, **options).start()

    def sql(self, statement, **values):
        return sql(self.bot.database_url, statement, **values)

    def script(self, *steps):
        """Script a turn, and give the word that a question must contain to get it."""
        self.databricks.script(word := marker(), *steps)
        return word

    def person(self, name="Analyst", role="member", **options):
        return self.slack.add_person(f"{name} {next(_markers)}", role, **options)

    def channel(self, *members, **options):
        return self.slack.add_channel(f"data-{next(_markers)}", members, **options)

    async def sees(self, person, where, text, timeout=20):
        """Wait until a person has a message from the bot with this text, in a channel or a thread."""
        return await self.slack.until(lambda: next(iter(showing(person, where, text)), None), timeout)

    async def told(self, person, text):
        """Wait until a text is somewhere on a person's screen, and clear it from their notices."""

        def find():
            places = [*person.ephemerals, *person.sees(person.dm_channel), *filter(None, [person.dialog])]
            return next((each for each in reversed(places) if text in each.text), None)

        found = await self.slack.until(find)
        if found in person.ephemerals:
            person.ephemerals.remove(found)
        return found

    async def dialog(self, person, title=None):
        """Wait until a person has a dialog open, with this title if one is given."""
        return await self.slack.until(
            lambda: person.dialog if person.dialog and title in (None, person.dialog.title) else None
        )

    async def opens(self, person, message, button):
        """Press a button, and give the dialog that it opens."""
        person.dialogs.clear()
        await press(person, message, button)
        return await self.dialog(person)

    async def settled(self, message, timeout=20):
        """Wait until nothing in a thread is spinning, and give the bot's messages there."""

        def is_still():
            replies = [reply for reply in message.root.replies if reply.from_bot]
            return replies if replies and not any("Stop" in reply.buttons for reply in replies) else None

        return await self.slack.until(is_still, timeout)


OTHER_CHOICES, OTHERS_LEAD = "Other choices…", "For that report, you can also:"


async def press(person, message, label):
    """Press a button, or choose it under More."""
    if label in more(message):
        return await person.choose(message, "more", label)
    if OTHER_CHOICES in more(message) and not any(
        label in each.buttons for each in person.sees(message) if OTHERS_LEAD not in each.text
    ):
        before = len(showing(person, message, OTHERS_LEAD))
        await person.choose(message, "more", OTHER_CHOICES)
        [message] = await person.slack.until(lambda: showing(person, message, OTHERS_LEAD)[before:])
    return await person.click(message, label)


def more(message):
    menus = (control.element for control in message.controls if control.action_id == "more")
    return [option["text"]["text"] for menu in menus for option in menu["options"]]


def showing(person, where, text):
    return [message for message in person.sees(where) if message.from_bot and text in message.text]


def files_in(message):
    return [file for reply in message.root.replies if reply.from_bot for file in reply.files]


def rows_in(file):
    return list(csv.reader(io.StringIO(file.text, newline="")))


def run_id(report):
    return next(control.value for control in report.controls if control.label == "Good answer").split(":")[0]


def holding(text):
    """Aim a fault at the Slack calls that hold this text."""
    return lambda arguments: text in json.dumps(arguments)
