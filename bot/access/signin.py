"""Each person's own Databricks sign-in: the link, the callback, and tokens that stay fresh."""

import asyncio
import hashlib
import json
import secrets
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import TypeVar

import structlog
from sqlalchemy import Connection

from bot.databricks.client import Databricks
from bot.databricks.errors import SignInNeeded
from bot.databricks.oauth import Grant, OAuthApp
from bot.settings import Settings
from bot.slack.directory import Directory
from bot.store import audit, signins
from bot.store.database import Database
from bot.store.signins import SignIn

T = TypeVar("T")

CALLBACK_PATH = "/oauth/callback"
EXPIRY_MARGIN = 60  # A token this close to its end could die on the way.

log = structlog.get_logger()


class SignInRefused(Exception):
    """The message is for the person in the browser."""


class SignIns:
    def __init__(
        self, settings: Settings, database: Database, databricks: Databricks, directory: Directory
    ) -> None:
        from bot.access.vault import Vault  # Cryptography costs 6 MB, which a shared identity is spared.

        self._timers = settings.timers
        self._database = database
        self._directory = directory
        self._vault = Vault(settings.secret_keys)
        secret = settings.oauth_client_secret
        self._app = OAuthApp(
            databricks,
            settings.oauth_client_id or "",
            secret.get_secret_value() if secret else None,
            f"{settings.public_url}{CALLBACK_PATH}",
            settings.oauth_scopes,
        )

    async def of(self, user: str) -> SignIn | None:
        signin = await self._database.read(signins.get, user)
        return signin if signin and self._grant(signin) else None

    async def link(self, user: str) -> str:
        state = secrets.token_urlsafe(32)
        url, verifier = await self._app.authorization(state)
        sealed = self._vault.seal(user, verifier)
        await self._database.write(signins.begin, _hash(state), user, sealed, self._timers.sign_in_link)
        return url

    async def complete(
        self, state: str, code: str, then: Callable[[Connection, str], T]
    ) -> tuple[str, str, T]:
        """Finish a sign-in. Give the Slack user, the Databricks account's name, and the result of `then`.

        `then` is given the user, in the transaction that stores the sign-in.
        """
        attempt = await self._database.write(signins.take_attempt, _hash(state))
        if not attempt or not (verifier := self._vault.open(*attempt)):
            raise SignInRefused("This link has expired or was already used.")
        user = attempt[0]
        grant = await self._app.exchange(code, verifier)
        account = await self._app.account(grant)
        email = (await self._directory.person(user)).email
        if not email:
            raise SignInRefused(
                "Slack shows me no email address for you, so I cannot tell that the account is yours. "
                "Ask a Slack admin to check your profile."
            )
        if _folded(email) not in map(_folded, (account.user_name, *account.emails)):
            await self._database.write(audit.record, "sign_in_refused", user, account=account.user_name)
            raise SignInRefused(
                f"You signed in to Databricks as {account.user_name}, but this link was made for a Slack "
                "account with another email address. Sign in with the address that you use in Slack."
            )

        def save(connection: Connection) -> T:
            signins.save(connection, user, account.id, account.user_name, self._seal(user, grant))
            signins.begin(connection, _hash(state), user, signins.USED, self._timers.sign_in_wait)
            audit.record(connection, "sign_in", user, account=account.user_name)
            return then(connection, user)

        return user, account.user_name, await self._database.write(save)

    async def completed(self, state: str) -> SignIn | None:
        return await self._database.read(signins.was_completed, _hash(state))

    async def sign_out(self, user: str) -> bool:
        return await self._database.write(signins.sign_out, user)

    async def token(self, user: str, account_id: str, rejected: str | None) -> str:
        while True:
            signin = await self._database.read(signins.get, user)
            if not signin or signin.account_id != account_id or not (grant := self._grant(signin)):
                raise SignInNeeded("You are not signed in to Databricks.")
            if grant.access_token != rejected and grant.expires_at - EXPIRY_MARGIN > time.time():
                return grant.access_token
            # A refresh token may be good for one use, so only the claim's winner spends it.
            if await self._database.write(signins.claim_refresh, signin, self._timers.databricks_timeout + 5):
                # Shielded, because a Stop between spending the old token and storing the new would lose both.
                return await asyncio.shield(self._refresh(signin, grant))
            await asyncio.sleep(self._timers.row_poll)

    async def rotate_keys(self) -> None:
        """Seal every sign-in with the newest key, so that older keys can be dropped."""
        unreadable = 0
        for signin in await self._database.read(signins.everyone):
            if not self._vault.is_current(signin.sealed):
                if grant := self._grant(signin):
                    await self._database.write(signins.reseal, signin, self._seal(signin.user, grant))
                else:
                    unreadable += 1
            await asyncio.sleep(0)
        log.info("Sign-ins are sealed with the first key of GENIEBOT_SECRET_KEY", unreadable=unreadable)

    async def _refresh(self, signin: SignIn, old: Grant) -> str:
        sealed = signin.sealed
        try:
            if not old.refresh_token:
                raise SignInNeeded("Your Databricks sign-in has expired.")
            grant = await self._app.refresh(old.refresh_token)
            sealed = self._seal(signin.user, grant)
            return grant.access_token
        except SignInNeeded as error:
            if error.code == "invalid_client":  # The operator's fault, which must not sign everyone out.
                log.warning("Databricks refused GENIEBOT_OAUTH_CLIENT_ID or GENIEBOT_OAUTH_CLIENT_SECRET")
            else:
                await self._database.write(signins.discard, signin)
            raise
        finally:
            await self._database.write(signins.end_refresh, signin, sealed)

    def _seal(self, user: str, grant: Grant) -> bytes:
        return self._vault.seal(user, json.dumps(asdict(grant)))

    def _grant(self, signin: SignIn) -> Grant | None:
        opened = self._vault.open(signin.user, signin.sealed)
        return Grant(**json.loads(opened)) if opened else None


class PersonalTokens:
    """One person's tokens, read afresh for each request so that signing out takes effect at once."""

    is_oauth = True
    is_personal = True

    def __init__(self, sign_ins: SignIns, signin: SignIn) -> None:
        self.label = f"your Databricks account ({signin.account_name})"
        self._sign_ins = sign_ins
        self._user, self._account_id = signin.user, signin.account_id

    async def token(self, *, rejected: str | None = None) -> str:
        return await self._sign_ins.token(self._user, self._account_id, rejected)


def _folded(address: str) -> bytes:
    """Ignore the case of ASCII letters only: Unicode's folding makes one address of ß and ss."""
    return address.encode().lower()


def _hash(state: str) -> str:
    return hashlib.sha256(state.encode()).hexdigest()
