"""The runs that have ended by asking something of their asker, who has not yet replied."""

import sqlalchemy as sa

from bot.model import Run
from bot.store.schema import Id, add_if_new, metadata

table = sa.Table(
    "gb_waits",
    metadata,
    sa.Column("run_id", Id, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("user", sa.Text, nullable=False, index=True),
    sa.Column("root", sa.Text, nullable=False, index=True),
)
c = table.c


def add(connection: sa.Connection, run: Run, name: str) -> None:
    add_if_new(connection, table, run_id=run.id, name=name, user=run.user, root=run.root)


def take(connection: sa.Connection, run_id: int) -> bool:
    """End a wait, and say whether it was open. Only one caller is ever told that it was."""
    return connection.execute(sa.delete(table).where(c.run_id == run_id)).rowcount == 1


def find(connection: sa.Connection, **columns: str | int) -> dict[int, str]:
    """Give the name of each wait that has these values, by its run's id, oldest first."""
    query = sa.select(c.run_id, c.name).filter_by(**columns).order_by(c.run_id)
    return dict(connection.execute(query).all())
