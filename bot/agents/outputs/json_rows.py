"""Read the rows in a tool's output, which may be JSON, text, or JSON that holds text."""

import json
from dataclasses import dataclass, replace
from typing import Any

from bot import surrogates
from bot.agents.genie.tables import exact_row
from bot.agents.outputs import markdown_rows
from bot.agents.outputs.contents import Contents, Result, sql_in
from bot.databricks.wire import Json, Wire
from bot.model import Column, Table

MAX_DEPTH = 12
MAX_VALUES = 20_000  # Outside rows. So many are more than the passages can hold.
ROW_KEYS = ("rows", "data", "data_array")
MORE_KEYS = ("truncated", "is_truncated", "has_more", "next_page_token", "next_cursor", "next_chunk_index")
COUNT_KEYS = ("total_row_count", "total_rows", "total_count", "row_count")
DOCUMENT_KEYS = {"page_content", "chunk_text"}


class _Column(Wire):
    name: str = ""
    type_text: str = ""


@dataclass(frozen=True, slots=True)
class _About:
    """What the objects around a list of rows say of it."""

    sql: str = ""
    has_more: bool = False
    count: int | None = None
    total: int = 0  # A bare `total`, which may count rows or add up a column.

    def updated(self, fields: Json) -> "_About":
        counts = [count for key in COUNT_KEYS if (count := _count(fields.get(key))) is not None]
        return _About(
            sql_in(fields) or self.sql,
            self.has_more or any(fields.get(key) for key in MORE_KEYS),
            max(counts, default=self.count),
            _count(fields.get("total")) or self.total,
        )


def read(output: object) -> Contents:
    reader = _Reader()
    reader.read(output, _About(), 0)
    return reader.contents


class _Reader:
    def __init__(self) -> None:
        self.contents = Contents()
        self._values = 0

    def read(self, value: object, about: _About, depth: int) -> None:
        self._values += 1
        if depth > MAX_DEPTH or self._values > MAX_VALUES or value is None or isinstance(value, bool):
            return
        if isinstance(value, dict):
            self._read_object(value, about.updated(value), depth)
        elif isinstance(value, list) and value and all(map(_is_record, value)):
            names = list(value[0])
            if all(record.keys() == value[0].keys() for record in value):
                self._add(names, [[record[name] for name in names] for record in value], about)
            else:
                self._read_each(value, about, depth)
        elif isinstance(value, list):
            self._read_each(value, about, depth)
        elif (parsed := _parsed(text := str(value))) is not None:
            self.read(parsed, about, depth + 1)
        elif "|" not in text:
            self.contents.texts.append(text)
        else:
            written = markdown_rows.read(text)
            self.contents.texts += written.texts
            for result in written.results:
                self._keep(result.table, replace(about, sql=result.sql or about.sql))

    def _read_each(self, values: list[Any], about: _About, depth: int) -> None:
        for value in values[:MAX_VALUES]:
            self.read(value, about, depth + 1)

    def _read_object(self, fields: Json, about: _About, depth: int) -> None:
        manifest, result = fields.get("manifest"), fields.get("result")
        if isinstance(manifest, dict) and isinstance(schema := manifest.get("schema"), dict):
            # The Statement API's form, which Genie's MCP server passes on.
            result = result if isinstance(result, dict) else {}
            fields = {"columns": schema.get("columns"), "rows": result.get("data_array", [])}
            about = about.updated(manifest).updated(result | {"row_count": None})
        columns = fields.get("columns")
        key = next((key for key in ROW_KEYS if isinstance(fields.get(key), list)), "")
        if key and columns and isinstance(columns, list):
            rows = [_cells(row) for row in fields[key]]
            if all(len(row) == len(columns) for row in rows):
                self._add(columns, rows, about)
                fields = {name: value for name, value in fields.items() if name not in (key, "columns")}
        self._read_each([value for value in fields.values() if value != about.sql], about, depth)

    def _add(self, columns: list[Any], rows: list[list[Any]], about: _About) -> None:
        described = (_Column(name=c) if isinstance(c, str) else _Column.model_validate(c) for c in columns)
        named = tuple(Column(column.name, column.type_text) for column in described)
        self._keep(Table(named, list(map(exact_row, rows)), len(rows)), about)

    def _keep(self, table: Table, about: _About) -> None:
        if (about.count or 0) > len(table.rows):
            # A source that truncates may count only the rows that it kept.
            table = replace(table, cut=True, total_rows=None if about.has_more else about.count)
        elif about.has_more or about.total > len(table.rows):
            table = replace(table, cut=True, total_rows=None)
        self.contents.results.append(Result(table, about.sql))


def _parsed(text: str) -> object:
    """Parse a JSON object or array. Numbers stay text, so that every digit is kept."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        return surrogates.mend(
            json.loads(text, strict=False, parse_int=str, parse_float=str, parse_constant=str)
        )
    except (ValueError, RecursionError):
        return None


def _is_record(value: object) -> bool:
    """Tell a row from a block of content, a retrieved document, or an object that holds others."""
    if not (value and isinstance(value, dict)) or value.keys() & DOCUMENT_KEYS:
        return False
    is_block = "text" in value and value.get("type") in ("text", "input_text", "output_text")
    return not is_block and not any(isinstance(cell, dict | list) for cell in value.values())


def _cells(row: object) -> list[Any]:
    """Read a row, which is a list or, from an MCP server, `{"values": [{"string_value": "7"}]}`."""
    if isinstance(row, dict) and isinstance(values := row.get("values"), list):
        return [cell.get("string_value") if isinstance(cell, dict) else cell for cell in values]
    return row if isinstance(row, list) else []


def _count(value: object) -> int | None:
    text = str(value) if isinstance(value, str | int) else ""
    return int(text) if text.isdecimal() and len(text) < 19 else None
