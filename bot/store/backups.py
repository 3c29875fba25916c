"""The copies of a SQLite file that are made before migrations. Retention reaches into them too."""

import glob
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import structlog
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

from bot.store.connections import open_engine

log = structlog.get_logger()


def make(engine: Engine, revision: str) -> None:
    path = _path(engine)
    unfinished = path.with_name(f"{path.name}.copying")
    unfinished.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as original, closing(sqlite3.connect(unfinished)) as copy:
        original.backup(copy)
    unfinished.replace(path.with_name(f"{path.name}.{revision}.backup"))


def change_each(engine: Engine, change: Callable[[Connection], object]) -> dict[Path, bool]:
    """Make a change in every copy, and say of each whether that worked."""
    worked = {}
    for path in _copies(engine):
        made, copy = path.stat(), open_engine(f"sqlite:///{path}")
        try:
            with copy.begin() as connection:
                change(connection)
            worked[path] = True
        except SQLAlchemyError as error:  # A damaged copy must not stop the change to the live file.
            log.warning("backup_not_changed", file=path.name, error=type(error).__name__)
            worked[path] = False
        finally:
            copy.dispose()
        os.utime(path, (made.st_atime, made.st_mtime))  # Its age is counted from when it was made.
    return worked


def remove_before(engine: Engine, before: float) -> None:
    for path in _copies(engine):
        if path.stat().st_mtime < before:
            path.unlink()


def _copies(engine: Engine) -> list[Path]:
    path = _path(engine)
    return list(path.parent.glob(f"{glob.escape(path.name)}.*.backup"))


def _path(engine: Engine) -> Path:
    return Path(str(engine.url.database))
