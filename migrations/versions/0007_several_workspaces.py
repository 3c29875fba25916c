"""Keep a sign-in for each workspace, and the agents that are discovered.

The sign-ins so far get the empty key, which the next start gives to the default workspace.
"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "gb_workspaces",
        sa.Column("key", sa.Text()),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("workspace_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="gb_workspaces_pk"),
    )
    for table in ("gb_signins", "gb_signin_attempts"):
        op.add_column(table, sa.Column("workspace", sa.Text(), nullable=False, server_default=""))
        with op.batch_alter_table(table) as batch:
            batch.alter_column("workspace", server_default=None)
    with op.batch_alter_table("gb_signins") as signins:
        signins.drop_constraint("gb_signins_pk", type_="primary")
        signins.create_primary_key("gb_signins_pk", ["user", "workspace"])
    op.create_table(
        "gb_discovered_agents",
        sa.Column("workspace", sa.Text()),
        sa.Column("id", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("listed_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("workspace", "id", name="gb_discovered_agents_pk"),
        sa.UniqueConstraint("name", name="gb_discovered_agents_name_uq"),
    )
    op.create_table(
        "gb_listings",
        sa.Column("user", sa.Text()),
        sa.Column("workspace", sa.Text()),
        sa.Column("ids", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("user", "workspace", name="gb_listings_pk"),
    )
