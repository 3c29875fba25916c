"""Which Databricks identity a person's question runs as."""

from dataclasses import dataclass

import structlog

from bot.access.signin import PersonalTokens, SignIns
from bot.databricks.client import Caller, Databricks
from bot.databricks.discovery import NO_WORKSPACE
from bot.databricks.errors import DatabricksError, UntrustedCertificate
from bot.databricks.tokens import ServicePrincipal, StaticToken, TokenSource
from bot.model import Allow
from bot.settings import Settings

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Identity:
    key: str  # Conversations belong to the identity that began them.
    name: str  # For the audit record.
    caller: Caller


def shared_tokens(settings: Settings, databricks: Databricks) -> TokenSource | None:
    """Give the bot's own credential."""
    if settings.databricks_token:
        return StaticToken(settings.databricks_token.get_secret_value())
    if settings.databricks_client_id and settings.databricks_client_secret:
        secret = settings.databricks_client_secret.get_secret_value()
        return ServicePrincipal(databricks, settings.databricks_client_id, secret, settings.databricks_scopes)
    return None


class Identities:
    def __init__(self, settings: Settings, databricks: Databricks, sign_ins: SignIns | None) -> None:
        self._allow = settings.allow
        self._databricks = databricks
        self._sign_ins = sign_ins
        # With personal identities the bot's credential is not even loaded, so nothing can fall back to it.
        self._tokens = None if sign_ins else shared_tokens(settings, databricks)
        name = (
            settings.databricks_client_id
            if isinstance(self._tokens, ServicePrincipal)
            else "DATABRICKS_TOKEN"
        )
        self._shared = (
            Identity("shared", str(name), databricks.caller(self._tokens)) if self._tokens else None
        )

    async def of(self, user: str, agent: str) -> Identity | None:
        """Give the identity for a person's questions to an agent, or None if they must sign in first."""
        if not self._sign_ins:
            return self._shared
        if not (signin := await self._sign_ins.of(user)):
            return None
        caller = self._databricks.caller(PersonalTokens(self._sign_ins, signin))
        return Identity(f"{user}:{signin.account_id}", signin.account_name, caller)

    async def announce(self) -> None:
        """Learn and log whose access is lent to whom."""
        await self._check_host()
        lent_to = describe(self._allow)
        if not self._shared:
            log.info("Each person asks as themselves", who_may_ask=lent_to)
            return
        try:
            account = await self._shared.caller.me()
        except DatabricksError as error:
            log.warning(
                "Could not learn which Databricks identity is lent; run `geniebot doctor`",
                identity=self._shared.name,
                lent_to=lent_to,
                error=type(error).__name__,
                detail=str(error),
            )
            return
        self._shared = Identity("shared", account.user_name, self._shared.caller)
        log.info(
            "One Databricks identity answers every question", identity=account.user_name, lent_to=lent_to
        )
        if account.is_person:
            log.warning(
                "The lent identity is a person's: "
                "everyone in GENIEBOT_ALLOW can see whatever that person can. "
                "Use a service principal, or personal sign-ins, before you widen it",
                identity=account.user_name,
            )

    async def _check_host(self) -> None:
        """Log a fault of the host that would fail every question. This also finds its OAuth addresses."""
        try:
            endpoints = await self._databricks.discovery.endpoints()
        except UntrustedCertificate as error:
            log.error("untrusted_certificate", detail=str(error))
        except DatabricksError as error:
            log.warning("Cannot reach Databricks yet", detail=str(error))
        else:
            if endpoints.lacks_workspace_id:
                log.warning(NO_WORKSPACE)


def describe(allow: Allow) -> str:
    return "everyone" if allow.everyone else ",".join(sorted(allow.users | allow.groups | allow.channels))
