"""The failures that whoever runs the bot must act on: one row for each agent and cause.

Admins and owners read these, so a row holds the bot's own advice and nothing of a question or its asker.
It goes when its agent answers again, after KEPT_DAYS without a repeat, or with its latest run.
"""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from bot.store.lifetimes import DAY, expires
from bot.store.schema import Id, metadata, upsert

KEPT_DAYS = 7

table = sa.Table(
    "gb_problems",
    metadata,
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("cause", sa.Text, primary_key=True),
    sa.Column("total", sa.Integer, nullable=False),
    # These three are the latest failure's.
    sa.Column("advice", sa.Text, nullable=False),
    sa.Column("run_id", Id, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)
c = table.c

expires(c.at, lambda _, now: now - KEPT_DAYS * DAY)
_CLEAR = sa.delete(table).where(c.agent == sa.bindparam("agent"), c.at <= sa.bindparam("before"))


@dataclass(frozen=True, slots=True)
class Problem:
    agent: str
    cause: str
    total: int
    advice: str
    run_id: int
    at: float


def add(connection: sa.Connection, agent: str, cause: str, advice: str, run_id: int, at: float) -> None:
    """Count a failure. Runs can finish out of order, so an older one does not replace a newer."""
    insert, latest = upsert(connection, table), {"advice": advice, "run_id": run_id, "at": at}
    is_newer = insert.excluded.at >= c.at
    changes = {name: sa.case((is_newer, insert.excluded[name]), else_=c[name]) for name in latest}
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=table.primary_key.columns, set_={"total": c.total + 1, **changes}
        ),
        {"agent": agent, "cause": cause, "total": 1, **latest},
    )


def clear(connection: sa.Connection, agent: str, *, before: float) -> None:
    connection.execute(_CLEAR, {"agent": agent, "before": before})


def latest(
    connection: sa.Connection, now: float, agents: Collection[str] | None, *, skip: int, limit: int
) -> list[Problem]:
    """List those of some agents, or with None, of all."""
    query = sa.select(table).where(c.at >= now - KEPT_DAYS * DAY).order_by(c.at.desc(), c.run_id.desc())
    query = query if agents is None else query.where(c.agent.in_(agents))
    return [Problem(**row) for row in connection.execute(query.offset(skip).limit(limit)).mappings()]
