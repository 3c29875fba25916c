"""Alembic's entry point. The bot passes its own connection, inside a transaction."""

from alembic import context

from bot.store.migrate import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"], version_table=VERSION_TABLE, transactional_ddl=True
)
context.run_migrations()
