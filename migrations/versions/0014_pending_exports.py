"""Keep the exports that each person is waiting for."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "gb_exports",
        sa.Column("user", sa.Text()),
        sa.Column("run_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("part", sa.Integer(), autoincrement=False),
        sa.Column("asked_at", sa.Float(), nullable=False),
        sa.Column("is_sent", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("user", "run_id", "part", name="gb_exports_pk"),
    )
