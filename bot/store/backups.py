"""The copies of a SQLite file that are made before migrations. Retention reaches into them too."""

import glob
import json
import os
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import structlog
from sqlalchemy import Engine

from bot.store.schema import PREFIX

# A copy has an older schema, so it is asked which of its tables hold a run's data.
_RUN_COLUMNS = f"""
    SELECT tables.name, columns.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND tables.name GLOB '{PREFIX}*'
    AND (columns.name = 'run_id' OR (tables.name = '{PREFIX}runs' AND columns.name = 'id'))
"""

log = structlog.get_logger()


def make(engine: Engine, revision: str) -> None:
    path = _path(engine)
    unfinished = path.with_name(f"{path.name}.copying")
    unfinished.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as original, closing(sqlite3.connect(unfinished)) as copy:
        original.backup(copy)
    unfinished.replace(path.with_name(f"{path.name}.{revision}.backup"))


def forget(engine: Engine, run_ids: Collection[int]) -> None:
    for path in _copies(engine):
        made = path.stat()
        try:
            with closing(sqlite3.connect(path)) as copy, copy:
                copy.execute("PRAGMA secure_delete=ON")
                for table, column in copy.execute(_RUN_COLUMNS).fetchall():
                    removal = f"DELETE FROM {table} WHERE {column} IN (SELECT value FROM json_each(?))"
                    copy.execute(removal, [json.dumps(list(run_ids))])
        except sqlite3.Error as error:  # A damaged copy must not stop retention in the live file.
            log.warning("backup_not_pruned", file=path.name, error=error.sqlite_errorname)
        os.utime(path, (made.st_atime, made.st_mtime))  # Its age is counted from when it was made.


def remove_before(engine: Engine, before: float) -> None:
    for path in _copies(engine):
        if path.stat().st_mtime < before:
            path.unlink()


def _copies(engine: Engine) -> list[Path]:
    path = _path(engine)
    return list(path.parent.glob(f"{glob.escape(path.name)}.*.backup"))


def _path(engine: Engine) -> Path:
    return Path(str(engine.url.database))
