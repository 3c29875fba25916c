"""A query's rows as Databricks writes them: cells, Markdown and Statement API results."""

import copy
import csv
import io
import math
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from .accounts import Account
from .script import Query
from .wire import Json, compact

MARKDOWN_ROWS = 100
TYPE_NAMES = {"BIGINT": "LONG", "SMALLINT": "SHORT", "TINYINT": "BYTE"}


def cell(value: object) -> str | None:
    match value:
        case None:
            return None
        case bool() | list() | dict():
            return compact(value)
        case float() if not math.isfinite(value):
            return compact(value)
        case float() if value and not 1e-3 <= abs(value) < 1e7:  # Java's notation, as in 1.25E7.
            digits, exponent = f"{Decimal(repr(value)).normalize():E}".split("E")
            return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"
        case datetime():
            return value.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
    return str(value)


def cells(query: Query, start: int, stop: int) -> list[list[str | None]]:
    return [[cell(value) for value in row] for row in query.rows[start:stop]]


def markdown(query: Query, limit: int = MARKDOWN_ROWS) -> str:
    names = [name for name, _ in query.schema]
    lines: list[Sequence[str | None]] = [
        names,
        ["---"] * len(names),
        *cells(query, 0, min(limit, query.row_count)),
    ]
    table = "\n".join("| " + " | ".join(map(_markdown_cell, line)) + " |" for line in lines)
    return f"**{query.title}**\n\n{table}"


def _markdown_cell(text: str | None) -> str:
    return "NULL" if text is None else text.replace("|", "\\|").replace("\n", " ")


def table_chunk(query: Query) -> Json:
    metadata: Json = {
        "columns": [{"name": name, "type": kind} for name, kind in query.schema],
        "sql": query.sql.strip(),
        "status": "fetch_failed" if query.fetch_failed else "available",
    }
    if not query.fetch_failed:
        metadata["preview_rows"] = cells(query, 0, min(query.preview_rows, query.row_count))
        if not query.truncated:
            metadata["total_row_count"] = query.row_count
    return {"text": markdown(query, query.preview_rows), "metadata": metadata}


@dataclass(eq=False)
class Statement:
    """One execution of a query. A download has every row, as CSV behind links on another host."""

    query: Query
    owner: Account
    storage_url: str | None = None
    expired: str | None = None
    running: bool = False
    cancelled: bool = False
    id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def __post_init__(self) -> None:
        self.script, self.query = self.query, copy.copy(self.query)  # The script's data may move later.

    @property
    def row_count(self) -> int:
        return len(self.query.rows) if self.storage_url else self.query.row_count

    @property
    def chunk_count(self) -> int:
        return math.ceil(self.row_count / self.query.chunk_rows)

    def response(self) -> Json:
        if self.expired == "empty":
            return {}
        body: Json = {"statement_id": self.id}
        if self.cancelled:
            return body | {"status": {"state": "CANCELED"}}
        if self.query.error:
            error = {"error_code": "BAD_REQUEST", "message": self.query.error}
            return body | {"status": {"state": "FAILED", "error": error}}
        if self.running or self.expired:
            return body | {"status": {"state": "CLOSED" if self.expired else "RUNNING"}}
        columns = [
            {"name": name, "position": position, "type_name": _type_name(kind), "type_text": kind}
            for position, (name, kind) in enumerate(self.query.schema)
        ]
        manifest = {
            "format": "CSV" if self.storage_url else "JSON_ARRAY",
            "schema": {"column_count": len(columns), "columns": columns},
            "total_row_count": self.row_count,
            "total_chunk_count": self.chunk_count,
            "truncated": self.row_count < len(self.query.rows),
            "chunks": [self._span(index) for index in range(self.chunk_count)],
        }
        result = self.chunk(0) if self.row_count else {}
        return body | {"status": {"state": "SUCCEEDED"}, "manifest": manifest, "result": result}

    def chunk(self, index: int) -> Json:
        chunk = self._span(index)
        if index + 1 < self.chunk_count:
            chunk["next_chunk_index"] = index + 1
            chunk["next_chunk_internal_link"] = f"/api/2.0/sql/statements/{self.id}/result/chunks/{index + 1}"
        if not self.storage_url:
            return chunk | {"data_array": self._cells(index)}
        link = {"external_link": f"{self.storage_url}/{self.id}/{index}", "http_headers": {"x-key": self.id}}
        return {"external_links": [chunk | link]}

    def csv(self, index: int) -> str:
        text = io.StringIO()
        header = [] if index else [[name for name, _ in self.query.schema]]
        csv.writer(text).writerows([*header, *self._cells(index)])
        return text.getvalue()

    def _span(self, index: int) -> Json:
        offset = index * self.query.chunk_rows
        count = min(self.query.chunk_rows, self.row_count - offset)
        return {"chunk_index": index, "row_offset": offset, "row_count": count}

    def _cells(self, index: int) -> list[list[str | None]]:
        span = self._span(index)
        return cells(self.query, span["row_offset"], span["row_offset"] + span["row_count"])


def _type_name(type_text: str) -> str:
    name = type_text.partition("(")[0].partition("<")[0]
    return TYPE_NAMES.get(name, name)
