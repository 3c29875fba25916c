"""Make the schemas, move an earlier release's tables into them, and give them their owner."""

import structlog
from sqlalchemy import Connection, text

from bot.store.postgres import grants, layout
from bot.store.postgres.layout import LOCK, SCHEMA, Layout, run

# Run on each connection. Acting as the schema's owner makes that role the owner of every later table too.
ENTER_SCHEMA = f"""
    SELECT set_config('search_path', '{SCHEMA}', false), (
        SELECT set_config('role', pg_get_userbyid(nspowner), false) FROM pg_namespace
        WHERE nspname = '{SCHEMA}' AND pg_has_role(session_user, nspowner, 'USAGE')
    )
"""

log = structlog.get_logger()


def arrange(connection: Connection, *, will_migrate: bool) -> None:
    """Leave the connection in the bot's schema, holding a lock that keeps other replicas from doing so."""
    connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": LOCK})
    found = layout.read(connection)
    grants.require_for_the_bot(found, will_migrate=will_migrate)
    for name in found.missing_schemas:
        run(connection, f"CREATE SCHEMA {name} AUTHORIZATION {_owner(found)}")
    if found.tables_to_move:
        _move(connection, found)
        found = layout.read(connection)
    for part in found.parts_to_hand_over:
        run(connection, f"ALTER {part.kind} {part.name} OWNER TO {found.shared_role}")
    if found.parts_to_hand_over:
        log.info("The tables now belong to the shared role", role=found.shared_role)
    run(connection, ENTER_SCHEMA)


def _owner(found: Layout) -> str:
    if found.is_in_shared_role:
        return found.shared_role
    return next((table.owner for table in found.tables if table.is_ours), found.role)


def _move(connection: Connection, found: Layout) -> None:
    for table in found.tables_to_move:
        run(connection, f"ALTER TABLE {table.name} SET SCHEMA {SCHEMA}")
    # Finding nothing here, the earlier release would start afresh. With this it says that it is too old.
    query = "SELECT has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE quote_ident(nspname) = :home"
    if connection.scalar(text(query), {"home": found.home}):
        run(connection, f"CREATE VIEW {found.home}.gb_version AS SELECT text 'moved' AS version_num")
        run(connection, f"GRANT SELECT ON {found.home}.gb_version TO {found.tables[0].owner}")
    log.info("The tables were moved to the bot's own schema", earlier=found.home, schema=SCHEMA)
