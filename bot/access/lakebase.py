"""Passwords for Lakebase, which takes a short-lived Databricks token at each login."""

import asyncio
import time
from collections.abc import Callable

import psycopg

from bot.access.identity import shared_tokens
from bot.databricks import lakebase
from bot.databricks.client import Databricks
from bot.databricks.errors import DatabricksError
from bot.errors import StartupError
from bot.settings import Settings


async def passwords(settings: Settings, databricks: Databricks) -> Callable[[], str] | None:
    """Give a function that the database's threads call for each new connection, if Lakebase is in use."""
    endpoint, tokens = settings.lakebase_endpoint, shared_tokens(settings, databricks)
    if not endpoint or not tokens:
        return None
    caller, loop = databricks.caller(tokens), asyncio.get_running_loop()
    token, renew_at = "", 0.0
    renewing = asyncio.Lock()

    async def renew() -> None:
        nonlocal token, renew_at
        async with renewing:
            if time.time() >= renew_at:
                token, expires_at = await lakebase.password(caller, endpoint)
                renew_at = (time.time() + expires_at) / 2

    def password() -> str:
        if time.time() >= renew_at:
            try:
                asyncio.run_coroutine_threadsafe(renew(), loop).result(settings.timers.databricks_timeout)
            except (DatabricksError, TimeoutError) as error:
                # As this error, it is an outage that every user of the pool knows to wait out.
                raise psycopg.OperationalError("connection failed: no Lakebase token") from error
        return token

    try:
        await renew()
    except DatabricksError as error:
        raise StartupError(
            "Databricks gave no Lakebase token: "
            f"{error} Check GENIEBOT_LAKEBASE_ENDPOINT and the bot's grants on it."
        ) from None
    return password
