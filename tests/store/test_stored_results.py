"""Results are stored in chunks: whole or not at all, through outages, kills, races and the migration."""

import csv
import io
import math
import zlib
from dataclasses import replace

import openpyxl
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from pydantic import TypeAdapter

from bot import model
from bot.memory import Allowance
from bot.resources import find
from bot.runs.result_files import ResultFiles
from bot.runs.result_writer import ResultWriter
from bot.sandbox.databricks import Answer, Pause, Refuse, Thought
from bot.store import evidence, lifetimes
from bot.store.connections import open_engine
from bot.store.database import Database
from bot.store.migrate import migrate
from bot.store.packed_rows import PackedRows
from bot.store.postgres.arrange import arrange
from tests.helpers.questions import Talk, numbers
from tests.helpers.waiting import eventually
from tests.helpers.world import rows_in

COLUMNS = (model.Column('a","rows":[', "STRING"), model.Column("n"))
AWKWARD = [[text, str(n)] for n, text in enumerate([None, "", "], [", '"\\', "😀\n\0", "x" * 900] * 500)]
REPORT = model.Report((model.Prose("Text."),), (model.Query("q", "Rows", "SELECT 1"),))


@pytest.fixture
def engine(database_url, tmp_path):
    (tmp_path / "data").mkdir()
    engine = open_engine(database_url.replace("postgresql:", "postgresql+psycopg:"))
    yield engine
    engine.dispose()


@pytest.fixture
def database(engine):
    migrate(engine)
    database = Database(engine)
    yield database
    database.close()


async def writing(database, *chunks):
    writer = ResultWriter(database, 1, "q")
    for rows in chunks:
        await writer.add(model.Table(COLUMNS, rows, sum(map(len, chunks))))
    return writer


def stored_rows(connection, run_id, query_id="q"):
    return [row for chunk in evidence.packed_rows(connection, run_id, query_id) for row in chunk]


def chunk_count(connection):
    return connection.scalar(sa.select(sa.func.count()).select_from(evidence.chunks))


def test_the_migration_keeps_every_cell_and_every_count(engine):
    tables = {
        "whole": model.Table(COLUMNS, AWKWARD, len(AWKWARD)),
        "cut": model.Table(COLUMNS, AWKWARD[:30], cut=True),
        "empty": model.Table(COLUMNS, [], 0),
    }
    heads = {key: replace(t, rows=t.rows[:10], at_least=len(t.rows)) for key, t in tables.items()}
    dump = TypeAdapter(model.Table).dump_json
    with engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            arrange(connection, will_migrate=True)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(find("migrations")))
        command.upgrade(config, "0002")
        for key, table in tables.items():
            connection.execute(
                sa.text("INSERT INTO gb_results VALUES (1, :key, :head, :packed)"),
                {"key": key, "head": dump(heads[key]).decode(), "packed": zlib.compress(dump(table))},
            )
    migrate(engine)
    with engine.connect() as connection:
        assert evidence.heads(connection, 1) == heads
        assert {key: stored_rows(connection, 1, key) for key in tables} == {
            key: table.rows for key, table in tables.items()
        }
        assert len(evidence.packed_rows(connection, 1, "whole").spans) > 1


async def test_of_several_fetches_of_one_result_only_the_first_to_finish_counts(database):
    await writing(database, [["killed", "0"]], [["killed", "1"]])
    slow = await writing(database, [["slow", "0"]], [["slow", "1"]])
    quick = await writing(database, AWKWARD[:4], AWKWARD[4:])
    assert await database.read(evidence.stored_queries, 1) == set()
    await quick.finish()
    await slow.finish()
    assert await database.read(stored_rows, 1) == AWKWARD
    assert (await database.read(evidence.heads, 1))["q"].rows == AWKWARD[:10]
    assert await database.read(chunk_count) == 2


async def test_a_copy_is_whole_and_outlives_its_original(database):
    await (await writing(database, AWKWARD[:4], AWKWARD[4:])).finish()
    await database.write(evidence.copy, 1, 2, ["q"])
    await database.write(lifetimes.delete_runs, [1])
    assert await database.read(stored_rows, 2) == AWKWARD
    assert await database.read(chunk_count) == 2
    first = await ResultFiles(database, Allowance()).first_rows(2, "q", 25)
    assert (first.rows, first.row_count, first.is_whole) == (AWKWARD[:25], len(AWKWARD), False)


@pytest.mark.parametrize("postgres_or_none", [None])
async def test_a_columns_type_in_a_workbook_is_chosen_from_all_its_chunks(database):
    rows = [["x", str(n)] for n in range(20)]
    await (await writing(database, rows, [["x", "007"]])).finish()
    files = ResultFiles(database, Allowance())
    book = openpyxl.load_workbook(io.BytesIO((await files.workbook(1, "Q", REPORT, None)).content.read()))
    assert [n for _, n in book["Rows"].values] == ["n", *map(str, range(20)), "007"]
    file = await files.csv(1, REPORT, 0)
    assert file.name == "Rows.csv"
    assert list(csv.reader(io.StringIO(file.content.read().decode())))[1:] == [*rows, ["x", "007"]]


async def test_a_result_of_many_chunks_is_read_whole_or_not_at_all(database, monkeypatch):
    rows = [["x", str(n)] for n in range(2 * evidence.CHUNKS_AT_ONCE)]
    await (await writing(database, *([row] for row in rows))).finish()
    assert await database.read(stored_rows, 1) == rows

    def read_while_it_is_deleted(connection):
        monkeypatch.setattr(PackedRows, "add", add_and_delete(connection, PackedRows.add))
        return evidence.packed_rows(connection, 1, "q")

    def add_and_delete(connection, add):
        return lambda *arguments: (add(*arguments), evidence.drop_results(connection, 1))

    with pytest.raises(LookupError):
        await database.write(read_while_it_is_deleted)


def result_calls(world):
    return sum("/query-result" in call.path for call in list(world.databricks.calls))


def stored(world, table):
    return world.sql(f"SELECT 1 FROM {table}")


async def test_rows_are_stored_while_the_turn_runs_and_not_fetched_again(new_world):
    await new_world.start_bot()
    talk, writing = Talk(new_world), Pause()
    question = await talk.ask(numbers(400), writing, Answer("Text."))
    await eventually(lambda: stored(new_world, "gb_results"))
    writing.release()
    [file] = await talk.files(question)
    assert (file.name, len(rows_in(file)), result_calls(new_world)) == ("Numbers.csv", 401, 1)


async def test_rows_that_genie_refuses_during_the_turn_are_fetched_after_it(new_world):
    await new_world.start_bot()
    talk, writing = Talk(new_world), Pause()
    question = await talk.ask(numbers(400), Thought("Writing"), writing, Answer("Text."))
    await eventually(lambda: "early_fetch_failed" in new_world.bot.log)
    assert not stored(new_world, "gb_results")
    writing.release()
    [file] = await talk.files(question)
    assert (file.name, len(rows_in(file))) == ("Numbers.csv", 401)


@pytest.mark.parametrize("route", ["/query-result", "/chunks/2"])
async def test_rows_are_fetched_when_an_outage_ends(new_world, route):
    await new_world.start_bot(timers={"databricks_retry": 0.01, "databricks_retry_max": 0.05})
    new_world.databricks.faults.refuse(route, error=Refuse(503, times=25))
    talk = Talk(new_world)
    question, _ = await talk.answered(numbers(400, chunk_rows=150), Answer("Text."))
    [file] = await talk.files(question)
    assert (file.name, rows_in(file)[1:]) == ("Numbers.csv", [[str(n)] for n in range(400)])
    assert len(stored(new_world, "gb_result_chunks")) == 3


@pytest.mark.parametrize(("route", "count"), [("/query-result", 100), ("/chunks/2", 300)])
async def test_an_outage_that_never_ends_leaves_a_file_that_says_what_it_lacks(new_world, route, count):
    await new_world.start_bot(timers={"rows_outage_limit": 0.2, "databricks_retry": 0.01})
    new_world.databricks.faults.refuse(route, error=Refuse(503, times=math.inf))
    talk, query = Talk(new_world), numbers(400, chunk_rows=150)
    question, _ = await talk.answered(query, Answer("Text.", query))
    [file] = await talk.files(question)
    assert (file.name, len(rows_in(file))) == (f"Numbers ({count} of 400 rows).csv", count + 1)


async def test_a_result_that_was_half_stored_at_a_kill_is_fetched_again(new_world):
    await new_world.start_bot()
    new_world.databricks.faults.hold("/chunks/2", pause=(pause := Pause()))
    talk = Talk(new_world)
    question, _ = await talk.answered(numbers(400, chunk_rows=150), Answer("Text."))
    await pause.reached()
    await eventually(lambda: stored(new_world, "gb_result_chunks"))
    await new_world.bot.restart()
    [file] = await talk.files(question)
    assert (file.name, rows_in(file)[1:]) == ("Numbers.csv", [[str(n)] for n in range(400)])
    assert len(stored(new_world, "gb_result_chunks")) == 3


async def test_with_no_room_for_temporary_files_a_large_result_is_marked_as_partial(new_world):
    new_world.errors_expected = True
    (folder := new_world.folder / "temporary").mkdir()
    await new_world.start_bot(TMPDIR=folder, timers={"rows_outage_limit": 0.5})
    talk = Talk(new_world)
    await talk.files((await talk.answered(numbers(400), Answer("Text.")))[0])
    folder.rename(new_world.folder / "gone")
    question, report = await talk.answered(numbers(20_000, chunk_rows=20_000), Answer("Text."))
    [file] = await talk.files(question)
    assert (file.name, len(rows_in(file))) == ("Numbers (first 100 rows).csv", 101)
    await talk.colleague.click(report, "Export")
    await new_world.sees(talk.colleague, talk.colleague.dm_channel, "I could not send the export")
