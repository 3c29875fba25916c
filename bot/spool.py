"""Bytes that may be too many to keep in memory."""

import asyncio
import os
import shutil
import time
import weakref
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory, gettempdir
from typing import IO

MAX_IN_MEMORY = 2**16
PIECE_BYTES = 2**18
FOLDER_PREFIX = "geniebot-scratch-"
FOLDER_SECONDS = 3 * 3_600  # Far longer than any file takes to write.


class Spool:
    """Past 64 kB the bytes move to a temporary file. That has no name, so even a crash leaves nothing behind.

    Use it from one thread at a time. The file is closed when the last reference to the spool goes.
    """

    def __init__(self, descriptor: int | None = None) -> None:
        self.file: IO[bytes] = (
            SpooledTemporaryFile(MAX_IN_MEMORY) if descriptor is None else os.fdopen(descriptor, "rb")  # noqa: SIM115
        )
        weakref.finalize(self, self.file.close)

    def __len__(self) -> int:
        return self.file.seek(0, os.SEEK_END)

    def __reduce__(self) -> tuple[Callable[[int], "Spool"], tuple[int]]:
        """Pickle as the file's descriptor, for a child process that inherits it."""
        return Spool, (self.descriptor(),)

    def descriptor(self) -> int:
        number = self.file.fileno()  # This moves the bytes to a file, if they are still in memory.
        self.file.flush()
        return number

    def append(self, data: bytes) -> slice:
        """Add bytes at the end, and say where they are."""
        start = len(self)
        return slice(start, start + self.file.write(data))

    def read(self, span: slice = slice(0, None)) -> bytes:
        self.file.seek(span.start)
        return self.file.read(-1 if span.stop is None else span.stop - span.start)

    async def add(self, data: bytes) -> slice:
        """Like `append`, for the event loop."""
        stays_in_memory = len(self) + len(data) <= MAX_IN_MEMORY
        return self.append(data) if stays_in_memory else await asyncio.to_thread(self.append, data)

    async def pieces(self) -> AsyncIterator[bytes]:
        if len(self) <= MAX_IN_MEMORY:
            yield self.read()
            return
        for start in range(0, len(self), PIECE_BYTES):
            yield await asyncio.to_thread(self.read, slice(start, start + PIECE_BYTES))


def scratch_folder() -> TemporaryDirectory[str]:
    """Make a private folder, for a library that keeps rows in named files."""
    return TemporaryDirectory(prefix=FOLDER_PREFIX, ignore_cleanup_errors=True)


def remove_left_folders() -> None:
    """Remove the scratch folders that a killed bot left behind."""
    for folder in Path(gettempdir()).glob(f"{FOLDER_PREFIX}*"):
        with suppress(OSError):  # It has gone meanwhile, or is another user's.
            if folder.stat().st_mtime < time.time() - FOLDER_SECONDS:
                shutil.rmtree(folder)
