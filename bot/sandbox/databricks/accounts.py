"""People, service principals, their grants and their tokens."""

import base64
import itertools
import math
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from aiohttp import web

from .wire import Refusal, compact

_numbers = itertools.count(7_000_000_000_000_001)


@dataclass(eq=False)
class Account:
    """An identity. Its grants may be changed at any time."""

    user_name: str
    display_name: str
    agents: Collection[str] | None = None  # The Genie ids, apps and endpoints it may use; None for all.
    can_select: bool = True  # Without it, Genie fails with only "An internal error occurred".
    can_edit: bool = False  # Needed to read an agent's sample questions.
    secret: str | None = field(default=None, repr=False)  # A service principal's.
    secret_scopes: Collection[str] = ("all-apis",)  # No token from that secret may have more.
    is_entitled: bool = True  # Whether it may use Databricks SQL, and so Genie.
    id: str = field(default_factory=lambda: str(next(_numbers)))

    def may_use(self, agent: str) -> bool:
        return self.agents is None or agent in self.agents


@dataclass
class Token:
    account: Account
    scopes: Collection[str]
    oauth: bool
    expires_at: float

    def require(self, scope: str, method: str) -> None:
        if objection := self._objection(scope, method):
            raise Refusal(403, objection, shape="numeric")
        if scope in ("genie", "sql") and not self.account.is_entitled:
            entitlements = "databricks-sql-access or workspace-consume entitlements"
            raise Refusal(403, f"This API is disabled for users without the {entitlements}.")

    def _objection(self, scope: str, method: str) -> str | None:
        """A scope may carry modifiers, as `sql:read` does. That one allows only GET."""
        held = [each for each in self.scopes if each.partition(":")[0] in (scope, "all-apis")]
        if not held:
            return f"Provided OAuth token does not have required scopes: {scope}"
        if any(":" not in each or (method == "GET" and "read" in each.split(":")) for each in held):
            return None
        limit = f"cannot send a {method} request to this endpoint"
        return f"Provided access token has scope(s) [{', '.join(held)}] that {limit}"


TOKEN = web.RequestKey("token", Token)


def _jwt(account: Account) -> str:
    parts = (compact({"alg": "RS256"}), compact({"sub": account.user_name}), secrets.token_hex(16))
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


class Accounts:
    def __init__(self) -> None:
        self.by_name: dict[str, Account] = {}
        self.tokens: dict[str, Token] = {}

    def add(self, account: Account) -> Account:
        self.by_name[account.user_name] = account
        return account

    def issue(self, account: Account, scopes: Collection[str], lifetime: float | None = None) -> str:
        """Return an OAuth access token, or with no lifetime a personal access token."""
        oauth = lifetime is not None
        value = _jwt(account) if oauth else "dapi" + secrets.token_hex(16)
        expires_at = math.inf if lifetime is None else time.monotonic() + lifetime
        self.tokens[value] = Token(account, scopes, oauth, expires_at)
        return value

    def expire(self, account: Account | None = None) -> None:
        for token in self.tokens.values():
            if token.oauth and account in (None, token.account):
                token.expires_at = 0

    def _presented(self, request: web.Request) -> Token | None:
        scheme, _, value = request.headers.get("Authorization", "").partition(" ")
        return self.tokens.get(value) if scheme == "Bearer" else None

    def has_oauth_token(self, request: web.Request) -> bool:
        token = self._presented(request)
        return token is not None and token.oauth

    def authenticate(self, request: web.Request) -> Token:
        token = self._presented(request)
        if token is None:
            message = "Credential was not sent or was of an unsupported type for this API."
            raise Refusal(401, message, shape="numeric")
        if token.expires_at <= time.monotonic():
            raise Refusal(401, "Token is expired", shape="numeric")
        return token
