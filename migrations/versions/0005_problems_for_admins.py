"""Keep the failures that whoever runs the bot must act on."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "gb_problems",
        sa.Column("agent", sa.Text()),
        sa.Column("cause", sa.Text()),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("advice", sa.Text(), nullable=False),
        sa.Column("run_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("agent", "cause", name="gb_problems_pk"),
    )
