"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "gb_active",
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("agent", "user", name=op.f("gb_active_pk")),
    )
    op.create_table(
        "gb_askers",
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("private_place", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("root", "user", name=op.f("gb_askers_pk")),
    )
    op.create_table(
        "gb_audit",
        sa.Column("id", ID, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=True),
        sa.Column("run", ID, nullable=True),
        sa.Column("details", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("gb_audit_pk")),
    )
    op.create_index(op.f("gb_audit_at_ix"), "gb_audit", ["at"], unique=False)
    op.create_table(
        "gb_changes",
        sa.Column("id", ID, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("gb_changes_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("gb_changes_at_ix"), "gb_changes", ["at"], unique=False)
    op.create_table(
        "gb_charts",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("chart_id", sa.Text(), nullable=False),
        sa.Column("png", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "chart_id", name=op.f("gb_charts_pk")),
    )
    op.create_table(
        "gb_controls",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("name", "scope", name=op.f("gb_controls_pk")),
    )
    op.create_table(
        "gb_conversations",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("handle", sa.Text(), nullable=True),
        sa.Column("seen_ts", sa.Text(), nullable=True),
        sa.Column("paused_run", ID, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("gb_conversations_pk")),
    )
    op.create_table(
        "gb_layouts",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread_ts", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("posted", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "name", name=op.f("gb_layouts_pk")),
    )
    op.create_table(
        "gb_marks",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("gb_marks_pk")),
    )
    op.create_index(op.f("gb_marks_at_ix"), "gb_marks", ["at"], unique=False)
    op.create_table(
        "gb_posts",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("thread_ts", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("ts", sa.Text(), nullable=True),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "name", name=op.f("gb_posts_pk")),
    )
    op.create_table(
        "gb_receipts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("gb_receipts_pk")),
    )
    op.create_table(
        "gb_replicas",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("dead", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("gb_replicas_pk")),
    )
    op.create_table(
        "gb_results",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("query_id", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "query_id", name=op.f("gb_results_pk")),
    )
    op.create_table(
        "gb_runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("answered_at", sa.Double(), nullable=True),
        sa.Column("opener", sa.Text(), nullable=True),
        sa.Column("opened", sa.Boolean(), nullable=False),
        sa.Column("question", sa.Text(), nullable=True),
        sa.Column("prompt", sa.Text(), nullable=True),
        sa.Column("edited_text", sa.Text(), nullable=True),
        sa.Column("place", sa.Text(), nullable=True),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("moved", sa.Boolean(), nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
        sa.Column("access", sa.Text(), nullable=True),
        sa.Column("conversation", sa.Text(), nullable=True),
        sa.Column("follows", ID, nullable=True),
        sa.Column("handle", sa.Text(), nullable=True),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.Column("report_ts", sa.Text(), nullable=True),
        sa.Column("stop_by", sa.Text(), nullable=True),
        sa.Column("settler", sa.Text(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("gb_runs_pk")),
        sa.UniqueConstraint("source", name=op.f("gb_runs_source_uq")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("gb_runs_created_at_ix"), "gb_runs", ["created_at"], unique=False)
    op.create_index(op.f("gb_runs_root_ix"), "gb_runs", ["root"], unique=False)
    op.create_index(op.f("gb_runs_state_user_root_ix"), "gb_runs", ["state", "user", "root"], unique=False)
    op.create_index(op.f("gb_runs_user_created_at_ix"), "gb_runs", ["user", "created_at"], unique=False)
    op.create_table(
        "gb_schedules",
        sa.Column("id", ID, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("cadence", sa.Text(), nullable=False),
        sa.Column("next_at", sa.Double(), nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("last_run", ID, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("gb_schedules_pk")),
        sa.UniqueConstraint("source", name=op.f("gb_schedules_source_uq")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("gb_schedules_next_at_ix"), "gb_schedules", ["next_at"], unique=False)
    op.create_index(op.f("gb_schedules_user_ix"), "gb_schedules", ["user"], unique=False)
    op.create_table(
        "gb_signin_attempts",
        sa.Column("state_hash", sa.Text(), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("sealed_verifier", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("state_hash", name=op.f("gb_signin_attempts_pk")),
    )
    op.create_table(
        "gb_signins",
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("account_id", sa.Text(), nullable=False),
        sa.Column("account_name", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("refreshing_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("user", name=op.f("gb_signins_pk")),
    )
    op.create_table(
        "gb_tallies",
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("agent", "kind", "name", "day", name=op.f("gb_tallies_pk")),
    )
    op.create_table(
        "gb_threads",
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("ts", sa.Text(), nullable=False),
        sa.Column("root", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("origin_ts", sa.Text(), nullable=True),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=True),
        sa.Column("last_answer", ID, nullable=True),
        sa.Column("awaits_reply", sa.Boolean(), nullable=False),
        sa.Column("speakers", sa.Text(), nullable=False),
        sa.Column("discussed_ts", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("channel", "ts", name=op.f("gb_threads_pk")),
    )
    op.create_table(
        "gb_uploads",
        sa.Column("run_id", ID, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("file_id", sa.Text(), nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "name", name=op.f("gb_uploads_pk")),
    )
    op.create_table(
        "gb_votes",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("positive", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("shows_answer", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "user", name=op.f("gb_votes_pk")),
    )
    op.create_index(
        op.f("gb_votes_at_ix"),
        "gb_votes",
        ["at"],
        unique=False,
        sqlite_where=sa.text("NOT positive AND (reason IS NOT NULL OR shows_answer)"),
        postgresql_where=sa.text("NOT positive AND (reason IS NOT NULL OR shows_answer)"),
    )
