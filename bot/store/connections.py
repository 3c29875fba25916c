"""Connections to SQLite or PostgreSQL, set up alike for our queries and the job engine's."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event

from bot.store.postgres.arrange import ENTER_SCHEMA

POOL_SIZE = 12
BUSY_TIMEOUT = 30


def open_engine(url: str, password: Callable[[], str] | None = None) -> Engine:
    """Make a connection pool. `password` is asked for each new connection, as Lakebase's tokens expire."""
    options: dict[str, Any] = {"pool_size": POOL_SIZE, "max_overflow": 4, "hide_parameters": True}
    if url.startswith("sqlite"):
        engine = create_engine(
            url, connect_args={"timeout": BUSY_TIMEOUT, "isolation_level": "IMMEDIATE"}, **options
        )
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    # Without these, a server that vanishes would hold a thread for as long as TCP keeps trying.
    timeouts = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000}
    engine = create_engine(url, connect_args=timeouts, pool_recycle=3_000, **options)
    event.listen(engine, "connect", _prepare_postgres)
    if password:
        event.listen(engine, "do_connect", lambda *call: call[-1].update(password=password()))
    return engine


def _prepare_sqlite(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys=ON")  # The engine's history is deleted by cascade.
    connection.execute("PRAGMA cache_size=-256")  # In kB. Any other connection's write empties it anyway.
    connection.execute("PRAGMA secure_delete=ON")  # What retention deletes is gone from the file too.


def _prepare_postgres(connection: Any, _record: object) -> None:
    # A replica that freezes inside a transaction must not keep its locks.
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    connection.execute(ENTER_SCHEMA)
    connection.commit()


def empty_journal(connection: Connection) -> None:
    """Deleted rows linger in SQLite's write-ahead log until it is written over."""
    connection.exec_driver_sql("PRAGMA busy_timeout=200")  # A long export must not hold up the writers.
    try:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={BUSY_TIMEOUT * 1_000}")
