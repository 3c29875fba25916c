"""Read a reply that holds rows, without ever decoding all of them at once.

A reply can hold 25 MB of rows. One `json.loads` of that takes hundreds of megabytes, and stalls every other
question while it runs, even from a thread, because it keeps the interpreter's lock.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot import surrogates
from bot.agents.genie.tables import exact_row
from bot.databricks.errors import Unavailable
from bot.databricks.wire import Json, parse_object
from bot.model import Row

CHUNK_CHARS = 200_000  # A few milliseconds of decoding.

_ROWS_START = re.compile(r'"data_array"\s*:\s*\[\s*')
_SEPARATOR = re.compile(r"\s*,?\s*")


@dataclass(frozen=True, slots=True)
class ResultReply:
    fields: Json  # Everything but the rows.
    text: str
    chunks: list[slice]  # Where in the text each chunk of rows is.

    @classmethod
    def parse(cls, text: str) -> "ResultReply":
        """Find the rows, and decode the rest. It is slow for a large reply, so call it in a thread."""
        if not (rows := _ROWS_START.search(text)):
            return cls(parse_object(text), text, [])
        try:
            chunks = list(_find_chunks(text, rows.end()))
        except (ValueError, IndexError):
            raise Unavailable("The rows could not be read.") from None
        end = chunks[-1].stop if chunks else rows.end()
        return cls(parse_object(text[: rows.end()] + text[end:]), text, chunks)

    def rows(self, chunk: slice) -> list[Row]:
        return [exact_row(row) for row in surrogates.loads(f"[{self.text[chunk]}]")]


def _find_chunks(text: str, position: int) -> Iterator[slice]:
    """Step over the rows one by one, up to the bracket that closes their list."""
    decoder, start = json.JSONDecoder(strict=False), position
    while text[position] == "[":
        _, end = decoder.raw_decode(text, position)
        position = separator.end() if (separator := _SEPARATOR.match(text, end)) else end
        if end - start > CHUNK_CHARS or text[position] != "[":
            yield slice(start, end)
            start = position
    if text[position] != "]":
        raise ValueError("A row is not a list.")
