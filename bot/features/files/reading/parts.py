"""Rows or text, made into a part. Rows pass by one at a time, and only what could be sent is kept."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from .contents import TEXT, FileColumn, FilePart, ReadOrder, Unreadable, counted

HEAD_ROWS = 30  # Enough to find the header.
MAX_TITLE_ROWS = 10
MAX_COLUMNS = 1_000
MAX_NAME_CHARS = 60
# Control characters, halves of surrogate pairs, and marks that hide text from the person who attaches it.
UNSEEN = re.compile("[\0-\x08\x0b\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff\U000e0000-\U000e007f]")
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+[1-9]\d")
NEEDS_QUOTES = re.compile('[",\r\n]')


def text_part(text: str, extent: str, order: ReadOrder) -> FilePart:
    text = UNSEEN.sub("", text).strip()
    size = len(text.encode())
    return FilePart("", extent, [FileColumn("0.0", TEXT, size)], text if size <= order.max_bytes else None)


def table_part(rows: Iterable[list[str]], number: int, sheet: str, order: ReadOrder) -> FilePart | None:
    """Write the chosen columns as CSV, with every cell as it stands. Give None if all cells are empty."""
    filled = _filled(rows)
    if not (head := list(islice(filled, HEAD_ROWS))):
        return None
    start = _table_start(head)
    title, has_header = _csv(list(row.values()) for row in head[:start]), _has_header(head[start:])
    sizes: Counter[int] = Counter()
    kept: list[dict[int, str]] = []
    count = kept_bytes = rounded = 0
    for count, row in enumerate(chain(head[start:], filled), 1):
        if count > order.max_bytes:  # No choice of columns could fit, so the rest need not be read.
            return FilePart(
                sheet, f"over {counted(order.max_bytes, 'row')}", [], "" if order.columns else None
            )
        widths = {at: _csv_bytes(cell) for at, cell in row.items()}
        sizes.update(widths)
        chosen = {at: cell for at, cell in row.items() if _is_chosen(number, at, order)}
        if (kept_bytes := kept_bytes + sum(widths[at] for at in chosen)) <= order.max_bytes:
            kept.append(chosen)
            rounded += sum(bool(ROUNDED_ID.fullmatch(cell)) for cell in chosen.values())
    if len(sizes) > MAX_COLUMNS:
        raise Unreadable(f"it has over {MAX_COLUMNS:,} columns")
    # Each cell is followed by a comma or the end of its line.
    columns = [
        FileColumn(f"{number}.{at}", _name(head[start], at, has_header), sizes[at] + count)
        for at in sorted(sizes)
    ]
    shown = [at for at in sorted(sizes) if _is_chosen(number, at, order)]
    text: str | None = None
    if len(title.encode()) + sum(sizes[at] + count for at in shown) <= order.max_bytes:
        text = (title + _csv([row.get(at, "") for at in shown] for row in kept)).rstrip("\n")
    extent = counted(count, "line") if has_header is None else counted(count - has_header, "row")
    caveats = [f"with {counted(rounded, 'long number')} that a spreadsheet has rounded"] if rounded else []
    return FilePart(sheet, extent, columns, text if shown else "", len(title.encode()), caveats)


def _is_chosen(number: int, at: int, order: ReadOrder) -> bool:
    return not order.columns or f"{number}.{at}" in order.columns


def _filled(rows: Iterable[list[str]]) -> Iterator[dict[int, str]]:
    """Give each row that is not empty, as its filled cells by their position."""
    for row in rows:
        cells = {at: text for at, cell in enumerate(row) if cell and (text := UNSEEN.sub("", cell).strip())}
        if cells:
            yield cells


def _table_start(head: list[dict[int, str]]) -> int:
    """Count the rows above the table, such as a title, which fill far fewer cells. They are sent too."""
    widest = max(map(len, head))
    start = next(at for at, row in enumerate(head) if len(row) * 2 > widest)
    return start if start <= MAX_TITLE_ROWS and len(head) - start > 1 else 0


def _has_header(rows: list[dict[int, str]]) -> bool | None:
    """Give None if nothing tells, as in a list of names. Either way the first row is sent."""
    first, below = rows[0], rows[1:]
    for at, cell in first.items():
        if not _is_value(cell) and sum(_is_value(row.get(at, "")) for row in below) * 2 > len(below):
            return True
    if all(map(_is_value, first.values())):
        return False
    return True if len(first) > 1 and not any(map(_is_value, first.values())) else None


def _is_value(cell: str) -> bool:
    return bool(re.search(r"[\d@]", cell))


def _name(first: dict[int, str], at: int, has_header: bool | None) -> str:
    cell = " ".join(first.get(at, "").split())[:MAX_NAME_CHARS]
    return cell if cell and has_header else f"Column {at + 1}{f' ({cell})' if cell else ''}"


def _csv_bytes(cell: str) -> int:
    return len(cell.encode()) + (2 + cell.count('"') if NEEDS_QUOTES.search(cell) else 0)


def _csv(rows: Iterable[list[str]]) -> str:
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(row if any(row) else [] for row in rows)
    return written.getvalue()
