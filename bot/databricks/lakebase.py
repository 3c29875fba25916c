"""Passwords for Lakebase, Databricks' PostgreSQL."""

import time

from pydantic import AwareDatetime

from bot.databricks.client import Caller
from bot.databricks.errors import Unavailable
from bot.databricks.wire import Wire

ASSUMED_LIFETIME = 600  # For a reply that gives no expiry. The real one is at most an hour.


class _Credential(Wire):
    token: str = ""
    expire_time: AwareDatetime | None = None


async def password(caller: Caller, endpoint: str) -> tuple[str, float]:
    """Give a token to log in with, and when it expires in seconds since the epoch."""
    reply = await caller.post("/api/2.0/postgres/credentials", body={"endpoint": endpoint})
    credential = _Credential.model_validate(reply)
    if not credential.token:
        raise Unavailable("Lakebase's reply held no token.")
    expiry = credential.expire_time
    return credential.token, expiry.timestamp() if expiry else time.time() + ASSUMED_LIFETIME
