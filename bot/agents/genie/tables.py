"""Read the rows that come with Genie's answer, as JSON cells or as a printed table."""

import json
import re
from collections.abc import Iterable

from bot.model import Column, Row, Table

MAX_OUTPUT_ROWS = 100  # A tool output's table stops here, without saying so.

_HEAD = re.compile(r"^(\|.*\|)\n\|(?: ?:?-+:? ?\|)+$", re.M)


def exact_row(cells: Iterable[object]) -> Row:
    """Cells are documented as text or null. Any other keeps its JSON spelling."""
    return [c if c is None or isinstance(c, str) else json.dumps(c, ensure_ascii=False) for c in cells]


def output_table(text: str) -> Table | None:
    """Read the table that Genie's SQL tool prints.

    How it prints a pipe or a line break in a cell is unknown, so the table is cut at the first row that
    could be read in two ways.
    """
    head = _HEAD.search(text)
    if not head:
        return None
    names = _cells(head[1])
    if len(names) != head[0].count("|", len(head[1])) - 1:
        return None
    lines = text[head.end() + 1 :].rstrip("\n")
    rows: list[Row] = []
    cut = False
    for line in lines.split("\n") if lines else ():
        cells = _cells(line)
        if len(cells) != len(names):
            cut = True
            break
        rows.append([*cells])
    cut = cut or len(rows) >= MAX_OUTPUT_ROWS
    return Table(tuple(Column(name) for name in names), rows, None if cut else len(rows), cut)


def _cells(line: str) -> list[str]:
    cells = line[2:-2].split(" | ")
    is_plain = line.startswith("| ") and line.endswith(" |") and line.count("|") == len(cells) + 1
    return cells if is_plain else []
