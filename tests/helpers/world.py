"""The real bot, as its own process, between the two stand-ins."""

import asyncio
import contextlib
import itertools
import json
import os
import signal
import socket
import sys
from pathlib import Path

import aiohttp
import yaml

from bot.resources import find
from bot.sandbox.databricks import FakeDatabricks
from bot.sandbox.slack import FakeSlack, Timing

QUICK = {
    "databricks_retry": 0.05,
    "databricks_retry_max": 0.5,
    "agent_poll": 0.05,
    "agent_poll_max": 0.3,
    "chat_poll_max": 0.1,
    "progress_interval": 0.05,
    "edit_spacing": 0,
    "post_spacing": 0,
    "slack_retry": 0.05,
    "read_back": 0.1,
    "image_retry": 0.1,
    "tick": 0.1,
    "fetch_anyway": 0.1,
    "sweep": 0.5,
    "database_retry": 0.2,
    "row_poll": 0.02,
}
_markers = itertools.count(1)


def marker():
    """Make a word that ties a question to its script, and is part of no other."""
    return f"q{next(_markers)}x"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class BotProcess:
    def __init__(self, folder, env):
        self.folder = folder
        self.env = env
        self.url = f"http://127.0.0.1:{env['GENIEBOT_PORT']}"
        self.process = None
        self._log = folder / f"bot-{env['GENIEBOT_PORT']}.log"

    @property
    def log(self):
        return self._log.read_text()

    @property
    def errors(self):
        return [line for line in self.log.splitlines() if '"level": "error"' in line or "Traceback" in line]

    async def spawn(self):
        with self._log.open("a") as log:
            self.process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "bot", "run", cwd=self.folder, env=self.env, stdout=log, stderr=log
            )

    async def start(self):
        await self.spawn()
        async with asyncio.timeout(60):
            while (await self.get("/readyz"))[0] != 200:
                assert self.process.returncode is None, self.log
                await asyncio.sleep(0.05)
        return self

    async def get(self, path):
        with contextlib.suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", self.url + path) as response:
                return response.status, await response.text()
        return None, ""

    async def stop(self, how=signal.SIGKILL):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            await self.process.wait()

    async def restart(self, how=signal.SIGKILL, **env):
        await self.stop(how)
        self.env |= env
        await self.start()

    async def command(self, *arguments):
        """Run another `geniebot` command with the same settings, and give its output."""
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-m",
            "bot",
            *arguments,
            cwd=self.folder,
            env=self.env,
            stdout=asyncio.subprocess.PIPE,
        )
        return (await process.communicate())[0].decode()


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
            self.slack.use_http(*self.slack.courier.urls, f"{url}/slack/events")
        env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(Path(__file__).parents[2]),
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

    async def settled(self, message, timeout=20):
        """Wait until nothing in a thread is spinning, and give the bot's messages there."""

        def is_still():
            replies = [reply for reply in message.root.replies if reply.from_bot]
            return replies if replies and not any("Stop" in reply.buttons for reply in replies) else None

        return await self.slack.until(is_still, timeout)


def showing(person, where, text):
    return [message for message in person.sees(where) if message.from_bot and text in message.text]


def files_in(message):
    return [file for reply in message.root.replies if reply.from_bot for file in reply.files]
