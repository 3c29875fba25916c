"""The reading process. Its input is an order on one line and then the file, and its output is JSON."""

import json
import math
import resource
import sys
from contextlib import suppress
from dataclasses import asdict

from .contents import FileContents, ReadOrder, Unreadable

MAX_MEMORY_BYTES = 100 * 2**20
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # A zip archive, and the older Office container.


def is_pdf(data: bytes | bytearray) -> bool:
    return data[:1_024].lstrip().startswith(b"%PDF-")


def read(data: bytes, order: ReadOrder) -> FileContents:
    """Go by what a file holds, since exports are often misnamed. Each library is loaded only if needed."""
    if is_pdf(data):
        from .pdf import read_pdf

        return read_pdf(data, order)
    if data.startswith(WORKBOOK_STARTS):
        from .workbook import read_workbook

        return read_workbook(data, order)
    from .text import read_text

    return read_text(data, order)


def limit_itself(seconds: float) -> None:
    """Have the system enforce the caps, so that they hold inside a library, and after the bot has died."""
    caps = {
        resource.RLIMIT_CPU: math.ceil(seconds),
        resource.RLIMIT_DATA: MAX_MEMORY_BYTES,
        resource.RLIMIT_CORE: 0,  # A dump would leave the file on disk.
    }
    for which, cap in caps.items():
        with suppress(ValueError):  # The system has a lower cap already, or has no such cap.
            resource.setrlimit(which, (cap, cap))


def main() -> None:
    order = ReadOrder(**json.loads(sys.stdin.buffer.readline()))
    limit_itself(order.seconds)
    try:
        contents = read(sys.stdin.buffer.read(), order)
    except Unreadable as error:
        contents = FileContents(problem=str(error))
    except MemoryError:
        raise
    except Exception:  # A parser can fail in any way on a broken file.
        contents = FileContents(problem="it is damaged, or of a kind that I do not read")
    sys.stdout.write(json.dumps(asdict(contents)))


if __name__ == "__main__":
    main()
