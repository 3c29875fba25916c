"""The table of runs. `runs/state.py` writes it, and `runs/find.py` reads it."""

from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import Field

from bot.model import Handle, Outcome, Place, Request, Terms
from bot.store.schema import Id, Json, metadata

table = sa.Table(
    "gb_runs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    sa.Column("source", sa.Text, nullable=False, unique=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False, server_default="question"),
    sa.Column("details", Json(dict[str, Any]), nullable=False, server_default="{}"),
    sa.Column("workflow", sa.Text, nullable=False, server_default="none"),
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("request", Json(Request), nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("root", sa.Text, nullable=False, index=True),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("counted", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("started_at", sa.Double),
    sa.Column("answered_at", sa.Double),
    sa.Column("question", Json(str)),
    sa.Column("prompt", Json(str)),
    sa.Column("edited_text", Json(str)),
    sa.Column("opened_in", Json(Place)),
    sa.Column("place", Json(Place)),
    sa.Column("private", sa.Boolean, nullable=False, default=False),
    sa.Column("notes", Json(tuple[str, ...]), nullable=False, default=()),
    sa.Column("access", Json(str)),
    sa.Column("terms", Json(Terms)),
    sa.Column("conversation", sa.Text),
    sa.Column("follows", Id),
    sa.Column("handle", Json(Handle)),
    sa.Column("sql", Json(tuple[str, ...]), nullable=False, server_default="[]"),
    sa.Column("report_ts", sa.Text),
    sa.Column("outcome", Json(Annotated[Outcome, Field(discriminator="type")])),
    sa.Index(None, "state", "user", "root"),
    sa.Index(None, "user", "created_at"),
    sqlite_autoincrement=True,
)
c = table.c
