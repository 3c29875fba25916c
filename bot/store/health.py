"""Whether the database can still store a question. A full disk or a deleted folder lets reads go on."""

import errno
import shutil
import time

from sqlalchemy import Connection

from bot.store.controls import marks
from bot.store.schema import put

MIN_FREE_BYTES = 1_000_000


def check(connection: Connection) -> None:
    """Raise unless a write can last."""
    # Looking at a file that has been deleted raises too.
    if (
        connection.dialect.name == "sqlite"
        and shutil.disk_usage(str(connection.engine.url.database)).free < MIN_FREE_BYTES
    ):
        raise OSError(errno.ENOSPC, "The disk is full")
    put(connection, marks, name="ready", at=time.time())
