"""Ids, error bodies and stream frames, in the forms that Databricks sends."""

import json
import random
import string
from collections.abc import Awaitable, Callable
from html import escape
from typing import Any, Literal, TypeVar

from aiohttp import web

T = TypeVar("T")
Json = dict[str, Any]
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Shape = Literal["agent", "rest", "numeric", "string", "detail", "text", "html", "empty", "private_link"]

WORKSPACE_ID = "1234567890123456"
ACCOUNT_ID = "0a1b2c3d-0000-4000-8000-0123456789ab"
CODES = {
    400: "INVALID_PARAMETER_VALUE",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "RESOURCE_CONFLICT",
    429: "RATE_LIMIT_EXCEEDED",
    503: "TEMPORARILY_UNAVAILABLE",
}

_ids = random.Random()  # Its own generator: a test that seeds the global one must not repeat ids.


def hex_id() -> str:
    return f"01f1{_ids.getrandbits(112):028x}"


def message_id() -> str:
    return f"msg_{_ids.getrandbits(64):016x}"


def tool_id() -> str:
    return "toolu_bdrk_01" + "".join(_ids.choices(string.ascii_letters + string.digits, k=22))


def compact(value: object) -> str:
    """Write JSON in which only a lone surrogate is escaped, since UTF-8 cannot carry one."""
    return (
        json.dumps(value, separators=(",", ":"), ensure_ascii=False)
        .encode(errors="backslashreplace")
        .decode()
    )


class Refusal(Exception):
    """Raised by a handler to answer with an error. With no shape, the route's usual one is used."""

    def __init__(
        self,
        status: int,
        message: str,
        code: str | None = None,
        *,
        shape: Shape | None = None,
        body: Json | None = None,
        retry_after: int | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.message, self.shape, self.body = status, message, shape, body
        self.code = code or CODES.get(status, "INTERNAL_ERROR")
        self.headers = {} if retry_after is None else {"Retry-After": str(retry_after)}

    def response(self, usual: Shape) -> web.Response:
        shape = self.shape or usual
        if shape == "private_link":
            location = "/login.html?error=private-link-validation-error"
            return web.Response(status=302, headers={"Location": location})
        bodies: dict[Shape, Json] = {
            "agent": {"error": {"type": self.code, "message": self.message}},
            "rest": {"error_code": self.code, "message": self.message},
            "numeric": {"error_code": self.status, "message": self.message},
            "string": {"error": self.message},
            "detail": {"detail": self.message},
        }
        if body := self.body or bodies.get(shape):
            return web.json_response(body, status=self.status, headers=self.headers)
        text, content_type = {
            "text": (f"{self.code}: {self.message}", "text/plain"),
            "html": (f"<html><body><pre>{escape(self.message)}</pre></body></html>", "text/html"),
            "empty": ("", "text/plain"),
        }[shape]
        return web.Response(text=text, content_type=content_type, status=self.status, headers=self.headers)


async def read_object(request: web.Request) -> Json:
    try:
        body = await request.json()
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise Refusal(400, "The request body must be a JSON object.", "MALFORMED_REQUEST")
    return body


def read_number(request: web.Request, name: str, default: int) -> int:
    value = request.query.get(name, str(default))
    if not value.isdecimal():
        raise Refusal(400, f"{name} must be a whole number.")
    return int(value)


def page(request: web.Request, key: str, entries: list[T], show: Callable[[T], Json]) -> web.Response:
    """Answer with one page of a listing. As in the real API, an empty list is left out."""
    start = read_number(request, "page_token", 0) if request.query.get("page_token") else 0
    end = start + min(read_number(request, "page_size", 20) or 20, 100)
    body: Json = {key: [show(entry) for entry in entries[start:end]]} if entries[start:end] else {}
    if end < len(entries):
        body["next_page_token"] = str(end)
    return web.json_response(body)


def user_texts(messages: object) -> list[str]:
    """Return what the user said in a list of messages, whose content is a string or a list of parts."""
    texts = []
    for message in messages if isinstance(messages, list) else ():
        match message:
            case {"role": "user", "content": str(text)}:
                texts.append(text)
            case {"role": "user", "content": list(parts)}:
                texts.append("".join(str(part.get("text", "")) for part in parts if isinstance(part, dict)))
    return texts


def hang_up(request: web.Request) -> web.StreamResponse:
    """Close the connection after what was already written, with no proper end to the reply."""
    if request.transport:
        request.transport.close()
    return web.Response()
