"""Keep verified questions, those that wait for their asker's consent, and the evals under way."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    run_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    texts = ("key", "agent", "space", "question", "queries", "owner", "owner_name", "date", "asker")
    op.create_table(
        "gb_verified",
        sa.Column("report_id", run_id, autoincrement=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("is_private", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("report_id", name="gb_verified_pk"),
        sa.UniqueConstraint("key", "agent", "space", name="gb_verified_key_agent_space_uq"),
    )
    op.create_table(
        "gb_verified_drafts",
        sa.Column("run_id", run_id, autoincrement=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("draft", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", name="gb_verified_drafts_pk"),
    )
    op.create_table(
        "gb_evals",
        sa.Column("agent", sa.Text()),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("progress", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("agent", name="gb_evals_pk"),
    )
