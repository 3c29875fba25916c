"""Read from the catalogue where the tables are and who owns them. This needs no grant."""

from dataclasses import dataclass

from sqlalchemy import Connection, text

from bot.errors import StartupError

SCHEMA = "geniebot"
SCHEMAS = (SCHEMA, "dbos")
LOCK = 0x67656E6965  # Any number that all replicas agree on. Whoever changes the layout holds it alone.
# What release 0.1.0 made. They are listed because `public` may hold other people's tables, named alike.
FIRST_TABLES = [
    f"gb_{name}"
    for name in (
        *("active", "askers", "audit", "changes", "charts", "controls", "conversations", "layouts"),
        *("marks", "posts", "receipts", "replicas", "results", "runs", "schedules", "signin_attempts"),
        *("signins", "tallies", "threads", "uploads", "version", "votes"),
    )
]

_ROLES = """
    SELECT quote_ident(session_user), quote_ident(current_database()), quote_ident(shared),
        EXISTS (SELECT FROM pg_roles WHERE rolname = shared AND pg_has_role(oid, 'USAGE')),
        has_database_privilege(current_database(), 'CREATE')
    FROM CAST('geniebot_' || current_database() AS name) AS shared
"""
# The order is that in which release 0.1.0 would have found them, with today's schema first.
_HOMES = """
    SELECT quote_ident(nspname) AS name, nspname IN (session_user, 'public') AS is_on_path
    FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relname = 'gb_version' AND relkind = 'r' AND relpersistence = 'p'
    ORDER BY nspname <> :schema, nspname <> session_user, nspname <> 'public', nspname
"""
_PARTS = """
    WITH part (position, kind, schema, name, owner, is_usable) AS (
        SELECT 1, 'SCHEMA', quote_ident(nspname), quote_ident(nspname), nspowner,
            has_schema_privilege(oid, 'USAGE')
        FROM pg_namespace WHERE nspname = ANY(:schemas)
        UNION ALL
        SELECT 2, 'TABLE', quote_ident(nspname), quote_ident(nspname) || '.' || quote_ident(relname),
            relowner,
            (SELECT bool_and(has_table_privilege(c.oid, action))
             FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS action)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind = 'r' AND (
            nspname = 'dbos'
            OR nspname = :schema AND starts_with(relname, 'gb_')
            OR quote_ident(nspname) = :home AND relname = ANY(:first_tables)
        )
        UNION ALL
        SELECT 3, 'SEQUENCE', nspname, nspname || '.' || quote_ident(relname), relowner,
            has_sequence_privilege(c.oid, 'USAGE, UPDATE')
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind = 'S' AND nspname = :schema AND starts_with(relname, 'gb_')
        UNION ALL
        SELECT 4, 'FUNCTION', 'dbos',
            'dbos.' || quote_ident(proname) || '(' || pg_get_function_identity_arguments(p.oid) || ')',
            proowner, true
        FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = 'dbos'
    )
    SELECT kind, schema, name, quote_ident(rolname), pg_has_role(owner, 'USAGE'), is_usable,
        rolsuper OR rolcreaterole OR rolcreatedb
    FROM part JOIN pg_roles r ON r.oid = owner ORDER BY position, name
"""


@dataclass(frozen=True, slots=True)
class Part:
    """A schema, table, sequence or function. Names, here and in `Layout`, are quoted for use in SQL."""

    kind: str
    schema: str
    name: str
    owner: str
    is_ours: bool  # Whether this role has its owner's rights.
    is_usable: bool  # Whether it may at least read and write it.
    has_admin_owner: bool


@dataclass(frozen=True, slots=True)
class Layout:
    role: str
    database: str
    shared_role: str
    is_in_shared_role: bool
    may_create_schemas: bool
    home: str | None  # The schema that holds the tables now, or None if there are none yet.
    parts: list[Part]  # Schemas come first.

    @property
    def tables(self) -> list[Part]:
        """The bot's own tables, without the job engine's."""
        return [part for part in self.parts if part.kind == "TABLE" and part.schema == self.home]

    @property
    def missing_schemas(self) -> list[str]:
        present = {part.name for part in self.parts if part.kind == "SCHEMA"}
        return [name for name in SCHEMAS if name not in present]

    @property
    def tables_to_move(self) -> list[Part]:
        return [] if self.home == SCHEMA else self.tables

    @property
    def parts_to_hand_over(self) -> list[Part]:
        return [part for part in self.parts if self.is_in_shared_role and part.owner != self.shared_role]


def read(connection: Connection) -> Layout:
    """Give the layout as the role that logged in sees it. It stays true until the transaction ends."""
    connection.execute(text("SELECT pg_advisory_xact_lock_shared(:key)"), {"key": LOCK})
    connection.execute(text("SET LOCAL ROLE NONE"))
    role, database, shared_role, is_in_shared_role, may_create = connection.execute(text(_ROLES)).one()
    home = _find_home(connection)
    names = {"schemas": list(SCHEMAS), "schema": SCHEMA, "home": home, "first_tables": FIRST_TABLES}
    parts = [Part(*row) for row in connection.execute(text(_PARTS), names)]
    return Layout(role, database, shared_role, is_in_shared_role, may_create, home, parts)


def _find_home(connection: Connection) -> str | None:
    """Find the tables. Release 0.1.0 put them in `public`, or in a schema named after its role."""
    homes = connection.execute(text(_HOMES), {"schema": SCHEMA}).all()
    # Started under a new role, that release made a second, empty set. It must not hide the first.
    if len(homes) > 1 and homes[0].name != SCHEMA and homes[0].is_on_path:
        is_used = run(connection, f"SELECT EXISTS (SELECT FROM {homes[0].name}.gb_audit)")
        homes = homes[:1] if is_used else homes[1:]
    names: list[str] = [home.name for home in homes]
    if len(names) > 1 and SCHEMA not in names:
        raise StartupError(
            f"The schemas {' and '.join(names)} each hold geniebot's tables. "
            "Start the bot as the role that wrote the ones to keep, or drop the others."
        )
    return next(iter(names), None)


def run(connection: Connection, statement: str) -> object:
    """Run SQL with quoted names in it, which may hold a % or a colon. Give its first value, if it has one."""
    result = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
    return result.scalar() if result.returns_rows else None
