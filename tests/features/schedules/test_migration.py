import json
from datetime import time

from alembic import command
from alembic.config import Config

from bot.features.schedules import store
from bot.features.schedules.store import Schedule, ScheduledQuestion
from bot.recurring.cadence import Cadence, Days
from bot.resources import find
from bot.store.migrate import migrate
from bot.store.postgres.arrange import arrange
from tests.helpers.database import connect, sql

QUESTION = 'Orders "by" région?\n\0 \\ :name 100% 🙂'
CADENCE = '{"days":{"every":"month","on":31},"at":"07:15:00","zone":"Asia/Kolkata"}'


def test_a_schedule_of_one_question_is_kept_whole_and_no_id_comes_back(database_url, tmp_path):
    (tmp_path / "data").mkdir()
    engine = connect(database_url)
    with engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            arrange(connection, will_migrate=True)
        config = Config(attributes={"connection": connection, "allow_lists": {}})
        config.set_main_option("script_location", str(find("migrations")))
        command.upgrade(config, "0006")
    insert = """INSERT INTO gb_schedules
        (source, "user", agent, channel, private, question, cadence, next_at, failures, last_run)
        VALUES (:source, 'U1', 'sales', 'C1', true, :question, :cadence, 12.5, 2, 40)"""
    for source in ("kept", "deleted"):
        sql(database_url, insert, source=source, question=json.dumps(QUESTION), cadence=CADENCE)
    sql(database_url, "DELETE FROM gb_schedules WHERE source = 'deleted'")

    migrate(engine)
    questions = (ScheduledQuestion(QUESTION, "sales"),)
    cadence = Cadence(Days("month", 31), time(7, 15), "Asia/Kolkata")
    with engine.begin() as connection:
        assert store.of_user(connection, "U1") == [
            Schedule(1, "kept", "U1", "C1", True, questions, cadence, 12.5, 2, 40)
        ]
        same = {"user": "U1", "channel": "C1", "private": True, "questions": questions, "cadence": cadence}
        assert store.add(connection, source="new", **same).id == 3
