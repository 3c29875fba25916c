"""Check that a role may do what it is about to, and name the grant that it lacks."""

from sqlalchemy import Connection, text

from bot.errors import StartupError
from bot.store.postgres.layout import Layout, Part


def require_for_the_bot(layout: Layout, *, will_migrate: bool) -> None:
    """Reading and writing are enough to run. Moving, migrating and handing over take the owner's rights."""
    to_alter = [*layout.tables_to_move, *layout.parts_to_hand_over, *(layout.tables if will_migrate else ())]
    closed = [part for part in layout.parts if not part.is_ours and (part in to_alter or not part.is_usable)]
    if admins := [part for part in closed if part.has_admin_owner]:
        raise StartupError(_hand_over_first(layout, admins[0]))
    grants = [f"GRANT {owner} TO {layout.role};" for owner in sorted({part.owner for part in closed})]
    if (layout.missing_schemas or layout.parts_to_hand_over) and not layout.may_create_schemas:
        grants.append(f"GRANT CREATE ON DATABASE {layout.database} TO {layout.role};")
    if grants:
        problem = "use the bot's tables, which another role owns" if closed else "create the bot's schemas"
        raise StartupError(
            f"The role {layout.role} may not {problem}. As the database's admin, run: {' '.join(grants)}"
        )


def _hand_over_first(layout: Layout, part: Part) -> str:
    """Membership of an admin's role would give far more than these tables, so it is never advised."""
    shared = layout.shared_role
    create = "" if layout.is_in_shared_role else f"CREATE ROLE {shared} NOLOGIN; "
    return (
        f"The role {layout.role} may not use the bot's tables, which belong to the admin {part.owner}. "
        f"The bot hands them to a shared role when it is next started as {part.owner}. "
        f"Before that, run: {create}GRANT {shared} TO {part.owner}, {layout.role};"
    )


def require_for_the_audit(connection: Connection, layout: Layout) -> None:
    query = """
        SELECT has_schema_privilege(n.oid, 'USAGE'), has_table_privilege(c.oid, 'SELECT')
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE quote_ident(nspname) = :home AND relname = 'gb_audit'
    """
    may_enter, may_read = connection.execute(text(query), {"home": layout.home}).one()
    needed = {f"USAGE ON SCHEMA {layout.home}": may_enter, f"SELECT ON {layout.home}.gb_audit": may_read}
    if grants := [f"GRANT {right} TO {layout.role};" for right, is_held in needed.items() if not is_held]:
        raise StartupError(
            f"The role {layout.role} may not read the audit record. "
            f"As the database's admin, run: {' '.join(grants)}"
        )
