"""A Databricks workspace, and the requests that one identity makes to it."""

from collections.abc import AsyncIterator, Mapping
from contextlib import (
    AbstractAsyncContextManager,
    aclosing,
    asynccontextmanager,
)
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, Unpack
from urllib.parse import quote

import httpx
from pydantic import Field

from bot import network
from bot.databricks import errors
from bot.databricks.discovery import Discovery
from bot.databricks.errors import DatabricksError, NotSent, ScopeMissing, SignInNeeded, Unavailable
from bot.databricks.pools import Pools
from bot.databricks.reply import Reply
from bot.databricks.wire import Json, Wire
from bot.timers import Timers

if TYPE_CHECKING:
    from bot.databricks.tokens import TokenSource

CONNECT_TIMEOUT = 10


class RequestOptions(TypedDict, total=False):
    body: Json
    params: Mapping[str, str | int]
    headers: Mapping[str, str]
    silence: float  # How long the server may send nothing.


@dataclass(frozen=True, slots=True)
class Account:
    id: str
    user_name: str
    display_name: str
    emails: tuple[str, ...]
    is_person: bool


class _Email(Wire):
    value: str = ""


class _ScimUser(Wire):
    id: str = ""
    user_name: str = Field("", alias="userName")
    display_name: str = Field("", alias="displayName")
    emails: tuple[_Email, ...] = ()


def segment(value: str | None) -> str:
    """Quote an id, so that it stays one segment of a path."""
    quoted = quote(value or "", safe="")
    return quoted.replace(".", "%2E") if quoted in (".", "..") else quoted


class Databricks:
    """A workspace, given by its address with the scheme."""

    def __init__(self, host: str, timers: Timers, *, workspace_id: str | None = None) -> None:
        self.host = host.rstrip("/")
        self.timers = timers
        self.workspace_id = workspace_id
        self.discovery = Discovery(self)
        self._pools = Pools()

    async def close(self) -> None:
        await self._pools.close()

    def caller(self, tokens: "TokenSource") -> "Caller":
        return Caller(self, tokens, self.host)

    @asynccontextmanager
    async def open(
        self,
        method: str,
        url: str,
        *,
        secret: str | None,
        silence: float | None = None,
        auth: tuple[str, str] | None = None,
        **content: Any,
    ) -> AsyncIterator[Reply]:
        """Send one request and yield its reply, or raise its error with `secret` blanked out."""
        wait = silence or self.timers.databricks_timeout
        with errors.translated():
            # Built without the client, so that one identity's cookies never go out with another's request.
            request = httpx.Request(method, url, **content)
            _require_tls(request.url)
            request.headers["User-Agent"] = "geniebot"
            request.extensions["timeout"] = httpx.Timeout(wait, connect=CONNECT_TIMEOUT).as_dict()
        with self._pools.lend(request.url.host) as pool:
            with errors.translated(request.url.host):
                response = await pool.send(request, stream=True, auth=auth)
            async with aclosing(response):
                if response.is_success:
                    yield Reply(response)
                    return
                try:
                    body = await Reply(response).text()
                except DatabricksError:
                    body = ""
        raise errors.decode(
            response.status_code, response.headers, body.replace(secret, "[secret]") if secret else body
        )


def _require_tls(url: httpx.URL) -> None:
    if url.scheme != "https" and not (url.scheme == "http" and network.is_loopback(url.host)):
        raise DatabricksError("Credentials are sent over https only, so the address must start with it.")


@dataclass(frozen=True, slots=True)
class Caller:
    """One identity's requests to one server. It takes paths only, so its token can go nowhere else."""

    databricks: Databricks
    tokens: "TokenSource"
    base: str

    def at_app(self, url: str) -> "Caller":
        """Give a caller for an app. The token goes to `url`, which the operator or workspace must name."""
        return Caller(self.databricks, self.tokens, url.rstrip("/"))

    @asynccontextmanager
    async def open(self, method: str, path: str, **options: Unpack[RequestOptions]) -> AsyncIterator[Reply]:
        """Send a request and yield its reply. If the token is refused, send it once more with a new one."""
        token = await self._token()
        reply = None
        try:
            async with self._open(method, path, token, options) as reply:
                yield reply
        except SignInNeeded as refusal:
            is_final = reply is not None or isinstance(refusal, ScopeMissing)
            if is_final or (fresh := await self._token(rejected=token)) == token:
                raise
            async with self._open(method, path, fresh, options) as reply:
                yield reply

    async def get(self, path: str, **options: Unpack[RequestOptions]) -> Json:
        async with self.open("GET", path, **options) as reply:
            return await reply.json()

    async def post(self, path: str, **options: Unpack[RequestOptions]) -> Json:
        async with self.open("POST", path, **options) as reply:
            return await reply.json()

    async def me(self) -> Account:
        user = _ScimUser.model_validate(await self.get("/api/2.0/preview/scim/v2/Me"))
        return Account(
            id=user.id,
            user_name=user.user_name,
            display_name=user.display_name or user.user_name,
            emails=tuple(email.value for email in user.emails if email.value),
            is_person="@" in user.user_name,  # A service principal's user name is its application id.
        )

    async def _token(self, *, rejected: str | None = None) -> str:
        try:
            return await self.tokens.token(rejected=rejected)
        except Unavailable as error:
            raise NotSent(f"No token could be had ({error}).", retry_after=error.retry_after) from error

    def _open(
        self, method: str, path: str, token: str, options: RequestOptions
    ) -> AbstractAsyncContextManager[Reply]:
        if not path.startswith("/"):
            raise DatabricksError("The server pointed to an address outside itself.")
        if not token.isascii():
            raise SignInNeeded("The token holds characters that no token has.")
        headers = {**options.get("headers", {}), "Authorization": f"Bearer {token}"}
        if self.databricks.workspace_id and self.base == self.databricks.host:
            headers["X-Databricks-Workspace-Id"] = self.databricks.workspace_id
        return self.databricks.open(
            method,
            self.base + path,
            secret=token,
            silence=options.get("silence"),
            headers=headers,
            params=options.get("params"),
            json=options.get("body"),
        )
