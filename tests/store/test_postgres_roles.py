"""The data on PostgreSQL, when the role changes, and when release 0.1.0 wrote it."""

import asyncio
import json
import signal
import uuid
from dataclasses import dataclass

import pytest
from alembic import command
from alembic.config import Config
from dbos import run_dbos_database_migrations
from sqlalchemy.exc import ProgrammingError

from bot.resources import find
from tests.helpers.database import connect, sql
from tests.helpers.postgres import Postgres
from tests.helpers.process import next_release
from tests.helpers.questions import Question, under_way

pytestmark = pytest.mark.postgres


@dataclass
class Database:
    server: Postgres
    name: str

    @property
    def shared_role(self):
        return f"geniebot_{self.name}"

    def url(self, role):
        return f"postgresql://{role}:known@127.0.0.1:{self.server.port}/{self.name}"

    async def admin(self, statements):
        return await self.server.execute(statements, self.server.url(self.name))

    async def role(self, attributes="", *, may_create=True):
        """Make a role as Lakebase does for an app."""
        role = str(uuid.uuid4())
        await self.admin(f"CREATE ROLE \"{role}\" LOGIN PASSWORD 'known' {attributes}")
        if may_create:
            await self.admin(f'GRANT CREATE ON DATABASE {self.name} TO "{role}"')
        return role

    async def follow(self, advice):
        await self.admin(advice.strip().rpartition("run: ")[2])

    async def first_release(self, role, place, *, is_used=True):
        """Write the tables as release 0.1.0 did. One that was never used also never started its engine."""
        if place == "public":
            await self.admin(f'GRANT CREATE ON SCHEMA public TO "{role}"')
        with connect(self.url(role)).begin() as connection:
            if place == "role":
                connection.exec_driver_sql("CREATE SCHEMA AUTHORIZATION CURRENT_USER")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(find("migrations")))
            command.upgrade(config, "0001")
        if is_used:
            run_dbos_database_migrations(self.url(role))
            values = "(extract(epoch FROM now()), 'sign_out', 'U0EARLIER', '{}')"
            sql(self.url(role), f'INSERT INTO gb_audit (at, action, "user", details) VALUES {values}')

    async def tables(self):
        query = "SELECT DISTINCT schemaname, tableowner FROM pg_tables WHERE tablename ~ '^(gb|workflow)_'"
        return set(await self.admin(query))


@pytest.fixture
async def database(postgres):
    return Database(postgres, (await postgres.database()).rpartition("/")[2])


async def geniebot(world, url, *arguments):
    """Run a command, and give all that it printed."""
    bot = world.add_bot(GENIEBOT_DATABASE_URL=url)
    world.bots.remove(bot)
    said = await bot.command(*arguments, with_errors=True)
    assert "Traceback" not in said
    return said


async def actions(world, url):
    return [json.loads(line)["action"] for line in (await geniebot(world, url, "audit")).splitlines()]


@pytest.mark.parametrize("place", ["public", "role"])
async def test_the_first_releases_tables_move_once_and_it_then_finds_itself_too_old(
    new_world, database, place
):
    url = database.url(role := await database.role())
    await database.first_release(role, place)
    await database.admin("CREATE TABLE public.gb_postcodes (code text)")
    assert "is from an earlier release" in await geniebot(new_world, url, "doctor")
    assert await actions(new_world, url) == ["sign_out"]

    await asyncio.gather(*(new_world.start_bot(GENIEBOT_DATABASE_URL=url) for _ in range(2)))
    await (await Question(new_world).ask()).answered()
    assert (await actions(new_world, url))[:2] == ["sign_out", "ask"]
    assert await database.tables() == {("geniebot", role), ("dbos", role), ("public", "postgres")}
    assert sql(url, "SELECT version_num FROM gb_version") == [("moved",)]


@pytest.mark.parametrize("place", ["public", "role"])
async def test_a_new_role_is_told_its_grant_and_then_finds_the_first_releases_data(
    new_world, database, place
):
    old, new = await database.role(), await database.role()
    await database.first_release(old, place)
    if place == "role":  # That release found nothing under the new role's name, and made a second set.
        await database.first_release(new, "role", is_used=False)
    bot = new_world.add_bot(GENIEBOT_DATABASE_URL=database.url(new))
    advice = await bot.refusal()
    assert advice.endswith(f'run: GRANT "{old}" TO "{new}";\n')
    assert advice in await bot.command("doctor")

    await database.follow(advice)
    await bot.start()
    await (await Question(new_world).ask()).answered()
    assert (await actions(new_world, database.url(new)))[:2] == ["sign_out", "ask"]


async def test_with_a_shared_role_a_run_outlives_the_role_that_began_it(new_world, database):
    old = await database.role()
    await database.first_release(old, "role")
    await database.admin(f'CREATE ROLE {database.shared_role}; GRANT {database.shared_role} TO "{old}"')
    first = await new_world.start_bot(GENIEBOT_DATABASE_URL=database.url(old))
    question = await under_way(new_world)
    await first.stop(signal.SIGTERM)
    await database.admin(f'DROP OWNED BY "{old}"; DROP ROLE "{old}"')

    new = await database.role(may_create=False)
    second = new_world.add_bot(GENIEBOT_DATABASE_URL=database.url(new))
    advice = await second.refusal()
    assert advice.endswith(f'run: GRANT {database.shared_role} TO "{new}";\n')
    await database.follow(advice)
    await second.start()
    question.pause.release()
    await question.answered()
    assert len(question.asked) == 1


async def test_a_shared_role_owns_a_new_installation_from_the_start(new_world, database):
    await database.admin(f"CREATE ROLE {database.shared_role}")
    role = await database.role(f"IN ROLE {database.shared_role}")
    await new_world.start_bot(GENIEBOT_DATABASE_URL=database.url(role))
    assert await database.tables() == {("geniebot", database.shared_role), ("dbos", database.shared_role)}


async def test_membership_of_an_admin_is_never_advised(new_world, database):
    await (await new_world.start_bot(GENIEBOT_DATABASE_URL=database.server.url(database.name))).stop()
    role = await database.role()
    bot = new_world.add_bot(GENIEBOT_DATABASE_URL=database.url(role))
    advice = await bot.refusal()
    assert "GRANT postgres" not in advice
    await database.follow(advice)
    await new_world.bot.start()
    await new_world.bot.stop(signal.SIGTERM)
    await bot.start()
    await (await Question(new_world).ask()).answered()


async def test_the_audit_record_is_open_to_admins_and_to_whoever_is_granted_it(new_world, database):
    await new_world.start_bot(GENIEBOT_DATABASE_URL=database.url(await database.role()))
    await (await Question(new_world).ask()).answered()
    assert "ask" in await actions(new_world, database.url(await database.role("IN ROLE pg_read_all_data")))

    url = database.url(await database.role(may_create=False))
    with pytest.raises(ProgrammingError, match="permission denied"):
        sql(url, "SELECT * FROM geniebot.gb_audit")
    await database.follow(await geniebot(new_world, url, "audit"))
    assert "ask" in await actions(new_world, url)
    with pytest.raises(ProgrammingError, match="permission denied"):
        sql(url, "SELECT * FROM geniebot.gb_results")


async def test_reading_and_writing_are_enough_until_a_migration_is_due(new_world, database):
    owner = await database.role()
    await (await new_world.start_bot(GENIEBOT_DATABASE_URL=database.url(owner))).stop(signal.SIGTERM)
    url = database.url(await database.role("IN ROLE pg_read_all_data, pg_write_all_data", may_create=False))
    bot = await new_world.start_bot(GENIEBOT_DATABASE_URL=url)
    await (await Question(new_world).ask()).answered()
    await bot.stop()
    later = new_world.add_bot(GENIEBOT_DATABASE_URL=url, PYTHONPATH=next_release(new_world.folder))
    assert f'GRANT "{owner}"' in await later.refusal()


async def test_two_sets_of_tables_are_not_guessed_between(new_world, database):
    roles = [await database.role() for _ in range(3)]
    for role in roles[:2]:
        await database.first_release(role, "role", is_used=False)
    said = await new_world.add_bot(GENIEBOT_DATABASE_URL=database.url(roles[2])).refusal()
    assert roles[0] in said and roles[1] in said
    assert "geniebot" not in dict(await database.tables())
