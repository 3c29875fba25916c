"""Read a reply that holds rows, without ever having all of them in memory.

A reply can hold 25 MB of rows. One `json.loads` of that takes hundreds of megabytes, and stalls every other
question while it runs, even from a thread, because it keeps the interpreter's lock.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from bot import surrogates
from bot.agents.genie.tables import exact_row
from bot.databricks.errors import Unavailable
from bot.databricks.wire import Json, parse_object
from bot.model import Row
from bot.spool import Spool

CHUNK_BYTES = 200_000  # A few milliseconds of decoding.

_ROWS_START = re.compile(r'"data_array"\s*:\s*\[\s*(?=\S)')
_SEPARATOR = re.compile(r"\s*,?\s*")


@dataclass(frozen=True, slots=True)
class ResultReply:
    fields: Json  # Everything but the rows.
    body: Spool
    chunks: list[slice]  # Where in the body each chunk of rows is.

    @classmethod
    def parse(cls, body: Spool) -> "ResultReply":
        """Find the rows, and decode the rest. It is slow for a large reply, so call it in a thread."""
        if not (rows := next(filter(None, map(_ROWS_START.search, _windows(body, 0))), None)):
            return cls(parse_object(_text(body.read())), body, [])
        chunks = list(_find_chunks(body, rows.end()))
        end = chunks[-1].stop if chunks else rows.end()
        rest = body.read(slice(0, rows.end())) + body.read(slice(end, None))
        return cls(parse_object(_text(rest)), body, chunks)

    def rows(self, chunk: slice) -> list[Row]:
        return [exact_row(row) for row in surrogates.loads(f"[{_text(self.body.read(chunk))}]")]


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _windows(body: Spool, start: int) -> Iterator[str]:
    """Yield ever longer pieces of the body, all from one start, until one reaches its end.

    They are read as Latin-1, so that a place in the text is a place in the body. JSON's own signs are ASCII.
    """
    size = CHUNK_BYTES
    while True:
        yield (text := body.read(slice(start, start + size)).decode("latin-1"))
        if len(text) < size:
            return
        size *= 2


def _find_chunks(body: Spool, position: int) -> Iterator[slice]:
    """Step over the rows, up to the bracket that closes their list."""
    while body.read(slice(position, position + 1)) != b"]":
        if not (found := next(filter(None, map(_whole_rows, _windows(body, position))), None)):
            raise Unavailable("The rows could not be read.")
        end, following = found
        yield slice(position, position + end)
        position += following


def _whole_rows(text: str) -> tuple[int, int] | None:
    """Find where the whole rows that open a text end, and where the next thing after them starts."""
    decoder, position, found = json.JSONDecoder(strict=False), 0, None
    with suppress(ValueError):  # The text ends inside a row, or the row is malformed.
        while text.startswith("[", position):
            _, end = decoder.raw_decode(text, position)
            position = separator.end() if (separator := _SEPARATOR.match(text, end)) else end
            if position < len(text):
                found = end, position
    return found
