"""A private PostgreSQL server, started from the system's binaries."""

import asyncio
import itertools
import os
import pwd
import shutil
import tempfile
from pathlib import Path

import psycopg

from tests.helpers.process import free_port

USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/local/pgsql/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)
# Only the superuser gets in without a password, so a test can make a role that needs one.
HBA = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
# Its input closes when the test process ends, even by kill -9.
JANITOR = 'read _; "$1" stop --pgdata "$2/data" --mode immediate >/dev/null 2>&1; rm -rf "$2"'


def find_program(name):
    places = [str(path) for pattern in USUAL_PLACES for path in sorted(Path("/").glob(pattern), reverse=True)]
    program = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *places]))
    if program is None:
        raise RuntimeError(f"PostgreSQL's {name} was not found. Install the server, or put it on PATH.")
    return program


class Postgres:
    """`async with Postgres() as server:` listens on loopback until the block or the process ends."""

    def __init__(self):
        self.port = free_port()
        self._names = itertools.count(1)
        self._owner = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    async def __aenter__(self):
        self._pg_ctl = find_program("pg_ctl")
        self._folder = Path(tempfile.mkdtemp(prefix="geniebot-postgres-"))
        if self._owner:
            os.chown(self._folder, self._owner["user"], self._owner["group"])
        self._janitor = await self._spawn(
            "sh", "-c", JANITOR, "sh", self._pg_ctl, self._folder, stdin=asyncio.subprocess.PIPE
        )
        await self._control("initdb", "-o", "--username postgres --encoding UTF8 --no-locale --no-sync")
        data = self._folder / "data"
        (data / "pg_hba.conf").write_text(HBA)
        with (data / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
                "fsync = off\nmax_connections = 300\n"
            )
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self._janitor.communicate(b"\n")

    async def start(self):
        await self._control("start", "--wait", "--log", self._folder / "log")

    async def stop(self, mode="fast"):
        """Cut every connection and stop listening. The mode `immediate` is a crash."""
        await self._control("stop", "--wait", "--mode", mode)

    def url(self, name="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    async def database(self):
        """Create an empty database, and give its URL."""
        name = f"test_{next(self._names)}"
        await self.execute(f"CREATE DATABASE {name}")
        # So that a test's own SQL finds the bot's tables. Other roles keep PostgreSQL's default.
        await self.execute(f"ALTER ROLE postgres IN DATABASE {name} SET search_path = geniebot, public")
        return self.url(name)

    async def execute(self, statement, url=None):
        """Run SQL as the superuser, and give its rows."""
        async with await psycopg.AsyncConnection.connect(url or self.url(), autocommit=True) as connection:
            cursor = await connection.execute(statement)
            return await cursor.fetchall() if cursor.description else []

    async def _control(self, *arguments):
        process = await self._spawn(self._pg_ctl, *arguments, "--pgdata", self._folder / "data")
        output, _ = await process.communicate()
        if process.returncode:
            raise RuntimeError(output.decode())

    async def _spawn(self, *command, stdin=asyncio.subprocess.DEVNULL):
        return await asyncio.create_subprocess_exec(
            *command,
            stdin=stdin,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            cwd=self._folder,
            start_new_session=True,  # Ctrl-C must not reach the janitor before it has tidied up.
            **self._owner,
        )
