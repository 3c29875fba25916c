"""Reading one file in a process of its own, which can be ended without touching anyone else's work."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from bot.features.files.reading.__main__ import MAX_MEMORY_BYTES, WORKBOOK_STARTS, is_pdf
from bot.features.files.reading.contents import FileContents, ReadOrder

# The process handles untrusted bytes, so it gets only what Python needs, and none of the bot's secrets.
ENVIRONMENT = ("HOME", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH")
TOO_HEAVY = FileContents(
    problem="it needs more time or memory than I give a file. Save just the part that you need as a new file"
)
PYTHON_BYTES = 12_000_000  # What the process takes beyond its cap.
TEXT_READER_BYTES, TEXT_GROWTH = 15_000_000, 200  # A cell of two bytes becomes several objects.


def memory_to_read(data: bytes | bytearray) -> int:
    """Give the most that reading a file can take. A workbook or a PDF of any size may unpack to the cap."""
    is_packed = is_pdf(data) or data.startswith(WORKBOOK_STARTS)
    need = MAX_MEMORY_BYTES if is_packed else TEXT_READER_BYTES + TEXT_GROWTH * len(data)
    return len(data) + PYTHON_BYTES + min(need, MAX_MEMORY_BYTES)


async def read_apart(data: bytes | bytearray, order: ReadOrder) -> FileContents:
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "reading"),
        cwd=Path(__file__).parent,
        env={name: os.environ[name] for name in ENVIRONMENT if name in os.environ},
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,  # A parser's warnings can quote the file.
    )
    assert process.stdin and process.stdout
    try:
        async with asyncio.timeout(order.seconds * 3):
            with suppress(ConnectionError):
                await _send(process.stdin, f"{json.dumps(asdict(order))}\n".encode(), memoryview(data))
            output = await process.stdout.read()
            return TOO_HEAVY if await process.wait() else TypeAdapter(FileContents).validate_json(output)
    except TimeoutError:
        return TOO_HEAVY
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()


async def _send(pipe: asyncio.StreamWriter, order: bytes, data: memoryview) -> None:
    """Write in pieces, so that the pipe's buffer never holds a second copy."""
    pipe.write(order)
    for start in range(0, len(data), piece := 2**16):
        pipe.write(data[start : start + piece])
        await pipe.drain()
    pipe.close()
