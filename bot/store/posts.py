"""What was, or was about to be, sent to Slack. Each change is safe to repeat."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Boolean, Column, ColumnElement, Connection, Double, Table, Text, and_, bindparam, func

from bot.model import Place
from bot.store.schema import PREFIX, Id, add_if_new, metadata, put, replace_text


def _table(name: str, *columns: Column[Any]) -> Table:
    return Table(
        PREFIX + name,
        metadata,
        Column("run_id", Id, primary_key=True, autoincrement=False),
        Column("name", Text, primary_key=True),
        *columns,
    )


def _is_named(table: Table) -> ColumnElement[bool]:
    """Pick the row that `_key` gives the parameters for."""
    return and_(table.c.run_id == bindparam("of_run"), table.c.name == bindparam("named"))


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

_GET_POST = posts.select().where(_is_named(posts))
_UPDATE_POST = posts.update().where(_is_named(posts)).returning(posts)
_UPDATE_UNSENT_POST = _UPDATE_POST.where(posts.c.ts.is_(None))
_UPDATE_UNDECIDED_POST = _UPDATE_UNSENT_POST.where(~posts.c.closed)
_UPDATE_LAYOUT = layouts.update().where(_is_named(layouts))
_UPDATE_SHORTER_LAYOUT = _UPDATE_LAYOUT.where(func.length(layouts.c.posted) < bindparam("length"))
_LATEST_LAYOUT = (
    layouts.select().where(layouts.c.run_id == bindparam("run")).order_by(layouts.c.used_at.desc()).limit(1)
)
_GET_UPLOAD = uploads.select().where(_is_named(uploads))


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
    row = connection.execute(_GET_POST, _key(run_id, name)).first()
    return _post(row) if row else None


def begin_post(connection: Connection, run_id: int, name: str, intent: Intent) -> Post:
    """Record the intent, unless there is an earlier one. Return the one that stands."""
    if add_if_new(connection, posts, run_id=run_id, name=name, **_values(intent)):
        return Post(intent, None, closed=False)
    return _post(connection.execute(_GET_POST, _key(run_id, name)).one())


def move_post(connection: Connection, run_id: int, name: str, intent: Intent) -> None:
    connection.execute(_UPDATE_UNSENT_POST, _key(run_id, name) | _values(intent)).close()


def finish_post(connection: Connection, run_id: int, name: str, ts: str) -> Post:
    """Record the message, unless another was recorded first or the post was closed meanwhile."""
    key = _key(run_id, name)
    recorded = connection.execute(_UPDATE_UNDECIDED_POST, key | {"ts": ts}).first()
    return _post(recorded or connection.execute(_GET_POST, key).one())


def close_post(connection: Connection, run_id: int, name: str) -> Post:
    """Bar the post from now on. If none was ever begun, its place has no channel."""
    add_if_new(connection, posts, run_id=run_id, name=name, **_values(Intent("", Place(""), time.time())))
    return _post(connection.execute(_UPDATE_POST, _key(run_id, name) | {"closed": True}).one())


def begin_layout(connection: Connection, run_id: int, intent: Intent, content: str) -> ReportLayout:
    """Store a report's layout, unless it has one in that place. Return the one that stands."""
    name, used = place_name(intent.place), {"used_at": intent.created_at}
    if add_if_new(connection, layouts, run_id=run_id, name=name, content=content, **_values(intent), **used):
        return ReportLayout(intent, content, [])
    return _layout(connection.execute(_UPDATE_LAYOUT.returning(layouts), _key(run_id, name) | used).one())


def latest_layout(connection: Connection, run_id: int) -> ReportLayout | None:
    row = connection.execute(_LATEST_LAYOUT, {"run": run_id}).first()
    return _layout(row) if row else None


def has_report_outside(connection: Connection, run_id: int, place: Place) -> bool:
    """Tell whether any part of a run's report was posted somewhere else than here."""
    elsewhere = and_(layouts.c.run_id == run_id, layouts.c.name != place_name(place), layouts.c.posted != "")
    return connection.execute(layouts.select().where(elsewhere)).first() is not None


def change_layout(connection: Connection, run_id: int, place: Place, old: str, new: str) -> bool:
    """Replace a layout's content, unless another replica has changed it since it was read."""
    unchanged = _UPDATE_LAYOUT.where(layouts.c.content.in_([old, new]))
    return connection.execute(unchanged, _key(run_id, place_name(place)) | {"content": new}).rowcount > 0


def advance_layout(connection: Connection, run_id: int, place: Place, posted: list[str]) -> None:
    """Record the parts that are in Slack. A replica that wakes from a freeze cannot shorten the list."""
    joined = " ".join(posted)
    values = _key(run_id, place_name(place)) | {"posted": joined, "length": len(joined)}
    connection.execute(_UPDATE_SHORTER_LAYOUT, values)


def find_upload(connection: Connection, run_id: int, name: str) -> Upload | None:
    row = connection.execute(_GET_UPLOAD, _key(run_id, name)).first()
    return Upload(row.file_id, row.complete, row.shared) if row else None


def save_upload(connection: Connection, run_id: int, name: str, upload: Upload) -> None:
    values = {"file_id": upload.file_id, "complete": upload.complete, "shared": upload.shared}
    put(connection, uploads, run_id=run_id, name=name, **values)


def move_channel(connection: Connection, old: str, new: str) -> None:
    for table, columns in (
        (posts, ("name", "channel")),
        (layouts, ("name", "channel")),
        (uploads, ("name",)),
    ):
        replace_text(connection, table, columns, old, new)


def place_name(place: Place) -> str:
    return f"{place.channel}/{place.thread_ts or ''}"


def _key(run_id: int, name: str) -> dict[str, Any]:
    return {"of_run": run_id, "named": name}


def _values(intent: Intent) -> dict[str, Any]:
    place = {"channel": intent.place.channel, "thread_ts": intent.place.thread_ts}
    return {"token": intent.token, "created_at": intent.created_at, **place}


def _intent(row: Any) -> Intent:
    return Intent(row.token, Place(row.channel, row.thread_ts), row.created_at)


def _post(row: Any) -> Post:
    return Post(_intent(row), row.ts, row.closed)


def _layout(row: Any) -> ReportLayout:
    return ReportLayout(_intent(row), row.content, row.posted.split())
