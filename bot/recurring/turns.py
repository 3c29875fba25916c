"""Taking turns, for any table with the columns `id` and `next_at`. A row is paused while that is NULL."""

import time

import sqlalchemy as sa

from bot.recurring.cadence import Cadence
from bot.zones import local


def due(connection: sa.Connection, table: sa.Table, limit: int | None = None) -> list[int]:
    """List the ids of the rows that are due, the longest overdue first."""
    c = table.c
    query = sa.select(c.id).where(c.next_at <= time.time()).order_by(c.next_at, c.id).limit(limit)
    return list(connection.scalars(query))


def take(
    connection: sa.Connection, table: sa.Table, row_id: int, cadence: Cadence, next_at: float | None
) -> str | None:
    """Move a due row on to its next time, and name the turn. None if it is not due, or has changed since."""
    now = time.time()
    if next_at is None or next_at > now:
        return None
    # The next time is counted from now, so that any length of downtime makes one late turn.
    change = sa.update(table).where(table.c.id == row_id, table.c.next_at == next_at)
    if not connection.execute(change.values(next_at=cadence.next_after(now))).rowcount:
        return None
    return f"{local(next_at, 'UTC'):%Y-%m-%dT%H:%MZ}"  # A local time can come twice in one night.


def pause(connection: sa.Connection, table: sa.Table, row_id: int) -> bool:
    """Tell whether it was running."""
    change = sa.update(table).where(table.c.id == row_id, table.c.next_at.is_not(None))
    return connection.execute(change.values(next_at=None)).rowcount == 1


def resume(connection: sa.Connection, table: sa.Table, row_id: int, cadence: Cadence) -> bool:
    """Start again from now, and tell whether it was paused. The time spent paused is not made up for."""
    change = sa.update(table).where(table.c.id == row_id, table.c.next_at.is_(None))
    return connection.execute(change.values(next_at=cadence.next_after(time.time()))).rowcount == 1
