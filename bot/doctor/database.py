"""Whether the bot can use its database. Nothing is written."""

import os
from pathlib import Path

from sqlalchemy import Engine, text

from bot.doctor.findings import Findings
from bot.errors import StartupError
from bot.peek import lacks_file, location, peek, sqlite_file
from bot.settings import Settings
from bot.store.migrate import schema_state

SUBJECT = "Database"
STATES = {
    "empty": "is not set up yet. The first start does that.",
    "older": "is from an earlier release. The next start migrates it.",
    "current": "is up to date.",
}


async def check(findings: Findings, settings: Settings) -> None:
    try:
        state = "empty" if lacks_file(settings) else await peek(settings, _inspect)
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
    if engine.dialect.name == "postgresql" and state == "empty":
        _require_grants(engine)
    return state


def _require_grants(engine: Engine) -> None:
    query = """
        SELECT quote_ident(current_user), quote_ident(current_database()),
            has_database_privilege(current_database(), 'CREATE')
    """
    with engine.connect() as connection:
        role, database, makes_schemas = connection.execute(text(query)).one()
    if not makes_schemas:
        grant = f"GRANT CREATE ON DATABASE {database} TO {role};"
        raise StartupError(f"The role may not create the bot's tables. As the owner, run: {grant}")


def _require_writable(file: Path) -> None:
    folder = next(each for each in file.absolute().parents if each.exists())
    for path in (folder, *([file] if file.exists() else [])):
        if not folder.is_dir() or not os.access(path, os.W_OK):
            raise StartupError(
                f"The bot cannot write in {path}. Set GENIEBOT_DATA_DIR to a folder of its own."
            )
