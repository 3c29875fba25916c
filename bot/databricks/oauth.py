"""A person's sign-in: the authorization code flow with PKCE."""

import asyncio
import base64
import json
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from bot.databricks.client import Account, Databricks
from bot.databricks.errors import DatabricksError, Forbidden, ScopeMissing
from bot.databricks.tokens import Grant, StaticToken, request_grant

if TYPE_CHECKING:
    from oauthlib.oauth2 import WebApplicationClient

__all__ = ["Grant", "OAuthApp"]

VERIFIER_BYTES = 64  # Within the 43 to 128 characters allowed, whether or not it is then encoded.


class OAuthApp:
    """A custom app integration. A refused code or token raises SignInNeeded, an outage Unavailable."""

    def __init__(
        self,
        databricks: Databricks,
        client_id: str,
        client_secret: str | None,
        redirect_uri: str,
        scopes: str,
    ) -> None:
        self._databricks = databricks
        self._client_id = client_id
        self._secret = {"client_secret": client_secret} if client_secret else {}
        self._redirect_uri = redirect_uri
        self._scopes = " ".join(scopes.replace(",", " ").split())

    async def authorization(self, state: str) -> tuple[str, str]:
        """Give the URL that starts a sign-in, and the verifier that `exchange` will need."""
        client = self._client()
        verifier = client.create_code_verifier(VERIFIER_BYTES)
        # oauthlib refuses plain http even to loopback, so it gets no host and writes only the query.
        url = client.prepare_request_uri(
            "https://",
            redirect_uri=self._redirect_uri,
            scope=self._scopes,
            state=state,
            code_challenge=client.create_code_challenge(verifier, "S256"),
            code_challenge_method="S256",
        )
        return f"{await self._authorize_page()}?{urlsplit(url).query}", verifier

    async def exchange(self, code: str, verifier: str) -> Grant:
        form = self._client().prepare_request_body(
            code, self._redirect_uri, "", True, verifier, **self._secret
        )
        return await request_grant(self._databricks, form, secret=code)

    async def refresh(self, refresh_token: str) -> Grant:
        form = self._client().prepare_refresh_body(
            refresh_token=refresh_token, client_id=self._client_id, **self._secret
        )
        grant = await request_grant(self._databricks, form, secret=refresh_token)
        # Without rotation the old refresh token stays good, and the reply may leave it out.
        return replace(grant, refresh_token=grant.refresh_token or refresh_token)

    async def account(self, grant: Grant) -> Account:
        """Say whose grant this is. If its scopes do not reach SCIM, the token's own subject says."""
        try:
            return await self._databricks.caller(StaticToken(grant.access_token)).me()
        except (ScopeMissing, Forbidden):
            if not (name := _subject(grant.access_token)):
                raise
            return Account(id=name, user_name=name, display_name=name, emails=(), is_person="@" in name)

    async def _authorize_page(self) -> str:
        """Give the sign-in page. A person gets a link even in an outage, which may end before they use it."""
        discovery = self._databricks.discovery
        try:
            async with asyncio.timeout(self._databricks.timers.optional_look_up):
                return (await discovery.endpoints()).authorize
        except (DatabricksError, TimeoutError):
            return discovery.usual.authorize

    def _client(self) -> "WebApplicationClient":
        """Make a client for one step: it remembers codes and tokens, so people cannot share one."""
        from oauthlib.oauth2 import WebApplicationClient

        return WebApplicationClient(self._client_id)


def _subject(token: str) -> str | None:
    """Read a JWT's subject. Its signature needs no check: it came from the token endpoint, over TLS."""
    try:
        return str(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["sub"])
    except (ValueError, LookupError, TypeError):
        return None
