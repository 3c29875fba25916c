"""Let a schedule hold several questions, each with its agent."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    # Renamed in place: SQLite would forget the ids of deleted schedules if the table were made anew.
    op.execute("ALTER TABLE gb_schedules RENAME COLUMN question TO questions")
    connection = op.get_bind()
    table = sa.table("gb_schedules", *map(sa.column, ("id", "questions", "agent")))
    for row in connection.execute(sa.select(table)).all():
        questions = json.dumps([{"text": json.loads(row.questions), "agent": row.agent}])
        connection.execute(table.update().where(table.c.id == row.id).values(questions=questions))
    op.execute("ALTER TABLE gb_schedules DROP COLUMN agent")
