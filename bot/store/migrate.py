"""Bring the schema up to date at start-up."""

from collections.abc import Mapping, Sequence
from typing import Literal

from sqlalchemy import Connection, Engine, inspect

from bot.errors import StartupError
from bot.model import Allow
from bot.resources import find
from bot.store import backups
from bot.store.postgres import grants, layout
from bot.store.postgres.arrange import arrange
from bot.store.schema import PREFIX

AllowLists = Mapping[
    str, Sequence[Allow]
]  # Today's, by agent. Reports that recorded none are bound to these.

VERSION_TABLE = f"{PREFIX}version"


def schema_state(engine: Engine) -> Literal["empty", "current", "older", "newer"]:
    """Compare the database with the code, and change nothing. A missing grant raises StartupError."""
    with engine.connect() as connection:
        revision = _revision(connection)
    # Read from the files' names, since importing Alembic would slow down every start.
    known = sorted(path.name.partition("_")[0] for path in find("migrations").glob("versions/*.py"))
    if revision is None:
        return "empty"
    if revision not in known:
        return "newer"
    return "current" if revision == known[-1] else "older"


def migrate(engine: Engine, allow_lists: AllowLists | None = None) -> None:
    """Apply the missing migrations in one transaction. Several processes may call this at once."""
    state = schema_state(engine)
    if state == "newer":
        raise StartupError(
            "The database was written by a newer geniebot. "
            "Run that release, or restore a backup from before it."
        )
    with engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            arrange(connection, will_migrate=state != "current")
        elif state != "current":
            if state == "older":
                backups.make(engine, str(_revision(connection)))
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver would leave DDL outside a transaction.
        if state != "current":
            _upgrade(connection, allow_lists or {})


def _upgrade(connection: Connection, allow_lists: AllowLists) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "allow_lists": allow_lists})
    config.set_main_option("script_location", str(find("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


def _revision(connection: Connection) -> object:
    if connection.dialect.name == "sqlite":
        table = VERSION_TABLE if inspect(connection).has_table(VERSION_TABLE) else None
    else:
        found = layout.read(connection)
        grants.require_for_the_bot(found, will_migrate=False)
        table = f"{found.home}.{VERSION_TABLE}" if found.home else None
    return layout.run(connection, f"SELECT version_num FROM {table}") if table else None
