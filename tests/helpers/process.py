"""The real bot, as a process of its own."""

import asyncio
import contextlib
import json
import shutil
import signal
import socket
import sys
from pathlib import Path

import aiohttp

CHECKOUT = Path(__file__).parents[2]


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
    def database_url(self):
        return self.env.get("GENIEBOT_DATABASE_URL", f"sqlite:///{self.folder}/data/geniebot.db")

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

    async def refusal(self):
        """Start a bot that should stop at once, and give what it said."""
        await self.spawn()
        assert await asyncio.wait_for(self.process.wait(), 60) == 1
        return self.log

    async def command(self, *arguments, with_errors=False):
        """Run another `geniebot` command with the same settings, and give its output."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *arguments),
            cwd=self.folder,
            env=self.env,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT if with_errors else None,
        )
        return (await process.communicate())[0].decode()

    async def audit(self, *options):
        return [json.loads(line) for line in (await self.command("audit", *options)).splitlines()]


def next_release(folder):
    """Copy the code and add a migration. The result goes in PYTHONPATH."""
    release = folder / "next-release"
    for name in ("bot", "migrations"):
        shutil.copytree(CHECKOUT / name, release / name)
    shutil.copy(CHECKOUT / "manifest.yml", release)
    versions = release / "migrations" / "versions"
    latest = max(path.name.partition("_")[0] for path in versions.glob("*.py"))
    (versions / "9999_later.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9999', '{latest}'\n"
        "def upgrade():\n    op.execute('ALTER TABLE gb_runs ADD COLUMN later TEXT')\n"
    )
    return str(release)
