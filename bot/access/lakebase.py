"""Passwords for Lakebase, which takes a short-lived Databricks token at each login."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import psycopg

from bot.access.identity import shared_tokens
from bot.databricks import lakebase
from bot.databricks.client import Databricks
from bot.databricks.errors import DatabricksError, ScopeMissing, UntrustedCertificate
from bot.errors import StartupError
from bot.settings import Settings


async def passwords(settings: Settings, databricks: Databricks) -> Callable[[], str] | None:
    """Give a function that the database's threads call for each new connection, if Lakebase is in use."""
    endpoint, tokens = settings.lakebase_endpoint, shared_tokens(settings.default_workspace, databricks)
    if not endpoint or not tokens:
        return None
    caller, loop = databricks.caller(tokens), asyncio.get_running_loop()
    timers = settings.timers
    token, renew_at, expires_at = "", 0.0, 0.0
    renewal: asyncio.Task[None] | None = None

    async def renew() -> None:
        nonlocal token, renew_at, expires_at
        token, expires_at = await lakebase.password(caller, endpoint)
        renew_at = min(time.time() + timers.lakebase_token_reuse, (time.time() + expires_at) / 2)

    async def share_renewal() -> None:
        nonlocal renewal
        if renewal is None or (renewal.done() and time.time() >= renew_at):
            renewal = asyncio.create_task(renew())
        await renewal

    def password() -> str:
        if time.time() >= renew_at:
            # While the last token holds, an outage of Databricks need not be one of the database.
            patience = timers.probe if time.time() < expires_at else timers.databricks_timeout
            with suppress(DatabricksError, TimeoutError):
                asyncio.run_coroutine_threadsafe(share_renewal(), loop).result(patience)
        if time.time() >= expires_at:
            # As this error, it is an outage that every user of the pool knows to wait out.
            raise psycopg.OperationalError("connection failed: no Lakebase token")
        return token

    try:
        await renew()
    except UntrustedCertificate as error:
        raise StartupError(str(error)) from None
    except ScopeMissing:
        raise StartupError(
            "Databricks gave no Lakebase token. The bot's credential needs the postgres scope, or all-apis. "
            "If DATABRICKS_SCOPES is set, it must name that scope, and none that the secret lacks."
        ) from None
    except DatabricksError as error:
        raise StartupError(
            "Databricks gave no Lakebase token: "
            f"{error} Check GENIEBOT_LAKEBASE_ENDPOINT and the bot's grants on it."
        ) from None
    return password
