"""CSV, TSV, snippets and plain text."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePath

from charset_normalizer import from_bytes

from .contents import FileContents, FilePart, ReadOrder, Unreadable, counted
from .parts import HEAD_ROWS, table_part, text_part

SEPARATORS = "\t;,|"  # The earlier wins a tie, since commas are also decimal marks.
TABLES = (".csv", ".tsv", ".tab")
MAYBE_TABLES = ("", ".txt", ".xls")  # Slack's snippets often have no ending.
NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?\s')  # A first line that some exports write for Excel.
UNICODE = ("utf_32", "utf_16", "utf_8")
# Excel's plain "CSV" is in the code page of its user's language. A short file would fit many others too.
CODE_PAGES = {"ja": "cp932", "ko": "cp949", "ru": "cp1251", "zh-CN": "gb18030", "zh-TW": "cp950"}
WESTERN = "cp1252"
MAX_STRAY_NULS = 2  # A file with more NUL bytes is taken for binary.


def read_text(data: bytes, order: ReadOrder) -> FileContents:
    if not data:
        return FileContents()
    code_page = next((page for name, page in CODE_PAGES.items() if order.locale.startswith(name)), WESTERN)
    # These options turn off the scoring, which can rank garbled letters above a short UTF-8 file's own.
    decoded = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=[*UNICODE, code_page],
        preemptive_behaviour=False,
    ).best()
    text = str(decoded or "").removeprefix("\ufeff").rstrip("\0")
    if decoded is None or text.count("\0") > MAX_STRAY_NULS:
        raise Unreadable("it is not text in an encoding that I know. If it is a table, save it as CSV UTF-8")
    caveats = [] if decoded.encoding in UNICODE else [f"not UTF-8, so its letters were read as {code_page}"]
    part = _part(text, order)
    return FileContents([part] if part else [], caveats)


def _part(text: str, order: ReadOrder) -> FilePart | None:
    with suppress(csv.Error):  # With a stray quote mark, it is sent as it stands, so that no row is lost.
        if separator := _separator(text, PurePath(order.name.lower()).suffix):
            return table_part(_rows(text, separator), 0, "", order)
    lines = sum(not line.isspace() for line in _lines(text))
    return text_part(text.replace("\r\n", "\n"), counted(lines, "line"), order) if lines else None


def _separator(text: str, ending: str) -> str | None:
    """Find the mark that splits most of the first rows alike, or None if the text is no table."""
    if ending not in TABLES + MAYBE_TABLES:
        return None
    if named := NAMED_SEPARATOR.match(text):
        return named[1]
    shares = {mark: _share_split_alike(text, mark) for mark in SEPARATORS}
    best = max(shares, key=lambda mark: shares[mark])
    if ending in TABLES:
        return best if shares[best] >= 0.5 else ","
    return best if shares[best] >= 0.8 else None


def _share_split_alike(text: str, mark: str) -> float:
    try:
        widths = [len(row) for row in islice(filter(any, _rows(text, mark)), HEAD_ROWS)]
    except csv.Error:
        return 0
    alike = max(Counter(width for width in widths if width > 1).values(), default=0)
    return alike / max(len(widths), 2)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = islice(_lines(text), 1 if NAMED_SEPARATOR.match(text) else 0, None)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _lines(text: str) -> Iterator[str]:
    """Split at any system's line ends, without a second copy of the whole text."""
    return (f"{found[1]}\n" for found in re.finditer(r"([^\r\n]*)(?:\r+\n|\r|\n|$)", text))
