"""Find what moved between two results of one query. No I/O.

Rows are matched by their labels. Where labels repeat, or there are none, nothing says which old row became
which new one. Equal rows then cancel out, and the rest count as new or gone.
"""

import hashlib
import heapq
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

from bot.features.refresh.columns import Paired, pair
from bot.model import Row, Table
from bot.render import cells

MAX_KEPT = 100  # Of each sort: changed, new and gone. The rest are only counted.
SAMPLE_ROWS = 200


@dataclass(frozen=True, slots=True)
class Result:
    head: Table
    chunks: Iterable[list[Row]]  # It is read several times, and never held whole.

    def rows(self) -> Iterator[Row]:
        return (row for chunk in self.chunks for row in chunk)


@dataclass(slots=True)
class Moved:
    """Each row has a value for each of `columns`."""

    columns: list[Paired]
    labels: list[int]  # Which of the columns the rows were matched by.
    is_whole: bool  # Both results are. Otherwise no row is called new or gone.
    matched: int = 0
    changed_count: int = 0
    came_count: int = 0
    went_count: int = 0
    changed: list[tuple[Row, Row]] = field(default_factory=list)  # Old and new, the largest change first.
    came: list[Row] = field(default_factory=list)
    went: list[Row] = field(default_factory=list)
    has_unmatched_repeats: bool = False  # Some of the new and gone rows may be one row that changed.

    @property
    def count(self) -> int:
        return self.changed_count + self.came_count + self.went_count


def compare(old: Result, new: Result) -> Moved | None:
    """Give None if they have no column in common."""
    samples = [list(islice(each.rows(), SAMPLE_ROWS)) for each in (old, new)]
    if not (columns := pair(old.head.columns, new.head.columns, *samples)):
        return None
    sides = _Side(old, [c.old_index for c in columns]), _Side(new, [c.new_index for c in columns])
    labels = [index for index, column in enumerate(columns) if column.is_label]
    is_whole = not (old.head.cut or new.head.cut)
    if is_whole and all(len(rows) == 1 for rows in samples):
        # The date in a lone row says when its figures are from, so another date does not make another row.
        [row] = sides[1]
        labels = [index for index in labels if not cells.MOMENT.fullmatch(row[index] or "")]
    # If the first label is enough, as an order's number is, a change of its status is not a new row.
    is_first_enough = is_whole and len(labels) > 1 and not _repeated(sides, columns, labels[:1])
    moved = Moved(columns, labels[:1] if is_first_enough else labels, is_whole)
    _match(moved, *sides, set() if is_first_enough else _repeated(sides, columns, labels))
    return moved


@dataclass(frozen=True, slots=True)
class _Side:
    result: Result
    indexes: list[int]

    def __iter__(self) -> Iterator[Row]:
        """Yield each row with the paired columns only."""
        # Rows that came as a printed table have no types, and spell NULL out.
        is_printed = not any(column.type for column in self.result.head.columns)
        for row in self.result.rows():
            values = [row[index] for index in self.indexes]
            yield [None if value == "NULL" else value for value in values] if is_printed else values


def _key(row: Row, columns: list[Paired], indexes: Iterable[int]) -> bytes:
    """Give a digest, so that long labels take no more memory than short ones."""
    values = [columns[i].canonical(row[i]) if columns[i].is_number else row[i] for i in indexes]
    return hashlib.blake2b(repr(values).encode(), digest_size=16).digest()


def _repeated(sides: Sequence[_Side], columns: list[Paired], labels: list[int]) -> set[bytes]:
    """Find the labels that more than one row of either result has."""
    counts = (Counter(_key(row, columns, labels) for row in side) for side in sides)
    return {key for counted in counts for key, count in counted.items() if count > 1}


def _match(moved: Moved, old: _Side, new: _Side, repeated: set[bytes]) -> None:
    def key_of(row: Row) -> tuple[bytes, bool]:
        key = _key(row, columns, moved.labels)
        return (_key(row, columns, range(len(row))) + b"*", True) if key in repeated else (key, False)

    columns = moved.columns
    if not (moved.is_whole or moved.labels):
        return
    waiting: dict[bytes, list[bytes]] = {}  # As JSON, which takes a fraction of the memory of a list.
    for row in old:
        waiting.setdefault(key_of(row)[0], []).append(json.dumps(row, ensure_ascii=False).encode())
    largest: list[tuple[Decimal, int, Row, Row]] = []
    for position, row in enumerate(new):
        key, is_repeated = key_of(row)
        if packed := waiting.get(key):
            moved.matched += 1
            before = json.loads(packed.pop())
            if before != row and (size := _size_of_change(columns, before, row)) is not None:
                moved.changed_count += 1
                keep = heapq.heappush if len(largest) < MAX_KEPT else heapq.heappushpop
                keep(largest, (size, -position, before, row))
        elif moved.is_whole:
            moved.came_count += 1
            moved.came += [row] if len(moved.came) < MAX_KEPT else []
            moved.has_unmatched_repeats |= is_repeated
    moved.changed = [(before, now) for _, _, before, now in sorted(largest, reverse=True)]
    if moved.is_whole:
        left = [packed for rows in waiting.values() for packed in rows]
        moved.went_count, moved.went = len(left), [json.loads(packed) for packed in left[:MAX_KEPT]]
    moved.has_unmatched_repeats &= moved.went_count > 0


def _size_of_change(columns: list[Paired], old: Row, new: Row) -> Decimal | None:
    """Give a row's largest change as a share of its column's size, or None if nothing changed."""
    sizes = []
    for column, before, now in zip(columns, old, new, strict=True):
        if before != now and (change := column.change(before, now)) != 0:
            sizes.append(abs(change) / column.scale if change and column.scale else Decimal(1))
    return max(sizes, default=None)
