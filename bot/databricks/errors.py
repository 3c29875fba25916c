"""What can go wrong with a request, named for what the caller does next.

DatabricksError
├── Unavailable        worth retrying, though the request may have been carried out
│   ├── NotSent        the request never reached the server
│   └── RateLimited    the server turned the request away
├── SignInNeeded
│   └── ScopeMissing       the token lacks a scope
│       └── ScopeNotAssigned   no token is given with the scopes that were asked for
├── Forbidden
│   └── EntitlementMissing
├── BudgetExceeded
├── NotFound
├── FeatureDisabled
├── Conflict
├── Redirected         to a login page
│   └── PrivateLinkOnly
├── UntrustedCertificate   waiting will not help
└── TooLarge
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import httpx

from bot import network, surrogates

MAX_MESSAGE_CHARS = 500
NO_ROUTE = "ENDPOINT_NOT_FOUND"  # The code of a 404 for an API that the workspace does not have.


class DatabricksError(Exception):
    """A failed request.

    `message` is the server's own text. It may quote a question or data, so `str()` leaves it out.
    """

    def __init__(
        self, message: str = "", *, code: str = "", status: int = 0, retry_after: float | None = None
    ) -> None:
        super().__init__(f"HTTP {status} {code}".strip() if status else message)
        self.message = message
        self.code = code
        self.status = status
        self.retry_after = retry_after


class Unavailable(DatabricksError):
    pass


class NotSent(Unavailable):
    pass


class RateLimited(Unavailable):
    pass


class SignInNeeded(DatabricksError):
    pass


class ScopeMissing(SignInNeeded):
    pass


class ScopeNotAssigned(ScopeMissing):
    pass


class Forbidden(DatabricksError):
    pass


class EntitlementMissing(Forbidden):
    pass


class BudgetExceeded(DatabricksError):
    pass


class NotFound(DatabricksError):
    pass


class FeatureDisabled(DatabricksError):
    pass


class Conflict(DatabricksError):
    pass


class Redirected(DatabricksError):
    pass


class PrivateLinkOnly(Redirected):
    pass


class UntrustedCertificate(DatabricksError):
    """Its message is the bot's own: what is wrong with the certificate, and how to mend that."""


class TooLarge(DatabricksError):
    pass


_BY_CODE: dict[str, type[DatabricksError]] = {
    "FEATURE_DISABLED": FeatureDisabled,
    "RESOURCE_DOES_NOT_EXIST": NotFound,
    "REQUEST_LIMIT_EXCEEDED": RateLimited,
    "budget_exceeded": BudgetExceeded,
    "invalid_scope": ScopeNotAssigned,
}
# These share a status and a code with other refusals, so only their words tell them apart.
_BY_WORDS: dict[str, type[DatabricksError]] = {
    "are not assigned to the client": ScopeNotAssigned,
    "required scopes": ScopeMissing,
    "has scope(s)": ScopeMissing,
    "disabled for users without the": EntitlementMissing,
}
_BY_STATUS: dict[int, type[DatabricksError]] = {
    401: SignInNeeded,
    403: Forbidden,
    404: NotFound,
    408: Unavailable,
    409: Conflict,
    429: RateLimited,
    501: DatabricksError,  # "Not implemented" will not pass with time.
}
_DEAD_TOKEN = re.compile(r"token (is |has )?expired|expired (\w+ )?token|invalid (access )?token", re.I)
_CODE = re.compile(r"[A-Za-z_]{1,64}")
_CODE_AND_TEXT = re.compile(r"([A-Z_]{3,64}): (.*)", re.S)


def decode(status: int, headers: Mapping[str, str], body: str) -> DatabricksError:
    """Turn an unsuccessful reply into an error, whatever the shape of its body."""
    code, message = _code_and_message(body)
    wait = headers.get("retry-after", "")
    return _kind(status, code, message, headers.get("location", ""))(
        _shorten(message),
        code=code if _CODE.fullmatch(code) else "",
        status=status,
        retry_after=float(wait) if wait.isdecimal() else None,
    )


def _shorten(message: str) -> str:
    """Keep both ends, as a server may echo the whole request before it gives its reason."""
    half = MAX_MESSAGE_CHARS // 2 - 2
    return message if len(message) <= MAX_MESSAGE_CHARS else f"{message[:half]} … {message[-half:]}"


def _kind(status: int, code: str, message: str, location: str) -> type[DatabricksError]:
    if status < 400:
        return PrivateLinkOnly if "private-link-validation-error" in location else Redirected
    if status == 403 and (words := next((each for each in _BY_WORDS if each in message), None)):
        return _BY_WORDS[words]
    if status == 403 and _DEAD_TOKEN.search(message):
        return SignInNeeded
    return _BY_CODE.get(code) or _BY_STATUS.get(status, Unavailable if status >= 500 else DatabricksError)


def _code_and_message(body: str) -> tuple[str, str]:
    fields = None
    with suppress(ValueError, RecursionError):
        fields = surrogates.loads(body)
    if not isinstance(fields, dict):
        if coded := _CODE_AND_TEXT.match(body):
            return coded[1], coded[2].strip()
        # A proxy's page has nothing to pass on, unless it is about the token.
        dead_token = _DEAD_TOKEN.search(body)
        return "", (dead_token[0] if dead_token else "") if body.lstrip().startswith("<") else body.strip()
    error = fields.get("error")
    if isinstance(error, dict):
        return str(error.get("code") or error.get("type") or ""), str(error.get("message") or "")
    if "error_description" in fields:
        return str(error or ""), str(fields["error_description"])
    message = fields.get("message") or fields.get("detail") or error or ""
    return str(fields.get("error_code") or ""), str(message)


@contextmanager
def translated(host: str = "") -> Iterator[None]:
    """Translate httpx's errors. Only their names are kept, as their text can quote a header."""
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError) as error:
        if fault := network.certificate_fault(error, host):
            raise UntrustedCertificate(fault) from error
        raise NotSent(f"No connection could be made ({type(error).__name__}).") from error
    except (httpx.LocalProtocolError, httpx.InvalidURL) as error:
        raise DatabricksError(f"The request could not be written ({type(error).__name__}).") from None
    except httpx.RequestError as error:
        raise Unavailable(f"The connection was lost ({type(error).__name__}).") from error
