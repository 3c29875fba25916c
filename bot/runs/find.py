"""Reading runs."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from bot.model import Request, Run, Stopped
from bot.runs.state import Answered, Asking, Delivered, Done, Opened, Queue, Queued, Stopping, from_row, is_in
from bot.store.database import Database
from bot.store.lifetimes import DAY
from bot.store.runs import c, table

# A refusal has no thread, and holds nothing up while it is being told.
UNDELIVERED = sa.or_(is_in(Queued, Opened, Asking, Stopping), is_in(Answered) & c.place.is_not(None))
UNFINISHED = is_in(Queued, Opened, Asking, Stopping, Answered, Delivered)
# Work in the background takes nobody's place, so it is no part of any load.
_IN_FOREGROUND = ~c.workflow.startswith(Queue.BACKGROUND)
_IN_WORKSPACE = c.agent.not_in(sa.bindparam("elsewhere", expanding=True))
# The clock has started it, and it is first in its thread. `is_by_clock` says the same of a run in hand.
_BY_CLOCK = c.kind.in_(sa.bindparam("unattended", expanding=True)) & ~c.counted & (c.root == c.source)
MAX_EARLIER = 30  # How far back in a thread anything looks.

_BY_ID = sa.select(table).where(c.id == sa.bindparam("run"))
_UNDELIVERED_OF_ROOT = (
    sa.select(table).where(c.root == sa.bindparam("root"), UNDELIVERED).order_by(c.id.desc())
)
_REQUEST = sa.select(c.request).where(c.id == sa.bindparam("run"))
_LOAD = sa.select(
    sa.func.count().filter(_IN_WORKSPACE, ~_BY_CLOCK),
    sa.func.count().filter(_IN_WORKSPACE, _BY_CLOCK),
    sa.func.count().filter(_IN_WORKSPACE, c.user == sa.bindparam("user"), c.counted),
    sa.func.count().filter(c.root == sa.bindparam("root")),
    sa.select(sa.func.count())
    .where(c.user == sa.bindparam("user"), c.created_at > sa.bindparam("since"), c.counted)
    .correlate(None)
    .scalar_subquery(),
).where(UNDELIVERED, _IN_FOREGROUND)
_AHEAD = sa.select(
    sa.func.count(c.root.distinct()).filter(~_BY_CLOCK | is_in(Asking, Stopping)),
    sa.func.count().filter(c.root == sa.bindparam("root")),
).where(UNDELIVERED, _IN_FOREGROUND, _IN_WORKSPACE, c.id < sa.bindparam("run"))
_INTERLEAVED = sa.select(c.place, c.request).where(
    c.root == sa.bindparam("root"),
    c.id != sa.bindparam("run"),
    (c.id > sa.bindparam("run")) | (c.answered_at > sa.bindparam("asked_at")),
)


class Load(NamedTuple):
    """Undelivered runs, and the person's questions of the last 24 hours."""

    of_people: int
    of_clock: int
    of_user: int  # Those that count toward their limits.
    of_root: int
    today: int


class Ahead(NamedTuple):
    """What came before a run and is not yet delivered. The clock's runs that still wait are not ahead."""

    threads: int
    in_its_thread: int


def by_id(connection: sa.Connection, run_id: int) -> Run | None:
    row = connection.execute(_BY_ID, {"run": run_id}).mappings().first()
    return from_row(row) if row else None


def by_source(connection: sa.Connection, source: str) -> Run | None:
    return next(iter(where(connection, c.source == source)), None)


def where(
    connection: sa.Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[Run]:
    """Find runs, newest first."""
    query = sa.select(table).where(*conditions).order_by(c.id.desc()).limit(limit)
    return [from_row(row) for row in connection.execute(query).mappings()]


def of_root(connection: sa.Connection, root: str) -> list[Run]:
    return where(connection, c.root == root, limit=MAX_EARLIER)


def undelivered_of_root(connection: sa.Connection, root: str) -> list[Run]:
    return [from_row(row) for row in connection.execute(_UNDELIVERED_OF_ROOT, {"root": root}).mappings()]


def reports_of(connection: sa.Connection, user: str, *, since: float, limit: int) -> list[Run]:
    """Find a person's latest reports, newest first."""
    query = sa.select(table).where(c.user == user, c.created_at > since, c.report_ts.is_not(None))
    rows = connection.execute(query.order_by(c.created_at.desc()).limit(limit))
    return [from_row(row) for row in rows.mappings()]


def is_asked_privately(connection: sa.Connection, run_id: int) -> bool:
    request: Request | None = connection.scalar(_REQUEST, {"run": run_id})
    return bool(request and request.private)


def is_by_clock(run: Run, unattended: list[str]) -> bool:
    """`unattended` names the kinds whose asker is away. Run now and Retry are counted, as a person's are."""
    return run.kind in unattended and not run.counted and run.root == run.source


def load(
    connection: sa.Connection, user: str, root: str, elsewhere: list[str], unattended: list[str]
) -> Load:
    """`elsewhere` names the agents of other workspaces, whose runs take no room in this one."""
    values = {"user": user, "root": root, "elsewhere": elsewhere, "unattended": unattended}
    return Load(*connection.execute(_LOAD, values | {"since": time.time() - DAY}).one())


def ahead_of(connection: sa.Connection, run: Run, elsewhere: list[str], unattended: list[str]) -> Ahead:
    values = {"run": run.id, "root": run.root, "elsewhere": elsewhere, "unattended": unattended}
    return Ahead(*connection.execute(_AHEAD, values).one())


def is_interleaved(connection: sa.Connection, run: Run) -> bool:
    """Tell whether another question, or its answer, has come between a run's question and now."""
    values = {"run": run.id, "root": run.root, "asked_at": run.created_at}
    return any(
        run.place in (row.place, row.request.place) for row in connection.execute(_INTERLEAVED, values)
    )


def rests_on_files(connection: sa.Connection, run: Run) -> bool:
    """Tell whether a run's answer may depend on a file, which the question's words alone would not bring."""
    return run.request.has_files or any(
        other.id < run.id and other.report_ts and other.request.has_files
        for other in of_root(connection, run.root)
        if not other.private or other.place == run.place
    )


def unopened_in_answer_queue(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Run]:
    """List them oldest first."""
    return where(connection, condition, is_in(Queued), c.workflow.startswith(Queue.ANSWER))[::-1]


def count_waiting(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(is_in(Queued, Opened), _IN_FOREGROUND)) or 0


def stopping(connection: sa.Connection) -> dict[int, Stopped]:
    return dict(connection.execute(sa.select(c.id, c.outcome).where(is_in(Stopping))).all())


def workflows(connection: sa.Connection) -> dict[int, str]:
    """Give the workflow of each unfinished run."""
    return dict(connection.execute(sa.select(c.id, c.workflow).where(UNFINISHED)).all())


def expired(connection: sa.Connection, before: float, limit: int) -> list[int]:
    # Written as "not unfinished", so that the search goes by age and not through every finished run.
    old = sa.select(c.id).where(c.created_at < before, ~UNFINISHED).limit(limit)
    erased = sa.select(c.id).where(c.user == "", ~UNFINISHED).limit(limit)
    return [*connection.scalars(old), *connection.scalars(erased)]


def is_delivered(run: Run) -> bool:
    return isinstance(run, Delivered | Done)


async def wait_for(
    database: Database, run_id: int, is_ready: Callable[[Run], object], *, seconds: float = float("inf")
) -> Run:
    """Wait for a change to a run, which another replica may make. After `seconds`, give it as it stands."""
    pause, give_up_at = 0.01, time.monotonic() + seconds
    while run := await database.read(by_id, run_id):
        if is_ready(run) or time.monotonic() > give_up_at:
            return run
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 1, seconds / 10)
    raise LookupError(f"run {run_id} is gone")
