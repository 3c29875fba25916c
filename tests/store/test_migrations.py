"""Migrations: what they make, and the backup before them."""

import asyncio

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot import app
from bot.store.migrate import VERSION_TABLE, migrate
from bot.store.schema import metadata
from tests.helpers.database import connect, sql
from tests.helpers.process import next_release
from tests.helpers.questions import Question, under_way


def test_the_migrations_make_exactly_the_tables_in_the_code(database_url, tmp_path):
    app.load_features()
    (tmp_path / "data").mkdir()
    migrate(engine := connect(database_url))
    options = {"version_table": VERSION_TABLE, "compare_server_default": True}
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []


async def test_a_run_outlives_a_migration_and_the_old_release_then_refuses_to_start(new_world, database_url):
    old = await new_world.start_bot(GENIEBOT_DATABASE_URL=database_url)
    question = await under_way(new_world)
    await old.stop()
    is_sqlite, code = database_url.startswith("sqlite"), next_release(new_world.folder)
    new = [
        new_world.add_bot(GENIEBOT_DATABASE_URL=database_url, PYTHONPATH=code)
        for _ in range(1 if is_sqlite else 3)
    ]
    await asyncio.gather(*(each.start() for each in new))
    question.pause.release()
    await question.answered()
    assert sql(database_url, "SELECT later FROM gb_runs") == [(None,)]
    await new[0].stop()
    assert "written by a newer geniebot" in await old.refusal()


async def test_sqlite_is_backed_up_before_a_migration_and_the_backup_can_be_restored(new_world):
    data, bot = new_world.folder / "data", await new_world.start_bot()
    first = await Question(new_world).ask()
    await first.answered()
    assert not list(data.glob("*.backup"))
    old_code = bot.env["PYTHONPATH"]
    await bot.restart(PYTHONPATH=next_release(new_world.folder))
    await bot.stop()
    [backup] = data.glob("*.backup")
    assert backup.stat().st_mode & 0o077 == 0
    for journal in data.glob("geniebot.db-*"):
        journal.unlink()
    backup.replace(data / "geniebot.db")
    await bot.restart(PYTHONPATH=old_code)
    follow_up = await Question(new_world, person=first.person).ask(first.message)
    await follow_up.answered()
    assert follow_up.asked[0].conversation == first.asked[0].conversation
