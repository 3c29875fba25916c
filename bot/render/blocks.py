"""Small Block Kit builders. Text given to them stays text, unless their name says mrkdwn."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

Block = dict[str, Any]


class Action(StrEnum):
    """The buttons on a run's messages. Each one's value is the run's id, unless noted."""

    STOP = "stop"
    RETRY = "retry"
    ASK_AGAIN = "ask_again"
    SOURCES = "sources"
    SOURCES_PAGE = "sources_page"  # Value "<run>:<page>"; the id takes a suffix, as in "sources_page:next".
    DOWNLOAD = "download"  # Value "<run>:<index in report.queries>".
    EXPORT = "export"
    SHARE = "share"
    SCHEDULE = "schedule"
    VOTE = "vote"  # Value "<run>:up" or "<run>:down"; the id may take a suffix.
    SUGGESTION = "suggestion"  # Value "<run>:<index>"; the id takes a suffix, as in "suggestion:0".
    APPROVE = "approve"
    REJECT = "reject"
    AS_FOLLOW_UP = "as_follow_up"
    LINK = "link"  # A URL button, which needs only its ack; the id may take a suffix.


@dataclass(frozen=True, slots=True)
class Message:
    """A message ready to send. `text` is already escaped, and can stand in for the blocks."""

    text: str
    blocks: tuple[Block, ...] = ()


def escape(text: str) -> str:
    """Make text inert in a message's `text` or in verbatim mrkdwn."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def plain(text: str, limit: int = 3_000) -> Block:
    return {"type": "plain_text", "text": shorten(text, limit) or " ", "emoji": False}


def mrkdwn(text: str) -> Block:
    """Wrap our own markup. Anyone else's words in it must have passed through `escape`."""
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def section(text: Block, accessory: Block | None = None) -> Block:
    return {"type": "section", "text": text} | ({"accessory": accessory} if accessory else {})


def context(*texts: Block) -> Block:
    return {"type": "context", "elements": list(texts)}


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text, 150)}


def button(label: str, action: str, value: object, *, style: str = "", url: str = "") -> Block:
    optional = {key: given for key, given in {"style": style, "url": url}.items() if given}
    return {"type": "button", "text": plain(label, 75), "action_id": action, "value": str(value), **optional}


def actions(*elements: Block) -> Block:
    return {"type": "actions", "elements": list(elements)}


def notice(text: str, *buttons: Block) -> Message:
    """Say something short in plain words, with buttons below it."""
    blocks = [section(plain(text)), *([actions(*buttons)] if buttons else [])]
    return Message(escape(shorten(text, 700)), tuple(blocks))


def modal(title: str, blocks: list[Block], *, callback: str = "", submit: str = "", state: str = "") -> Block:
    view: Block = {"type": "modal", "title": plain(title, 24), "blocks": blocks}
    view["close"] = plain("Cancel" if submit else "Close")
    if submit:
        view |= {"submit": plain(submit, 24), "callback_id": callback, "private_metadata": state}
    return view
