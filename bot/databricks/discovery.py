"""Where a host keeps its OAuth endpoints. A unified host, which serves a whole account, has its own paths."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import structlog

from bot import surrogates
from bot.databricks.errors import DatabricksError, Unavailable, UntrustedCertificate
from bot.databricks.wire import Wire

if TYPE_CHECKING:
    from bot.databricks.client import Databricks

NO_WORKSPACE = (
    "DATABRICKS_HOST serves several workspaces, and none is named. "
    "Paste an address with ?w= or ?o= in it, or set DATABRICKS_WORKSPACE_ID."
)

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Endpoints:
    """Both addresses are always on the workspace's own host."""

    authorize: str
    token: str
    is_announced: bool = False  # If not, these are the usual addresses.
    lacks_workspace_id: bool = False  # The host serves several workspaces, and the settings name none.


class _Host(Wire):
    oidc_endpoint: str = ""
    account_id: str = ""
    workspace_id: str = ""


class _Server(Wire):
    authorization_endpoint: str = ""
    token_endpoint: str = ""


class Discovery:
    def __init__(self, databricks: "Databricks") -> None:
        self._databricks = databricks
        self._found: Endpoints | None = None
        self.usual = Endpoints(f"{databricks.host}/oidc/v1/authorize", f"{databricks.host}/oidc/v1/token")

    async def endpoints(self) -> Endpoints:
        """Give what the host announces, or else the usual addresses.

        An outage raises instead, since a refresh at the wrong address would be refused and end a sign-in.
        """
        if self._found:
            return self._found
        endpoints = await self._ask()
        if endpoints.is_announced:  # A refusal may pass, so a host that announced nothing is asked again.
            self._found = endpoints
        return endpoints

    async def _ask(self) -> Endpoints:
        base = self._databricks.host
        host = _Host.model_validate(await self._read(f"{base}/.well-known/databricks-config"))
        announced = host.oidc_endpoint.replace("{account_id}", host.account_id).rstrip("/")
        oidc = self._if_own(announced) or f"{base}/oidc"
        server = _Server.model_validate(await self._read(f"{oidc}/.well-known/oauth-authorization-server"))
        return Endpoints(
            authorize=self._if_own(server.authorization_endpoint) or f"{oidc}/v1/authorize",
            token=self._if_own(server.token_endpoint) or f"{oidc}/v1/token",
            is_announced=bool(announced or server.token_endpoint),
            lacks_workspace_id="/oidc/accounts/" in oidc
            and not (host.workspace_id or self._databricks.workspace_id),
        )

    def _if_own(self, address: str) -> str | None:
        """Accept an address only if it is on the workspace's host, since credentials will be sent to it."""
        if address.startswith(f"{self._databricks.host}/"):
            return address
        if address:
            log.warning("DATABRICKS_HOST announces an OAuth address on another host, which is not used")
        return None

    async def _read(self, url: str) -> object:
        """Fetch a public document. Give None if the host refuses, or answers with a page."""
        try:
            async with self._databricks.open("GET", url, secret=None) as reply:
                with suppress(ValueError, RecursionError):
                    return surrogates.loads(await reply.text())
        except (Unavailable, UntrustedCertificate):
            raise
        except DatabricksError:
            pass
        return None
