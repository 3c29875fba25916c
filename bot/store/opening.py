"""Open the database for the running bot."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

import structlog
from filelock import FileLock, Timeout
from sqlalchemy import make_url
from sqlalchemy.exc import DBAPIError

from bot.errors import StartupError
from bot.store.connections import open_engine
from bot.store.database import Database
from bot.store.migrate import AllowLists, migrate

log = structlog.get_logger()
_held: list[FileLock] = []  # For as long as the process lives.


async def open_database(
    url: str, password: Callable[[], str] | None, *, retry_after: float, allow_lists: AllowLists | None = None
) -> Database:
    address = make_url(url)
    where = f"PostgreSQL, {address.host or 'local'}/{address.database}"
    if address.get_backend_name() == "sqlite":
        path = Path(address.database or "")
        _claim(path)
        where = f"SQLite, {path}"
    engine = open_engine(url, password)
    try:
        await asyncio.to_thread(migrate, engine, allow_lists)
    except DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        raise StartupError(
            f"Cannot use the database ({where}): {reason}\nCheck GENIEBOT_DATABASE_URL."
        ) from None
    log.info("Questions, reports and rows are stored", storage=where)
    return Database(engine, retry_after=retry_after)


def _claim(path: Path) -> None:
    """Make the SQLite file ours alone: unreadable by other users, and unusable by a second process."""
    os.umask(0o077)
    lock = FileLock(f"{path}.lock", mode=0o600, thread_local=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
        for file in path.parent.glob(f"{path.name}*"):
            file.chmod(0o600)
    except Timeout:
        raise StartupError(
            f"Another geniebot is already using {path}. Stop it, or give this one its own GENIEBOT_DATA_DIR. "
            "To run replicas, set GENIEBOT_DATABASE_URL to a PostgreSQL database."
        ) from None
    except OSError as error:
        raise StartupError(
            f"Cannot write to {path.parent}: {error.strerror}. Change GENIEBOT_DATA_DIR."
        ) from None
    _held.append(lock)
