"""The rows and charts behind each report, as they were when it was made.

A result's rows are stored in chunks, and its head is stored last. Readers reach chunks only through a head,
so they never see the chunks of a fetch that was interrupted, or of one that lost a race to another replica.
"""

import zlib
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.model import Row, Table
from bot.store.packed_rows import PackedRows
from bot.store.schema import Id, Json, add_if_new, metadata

HEAD_ROWS = 10
CHUNKS_AT_ONCE = 8  # PostgreSQL's driver holds the whole of a query's answer in memory.

results = sa.Table(
    "gb_results",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("query_id", sa.Text, primary_key=True),
    sa.Column("head", Json(Table), nullable=False),  # The columns, the counts and the first rows.
    sa.Column("fetch_id", sa.Text, nullable=False),  # The fetch whose chunks are this result.
)

chunks = sa.Table(
    "gb_result_chunks",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("query_id", sa.Text, primary_key=True),
    sa.Column("fetch_id", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("packed", sa.LargeBinary, nullable=False),
)

charts = sa.Table(
    "gb_charts",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("chart_id", sa.Text, primary_key=True),
    sa.Column("png", sa.LargeBinary, nullable=False),
)

_ROWS = TypeAdapter(list[Row])
_HAS_HEAD = sa.exists().where(
    results.c.run_id == chunks.c.run_id,
    results.c.query_id == chunks.c.query_id,
    results.c.fetch_id == chunks.c.fetch_id,
)
_HEADS = sa.select(results.c.query_id, results.c.head).where(results.c.run_id == sa.bindparam("run"))
_STORED = _HEADS.with_only_columns(results.c.query_id)
_OF_QUERY = sa.and_(chunks.c.run_id == sa.bindparam("run"), chunks.c.query_id == sa.bindparam("query"))
_ADD_CHUNK = sa.insert(chunks)
_DELETE_HEADLESS = sa.delete(chunks).where(_OF_QUERY, ~_HAS_HEAD)
_DELETE_FETCH = sa.delete(chunks).where(_OF_QUERY, chunks.c.fetch_id == sa.bindparam("fetch"))
_CHUNKS = sa.select(chunks.c.packed).where(_OF_QUERY, _HAS_HEAD)
_ONE_CHUNK = _CHUNKS.where(chunks.c.number == sa.bindparam("number"))
_NEXT_CHUNKS = (
    _CHUNKS.where(chunks.c.number >= sa.bindparam("first")).order_by(chunks.c.number).limit(CHUNKS_AT_ONCE)
)


@dataclass(frozen=True, slots=True)
class Fetch:
    """One attempt to store a query's result."""

    run_id: int
    query_id: str
    id: str


def pack(rows: list[Row]) -> bytes:
    return zlib.compress(_ROWS.dump_json(rows), 1)


def add_chunk(connection: sa.Connection, fetch: Fetch, number: int, packed: bytes) -> None:
    key = {"run_id": fetch.run_id, "query_id": fetch.query_id, "fetch_id": fetch.id, "number": number}
    connection.execute(_ADD_CHUNK, {**key, "packed": packed})


def add_head(connection: sa.Connection, fetch: Fetch, head: Table) -> None:
    """Make a fetch's chunks the result, unless another fetch was first, and delete all other chunks."""
    add_if_new(
        connection, results, run_id=fetch.run_id, query_id=fetch.query_id, fetch_id=fetch.id, head=head
    )
    connection.execute(_DELETE_HEADLESS, {"run": fetch.run_id, "query": fetch.query_id})


def discard(connection: sa.Connection, fetch: Fetch) -> None:
    """Delete the chunks of a fetch that failed."""
    connection.execute(_DELETE_FETCH, {"run": fetch.run_id, "query": fetch.query_id, "fetch": fetch.id})


def drop_results(connection: sa.Connection, run_id: int) -> None:
    for table in (results, chunks):
        connection.execute(sa.delete(table).where(table.c.run_id == run_id))


def add_chart(connection: sa.Connection, run_id: int, chart_id: str, png: bytes) -> None:
    add_if_new(connection, charts, run_id=run_id, chart_id=chart_id, png=png)


def heads(connection: sa.Connection, run_id: int) -> dict[str, Table]:
    return dict(connection.execute(_HEADS, {"run": run_id}).all())


def packed_rows(connection: sa.Connection, run_id: int, query_id: str) -> PackedRows:
    """Read a stored result's chunks. Only a small result stays in memory."""
    key, rows = {"run": run_id, "query": query_id}, PackedRows()
    while True:
        batch = connection.scalars(_NEXT_CHUNKS, key | {"first": len(rows.spans)}).all()
        for chunk in batch:
            rows.add(chunk)
        if len(batch) < CHUNKS_AT_ONCE:
            break
    # Even a result of no rows has a chunk. One that was deleted between two batches must not pass as whole.
    if not batch and query_id not in stored_queries(connection, run_id):
        raise LookupError(f"run {run_id} no longer has this result")
    return rows


def one_chunk(connection: sa.Connection, run_id: int, query_id: str, number: int) -> bytes | None:
    """Read one chunk of a stored result, or None if it has no chunk of that number."""
    found: bytes | None = connection.scalar(_ONE_CHUNK, {"run": run_id, "query": query_id, "number": number})
    return found


def stored_queries(connection: sa.Connection, run_id: int) -> set[str]:
    return set(connection.scalars(_STORED, {"run": run_id}))


def png(connection: sa.Connection, run_id: int, chart_id: str) -> bytes | None:
    wanted = sa.and_(charts.c.run_id == run_id, charts.c.chart_id == chart_id)
    found: bytes | None = connection.scalar(sa.select(charts.c.png).where(wanted))
    return found


def copy(connection: sa.Connection, source: int, target: int, query_ids: Collection[str]) -> None:
    """Give a shared report its own charts, and the results of the given queries."""
    for table, wanted in (
        (results, results.c.query_id.in_(query_ids)),
        (chunks, chunks.c.query_id.in_(query_ids) & _HAS_HEAD),
        (charts, sa.true()),
    ):
        rows = sa.select(sa.literal(target), *list(table.c)[1:]).where(table.c.run_id == source, wanted)
        connection.execute(sa.insert(table).from_select(table.c.keys(), rows))
