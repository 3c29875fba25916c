"""What is deleted after 30 days, and what stays."""

import os
import time

import pytest

from bot.sandbox.databricks import Chart, Query
from tests.helpers.database import contents, sql
from tests.helpers.process import next_release
from tests.helpers.questions import Question, under_way
from tests.helpers.waiting import eventually
from tests.helpers.world import files_in

pytestmark = pytest.mark.slow

MONTH = 31 * 86_400
OFTEN = {"clean_up": 0.3}
SECRET_ROW = "confidential-cell"


def age(url):
    engine_schema = "" if url.startswith("sqlite") else "dbos."
    sql(url, f"UPDATE gb_runs SET created_at = created_at - {MONTH}")
    sql(url, f"UPDATE {engine_schema}workflow_status SET created_at = created_at - {MONTH * 1_000}")


async def answered_with_rows(world):
    query = Query("Rows", {"name": "STRING", "orders": "BIGINT"}, [[SECRET_ROW, 7], ["other", 8]])
    chart = Chart("Orders", query)
    question = await Question(world, query, chart, chunks=[query, chart]).ask()
    await question.answered()
    await world.slack.until(lambda: files_in(question.message) and '"finished"' in world.bot.log)
    return question


async def test_old_runs_go_and_threads_and_unfinished_runs_stay(new_world, database_url):
    await new_world.start_bot(timers=OFTEN, GENIEBOT_DATABASE_URL=database_url)
    old = await answered_with_rows(new_world)
    await old.person.click(old.message, "Good answer")
    await eventually(lambda: sql(database_url, "SELECT * FROM gb_votes"))
    unfinished = await under_way(new_world)
    assert SECRET_ROW in str(contents(database_url))

    age(database_url)
    await eventually(lambda: len(contents(database_url)["workflow_status"]) == 1)
    await eventually(lambda: len(contents(database_url)["gb_runs"]) == 1)
    left = contents(database_url)
    assert [name for name, rows in left.items() if old.word in str(rows)] == ["gb_audit"]
    assert SECRET_ROW not in str(left)
    assert not [
        row for name in ("results", "charts", "layouts", "uploads", "votes") for row in left[f"gb_{name}"]
    ]
    assert not [row for row in left["operation_outputs"] if "000000000001" in row]

    await old.person.click(old.message, "Sources")
    await new_world.slack.until(lambda: "That has expired" in new_world.slack.ever_shown(old.person))
    follow_up = await Question(new_world, person=old.person).ask(old.message)
    await follow_up.answered()
    assert follow_up.asked[0].conversation == old.asked[0].conversation
    unfinished.pause.release()
    await unfinished.answered()


async def test_nothing_lingers_in_the_file_its_journal_or_a_backup(new_world):
    data = new_world.folder / "data"
    bot = await new_world.start_bot(timers=OFTEN)
    old = await answered_with_rows(new_world)
    await bot.restart(PYTHONPATH=next_release(new_world.folder))
    [backup] = data.glob("*.backup")

    def holders(text):
        return [
            path
            for path in (backup, data / "geniebot.db", data / "geniebot.db-wal")
            if text.encode() in path.read_bytes()
        ]

    assert backup in holders(SECRET_ROW)
    age(bot.database_url)
    await eventually(lambda: not holders(SECRET_ROW) + holders(f"{old.word}part0"))
    os.utime(backup, (time.time() - MONTH,) * 2)
    await eventually(lambda: not backup.exists())
