"""Where a caller's token comes from."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol
from urllib.parse import urlencode

import structlog

from bot.databricks.client import Databricks
from bot.databricks.errors import DatabricksError, ScopeNotAssigned, SignInNeeded, Unavailable
from bot.databricks.wire import Wire

EXPIRY_MARGIN = 60  # Databricks' SDK counts a token as dead 40 s early.
ALL_APIS = "all-apis"
RESTRICTED_QUERY = "sql:restricted-query"  # Databricks itself then refuses any statement that writes.
# For each thing that the bot does, the scopes that allow it. The first one that a secret has is taken.
USEFUL_SCOPES = (
    ("genie",),
    ("sql", "sql:read:restricted-query", "sql:read", "sql:restricted-query"),  # The rest of a long result.
    ("apps",),
    ("model-serving",),
    ("postgres",),  # Lakebase's passwords.
)

log = structlog.get_logger()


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
        """Give a token, and a new one if the current one is `rejected`. May raise SignInNeeded."""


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
    endpoints = await databricks.discovery.endpoints()
    asked_at = time.time()
    try:
        async with databricks.open(
            "POST",
            endpoints.token,
            secret=secret,
            auth=auth,
            content=form,
            headers={"Content-Type": "application/x-www-form-urlencoded"},
        ) as response:
            reply = _TokenReply.model_validate(await response.json())
    except DatabricksError as error:
        # Any other 403, or a redirect, is about the network that we call from and not about the credential.
        if isinstance(error, ScopeNotAssigned) or error.status not in (400, 401):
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

    def __init__(
        self, databricks: Databricks, client_id: str, client_secret: str, scopes: str | None = None
    ) -> None:
        """With `scopes`, exactly those are asked for."""
        self.label = f"the bot's service principal ({client_id})"
        self.scopes = scopes or ALL_APIS
        self._may_narrow = not scopes
        self._databricks = databricks
        self._auth = (client_id, client_secret)
        self._token: str | None = None
        self._renew_at = 0.0
        self._renewal: asyncio.Task[str] | None = None

    @cached_property
    def restricted(self) -> TokenSource:
        """The same principal, for statements. An operator's own choice of scopes is never widened."""
        if not (self._may_narrow or {ALL_APIS, "sql"} & set(self.scopes.replace(",", " ").split())):
            return self
        return _Restricted(ServicePrincipal(self._databricks, *self._auth, RESTRICTED_QUERY), self)

    async def token(self, *, rejected: str | None = None) -> str:
        if self._token and self._token != rejected and time.time() < self._renew_at:
            return self._token
        # All callers await one renewal. Behind a lock, each would time out in turn during an outage.
        if self._renewal is None or self._renewal.done():
            self._renewal = asyncio.create_task(self._renew())
        return await asyncio.shield(self._renewal)

    async def _renew(self) -> str:
        try:
            grant = await self._request(self.scopes)
        except ScopeNotAssigned:
            if not self._may_narrow:
                raise ScopeNotAssigned(
                    f"The service principal's OAuth secret does not cover DATABRICKS_SCOPES ({self.scopes}). "
                    "Remove that setting, or make a secret with those scopes."
                ) from None
            self.scopes = await self._scopes_of_secret()
            log.info("The service principal's secret is scoped", scopes=self.scopes)
            grant = await self._request(self.scopes)
        self._token = grant.access_token
        self._renew_at = grant.expires_at - min(EXPIRY_MARGIN, (grant.expires_at - time.time()) / 2)
        return grant.access_token

    async def _scopes_of_secret(self) -> str:
        """Try the scopes one by one: Databricks refuses a request for too many, and never narrows it."""
        allowed = []
        for alternatives in USEFUL_SCOPES:
            for scope in alternatives:
                if await self._is_allowed(scope):
                    allowed.append(scope)
                    break
        if not allowed:
            raise ScopeNotAssigned(
                "The service principal's OAuth secret has none of the scopes that the bot uses. "
                "Make one with genie and sql, or with all-apis for other kinds of agent."
            )
        return " ".join(allowed)

    async def _is_allowed(self, scope: str) -> bool:
        try:
            await self._request(scope)
        except ScopeNotAssigned:
            return False
        return True

    async def _request(self, scopes: str) -> Grant:
        form = urlencode({"grant_type": "client_credentials", "scope": scopes})
        return await request_grant(self._databricks, form, secret=self._auth[1], auth=self._auth)


class _Restricted:
    """Gives a token that can only read, or the usual one if the secret does not allow that scope."""

    is_oauth = True
    is_personal = False

    def __init__(self, narrow: ServicePrincipal, usual: ServicePrincipal) -> None:
        self.label = usual.label
        self._source = narrow
        self._usual = usual

    async def token(self, *, rejected: str | None = None) -> str:
        try:
            return await self._source.token(rejected=rejected)
        except ScopeNotAssigned:
            self._source = self._usual
            return await self._usual.token(rejected=rejected)


def for_statements(tokens: TokenSource) -> TokenSource:
    """Give the narrowest token for running SQL. Only a service principal can ask for one of its own."""
    return tokens.restricted if isinstance(tokens, ServicePrincipal) else tokens
