"""Where a report has gone: its copies and refreshes, its exports, and the messages sent about it."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from bot.model import Place, Run
from bot.store import audit, runs
from bot.store.posts import posts

ORIGINAL = "original"  # In the details of any run that came of another's report.
VERIFIED = "verified"  # The kind of run that answers a verified question.


class Sent(NamedTuple):
    run_id: int
    name: str
    thread: Place  # The thread that it heads, if it is no reply.


def report_id_of(run: Run) -> int:
    """Name the report that a run shows. A copy shows its original's, while a refresh has its own."""
    return int(run.details.get(ORIGINAL, run.id)) if run.is_copy else run.id


def inherits_from(run: Run) -> int | None:
    """Name the run whose verdicts a new one takes on. A verified answer's SQL is vouched for anew."""
    return None if run.kind == VERIFIED else run.details.get(ORIGINAL)


def family(connection: sa.Connection, report_id: int) -> list[int]:
    """List a report's run, unless it has expired, and all that came of it. The oldest is first."""
    found = list(connection.scalars(sa.select(runs.c.id).where(runs.c.id == report_id)))
    has_original = sa.cast(runs.c.details, sa.Text).contains(f'"{ORIGINAL}"')
    later = sa.select(runs.c.id, runs.c.details).where(runs.c.id > report_id, has_original)
    sources = {report_id}
    for run_id, details in connection.execute(later.order_by(runs.c.id)):
        if details.get(ORIGINAL) in sources:
            sources.add(run_id)
            found.append(run_id)
    return found


def exporters(connection: sa.Connection, run_ids: Collection[int], *, before: float) -> dict[str, int]:
    """Give each person who exported one of these runs, with the first that they did."""
    c = audit.table.c
    since = sa.select(sa.func.min(runs.c.created_at)).where(runs.c.id.in_(run_ids)).scalar_subquery()
    is_export = (c.action == "export") & c.run.in_(run_ids) & (c.at <= before)
    query = sa.select(c.action, c.user, c.run).where(c.at >= since, is_export | (c.action == "forget"))
    found: dict[str, int] = {}
    for action, user, run_id in connection.execute(query.order_by(c.id)):
        if action == "export":
            found.setdefault(user, run_id)
        else:  # The record keeps the id of a person who has been forgotten, which must not bring them back.
            found.pop(user, None)
    return found


def sent(connection: sa.Connection, run_ids: Collection[int], prefix: str) -> list[Sent]:
    """List the messages of these runs whose names begin so."""
    query = sa.select(posts).where(posts.c.run_id.in_(run_ids), posts.c.name.startswith(prefix))
    return [Sent(row.run_id, row.name, Place(row.channel, row.ts)) for row in connection.execute(query)]


def run_of_message(connection: sa.Connection, thread: Place) -> int | None:
    """Find the run that a message of the bot's is about, if the message heads this thread."""
    is_it = (posts.c.channel == thread.channel, posts.c.ts == thread.thread_ts)
    found: int | None = connection.scalar(sa.select(posts.c.run_id).where(*is_it))
    return found
