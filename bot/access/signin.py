"""Each person's own Databricks sign-in: the link, the callback, and tokens that stay fresh."""

import asyncio
import hashlib
import json
import secrets
import time
from dataclasses import asdict, dataclass, field

import structlog
from sqlalchemy import Connection

from bot.databricks.client import Account, Caller, Databricks
from bot.databricks.errors import SignInNeeded
from bot.databricks.oauth import Grant, OAuthApp
from bot.databricks.tokens import StaticToken
from bot.databricks.workspaces import Workspace, Workspaces
from bot.settings import Settings
from bot.settings.workspaces import WorkspaceConfig
from bot.slack.directory import Directory
from bot.store import audit, signins
from bot.store.database import Database
from bot.store.signins import Attempt, SignIn

CALLBACK_PATH = "/oauth/callback"
EXPIRY_MARGIN = 60  # A token this close to its end could die on the way.

log = structlog.get_logger()


class SignInRefused(Exception):
    """The message is for the person in the browser."""


@dataclass(frozen=True, slots=True)
class Confirmed:
    """A sign-in that has passed every check, and is not yet stored."""

    user: str
    workspace: Workspace
    account: Account
    grant: Grant
    state: str = field(repr=False)

    @property
    def caller(self) -> Caller:
        return self.workspace.databricks.caller(StaticToken(self.grant.access_token))


def app_connection(settings: Settings, config: WorkspaceConfig, databricks: Databricks) -> OAuthApp:
    """An app connection is an account's, so workspaces share one unless they name their own."""
    source = config if config.oauth_client_id else settings
    secret = source.oauth_client_secret.get_secret_value() if source.oauth_client_secret else None
    callback = f"{settings.public_url}{CALLBACK_PATH}"
    return OAuthApp(databricks, source.oauth_client_id or "", secret, callback, settings.oauth_scopes)


class SignIns:
    """A person has one for each workspace, and its tokens go to no other."""

    def __init__(
        self, settings: Settings, database: Database, workspaces: Workspaces, directory: Directory
    ) -> None:
        from bot.access.vault import Vault  # Cryptography costs 6 MB, which a shared identity is spared.

        self._timers = settings.timers
        self._database = database
        self._workspaces = workspaces
        self._directory = directory
        self._vault = Vault(settings.secret_keys)
        self._apps = {
            each.key: app_connection(settings, each.config, each.databricks) for each in workspaces.values()
        }

    async def of(self, user: str, workspace: Workspace) -> SignIn | None:
        signin = await self._database.read(signins.get, user, workspace.key)
        return signin if signin and self._grant(signin) else None

    async def link(self, user: str, workspace: Workspace) -> str:
        state = secrets.token_urlsafe(32)
        url, verifier = await self._apps[workspace.key].authorization(state)
        attempt = Attempt(user, workspace.key, self._vault.seal(_owner(user, workspace.key), verifier))
        await self._database.write(signins.begin, _hash(state), attempt, self._timers.sign_in_link)
        return url

    async def confirm(self, state: str, code: str) -> Confirmed:
        """Use up a link, and check that the account which it led to is its person's."""
        attempt = await self._database.write(signins.take_attempt, _hash(state))
        if not (
            attempt
            and (workspace := self._workspaces.with_key(attempt.workspace))
            and (verifier := self._vault.open(_owner(attempt.user, workspace.key), attempt.sealed_verifier))
        ):
            raise SignInRefused("This link has expired or was already used.")
        user, app = attempt.user, self._apps[workspace.key]
        grant = await app.exchange(code, verifier)
        account = await app.account(grant)
        email = (await self._directory.person(user)).email
        if not email:
            raise SignInRefused(
                "Slack shows me no email address for you, so I cannot tell that the account is yours. "
                "Ask a Slack admin to check your profile."
            )
        if _folded(email) not in map(_folded, (account.user_name, *account.emails)):
            await self._database.write(
                audit.record, "sign_in_refused", user, account=account.user_name, **workspace.for_audit
            )
            raise SignInRefused(
                f"You signed in to Databricks as {account.user_name}, but this link was made for a Slack "
                "account with another email address. Sign in with the address that you use in Slack."
            )
        return Confirmed(user, workspace, account, grant, state)

    def save(self, connection: Connection, new: Confirmed) -> None:
        user, key, account = new.user, new.workspace.key, new.account
        signins.save(connection, user, key, account.id, account.user_name, self._seal(user, key, new.grant))
        signins.begin(
            connection, _hash(new.state), Attempt(user, key, signins.USED), self._timers.sign_in_wait
        )
        audit.record(connection, "sign_in", user, account=account.user_name, **new.workspace.for_audit)

    async def completed(self, state: str) -> SignIn | None:
        return await self._database.read(signins.was_completed, _hash(state))

    async def sign_out(self, user: str, only: Workspace | None) -> bool:
        if only is None:
            return await self._database.write(signins.sign_out, user)
        return await self._database.write(signins.sign_out, user, only.key, **only.for_audit)

    async def token(self, user: str, workspace: str, account_id: str, rejected: str | None) -> str:
        while True:
            signin = await self._database.read(signins.get, user, workspace)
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
                    await self._database.write(
                        signins.reseal, signin, self._seal(signin.user, signin.workspace, grant)
                    )
                else:
                    unreadable += 1
            await asyncio.sleep(0)
        log.info("Sign-ins are sealed with the first key of GENIEBOT_SECRET_KEY", unreadable=unreadable)

    async def _refresh(self, signin: SignIn, old: Grant) -> str:
        sealed = signin.sealed
        try:
            if not old.refresh_token:
                raise SignInNeeded("Your Databricks sign-in has expired.")
            grant = await self._apps[signin.workspace].refresh(old.refresh_token)
            sealed = self._seal(signin.user, signin.workspace, grant)
            return grant.access_token
        except SignInNeeded as error:
            if error.code == "invalid_client":  # The operator's fault, which must not sign everyone out.
                log.warning(
                    "Databricks refused the app connection's client id or secret; run `geniebot doctor`"
                )
            else:
                await self._database.write(signins.discard, signin)
            raise
        finally:
            await self._database.write(signins.end_refresh, signin, sealed)

    def _seal(self, user: str, workspace: str, grant: Grant) -> bytes:
        return self._vault.seal(_owner(user, workspace), json.dumps(asdict(grant)))

    def _grant(self, signin: SignIn) -> Grant | None:
        opened = self._vault.open(_owner(signin.user, signin.workspace), signin.sealed)
        return Grant(**json.loads(opened)) if opened else None


class PersonalTokens:
    """One person's tokens, read afresh for each request so that signing out takes effect at once."""

    is_oauth = True
    is_personal = True

    def __init__(self, sign_ins: SignIns, signin: SignIn) -> None:
        self.label = f"your Databricks account ({signin.account_name})"
        self._sign_ins = sign_ins
        self._whose = (signin.user, signin.workspace, signin.account_id)

    async def token(self, *, rejected: str | None = None) -> str:
        return await self._sign_ins.token(*self._whose, rejected)


def _owner(user: str, workspace: str) -> str:
    return f"{user}@{workspace}" if workspace else user


def _folded(address: str) -> bytes:
    """Ignore the case of ASCII letters only: Unicode's folding makes one address of ß and ss."""
    return address.encode().lower()


def _hash(state: str) -> str:
    return hashlib.sha256(state.encode()).hexdigest()
