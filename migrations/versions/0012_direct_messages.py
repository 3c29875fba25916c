"""Keep the id of each person's DM with the bot."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "gb_dms",
        sa.Column("user", sa.Text()),
        sa.Column("bot", sa.Text()),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("user", "bot", name="gb_dms_pk"),
    )
