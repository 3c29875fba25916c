"""Write one large file in a process of its own, which keeps no memory afterwards and never stalls the bot."""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import PIPE
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

from bot.spool import Spool, scratch_folder

Write = Callable[[IO[bytes]], None]  # It has to be picklable.

ATTEMPTS = 3


class WorkerFailed(Exception):
    """The process raised an error, or was killed at every attempt, most likely for lack of memory."""


async def write_apart(write: Write, reads: Iterable[Spool]) -> Spool:
    """Give what `write` writes. `reads` must list each spool among its arguments."""
    job, descriptors = await asyncio.to_thread(pickle.dumps, write), [spool.descriptor() for spool in reads]
    for _ in range(ATTEMPTS):
        output = Spool()
        status, errors = await _run(job, descriptors, output)
        if status == 0:
            return output
        if status > 0:  # It was not killed, so it would fail in the same way again.
            break
    raise WorkerFailed(f"exit status {status}: {errors.decode(errors='replace')}")


async def _run(job: bytes, descriptors: list[int], output: Spool) -> tuple[int, bytes]:
    with scratch_folder() as folder:  # A killed worker cannot remove its own files.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            env=os.environ | {"TMPDIR": folder, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=PIPE,
            stdout=output.descriptor(),
            stderr=PIPE,
            pass_fds=descriptors,
        )
        try:
            _, errors = await process.communicate(job)
            return await process.wait(), errors
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.kill()


if __name__ == "__main__":
    pickle.load(sys.stdin.buffer)(sys.stdout.buffer)
