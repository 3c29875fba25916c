import csv
import io
import json

import pytest
from sqlalchemy import update

from bot.store import audit
from bot.store.connections import open_engine
from bot.store.migrate import migrate

pytestmark = pytest.mark.slow

QUESTION = '=cmd("売上"),\nby region'
NEW_YEAR_2020 = 1_577_836_800


@pytest.fixture
def engine(tmp_path):
    (tmp_path / "data").mkdir()
    engine = open_engine(f"sqlite:///{tmp_path}/data/geniebot.db")
    migrate(engine)
    with engine.begin() as connection:
        audit.record(connection, "sign_in", "U0OLD")
        connection.execute(update(audit.table).values(at=NEW_YEAR_2020))
        audit.record(connection, "ask", "U0NEW", "C1", 7, question=QUESTION, sql=["SELECT 1"])
    yield engine
    engine.dispose()


async def test_json_lines_need_no_other_setting_and_wait_for_no_writer(geniebot, engine):
    with engine.begin() as connection:
        audit.record(connection, "uncommitted", "U0NEW")
        done = await geniebot("audit")
    old, new = map(json.loads, done.out.splitlines())
    assert old["time"] == "2020-01-01T00:00:00+00:00"
    assert new["details"] == {"question": QUESTION, "sql": ["SELECT 1"]}


@pytest.mark.parametrize(
    ("arguments", "users"),
    [
        (["--since", "2020-01-01"], ["U0OLD", "U0NEW"]),
        (["--since", "2020-01-01T00:00-01:00"], ["U0NEW"]),
        (["--user", "<@U0OLD>"], ["U0OLD"]),
    ],
)
async def test_filters(geniebot, engine, arguments, users):
    done = await geniebot("audit", *arguments, env={"TZ": "America/New_York"})
    assert [json.loads(line)["user"] for line in done.out.splitlines()] == users


async def test_csv_has_one_header_and_no_formula(geniebot, engine):
    with engine.begin() as connection:
        for _ in range(1_000):
            audit.record(connection, "export", "U0NEW")
    done = await geniebot("audit", "--format", "CSV")
    rows = list(csv.DictReader(io.StringIO(done.out.removeprefix("\ufeff"), newline="")))
    assert [row["action"] for row in rows] == ["sign_in", "ask", *["export"] * 1_000]
    assert (rows[1]["run"], rows[1]["question"]) == ("7", "'" + QUESTION)
    assert json.loads(rows[1]["details"]) == {"sql": ["SELECT 1"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "no audit record"), (["--since", "01/02/2027"], "2027-01-31"), (["--user", "analyst"], "user id")],
)
async def test_mistakes_are_explained_and_create_nothing(geniebot, tmp_path, arguments, message):
    done = await geniebot("audit", *arguments)
    assert (done.code, done.out) == (1, "")
    assert message in done.err
    assert list(tmp_path.iterdir()) == []
