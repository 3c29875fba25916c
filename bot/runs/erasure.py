"""Erasing a person from other people's runs, which may quote them or have been stopped by them."""

from collections.abc import Collection

import sqlalchemy as sa

from bot.runs import state
from bot.store import runs, threads
from bot.store.lifetimes import erases
from bot.store.schema import Id, add_if_new, metadata

# Whose remarks in a thread were quoted to the agent with a question.
quoted = sa.Table(
    "gb_quoted",
    metadata,
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("user", sa.Text, primary_key=True),
)


def note_quoted(connection: sa.Connection, run_id: int, users: Collection[str]) -> None:
    for user in users:
        add_if_new(connection, quoted, run_id=run_id, user=user)


def _erase(connection: sa.Connection, user: str) -> int:
    # A question may quote any earlier question and answer of its thread.
    may_quote: sa.ColumnElement[bool] = runs.c.root.in_(
        sa.select(threads.askers.c.root).where(threads.askers.c.user == user)
    )
    if sa.inspect(connection).has_table(quoted.name):
        may_quote |= runs.c.id.in_(sa.select(quoted.c.run_id).where(quoted.c.user == user))
    return state.drop_quotes(connection, may_quote) + state.drop_stopper(connection, user)


erases(runs.table, _erase)
