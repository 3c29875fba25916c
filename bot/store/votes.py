"""Thumbs up and down."""

import time
from collections.abc import Collection

import sqlalchemy as sa

from bot.store.schema import Id, Json, metadata, put

table = sa.Table(
    "gb_votes",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("user", sa.Text, primary_key=True),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("positive", sa.Boolean, nullable=False),
    sa.Column("reason", Json(str)),
    sa.Column(
        "shows_answer", sa.Boolean, nullable=False
    ),  # The asker lets admins read the question and report.
    sa.Index(None, "at", "agent", "positive"),
)


def cast(
    connection: sa.Connection,
    run_id: int,
    user: str,
    agent: str,
    *,
    positive: bool,
    reason: str,
    shows_answer: bool,
) -> None:
    """Store a vote in place of the person's earlier one on that report."""
    vote = {"positive": positive, "reason": reason or None, "shows_answer": shows_answer}
    put(connection, table, run_id=run_id, user=user, agent=agent, at=time.time(), **vote)


def forget(connection: sa.Connection, run_ids: Collection[int]) -> None:
    connection.execute(sa.delete(table).where(table.c.run_id.in_(run_ids)))
