"""Which Databricks identity a person's question runs as."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

import structlog

from bot.access.signin import PersonalTokens, SignIns
from bot.agents.catalog import Agents
from bot.databricks.client import Caller, Databricks
from bot.databricks.discovery import NO_WORKSPACE
from bot.databricks.errors import DatabricksError, UntrustedCertificate
from bot.databricks.tokens import ServicePrincipal, StaticToken, TokenSource
from bot.databricks.workspaces import Workspace
from bot.model import AgentConfig, Allow
from bot.settings import Settings
from bot.settings.workspaces import WorkspaceConfig

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Identity:
    key: str  # Conversations belong to the identity that began them.
    name: str  # For the audit record.
    caller: Caller
    workspace: Workspace

    @property
    def for_audit(self) -> dict[str, Any]:
        return {"identity": self.name, **self.workspace.for_audit}


def shared_tokens(config: WorkspaceConfig, databricks: Databricks) -> TokenSource | None:
    """Give the bot's own credential for a workspace."""
    if config.token:
        return StaticToken(config.token.get_secret_value())
    if config.client_id and config.client_secret:
        return ServicePrincipal(
            databricks, config.client_id, config.client_secret.get_secret_value(), config.scopes
        )
    return None


class Identities:
    def __init__(self, settings: Settings, agents: Agents, sign_ins: SignIns | None) -> None:
        self._allow = settings.allow
        self._agents = agents
        self._sign_ins = sign_ins
        self._shared: dict[str, Identity] = {}
        # With personal identities the bot's credentials are not even loaded, so nothing can fall back to one.
        for workspace in () if sign_ins else agents.workspaces.values():
            config, databricks = workspace.config, workspace.databricks
            if tokens := shared_tokens(config, databricks):
                name = config.client_id or config.reword("DATABRICKS_TOKEN")
                self._shared[workspace.name] = Identity("shared", name, databricks.caller(tokens), workspace)

    async def of(self, user: str, agent: str) -> Identity | None:
        """Give the identity for a person's questions to an agent. None if they must sign in or it is gone."""
        workspace = self._agents.workspace_of(agent)
        return await self.at(user, workspace) if workspace else None

    async def of_conversation(self, user: str, address: AgentConfig) -> Identity | None:
        """Give the identity in the workspace where a conversation was held, which its agent may have left."""
        likely = self._agents.workspace_of(address.name)
        workspace = self._agents.workspaces.with_key(address.workspace_key, likely.name if likely else "")
        return await self.at(user, workspace) if workspace else None

    async def at(self, user: str, workspace: Workspace) -> Identity | None:
        if not self._sign_ins:
            return self._shared.get(workspace.name)
        if not (signin := await self._sign_ins.of(user, workspace)):
            return None
        caller = workspace.databricks.caller(PersonalTokens(self._sign_ins, signin))
        return Identity(f"{user}:{signin.account_id}", signin.account_name, caller, workspace)

    async def may_find_agents(self, user: str) -> list[Workspace]:
        """List the workspaces that discover, and that a person has yet to sign in to."""
        return [each for each in self._agents.workspaces.discovering if not await self.at(user, each)]

    async def announce(self) -> None:
        """Learn and log whose access is lent to whom."""
        await asyncio.gather(*map(self._announce, self._agents.workspaces.values()))

    async def _announce(self, workspace: Workspace) -> None:
        structlog.contextvars.bind_contextvars(**workspace.for_audit)
        await _check_host(workspace)
        lent_to = describe(self._allow)
        if not (shared := self._shared.get(workspace.name)):
            log.info("Each person asks as themselves", who_may_ask=lent_to)
            return
        try:
            account = await shared.caller.me()
        except DatabricksError as error:
            log.warning(
                "Could not learn which Databricks identity is lent; run `geniebot doctor`",
                identity=shared.name,
                lent_to=lent_to,
                error=type(error).__name__,
                detail=workspace.config.reword(str(error)),
            )
            return
        self._shared[workspace.name] = replace(shared, name=account.user_name)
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


async def _check_host(workspace: Workspace) -> None:
    """Log a fault of the host that would fail every question. This also finds its OAuth addresses."""
    try:
        endpoints = await workspace.databricks.discovery.endpoints()
    except UntrustedCertificate as error:
        log.error("untrusted_certificate", detail=str(error))
    except DatabricksError as error:
        log.warning("Cannot reach Databricks yet", detail=str(error))
    else:
        if endpoints.lacks_workspace_id:
            log.warning(workspace.config.reword(NO_WORKSPACE))


def describe(allow: Allow) -> str:
    return "everyone" if allow.everyone else ",".join(sorted(allow.users | allow.groups | allow.channels))
