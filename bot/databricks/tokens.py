"""Where a caller's token comes from."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Protocol

from bot.databricks.client import Databricks
from bot.databricks.errors import DatabricksError, SignInNeeded, Unavailable
from bot.databricks.wire import Wire

EXPIRY_MARGIN = 60  # Databricks' SDK counts a token as dead 40 s early.


class TokenSource(Protocol):
    @property
    def label(self) -> str:
        """Who this is, to end a sentence such as "It is not shared with ..."."""

    @property
    def is_oauth(self) -> bool: ...

    @property
    def is_personal(self) -> bool:
        """Whether this is the asker's own sign-in, not an identity that everyone shares."""

    async def token(self, *, rejected: str | None = None) -> str:
        """Give a token, another than `rejected` if there can be one. May raise SignInNeeded."""


@dataclass(frozen=True, slots=True)
class Grant:
    access_token: str = field(repr=False)
    refresh_token: str | None = field(repr=False)
    expires_at: float  # Seconds since the epoch.


class _TokenReply(Wire):
    access_token: str = ""
    refresh_token: str | None = None
    expires_in: float = 3600


async def request_grant(
    databricks: Databricks, form: str, *, secret: str | None, auth: tuple[str, str] | None = None
) -> Grant:
    """Post a form to the token endpoint. Raise SignInNeeded if it refuses the credential."""
    asked_at = time.time()
    try:
        async with databricks.open(
            "POST",
            f"{databricks.host}/oidc/v1/token",
            secret=secret,
            auth=auth,
            content=form,
            headers={"Content-Type": "application/x-www-form-urlencoded"},
        ) as response:
            reply = _TokenReply.model_validate(await response.json())
    except DatabricksError as error:
        # A 403 or a redirect is about the network that we call from, and says nothing of the credential.
        if error.status not in (400, 401):
            raise
        raise SignInNeeded(error.message, code=error.code, status=error.status) from error
    if not reply.access_token:
        raise Unavailable("The token endpoint's reply held no token.")
    return Grant(reply.access_token, reply.refresh_token, asked_at + reply.expires_in)


class StaticToken:
    label = "the owner of the bot's access token"
    is_oauth = False
    is_personal = False

    def __init__(self, token: str) -> None:
        self._token = token

    async def token(self, *, rejected: str | None = None) -> str:
        return self._token


class ServicePrincipal:
    is_oauth = True
    is_personal = False

    def __init__(self, databricks: Databricks, client_id: str, client_secret: str) -> None:
        self.label = f"the bot's service principal ({client_id})"
        self._databricks = databricks
        self._auth = (client_id, client_secret)
        self._token: str | None = None
        self._renew_at = 0.0
        self._renewal: asyncio.Task[str] | None = None

    async def token(self, *, rejected: str | None = None) -> str:
        if self._token and self._token != rejected and time.time() < self._renew_at:
            return self._token
        # Everyone shares one request, and its failure too: behind a lock they would each time out in turn.
        if self._renewal is None or self._renewal.done():
            self._renewal = asyncio.create_task(self._renew())
        return await asyncio.shield(self._renewal)

    async def _renew(self) -> str:
        form = "grant_type=client_credentials&scope=all-apis"
        grant = await request_grant(self._databricks, form, secret=self._auth[1], auth=self._auth)
        self._token = grant.access_token
        self._renew_at = grant.expires_at - min(EXPIRY_MARGIN, (grant.expires_at - time.time()) / 2)
        return grant.access_token
