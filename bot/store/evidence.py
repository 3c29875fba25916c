"""The rows and charts behind each report, as they were when it was made."""

import zlib
from collections.abc import Collection

import sqlalchemy as sa
from pydantic import TypeAdapter

from bot.model import Table
from bot.store.schema import Id, Json, add_if_new, metadata

HEAD_ROWS = 10

results = sa.Table(
    "gb_results",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("query_id", sa.Text, primary_key=True),
    sa.Column("head", Json(Table), nullable=False),  # So that Sources need not unpack 100,000 rows.
    sa.Column("packed", sa.LargeBinary, nullable=False),
)

charts = sa.Table(
    "gb_charts",
    metadata,
    sa.Column("run_id", Id, primary_key=True),
    sa.Column("chart_id", sa.Text, primary_key=True),
    sa.Column("png", sa.LargeBinary, nullable=False),
)

_TABLE = TypeAdapter(Table)


def pack(table: Table) -> bytes:
    return zlib.compress(_TABLE.dump_json(table), 1)


def unpack(packed: bytes) -> Table:
    return _TABLE.validate_json(zlib.decompress(packed))


def add_result(connection: sa.Connection, run_id: int, query_id: str, head: Table, packed: bytes) -> None:
    add_if_new(connection, results, run_id=run_id, query_id=query_id, head=head, packed=packed)


def add_chart(connection: sa.Connection, run_id: int, chart_id: str, png: bytes) -> None:
    add_if_new(connection, charts, run_id=run_id, chart_id=chart_id, png=png)


def heads(connection: sa.Connection, run_id: int) -> dict[str, Table]:
    rows = connection.execute(sa.select(results.c.query_id, results.c.head).where(results.c.run_id == run_id))
    return dict(rows.all())


def packed_results(connection: sa.Connection, run_id: int, query_ids: Collection[str]) -> dict[str, bytes]:
    wanted = sa.and_(results.c.run_id == run_id, results.c.query_id.in_(query_ids))
    rows = connection.execute(sa.select(results.c.query_id, results.c.packed).where(wanted))
    return dict(rows.all())


def stored_queries(connection: sa.Connection, run_id: int) -> set[str]:
    return set(connection.scalars(sa.select(results.c.query_id).where(results.c.run_id == run_id)))


def png(connection: sa.Connection, run_id: int, chart_id: str) -> bytes | None:
    wanted = sa.and_(charts.c.run_id == run_id, charts.c.chart_id == chart_id)
    found: bytes | None = connection.scalar(sa.select(charts.c.png).where(wanted))
    return found


def copy(connection: sa.Connection, source: int, target: int, query_ids: Collection[str]) -> None:
    """Give a shared report its own charts, and the results of the given queries."""
    for table, wanted in ((results, results.c.query_id.in_(query_ids)), (charts, sa.true())):
        rows = sa.select(sa.literal(target), *list(table.c)[1:]).where(table.c.run_id == source, wanted)
        connection.execute(sa.insert(table).from_select(table.c.keys(), rows))


def forget(connection: sa.Connection, run_ids: Collection[int]) -> None:
    for table in (results, charts):
        connection.execute(sa.delete(table).where(table.c.run_id.in_(run_ids)))
