"""Read the tables in an output that is written in Markdown."""

import re
from dataclasses import replace

from markdown_it.token import Token

from bot.agents.genie.tables import MAX_OUTPUT_ROWS
from bot.agents.outputs.contents import Contents, Result
from bot.model import Column, Row, Table
from bot.render.markdown import block_tokens

MAX_CHARS = 500_000
ELLIPSES = {"...", "…", "⋮"}

_SAYS_CUT = re.compile(
    r"truncated|\b(?:more|additional|remaining) (?:rows|results|records)|\b(?:rows|results|records) omitted"
    r"|\b(?:showing|only|limited to) (?:the )?(?:first|top) \d|\bfirst \d[\d,]{0,12} (?:rows|results|records)"
    r"|\b(\d[\d,]{0,12}) (?:out )?of (?!\1 )\d[\d,]{0,12} (?:rows|results|records)",
    re.I,
)


def read(text: str) -> Contents:
    lines = text[:MAX_CHARS].replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if is_too_long := len(text) > MAX_CHARS:
        lines[-1] = lines[-1].rpartition(" ")[0]  # Its last word may be half a number.
    tables: list[Table] = []
    statements: list[str] = []
    words: list[str] = []
    position, title = 0, ""
    for token in block_tokens("\n".join(lines)):
        if token.type == "footnote_reference_open":  # A table from here on is quoted from a document.
            break
        is_sql = token.type == "fence" and token.info.strip().lower() == "sql"
        if token.type == "inline":
            title = _bold(token.content)
        elif token.map and (is_sql or token.type == "table"):
            start, end = token.map
            words += lines[position:start]
            position = end
            if is_sql:
                statements.append(token.content.strip())
            else:
                tables.append(replace(_table(token, lines[start:end]), title=title))
                title = ""
    rest = "\n".join(words + lines[position:]).strip()
    if tables and (is_too_long or _SAYS_CUT.search(rest)):  # The words do not say which table they mean.
        tables = [replace(table, cut=True, total_rows=None) for table in tables]
    if len(statements) != len(tables):
        statements = [""] * len(tables)
    return Contents(list(map(Result, tables, statements)), [rest])


def _table(token: Token, lines: list[str]) -> Table:
    """Read rows up to the first that is broken off, has too many or too few cells, or is an ellipsis."""
    names, *body = ([_bold(cell) or cell for cell in row] for row in token.meta["rows"])
    ends_in_pipe = lines[0].rstrip().endswith("|")
    rows: list[Row] = []
    for cells, line in zip(body, lines[2:], strict=True):
        is_broken_off = ends_in_pipe and not line.rstrip().endswith("|")
        if is_broken_off or len(cells) != len(names) or set(filter(None, cells[:2])) & ELLIPSES:
            break
        rows.append([*cells])
    cut = len(rows) < len(body) or len(rows) == MAX_OUTPUT_ROWS
    # pandas numbers the rows in a first column that has no name.
    if len(names) > 1 and not names[0] and all(row[0] == str(n) for n, row in enumerate(rows)):
        names, rows = names[1:], [row[1:] for row in rows]
    return Table(tuple(map(Column, names)), rows, None if cut else len(rows), cut)


def _bold(text: str) -> str:
    """Give the words of a text that is bold from end to end, or else nothing."""
    inside = text[2:-2]
    return inside if text == f"**{inside}**" and "**" not in inside else ""
