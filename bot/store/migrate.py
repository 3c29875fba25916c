"""Bring the schema up to date at start-up."""

from typing import Literal

from sqlalchemy import Connection, Engine, inspect, text

from bot.errors import StartupError
from bot.resources import find
from bot.store import backups
from bot.store.schema import PREFIX

VERSION_TABLE = f"{PREFIX}version"
MIGRATION_LOCK = 0x67656E6965  # Any number that all replicas agree on.


def schema_state(engine: Engine) -> Literal["empty", "current", "older", "newer"]:
    with engine.connect() as connection:
        revision = _revision(connection)
    # Read from the files' names, since importing Alembic would slow down every start.
    known = sorted(path.name.partition("_")[0] for path in find("migrations").glob("versions/*.py"))
    if revision is None:
        return "empty"
    if revision not in known:
        return "newer"
    return "current" if revision == known[-1] else "older"


def migrate(engine: Engine) -> None:
    """Apply the missing migrations in one transaction. Several processes may call this at once."""
    state = schema_state(engine)
    if state == "current":
        return
    if state == "newer":
        raise StartupError(
            "The database was written by a newer geniebot. "
            "Run that release, or restore a backup from before it."
        )
    from alembic import command
    from alembic.config import Config

    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            if state == "older":
                backups.make(engine, str(_revision(connection)))
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver would leave DDL outside a transaction.
        else:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": MIGRATION_LOCK})
            # Since PostgreSQL 15, and on Lakebase, a role may create schemas but no tables in `public`.
            if not connection.scalar(text("SELECT has_schema_privilege(current_schema(), 'CREATE')")):
                connection.exec_driver_sql("CREATE SCHEMA IF NOT EXISTS AUTHORIZATION CURRENT_USER")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(find("migrations")).replace("%", "%%"))
        command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision
