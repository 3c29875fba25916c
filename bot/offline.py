"""Reach the bot's database from outside the bot, which may be running."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Engine, make_url
from sqlalchemy.exc import DBAPIError

from bot.access.lakebase import passwords
from bot.databricks.client import Databricks
from bot.errors import StartupError
from bot.settings import Settings, values
from bot.store.connections import open_engine

T = TypeVar("T")


def sqlite_file(settings: Settings) -> Path | None:
    url = make_url(settings.database_url)
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


def lacks_file(settings: Settings) -> bool:
    """Tell whether there is no SQLite file yet. Connecting would create one."""
    file = sqlite_file(settings)
    try:
        return file is not None and not file.exists()
    except PermissionError:
        raise StartupError(f"{file} cannot be read. Run this as the user that runs the bot.") from None


def location(settings: Settings) -> str:
    """Say where the data is, leaving out whatever could hold a password."""
    url = make_url(settings.database_url)
    file = sqlite_file(settings)
    return (
        f"SQLite at {file}" if file else f"PostgreSQL at {url.host or 'this computer'}/{url.database or ''}"
    )


async def with_engine(settings: Settings, use: Callable[[Engine], T]) -> T:
    async with opened(settings) as engine:
        return await asyncio.to_thread(use, engine)


@asynccontextmanager
async def opened(settings: Settings) -> AsyncIterator[Engine]:
    """Use the engine only in threads, since Lakebase's passwords come from this loop."""
    databricks = Databricks(
        settings.databricks_host, settings.timers, workspace_id=settings.databricks_workspace_id
    )
    try:
        engine = open_engine(settings.database_url, await passwords(settings, databricks))
        try:
            yield engine
        finally:
            engine.dispose()
    except DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        mend = (
            "the file and its permissions"
            if sqlite_file(settings)
            else "the server, and the database settings"
        )
        raise StartupError(f"{location(settings)} cannot be read: {reason}. Check {mend}.") from None
    finally:
        await databricks.close()


def user_id(typed: str, argument: str) -> str:
    try:
        [user] = values.user_ids(typed)
    except ValueError:
        raise StartupError(f"{argument} takes one user id. {values.WHERE_IDS_ARE}.") from None
    return user
