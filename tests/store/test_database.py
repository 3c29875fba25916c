"""Faults of the database itself: permanent errors, cut-off commits, and Lakebase's passwords."""

import asyncio
import contextlib
import math
import random
import stat

import pytest
import sqlalchemy as sa

from bot.sandbox.databricks import Refuse
from bot.store.connections import open_engine
from bot.store.database import Database
from bot.store.migrate import migrate
from tests.helpers.database import sql
from tests.helpers.questions import Question, under_way


def opened(url):
    engine = open_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    migrate(engine)
    return contextlib.closing(Database(engine, retry_after=0.01))


class Cutter:
    """A proxy that lets a commit through to PostgreSQL and, when `cuts()` says so, hangs up on its reply."""

    def __init__(self, port):
        self.cuts, self.count = lambda: False, 0
        self._port = port

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return self

    async def __aexit__(self, *_):
        self._server.close()

    def route(self, url):
        return url.replace(f":{self._port}/", f":{self._server.sockets[0].getsockname()[1]}/")

    async def _serve(self, client_reader, client):
        server_reader, server = await asyncio.open_connection("127.0.0.1", self._port)

        async def pipe(reader, writer):
            with contextlib.suppress(ConnectionError), contextlib.closing(writer):
                while data := await reader.read(65_536):
                    if writer is client and b"COMMIT\0" in data and self.cuts():
                        self.count += 1
                        return
                    writer.write(data)

        await asyncio.gather(pipe(client_reader, server), pipe(server_reader, client))


async def test_a_permanent_error_is_raised_and_not_waited_out(database_url, tmp_path):
    (tmp_path / "data").mkdir()
    with opened(database_url) as database:
        for run in (database.read, database.write):
            with pytest.raises(sa.exc.DBAPIError, match="missing"):
                await asyncio.wait_for(run(lambda c: c.exec_driver_sql("SELECT missing FROM gb_runs")), 10)


async def test_a_permanent_error_mid_run_is_logged_and_the_asker_told(new_world):
    new_world.errors_expected = True
    bot = await new_world.start_bot()
    question = await under_way(new_world)
    new_world.sql("ALTER TABLE gb_layouts DROP COLUMN used_at")
    question.pause.release()
    await new_world.sees(question.person, question.message.channel, "could not post it")
    await new_world.settled(question.message)
    assert "OperationalError" in bot.errors[0]


@pytest.mark.postgres
async def test_a_write_whose_commit_is_cut_off_takes_effect_once(postgres):
    url = await postgres.database()
    sql(url, "CREATE TABLE tally (id serial)")

    def add(connection):
        return connection.exec_driver_sql("INSERT INTO public.tally DEFAULT VALUES RETURNING id").scalar()

    async with Cutter(postgres.port) as cutter:
        with await asyncio.to_thread(opened, cutter.route(url)) as database:
            cutter.cuts = lambda: cutter.count == 0
            assert await database.write(add) == 1
    assert cutter.count == 1
    assert sql(url, "SELECT id FROM tally") == [(1,)]


@pytest.mark.postgres
async def test_cut_off_commits_cost_no_answer(new_world, postgres):
    new_world.errors_expected = True  # The pool logs a connection that it could not reset.
    url, dice = await postgres.database(), random.Random(1)
    async with Cutter(postgres.port) as cutter:
        await new_world.start_bot(GENIEBOT_DATABASE_URL=cutter.route(url))
        cutter.cuts = lambda: dice.random() < 0.1
        firsts = [await Question(new_world, parts=3).ask() for _ in range(10)]
        follow_ups = [await Question(new_world, person=first.person).ask(first.message) for first in firsts]
        for each in (*follow_ups, *firsts):
            await each.answered(60)
            assert len(each.asked) == 1
        await new_world.bot.stop()
    assert cutter.count > 20
    assert sql(url, "SELECT count(*) FROM gb_audit WHERE action = 'ask'") == [(20,)]


@pytest.mark.postgres
async def test_lakebase_gets_a_fresh_token_for_new_connections(new_world, postgres):
    new_world.errors_expected = True  # The pool logs a connection that it could not reset.
    databricks, name, tokens = new_world.databricks, (await postgres.database()).rpartition("/")[2], []
    role = f"lakebase_{name}"
    await postgres.execute(f"CREATE ROLE {role} LOGIN; GRANT CREATE ON DATABASE {name} TO {role}")

    async def set_password(token):
        await postgres.execute(f"ALTER ROLE {role} PASSWORD '{token}'")
        tokens.append(token)

    async def hang_up():
        await postgres.execute(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'"
        )

    databricks.on_database_token = set_password
    bot = await new_world.start_bot(
        "m2m",
        timers={"lakebase_token_reuse": 3},
        GENIEBOT_LAKEBASE_ENDPOINT=databricks.lakebase_endpoint,
        PGHOST="127.0.0.1",
        PGPORT=postgres.port,
        PGDATABASE=name,
        PGUSER=role,
        PGSSLMODE="disable",
    )
    for _ in range(2):
        question, used = await under_way(new_world), len(tokens)
        await postgres.execute(f"ALTER ROLE {role} PASSWORD 'expired'")
        await hang_up()
        question.pause.release()
        await question.answered()
        await (
            await Question(new_world).ask()
        ).answered()  # Only the engine can take this one from its queue.
        assert len(tokens) > used

    # While the last token holds, Databricks may be away.
    databricks.faults.refuse("/postgres/credentials", error=Refuse(503, times=math.inf))
    await asyncio.sleep(3)
    await hang_up()
    await (await Question(new_world).ask()).answered()
    assert not any(token in bot.log for token in tokens)


async def test_a_sqlite_folder_is_for_one_process_and_one_user(new_world):
    await new_world.start_bot()
    assert "Another geniebot is already using" in await new_world.add_bot().refusal()
    await (await Question(new_world).ask()).answered()
    data = new_world.folder / "data"
    assert {"geniebot.db", "geniebot.db-wal"} < {path.name for path in data.iterdir()}
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (data, *data.iterdir())} == {0}
