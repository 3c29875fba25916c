"""Erasing a person from other people's runs, which may quote them or have been stopped by them."""

from collections.abc import Collection

import sqlalchemy as sa

from bot.agents.frames import without_context
from bot.runs import state
from bot.runs.state import Quotes
from bot.store import runs, threads
from bot.store.lifetimes import erases, mentions
from bot.store.schema import Id, add_if_new, metadata

ANYONE = ""  # Stands for the people whom a run of release 0.1.0 quoted, since it did not record them.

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
    return state.rewrite_quotes(connection, _may_quote(connection, user), _unquoted) + state.drop_stopper(
        connection, user
    )


def _may_quote(connection: sa.Connection, user: str) -> sa.ColumnElement[bool]:
    """What came into a thread's conversation once can be repeated by any later run of that thread."""
    if not sa.inspect(connection).has_table(quoted.name):  # An older backup cannot say whom it quoted.
        return sa.true()
    other = runs.table.alias()
    quoting = other.c.id.in_(sa.select(quoted.c.run_id).where(quoted.c.user.in_([user, ANYONE])))
    roots = sa.select(other.c.root).where(quoting | mentions(other.c.request, user))
    return runs.c.root.in_(roots.union(sa.select(threads.askers.c.root).where(threads.askers.c.user == user)))


def _unquoted(run: Quotes) -> Quotes:
    request = run.request | {"about": "", "about_by": ""} if run.request.get("about") else run.request
    outcome = run.outcome
    if outcome and outcome["type"] == "approval":
        outcome = outcome | {"state": without_context(outcome["state"], run.question or "")}
    return Quotes(run.question, run.prompt and run.question, request, outcome)


erases(runs.table, _erase)
