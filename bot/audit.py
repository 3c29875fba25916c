"""Print the audit record."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, BinaryIO

from sqlalchemy import Connection, Engine

from bot.errors import StartupError
from bot.model import Column, Row, Table
from bot.offline import lacks_file, location, sqlite_file, user_id, with_engine
from bot.render.files import write_csv
from bot.settings import Settings
from bot.store import audit
from bot.store.migrate import schema_state
from bot.store.postgres import grants, layout

Entry = dict[str, Any]

CSV_COLUMNS = ("time", "action", "user", "channel", "run", "agent", "identity", "question")
CSV_BATCH = 1_000


async def export(
    settings: Settings, out: BinaryIO, *, as_csv: bool, since: str | None, user: str | None
) -> None:
    start = 0 if since is None else _moment(since)
    person = None if user is None else user_id(user, "--user")
    write = _write_csv if as_csv else _write_lines
    no_record = StartupError(
        f"There is no audit record in {location(settings)}. Run this in the bot's folder, with its settings."
    )

    def copy(engine: Engine) -> None:
        with engine.connect() as connection:
            exists = schema_state(engine) != "empty" if sqlite_file(settings) else _enter_postgres(connection)
            if not exists:
                raise no_record
            write(audit.entries(connection, since=start, user=person), out)

    if lacks_file(settings):
        raise no_record
    await with_engine(settings, copy)


def _enter_postgres(connection: Connection) -> bool:
    """Point the connection at the record, wherever the bot keeps it. False means that there is none."""
    found = layout.read(connection)
    if not found.home:
        return False
    grants.require_for_the_audit(connection, found)
    layout.run(connection, f"SET search_path = {found.home}")
    # A pager may hold the output up for long. That must neither end this session nor hold up a start.
    layout.run(connection, "SET idle_in_transaction_session_timeout = 0")
    connection.commit()
    return True


def _moment(typed: str) -> float:
    try:
        moment = datetime.fromisoformat(typed.strip())
    except ValueError:
        raise StartupError("--since takes a date such as 2027-01-31, or 2027-01-31T09:00+01:00.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _write_lines(entries: Iterator[Entry], out: BinaryIO) -> None:
    for entry in entries:
        out.write(json.dumps(entry).encode() + b"\n")


def _write_csv(entries: Iterator[Entry], out: BinaryIO) -> None:
    columns = tuple(map(Column, (*CSV_COLUMNS, "details")))
    batches = iter(lambda: [_row(entry) for entry in islice(entries, CSV_BATCH)], [])
    write_csv(Table(columns, []), batches, out)


def _row(entry: Entry) -> Row:
    rest = dict(entry["details"])
    cells = [entry[name] if name in entry else rest.pop(name, None) for name in CSV_COLUMNS]
    cells.append(json.dumps(rest, ensure_ascii=False) if rest else None)
    return [None if cell is None else str(cell) for cell in cells]
