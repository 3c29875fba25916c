"""Record the terms that each run was asked under, and index the reasons for votes up too."""

import json

import sqlalchemy as sa
from alembic import context, op

revision = "0002"
down_revision = "0001"

HAS_FEEDBACK = sa.text("reason IS NOT NULL OR shows_answer")
SHARED_ACCESS = "the bot’s shared access"


def upgrade() -> None:
    op.add_column("gb_runs", sa.Column("terms", sa.Text()))
    op.drop_index("gb_votes_at_ix", "gb_votes")
    op.create_index(
        "gb_votes_at_ix", "gb_votes", ["at"], sqlite_where=HAS_FEEDBACK, postgresql_where=HAS_FEEDBACK
    )
    connection = op.get_bind()
    _record_terms(connection)
    _restore_private_threads(connection)


def _record_terms(connection: sa.Connection) -> None:
    """The words under a report say whose grants it used. Its allow lists are taken to be today's."""
    record = sa.text(
        "UPDATE gb_runs SET terms = CASE WHEN access = :shared THEN :as_bot ELSE :as_person END "
        "WHERE access IS NOT NULL AND agent = :agent"
    )
    for agent in connection.scalars(sa.text("SELECT DISTINCT agent FROM gb_runs")).all():
        allow = [
            {"everyone": each.everyone}
            | {name: sorted(getattr(each, name)) for name in ("users", "groups", "channels")}
            for each in context.config.attributes.get("allow_lists", {}).get(agent, ())
        ]
        as_bot, as_person = (json.dumps({"personal": personal, "allow": allow}) for personal in (False, True))
        shared = json.dumps(SHARED_ACCESS, ensure_ascii=False)
        connection.execute(
            record, {"agent": agent, "shared": shared, "as_bot": as_bot, "as_person": as_person}
        )


def _restore_private_threads(connection: sa.Connection) -> None:
    """Sharing a report into its first thread used to make the asker's later replies there public."""
    connection.exec_driver_sql(
        "UPDATE gb_askers SET private_place = ("
        '  SELECT place FROM gb_runs WHERE root = gb_askers.root AND gb_runs."user" = gb_askers."user"'
        "  AND private AND substr(origin, 1, 1) != 'D' ORDER BY id DESC LIMIT 1"
        ") WHERE private_place IS NULL"
    )
