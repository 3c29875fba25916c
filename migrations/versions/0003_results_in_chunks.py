"""Store each result as chunks of rows, where it was one compressed table."""

import json
import zlib
from collections.abc import Iterator

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
CHUNK_CHARS = 200_000
FETCH_ID = "migrated"
ROWS_START = ',"rows":['  # It cannot occur earlier, in a column's name, where its quotes would be escaped.
THIS_RESULT = "run_id = :run_id AND query_id = :query_id"


def upgrade() -> None:
    chunks = op.create_table(
        "gb_result_chunks",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("query_id", sa.Text(), nullable=False),
        sa.Column("fetch_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "query_id", "fetch_id", "number", name=op.f("gb_result_chunks_pk")),
    )
    op.add_column("gb_results", sa.Column("fetch_id", sa.Text()))
    connection = op.get_bind()
    for key in connection.execute(sa.text("SELECT run_id, query_id FROM gb_results")).mappings().all():
        _convert(connection, chunks, dict(key))
    with op.batch_alter_table("gb_results") as results:
        results.drop_column("packed")
        results.alter_column("fetch_id", existing_type=sa.Text(), nullable=False)


def _convert(connection: sa.Connection, chunks: sa.Table, key: dict[str, object]) -> None:
    read = sa.text(f"SELECT head, packed FROM gb_results WHERE {THIS_RESULT}")
    head, packed = connection.execute(read, key).one()
    count = 0
    for number, rows in enumerate(_chunks(zlib.decompress(packed).decode())):
        chunk = zlib.compress(f"[{','.join(rows)}]".encode(), 1)
        connection.execute(
            sa.insert(chunks), {**key, "fetch_id": FETCH_ID, "number": number, "packed": chunk}
        )
        count += len(rows)
    head = json.dumps(json.loads(head) | {"at_least": count}, ensure_ascii=False)
    # Emptying the old column lets SQLite reuse its pages for the next result's chunks.
    connection.execute(
        sa.text(
            f"UPDATE gb_results SET head = :head, fetch_id = :fetch_id, packed = :empty WHERE {THIS_RESULT}"
        ),
        {**key, "head": head, "fetch_id": FETCH_ID, "empty": b""},
    )


def _chunks(table: str) -> Iterator[list[str]]:
    """Yield the rows of a table's compact JSON, each as its own text. No rows make one empty chunk."""
    decoder = json.JSONDecoder()
    start = position = table.index(ROWS_START) + len(ROWS_START)
    rows: list[str] = []
    while table[position] != "]":
        if position - start > CHUNK_CHARS:
            yield rows
            start, rows = position, []
        _, end = decoder.raw_decode(table, position)
        rows.append(table[position:end])
        position = end + (table[end] == ",")
    yield rows
