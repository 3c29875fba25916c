"""Any Slack message as text, in the same encoding as its `text` field. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bot.model import AttachedFile
from bot.render.blocks import escape
from bot.slack.client import Json

MAX_DEPTH = 12  # Slack's own blocks nest about five deep.
# Where a block keeps its words, in reading order. Looking for these in every block covers new types too.
_PARTS = (
    *("title", "rich_text_title", "subtitle", "caption", "text", "body", "description", "subtext"),
    *("fields", "elements", "child_blocks", "tasks", "details", "output"),
)
_CONTROLS = ("actions", "context_actions", "input", "button")
_ADDRESS = re.compile(
    r"https://[^/\s<>|]+/archives/([CDG][A-Z0-9]+)/p(\d{7,12})(\d{6})(?:\?[^\s<>|]*?thread_ts=(\d+\.\d+))?"
)


@dataclass(frozen=True, slots=True)
class Link:
    """A message that another one links to. Not everyone who sees the link may see that message."""

    channel: str
    ts: str
    thread_ts: str | None = None
    preview: str = ""  # Its words, if Slack has attached them.
    author: str = ""
    files: tuple[AttachedFile, ...] = ()


@dataclass(frozen=True, slots=True)
class MessageText:
    typed: str  # What its author wrote.
    attached: str  # What came with that: forwarded messages, pasted tables and an app's attachments.
    links: tuple[Link, ...]
    authors: tuple[str, ...]  # The ids of whoever wrote it, and what it forwards.
    files: tuple[AttachedFile, ...]  # Its own, and those of what it forwards.

    @property
    def whole(self) -> str:
        return _lines(self.typed, self.attached)


def read(message: Json, depth: int = 0) -> MessageText:
    blocks, typed = message.get("blocks") or [], message.get("text") or ""
    tables = [block for block in blocks if block.get("type") == "table"]
    # What a person types is in `text` too. With any other block, `text` is only a notification's words.
    is_from_an_app = bool(message.get("bot_id"))
    if not typed or is_from_an_app or any(b.get("type") not in ("rich_text", "table") for b in blocks):
        drawn = _words([block for block in blocks if block not in tables])
        typed = drawn if _letters(typed) in _letters(drawn) and drawn else _lines(typed, drawn)
    attached, authors = [_words(tables)], [message.get("user")]
    links = {(link.channel, link.ts): link for link in _links_in(typed)}
    files = list(message.get("files") or ())
    for part in message.get("attachments") or ():
        if link := _previewed(part, depth):
            links[link.channel, link.ts] = link
        elif _is_message(part) or not (part.get("from_url") or part.get("original_url")):  # Not a web page.
            attached.append(_attachment(part, depth))
            authors.append(part.get("author_id"))
            files += part.get("files") or ()
    return MessageText(
        typed, _lines(*attached), tuple(links.values()), tuple(filter(None, authors)), _files(files)
    )


def _files(files: list[Json]) -> tuple[AttachedFile, ...]:
    return tuple(AttachedFile(file["id"], file.get("name") or "") for file in files if file.get("id"))


def _is_message(attachment: Json) -> bool:
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _previewed(part: Json, depth: int) -> Link | None:
    """Tell a link's preview from a forward, which its sender chose to show to everyone."""
    if not _is_message(part) or (part.get("is_share") and not part.get("private_channel_prompt")):
        return None
    found = next(_links_in(part.get("from_url") or part.get("original_url") or ""), None)
    if not (channel := found.channel if found else part.get("channel_id")):
        return None
    ts, thread_ts = (found.ts, found.thread_ts) if found else (str(part.get("ts", "")), None)
    author, files = part.get("author_id") or "", _files(part.get("files") or [])
    return Link(channel, ts, thread_ts, _attachment(part, depth), author, files)


def _links_in(text: str) -> Iterator[Link]:
    for channel, seconds, fraction, thread_ts in _ADDRESS.findall(text):
        yield Link(channel, f"{seconds}.{fraction}", thread_ts or None)


def _attachment(part: Json, depth: int) -> str:
    inner = [each["message"] for each in part.get("message_blocks") or () if each.get("message")]
    as_message = {
        "text": part.get("text"),
        "blocks": part.get("blocks") or (inner and inner[0].get("blocks")),
    }
    nested = {"attachments": part.get("attachments")} if depth < 2 else {}
    body = read(as_message | nested, depth + 1).whole
    fields = (
        ": ".join(str(each[key]) for key in ("title", "value") if each.get(key) not in (None, ""))
        for each in part.get("fields") or ()
    )
    words = _lines(part.get("pretext"), part.get("title"), body, *fields)
    if not words:
        return str(part.get("fallback") or "")
    return words if _is_message(part) else _lines(words, part.get("footer"))


def _words(node: Any, depth: int = 0, *, between: str = "\n") -> str:
    if depth > MAX_DEPTH:
        return ""
    match node:
        case str():
            return node
        case list():
            return between.join(filter(None, (_words(each, depth + 1) for each in node)))
        case {"type": kind} if kind in _CONTROLS:
            return ""
        case {"rows": list(rows)}:  # Pasted cells are in neither `text` nor `files`.
            cells = ([_words(cell, depth + 1).replace("\n", " ") for cell in row] for row in rows)
            return _lines(_words(node.get("caption"), depth + 1), *map(" | ".join, cells))
        case {"type": "rich_text_section" | "rich_text_quote" | "rich_text_preformatted"}:
            return _words(node.get("elements"), depth, between="")
        case dict():
            return _inline(node) or _words([node[part] for part in _PARTS if part in node], depth)
    return ""


def _inline(node: Json) -> str:
    match node:
        case {"type": "mrkdwn", "text": str(text)}:
            return text
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"type": "usergroup", "usergroup_id": group}:
            return f"<!subteam^{group}>"
        case {"type": "broadcast", "range": reach}:
            return f"<!{reach}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
        case {"type": "link", "url": str(url)}:
            label = escape(node.get("text") or "").replace("|", " ")
            return f"<{escape(url)}|{label}>" if label else f"<{escape(url)}>"
        case {"type": "image", "alt_text": str(shown)} | {"type": "date", "fallback": str(shown)}:
            return escape(shown)
        case {"text": str(shown)} | {"type": "raw_number", "value": shown}:
            return escape(str(shown))
    return ""


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _lines(*texts: str | None) -> str:
    return "\n".join(filter(None, texts))
