"""The table of Web API methods, and the reading of arguments that they share."""

import base64
import itertools
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from bot.sandbox.slack.model import Channel, Refusal, User
from bot.sandbox.slack.shapes import Json
from bot.sandbox.slack.workspace import Workspace

T = TypeVar("T")
Handler = Callable[[Workspace, Json], Json]
TIER_2, TIER_3, TIER_4, SEVERAL_HUNDRED = 20, 50, 100, 300


@dataclass(frozen=True)
class Method:
    handle: Handler
    per_minute: int
    scope: str | None
    reads_json: bool
    """Slack ignores a JSON body sent to the other methods."""


METHODS: dict[str, Method] = {}


def method(
    name: str, per_minute: int, scope: str | None = None, *, reads_json: bool = False
) -> Callable[[Handler], Handler]:
    def register(handle: Handler) -> Handler:
        METHODS[name] = Method(handle, per_minute, scope, reads_json)
        return handle

    return register


def required(args: Json, name: str) -> str:
    if args.get(name) in (None, ""):
        raise Refusal("invalid_arguments", [f"missing required field: {name}"])
    return str(args[name])


def flag(args: Json, name: str, *, default: bool = False) -> bool:
    return default if args.get(name) is None else args[name] in (True, "1", "true")


def structured(args: Json, name: str, error: str = "invalid_arguments") -> Any:
    """Read an argument that a form carries as a JSON string."""
    value = args.get(name)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise Refusal(error) from None


def user_named(slack: Workspace, user_id: str) -> User:
    if user_id not in slack.users:
        raise Refusal("user_not_found")
    return slack.users[user_id]


def visible_channel(slack: Workspace, channel_id: str) -> Channel:
    channel = slack.channels.get(channel_id)
    if not channel or (channel.kind != "public" and not channel.has_bot):
        raise Refusal("channel_not_found")
    return channel


def joined_channel(slack: Workspace, channel_id: str) -> Channel:
    channel = visible_channel(slack, channel_id)
    if not channel.has_bot:
        raise Refusal("not_in_channel")
    return channel


def page(slack: Workspace, args: Json, items: Iterable[T], default_limit: int) -> tuple[list[T], Json]:
    """Cut out the page that was asked for, and give the fields that lead to the next."""
    try:
        start = int(base64.b64decode(args["cursor"]).removeprefix(b"next:")) if args.get("cursor") else 0
    except ValueError:
        raise Refusal("invalid_cursor") from None
    if not str(limit := args.get("limit", 0)).isdecimal():
        raise Refusal("invalid_limit")
    size = min(int(limit) or default_limit, slack.faults.page_size or 1000)
    found = list(itertools.islice(items, start, start + size + 1))
    cursor = base64.b64encode(b"next:%d" % (start + size)).decode() if len(found) > size else ""
    return found[:size], {"response_metadata": {"next_cursor": cursor}}
