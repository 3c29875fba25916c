"""The workspace's OAuth server: client credentials, and sign-in with PKCE for people."""

import base64
import hashlib
import re
import secrets
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from html import escape

from aiohttp import web
from yarl import URL

from .accounts import Account
from .wire import ACCOUNT_ID, Handler, Json, Refusal
from .workspace import Workspace

PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Sign in to the sandbox</title>
<style>body{{font:16px system-ui;max-width:26rem;margin:12vh auto;color:#11171c}}
button{{display:block;width:100%;margin:.5rem 0;padding:.8rem;font:inherit;text-align:left;cursor:pointer;
background:#fff;border:1px solid #c0cdd8;border-radius:8px}}button:hover{{border-color:#077a9d}}</style>
<h1>Choose an account</h1><p>This is a stand-in for Databricks. The app asks for: {scopes}.</p>
<form method="post">{buttons}<button name="account" value="">Deny</button></form></html>"""


@dataclass
class Integration:
    """A custom app integration, as an account admin would register it."""

    redirect_urls: set[str] = field(default_factory=set)
    scopes: set[str] = field(
        default_factory=lambda: {"genie", "sql", "apps", "model-serving", "all-apis", "offline_access"}
    )
    client_id: str = "sandbox-integration"
    secret: str | None = field(default_factory=lambda: "dose" + secrets.token_hex(16), repr=False)


@dataclass
class _Grant:
    account: Account
    scopes: list[str]
    expires_at: float
    redirect_uri: str = ""
    challenge: str = ""


def _error(code: str, description: str, status: int = 400) -> Refusal:
    return Refusal(status, description, body={"error": code, "error_description": description})


class OAuth:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.integration = Integration()
        self.access_lifetime = 3600
        self.refresh_lifetime = 7 * 24 * 3600.0
        # On, as the set-up page asks. With Databricks' default, off, use does not renew a refresh token.
        self.single_use_refresh_tokens = True
        self.has_discovery = True
        self.announced_host: str | None = None  # The host that discovery names, if not the workspace's own.
        self.dead_refresh_error = "invalid_grant"  # "invalid_request" has been seen too.
        self.issued: list[tuple[str, str]] = []  # The grant type and user name of each access token.
        self.refresh_tokens: dict[str, _Grant] = {}
        self._codes: dict[str, _Grant] = {}

    def routes(self) -> Iterator[web.RouteDef]:
        yield web.get("/.well-known/databricks-config", self.workspace.guard(self._config, None))
        for base in ("/oidc", f"/oidc/accounts/{ACCOUNT_ID}"):
            for method, path, handler in [
                ("GET", "/.well-known/oauth-authorization-server", self._discovery),
                ("GET", "/v1/authorize", self._page),
                ("POST", "/v1/authorize", self._choose),
                ("POST", "/v1/token", self._token),
            ]:
                yield web.route(method, base + path, self.workspace.guard(self._under(base, handler), None))

    @property
    def _path(self) -> str:
        return f"/oidc/accounts/{ACCOUNT_ID}" if self.workspace.is_unified else "/oidc"

    def _under(self, base: str, handler: Handler) -> Handler:
        """Serve a route only while this kind of host keeps OAuth under that path."""

        async def served(request: web.Request) -> web.StreamResponse:
            if base != self._path:
                raise Refusal(404, "Not Found", shape="html")
            return await handler(request)

        return served

    def consent(self, authorize_url: str, account: Account | None) -> str:
        """Choose an account, or deny with None, and return where the browser would be sent next."""
        url = URL(authorize_url)
        if not authorize_url.startswith(f"{self.workspace.url}{self._path}/v1/authorize?"):
            raise ValueError("This is not the workspace's authorize page.")
        return self._redirect(url.query, account)

    def revoke(self, account: Account) -> None:
        """End a person's sign-in: their access and refresh tokens all stop working."""
        self.workspace.accounts.expire(account)
        self.refresh_tokens = {k: v for k, v in self.refresh_tokens.items() if v.account is not account}

    def _objection(self, query: Mapping[str, str]) -> dict[str, str] | None:
        """Return the error to send back to the app; raise one if the app itself cannot be trusted."""
        if query.get("client_id") != self.integration.client_id:
            raise _error("invalid_client", "The OAuth application is not available in this account.")
        if query.get("redirect_uri") not in self.integration.redirect_urls:
            raise _error("invalid_request", "redirect_uri is not registered for the OAuth application.")
        if query.get("response_type") != "code":
            return {"error": "unsupported_response_type"}
        if query.get("code_challenge_method") != "S256" or len(query.get("code_challenge", "")) != 43:
            return {"error": "invalid_request", "error_description": "An S256 code challenge is required."}
        scopes = set(query.get("scope", "").split())
        if not scopes or scopes - self.integration.scopes:
            return {"error": "access_denied", "error_description": "Scopes are not assigned to the client."}
        return None

    def _redirect(self, query: Mapping[str, str], account: Account | None) -> str:
        reply = self._objection(query)
        if reply is None and account:
            reply = {"code": secrets.token_urlsafe()}
            scopes, expires_at = query["scope"].split(), time.monotonic() + 600
            grant = _Grant(account, scopes, expires_at, query["redirect_uri"], query["code_challenge"])
            self._codes[reply["code"]] = grant
        state = {"state": query["state"]} if "state" in query else {}
        return str(URL(query["redirect_uri"]).update_query((reply or {"error": "access_denied"}) | state))

    def _discovered_host(self) -> str:
        if not self.has_discovery:
            raise Refusal(404, "Not Found", shape="html")
        return self.announced_host or self.workspace.url

    async def _config(self, request: web.Request) -> web.StreamResponse:
        host = self._discovered_host()
        if self.workspace.is_unified:
            fields = {"oidc_endpoint": host + "/oidc/accounts/{account_id}"}
        else:
            fields = {"oidc_endpoint": f"{host}/oidc", "workspace_id": self.workspace.workspace_id}
        return web.json_response(fields | {"account_id": ACCOUNT_ID})

    async def _discovery(self, request: web.Request) -> web.StreamResponse:
        base = f"{self._discovered_host()}{self._path}/v1"
        return web.json_response(
            {"authorization_endpoint": f"{base}/authorize", "token_endpoint": f"{base}/token"}
        )

    async def _page(self, request: web.Request) -> web.StreamResponse:
        if self._objection(request.query):
            return web.Response(status=302, headers={"Location": self._redirect(request.query, None)})
        buttons = "".join(
            f'<button name="account" value="{escape(name)}"><b>{escape(account.display_name)}</b> '
            f"{escape(name)}</button>"
            for name, account in self.workspace.accounts.by_name.items()
            if account.secret is None
        )
        text = PAGE.format(scopes=escape(", ".join(request.query["scope"].split())), buttons=buttons)
        return web.Response(text=text, content_type="text/html")

    async def _choose(self, request: web.Request) -> web.StreamResponse:
        account = self.workspace.accounts.by_name.get(str((await request.post()).get("account")))
        return web.Response(status=302, headers={"Location": self._redirect(request.query, account)})

    async def _token(self, request: web.Request) -> web.StreamResponse:
        form = {name: str(value) for name, value in (await request.post()).items()}
        client = _basic_credentials(request) or (form.get("client_id", ""), form.get("client_secret"))
        kind = form.get("grant_type")
        if kind == "client_credentials":
            account = self.workspace.accounts.by_name.get(client[0])
            if account is None or account.secret is None or account.secret != client[1]:
                raise _error("invalid_client", "Client authentication failed", 401)
            if not form.get("scope"):
                raise _error("invalid_scope", "A scope is required.")
            if beyond := [
                scope for scope in form["scope"].split() if not _is_within(scope, account.secret_scopes)
            ]:
                reason = f"Scopes '{' '.join(beyond)}' are not assigned to the client {account.user_name}"
                raise _error("access_denied", reason, 403)
            return web.json_response(self._access(kind, account, form["scope"].split()))
        if kind not in ("authorization_code", "refresh_token"):
            raise _error("unsupported_grant_type", "The grant type is missing or not supported.")
        if client != (self.integration.client_id, self.integration.secret):
            raise _error("invalid_client", "Client authentication failed", 401)
        grant = self._redeem_code(form) if kind == "authorization_code" else self._redeem_refresh_token(form)
        body = self._access(kind, grant.account, grant.scopes)
        if kind == "refresh_token" and not self.single_use_refresh_tokens:
            body["refresh_token"] = form["refresh_token"]
        elif "offline_access" in grant.scopes:
            body["refresh_token"] = token = "doau" + secrets.token_hex(16)
            expires_at = time.monotonic() + self.refresh_lifetime
            self.refresh_tokens[token] = _Grant(grant.account, grant.scopes, expires_at)
        return web.json_response(body)

    def _redeem_code(self, form: Mapping[str, str]) -> _Grant:
        grant, verifier = self._codes.pop(form.get("code", ""), None), form.get("code_verifier", "")
        if grant is None or grant.expires_at <= time.monotonic():
            raise _error("invalid_grant", "The authorization code is invalid or was already used.")
        if form.get("redirect_uri") != grant.redirect_uri:
            raise _error("invalid_grant", "redirect_uri differs from the one that was authorized.")
        digest = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        if not re.fullmatch(r"[\w.~-]{43,128}", verifier, re.ASCII) or digest != grant.challenge:
            raise _error("invalid_grant", "The code verifier does not match the challenge.")
        return grant

    def _redeem_refresh_token(self, form: Mapping[str, str]) -> _Grant:
        token = form.get("refresh_token", "")
        grant = self.refresh_tokens.get(token)
        if grant is None or grant.expires_at <= time.monotonic():
            raise _error(self.dead_refresh_error, "Refresh token is invalid")
        if self.single_use_refresh_tokens:
            del self.refresh_tokens[token]
        return grant

    def _access(self, kind: str, account: Account, scopes: list[str]) -> Json:
        self.issued.append((kind, account.user_name))
        return {
            "access_token": self.workspace.accounts.issue(account, scopes, self.access_lifetime),
            "token_type": "Bearer",
            "expires_in": self.access_lifetime,
            "scope": " ".join(scopes),
        }


def _is_within(scope: str, assigned: Collection[str]) -> bool:
    return "all-apis" in assigned or scope in assigned or scope.partition(":")[0] in assigned


def _basic_credentials(request: web.Request) -> tuple[str, str] | None:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme != "Basic":
        return None
    try:
        name, _, secret = base64.b64decode(value).decode().partition(":")
    except ValueError:
        raise _error("invalid_client", "Client authentication failed", 401) from None
    return name, secret
