"""Keep owners' verdicts on reports, and askers' requests for one."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "gb_verdicts",
        sa.Column("run_id", ID, autoincrement=False),
        sa.Column("report_id", ID, autoincrement=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("date", sa.Text(), nullable=False),
        sa.Column("is_correction", sa.Boolean(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("was_corrected", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "report_id", name="gb_verdicts_pk"),
    )
    op.create_index("gb_verdicts_report_id_ix", "gb_verdicts", ["report_id"])
    op.create_table(
        "gb_expert_requests",
        sa.Column("run_id", ID, autoincrement=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.Column("remind_at", sa.Double()),
        sa.PrimaryKeyConstraint("run_id", name="gb_expert_requests_pk"),
    )
    op.create_index("gb_expert_requests_remind_at_ix", "gb_expert_requests", ["remind_at"])
