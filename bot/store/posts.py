"""What was, or was about to be, sent to Slack. Each change is safe to repeat."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Boolean, Column, ColumnElement, Connection, Double, Table, Text, and_, func

from bot.model import Place
from bot.store.schema import PREFIX, Id, metadata, replace_text, upsert


def _table(name: str, *columns: Column[Any]) -> Table:
    return Table(
        PREFIX + name,
        metadata,
        Column("run_id", Id, primary_key=True, autoincrement=False),
        Column("name", Text, primary_key=True),
        *columns,
    )


def _intent_columns() -> list[Column[Any]]:
    return [
        Column("token", Text, nullable=False),
        Column("channel", Text, nullable=False),
        Column("thread_ts", Text),
        Column("created_at", Double, nullable=False),
    ]


posts = _table(
    "posts",
    *_intent_columns(),
    Column("ts", Text),  # Null until Slack is known to have the message.
    Column("closed", Boolean, nullable=False, default=False),  # Too late to post it, or to show progress.
)
layouts = _table(  # A report in one place, divided into messages.
    "layouts",
    *_intent_columns(),
    Column("used_at", Double, nullable=False),
    Column("content", Text, nullable=False),
    Column("posted", Text, nullable=False, default=""),  # The ts of each part so far, space-separated.
)
uploads = _table(
    "uploads",
    Column("file_id", Text, nullable=False),  # One of the files that are shared together.
    Column("complete", Boolean, nullable=False),  # Whether Slack took every one of them.
    Column("shared", Boolean, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Intent:
    """A message that is about to be posted. Its token goes with it, so that it can be found again."""

    token: str  # Random, since another install, or an earlier database, has runs with the same ids.
    place: Place
    created_at: float

    @classmethod
    def new(cls, place: Place) -> "Intent":
        return cls(secrets.token_hex(12), place, time.time())


@dataclass(frozen=True, slots=True)
class Post:
    intent: Intent
    ts: str | None
    closed: bool


@dataclass(frozen=True, slots=True)
class ReportLayout:
    intent: Intent
    content: str
    posted: list[str]


@dataclass(frozen=True, slots=True)
class Upload:
    file_id: str
    complete: bool
    shared: bool = False


def find_post(connection: Connection, run_id: int, name: str) -> Post | None:
    row = connection.execute(posts.select().where(_key(posts, run_id, name))).first()
    return Post(_intent(row), row.ts, row.closed) if row else None


def begin_post(connection: Connection, run_id: int, name: str, intent: Intent) -> Post:
    """Record the intent, unless there is an earlier one. Return the one that stands."""
    insert = upsert(connection, posts).values(run_id=run_id, name=name, **_values(intent))
    if connection.execute(insert.on_conflict_do_nothing().returning(posts.c.name)).first():
        return Post(intent, None, closed=False)
    return _post(connection, run_id, name)


def move_post(connection: Connection, run_id: int, name: str, intent: Intent) -> None:
    connection.execute(
        posts.update().where(_key(posts, run_id, name), posts.c.ts.is_(None)).values(_values(intent))
    )


def finish_post(connection: Connection, run_id: int, name: str, ts: str) -> Post:
    """Record the message, unless another was recorded first or the post was closed meanwhile."""
    undecided = and_(_key(posts, run_id, name), posts.c.ts.is_(None), ~posts.c.closed)
    connection.execute(posts.update().where(undecided).values(ts=ts))
    return _post(connection, run_id, name)


def close_post(connection: Connection, run_id: int, name: str) -> Post:
    """Bar the post from now on. If none was ever begun, its place has no channel."""
    nowhere = _values(Intent("", Place(""), time.time()))
    insert = upsert(connection, posts).values(run_id=run_id, name=name, closed=True, **nowhere)
    connection.execute(insert.on_conflict_do_update(index_elements=["run_id", "name"], set_={"closed": True}))
    return _post(connection, run_id, name)


def begin_layout(connection: Connection, run_id: int, intent: Intent, content: str) -> ReportLayout:
    """Store a report's layout, unless it has one in that place. Return the one that stands."""
    name, used = place_name(intent.place), {"used_at": intent.created_at}
    insert = upsert(connection, layouts).values(
        run_id=run_id, name=name, content=content, **_values(intent), **used
    )
    if connection.execute(insert.on_conflict_do_nothing().returning(layouts.c.name)).first():
        return ReportLayout(intent, content, [])
    update = layouts.update().where(_key(layouts, run_id, name)).values(used)
    return _layout(connection.execute(update.returning(layouts)).one())


def latest_layout(connection: Connection, run_id: int) -> ReportLayout | None:
    newest = layouts.select().where(layouts.c.run_id == run_id).order_by(layouts.c.used_at.desc()).limit(1)
    row = connection.execute(newest).first()
    return _layout(row) if row else None


def has_report_outside(connection: Connection, run_id: int, place: Place) -> bool:
    """Tell whether any part of a run's report was posted somewhere else than here."""
    elsewhere = and_(layouts.c.run_id == run_id, layouts.c.name != place_name(place), layouts.c.posted != "")
    return connection.execute(layouts.select().where(elsewhere)).first() is not None


def change_layout(connection: Connection, run_id: int, place: Place, old: str, new: str) -> bool:
    """Replace a layout's content, unless another replica has changed it since it was read."""
    unchanged = and_(_key(layouts, run_id, place_name(place)), layouts.c.content.in_([old, new]))
    return connection.execute(layouts.update().where(unchanged).values(content=new)).rowcount > 0


def advance_layout(connection: Connection, run_id: int, place: Place, posted: list[str]) -> None:
    """Record the parts that are in Slack. A replica that wakes from a freeze cannot shorten the list."""
    joined = " ".join(posted)
    behind = and_(_key(layouts, run_id, place_name(place)), func.length(layouts.c.posted) < len(joined))
    connection.execute(layouts.update().where(behind).values(posted=joined))


def find_upload(connection: Connection, run_id: int, name: str) -> Upload | None:
    row = connection.execute(uploads.select().where(_key(uploads, run_id, name))).first()
    return Upload(row.file_id, row.complete, row.shared) if row else None


def save_upload(connection: Connection, run_id: int, name: str, upload: Upload) -> None:
    values = {"file_id": upload.file_id, "complete": upload.complete, "shared": upload.shared}
    insert = upsert(connection, uploads).values(run_id=run_id, name=name, **values)
    connection.execute(insert.on_conflict_do_update(index_elements=["run_id", "name"], set_=values))


def move_channel(connection: Connection, old: str, new: str) -> None:
    for table, columns in (
        (posts, ("name", "channel")),
        (layouts, ("name", "channel")),
        (uploads, ("name",)),
    ):
        replace_text(connection, table, columns, old, new)


def place_name(place: Place) -> str:
    return f"{place.channel}/{place.thread_ts or ''}"


def _key(table: Table, run_id: int, name: str) -> ColumnElement[bool]:
    return and_(table.c.run_id == run_id, table.c.name == name)


def _values(intent: Intent) -> dict[str, Any]:
    place = {"channel": intent.place.channel, "thread_ts": intent.place.thread_ts}
    return {"token": intent.token, "created_at": intent.created_at, **place}


def _intent(row: Any) -> Intent:
    return Intent(row.token, Place(row.channel, row.thread_ts), row.created_at)


def _post(connection: Connection, run_id: int, name: str) -> Post:
    row = connection.execute(posts.select().where(_key(posts, run_id, name))).one()
    return Post(_intent(row), row.ts, row.closed)


def _layout(row: Any) -> ReportLayout:
    return ReportLayout(_intent(row), row.content, row.posted.split())
