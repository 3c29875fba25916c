"""A stored result's rows, compressed a chunk at a time. The worker loads this, so it imports little."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.model import Row
from bot.spool import Spool


def unpack(chunk: bytes) -> list[Row]:
    rows: list[Row] = json.loads(zlib.decompress(chunk))
    return rows


@dataclass(frozen=True, slots=True)
class PackedRows:
    """Iterating holds one chunk at a time in memory. It may read from disk, so do it in a thread."""

    spool: Spool = field(default_factory=Spool)
    spans: list[slice] = field(default_factory=list)

    def add(self, chunk: bytes) -> None:
        self.spans.append(self.spool.append(chunk))

    def __iter__(self) -> Iterator[list[Row]]:
        return (unpack(self.spool.read(span)) for span in self.spans)

    @property
    def size(self) -> int:
        return self.spans[-1].stop if self.spans else 0
