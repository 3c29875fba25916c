"""A Databricks app: its record in the workspace, and the ingress in front of its server."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from aiohttp import web

from .accounts import TOKEN
from .custom_run import unscripted
from .wire import Handler, Json, Refusal
from .workspace import Workspace, Writer, cut_connections


class App(ABC):
    def __init__(self, workspace: Workspace, name: str) -> None:
        if len(name) > 30:
            raise ValueError("An app's name has at most 30 characters.")
        self.workspace, self.name = workspace, name
        self.url = ""
        self.state = "RUNNING"  # Or DEPLOYING, CRASHED or UNAVAILABLE: the ingress then answers 503.
        self.unscripted: Writer = unscripted

    @abstractmethod
    def routes(self) -> Iterable[tuple[str, str, Handler]]: ...

    @abstractmethod
    def recover(self, *, forget: bool) -> None: ...

    async def start(self) -> None:
        table = [*self.routes(), ("*", "/{rest:.*}", _not_found)]
        routes = [web.route(method, path, self._ingress(handler)) for method, path, handler in table]
        self.url, self._runner = await self.workspace.listen(routes)

    def restart(self, *, forget: bool = False) -> None:
        """Kill the server and bring it back. With `forget` it had no database, and all its runs are gone."""
        cut_connections(self._runner)
        self.recover(forget=forget)

    def record(self) -> Json:
        return {
            "name": self.name,
            "url": "" if self.state == "DEPLOYING" else self.url,
            "app_status": {"state": self.state},
            "compute_status": {"state": "STOPPED" if self.state == "UNAVAILABLE" else "ACTIVE"},
            "effective_user_api_scopes": [],
        }

    def _ingress(self, handler: Handler) -> Handler:
        async def admitted(request: web.Request) -> web.StreamResponse:
            if not request[TOKEN].account.may_use(self.name):
                raise Refusal(403, "You do not have permission to use this app.", shape="html")
            if self.state != "RUNNING":
                raise Refusal(503, "The app is not available.", shape="html")
            return await handler(request)

        return self.workspace.guard(admitted, "apps", "detail", oauth_only=True)


async def _not_found(request: web.Request) -> web.StreamResponse:
    raise Refusal(404, "Not Found")
