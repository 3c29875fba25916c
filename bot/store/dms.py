"""Each person's DM with the bot. Its id never changes, so no missed event can make a row wrong."""

import time

import sqlalchemy as sa

from bot.store.lifetimes import DAY, expires
from bot.store.schema import metadata, put

table = sa.Table(
    "gb_dms",
    metadata,
    sa.Column("user", sa.Text, primary_key=True),
    sa.Column("bot", sa.Text, primary_key=True),  # Another Slack app on this database has other DMs.
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
)
c = table.c

expires(c.at, lambda settings, now: now - settings.retention_days * DAY)


def get(connection: sa.Connection, user: str, bot: str) -> str | None:
    return connection.scalars(sa.select(c.channel).where(c.user == user, c.bot == bot)).first()


def add(connection: sa.Connection, user: str, bot: str, channel: str) -> None:
    put(connection, table, user=user, bot=bot, channel=channel, at=time.time())
