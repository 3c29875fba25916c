"""Keep watches, and what each of their looks found."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "gb_watches",
        sa.Column("id", ID, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("rule", sa.Text(), nullable=False),
        sa.Column("cadence", sa.Text(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("next_at", sa.Double()),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("owed", ID),
        sa.Column("troubles", sa.Text(), nullable=False),
        sa.Column("last_run", ID),
        sa.PrimaryKeyConstraint("id", name="gb_watches_pk"),
        sa.UniqueConstraint("source", name="gb_watches_source_uq"),
        sqlite_autoincrement=True,
    )
    op.create_index("gb_watches_next_at_ix", "gb_watches", ["next_at"])
    op.create_index("gb_watches_user_ix", "gb_watches", ["user"])
    op.create_table(
        "gb_watch_looks",
        sa.Column("run_id", ID, autoincrement=False),
        sa.Column("watch", ID, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("look", sa.Text(), nullable=False),
        sa.Column("has_news", sa.Boolean(), nullable=False),
        sa.Column("baseline", sa.Text()),
        sa.PrimaryKeyConstraint("run_id", name="gb_watch_looks_pk"),
    )
    op.create_index("gb_watch_looks_watch_ix", "gb_watch_looks", ["watch"])
