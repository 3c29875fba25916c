"""Whether the bot can use its database. Nothing is written."""

import os
from pathlib import Path

from sqlalchemy import Engine

from bot.doctor.findings import Findings
from bot.errors import StartupError
from bot.offline import lacks_file, location, sqlite_file, with_engine
from bot.settings import Settings
from bot.store.migrate import schema_state
from bot.store.postgres import grants, layout

SUBJECT = "Database"
STATES = {
    "empty": "is not set up yet. The first start does that.",
    "older": "is from an earlier release. The next start migrates it.",
    "current": "is up to date.",
}


async def check(findings: Findings, settings: Settings) -> None:
    try:
        state = "empty" if lacks_file(settings) else await with_engine(settings, _inspect)
        if file := sqlite_file(settings):
            _require_writable(file)
    except StartupError as error:
        findings.fault(SUBJECT, str(error))
        return
    if state == "newer":
        mend = "Run that release, or restore a backup from before it."
        findings.fault(SUBJECT, f"{location(settings)} was written by a newer geniebot. {mend}")
    else:
        findings.ok(SUBJECT, f"{location(settings)} {STATES[state]}")


def _inspect(engine: Engine) -> str:
    state = schema_state(engine)
    if engine.dialect.name != "postgresql" or state == "newer":
        return state
    with engine.connect() as connection:
        if layout.run(connection, "SHOW transaction_read_only") == "on":
            raise StartupError(
                "PostgreSQL is read-only for the bot. Connect to the primary, not to a standby, and see "
                "that default_transaction_read_only is off."
            )
        found = layout.read(connection)
    grants.require_for_the_bot(found, will_migrate=state != "current")
    return "older" if found.tables_to_move else state


def _require_writable(file: Path) -> None:
    folder = next(each for each in file.absolute().parents if each.exists())
    for path in (folder, *file.parent.glob(f"{file.name}*")):  # With its log and its lock.
        if not folder.is_dir() or not os.access(path, os.W_OK):
            raise StartupError(
                f"The bot cannot write in {path}. Set GENIEBOT_DATA_DIR to a folder of its own."
            )
