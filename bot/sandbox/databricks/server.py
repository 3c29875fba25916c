"""The stand-in as tests and the demo see it."""

import secrets
import uuid
from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self

from aiohttp import web

from .accounts import TOKEN, Account
from .agent_server import AgentServerApp, Server
from .apps import App
from .demo_agent import restock
from .durable import DurableApp
from .durable_run import Deployment
from .genie import Genie
from .genie_messages import Messages
from .genie_one import GenieOne
from .genie_turn import Agent
from .oauth import OAuth
from .records import Asked
from .samples import SAMPLE_QUESTIONS
from .serving import INTERFACES, Endpoint, Interface, Serving
from .wire import WORKSPACE_ID, Refusal, read_object
from .workspace import Workspace

LAKEBASE_ENDPOINT = "projects/sandbox/branches/production/endpoints/primary"


class FakeDatabricks(Workspace):
    """A workspace with one Genie agent, one person with a token, and one service principal.

    `pace` is how many seconds each step of a run takes.
    """

    def __init__(self, *, pace: float = 0) -> None:
        super().__init__(pace)
        self.genie, self.oauth = Genie(self), OAuth(self)
        self.genie_one, self.serving = GenieOne(self), Serving(self)
        self.warehouse = self.genie.warehouse
        self.apps: dict[str, App] = {}
        description = "A scripted stand-in, with generated orders for a shop of outdoor gear."
        self.agent = self.add_agent("Sales", description, SAMPLE_QUESTIONS)
        self.owner = self.add_account("owner@example.com", "Owner", can_edit=True)
        self.token = self.add_token(self.owner)
        secret = "dose" + secrets.token_hex(16)
        self.principal = self.add_account(str(uuid.uuid4()), "Service principal", secret=secret)
        self.lakebase_endpoint = LAKEBASE_ENDPOINT
        self.database_token_lifetime = 3600.0
        # Awaited with each new database token before it is sent, so that it can be made a real password.
        self.on_database_token: Callable[[str], Awaitable[object]] | None = None

    async def start(self, port: int = 0) -> None:
        messages = Messages(self.genie)
        messages.storage_url, _ = await self.listen(messages.storage_routes())
        routes = [
            *self.genie.routes(),
            *self.genie_one.routes(),
            *messages.routes(),
            *self.oauth.routes(),
            *self.serving.routes(),
            web.get("/api/2.0/apps/{name}", self.guard(self._app, "apps")),
            web.get("/api/2.0/preview/scim/v2/Me", self.guard(self._me, "")),
            web.post("/api/2.0/postgres/credentials", self.guard(self._database_token, "postgres")),
            web.get("/genie/rooms/{rest:.*}", _citation_page),
            web.route("*", "/{rest:.*}", self.guard(_no_route, None)),
        ]
        self.url, _ = await self.listen(routes, port)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.stop()

    def env(self, auth: Literal["pat", "m2m", "personal"] = "pat", *, public_url: str = "") -> dict[str, str]:
        """Return the bot's settings. `personal` registers the callback under `public_url`."""
        env = {"DATABRICKS_HOST": self.url, "GENIE_AGENT_ID": self.agent.id}
        if auth == "pat":
            return env | {"DATABRICKS_TOKEN": self.token}
        if auth == "m2m":
            client_id, secret = self.principal.user_name, self.principal.secret or ""
            return env | {"DATABRICKS_CLIENT_ID": client_id, "DATABRICKS_CLIENT_SECRET": secret}
        integration = self.oauth.integration
        integration.redirect_urls.add(f"{public_url}/oauth/callback")
        return env | {
            "GENIEBOT_OAUTH_CLIENT_ID": integration.client_id,
            "GENIEBOT_OAUTH_CLIENT_SECRET": integration.secret or "",
            "GENIEBOT_PUBLIC_URL": public_url,
        }

    def add_agent(
        self,
        title: str,
        description: str = "",
        sample_questions: Sequence[str] = (),
        *,
        agent_mode: bool = True,
    ) -> Agent:
        agent = Agent(title, description, sample_questions, agent_mode)
        self.genie.agents[agent.id] = agent
        return agent

    async def add_durable_app(self, name: str, **deployment: Any) -> App:
        """Add a DurableAgentServer. `deployment` holds the fields of `Deployment`."""
        return await self._deploy(DurableApp(self, name, Deployment(**deployment)))

    async def add_responses_app(
        self, name: str, server: Server = "plain", *, keeps_history: bool = False
    ) -> App:
        return await self._deploy(AgentServerApp(self, name, server, keeps_history))

    async def add_demo_app(self) -> App:
        """Add a durable agent that answers `APPROVAL_QUESTION` by asking for an approval."""
        app = await self.add_durable_app("agent-bricks-purchasing")
        app.unscripted = restock
        return app

    def add_endpoint(self, name: str, interface: Interface = "responses") -> Endpoint:
        endpoint = self.serving.endpoints[name] = Endpoint(name, interface, INTERFACES[interface][0])
        return endpoint

    def add_account(self, user_name: str, display_name: str = "", **grants: Any) -> Account:
        """Add a person by email address. `grants` are the fields of `Account`."""
        return self.accounts.add(Account(user_name, display_name or user_name, **grants))

    def add_token(
        self, account: Account, scopes: Collection[str] = ("all-apis",), *, lifetime: float | None = None
    ) -> str:
        """Return a personal access token, or with a lifetime an OAuth access token."""
        return self.accounts.issue(account, scopes, lifetime)

    def expire_tokens(self, account: Account | None = None) -> None:
        """End the OAuth access tokens of one account, or of all. Refresh tokens keep working."""
        self.accounts.expire(account)

    def expire_results(self, asked: Asked, how: Literal["empty", "closed"] = "empty") -> None:
        for statement in self.genie.conversations[asked.conversation].turns[asked.id].results.values():
            statement.expired = how

    def delete_conversation(self, conversation_id: str) -> None:
        del self.genie.conversations[conversation_id]

    async def _deploy(self, app: App) -> App:
        await app.start()
        self.apps[app.name] = app
        return app

    async def _app(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info["name"]
        if name not in self.apps:
            raise Refusal(404, f"App with name {name} does not exist or is deleted.")
        if not request[TOKEN].account.may_use(name):
            raise Refusal(403, f"You do not have permission to use the app {name}.")
        return web.json_response(self.apps[name].record())

    async def _me(self, request: web.Request) -> web.StreamResponse:
        account = request[TOKEN].account
        user = {"id": account.id, "userName": account.user_name, "displayName": account.display_name}
        emails = [{"value": account.user_name, "type": "work", "primary": True}]
        body = user | {"active": True, "emails": emails}
        return web.json_response(body, headers={"X-Databricks-Org-Id": WORKSPACE_ID})

    async def _database_token(self, request: web.Request) -> web.StreamResponse:
        if (await read_object(request)).get("endpoint") != self.lakebase_endpoint:
            raise Refusal(404, "The endpoint was not found.")
        token = "eyJ" + secrets.token_hex(16)
        if self.on_database_token:
            await self.on_database_token(token)
        expiry = datetime.now(UTC) + timedelta(seconds=self.database_token_lifetime)
        return web.json_response({"token": token, "expire_time": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"})


async def _citation_page(request: web.Request) -> web.StreamResponse:
    return web.Response(
        text="This is a stand-in for Databricks. A real workspace shows the conversation here."
    )


async def _no_route(request: web.Request) -> web.StreamResponse:
    raise Refusal(404, f"No API found for '{request.method} {request.path}'", "ENDPOINT_NOT_FOUND")
