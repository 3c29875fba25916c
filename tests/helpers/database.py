"""The one way in which tests reach the bot's database. Most tests should look at Slack instead."""

import sqlalchemy as sa


def connect(url):
    return sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)


def sql(url, statement, **values):
    """Run one statement in a transaction of its own, and give its rows."""
    with connect(url).begin() as connection:
        result = connection.execute(sa.text(statement), values)
        return result.all() if result.returns_rows else []


def locked(url, statement="BEGIN IMMEDIATE"):
    """Take a lock, by default SQLite's lock for writing. It is held until the `with` block ends."""
    connection = connect(url).connect()
    connection.execute(sa.text(statement))
    return connection


def contents(url):
    """Give each table's rows as text, ours and the engine's."""
    engine = connect(url)
    tables = sa.MetaData()
    for schema in (None, "dbos") if engine.dialect.name == "postgresql" else (None,):
        tables.reflect(engine, schema=schema)
    with engine.connect() as connection:
        return {
            table.name: [str(tuple(row)) for row in connection.execute(table.select())]
            for table in tables.tables.values()
        }


def holders(world, text):
    """Name the tables of a world's bot that hold a text."""
    return {name for name, rows in contents(world.bot.database_url).items() if text in str(rows)}
