"""Small Block Kit builders. Text given to them stays text, unless their name says mrkdwn."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from bot.render.limits import BUTTON_CHARS, HEADER_CHARS, SECTION_CHARS, TEXT_BYTES, size

Block = dict[str, Any]


class Action(StrEnum):
    """The buttons on progress, failures and footers. Each one's value is the run's id, unless noted."""

    STOP = "stop"
    RETRY = "retry"
    ASK_AGAIN = "ask_again"
    VOTE = "vote"  # Value "<run>:up" or "<run>:down"; the id may take a suffix.
    SUGGESTION = "suggestion"  # Value "<run>:<index>"; the id takes a suffix, as in "suggestion:0".
    MORE = "more"  # A menu. Each choice's value is "<action>:<run>".
    OTHER_CHOICES = "other_choices"  # Value "<run>:<actions>", for those that the menu has no room for.
    SOURCES = "sources"
    EXPORT = "export"
    AS_FOLLOW_UP = "as_follow_up"
    LINK = "link"  # A URL button, which needs only its ack; the id may take a suffix.


# What stands in for a button where the workspace shows none.
IN_WORDS: dict[str, str] = {
    Action.STOP: "Reply “stop” to stop.",
    "approve": "Reply “approve” or “reject”.",
    "export": "Reply “export” for the SQL and rows, as a workbook.",
}


@dataclass(frozen=True, slots=True)
class Message:
    """A message ready to send. `text` is already escaped, and can stand in for the blocks."""

    text: str
    blocks: tuple[Block, ...] = ()


def escape(text: str) -> str:
    """Make text inert in a message's `text` or in verbatim mrkdwn."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def hyperlink(label: str, url: str) -> str:
    """Write a link for a message's `text` or for mrkdwn."""
    return f"<{escape(url.replace('|', '%7C'))}|{escape(label).replace(chr(10), ' ')}>"


def fenced(escaped: str) -> str:
    """Write code for a message's `text` or for mrkdwn, such that it cannot close its own fence."""
    return "```\n" + escaped.replace("```", "``\u200b`") + "\n```"


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def plain(text: str, limit: int = SECTION_CHARS) -> Block:
    return {"type": "plain_text", "text": shorten(text, limit) or " ", "emoji": False}


def mrkdwn(text: str) -> Block:
    """Wrap our own markup. Anyone else's words in it must have passed through `escape`."""
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def section(text: Block, accessory: Block | None = None) -> Block:
    return {"type": "section", "text": text} | ({"accessory": accessory} if accessory else {})


def context(*texts: Block) -> Block:
    return {"type": "context", "elements": list(texts)}


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text, HEADER_CHARS)}


def button(label: str, action: str, value: object, *, style: str = "", url: str = "") -> Block:
    optional = {key: given for key, given in {"style": style, "url": url}.items() if given}
    text = plain(label, BUTTON_CHARS)
    return {"type": "button", "text": text, "action_id": action, "value": str(value), **optional}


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


def takes_no_blocks(refused: frozenset[str]) -> bool:
    return "*" in refused or "section" in refused  # A section is what every other block steps down to.


def takes_images(refused: frozenset[str]) -> bool:
    return "image" not in refused and not takes_no_blocks(refused)


def without(message: Message, refused: frozenset[str]) -> Message:
    """Step a simple message down: each refused block becomes a section, or the whole becomes plain text."""
    if not message.blocks or not refused:
        return message
    if takes_no_blocks(refused):
        text = "\n".join(filter(None, map(words, message.blocks)))
        return Message(_within(text, TEXT_BYTES) or message.text)
    blocks: list[Block] = []
    for block in message.blocks:
        if block["type"] not in refused:
            blocks.append(block)
        elif block["type"] == "context":
            blocks += [section(element) for element in block["elements"] if "text" in element]
        elif text := words(block):
            blocks.append(section(mrkdwn(_within(text, SECTION_CHARS))))
    return Message(message.text, tuple(blocks))


def words(node: Block) -> str:
    """Write what a block says as escaped text. A button becomes a link, a word to type, or nothing."""
    match node["type"]:
        case "mrkdwn":
            return str(node["text"])
        case "plain_text" | "text" | "raw_text" | "raw_number":
            return escape(node["text"])
        case "link":
            return hyperlink(node.get("text") or node["url"], node["url"])
        case "button" if "url" in node:
            return hyperlink(node["text"]["text"], node["url"])
        case "button":
            return IN_WORDS.get(node["action_id"], "")
        case "rich_text_section" | "rich_text_quote":
            return "".join(map(words, node["elements"]))
        case "rich_text_list":
            numbered = enumerate(node["elements"], node.get("offset", 0) + 1)
            ordered = node["style"] == "ordered"
            return "\n".join(f"{f'{n}.' if ordered else '•'} {words(item)}" for n, item in numbered)
        case "rich_text_preformatted":
            return fenced("".join(map(words, node["elements"])))
        case "image":
            return escape(node["alt_text"])
    children = [node.get("text"), *node.get("fields", ()), *node.get("elements", ()), node.get("accessory")]
    return "\n".join(filter(None, (words(child) for child in children if child)))


def _within(escaped: str, limit: int) -> str:
    """Shorten escaped text without leaving half a link or half an entity."""
    if size(escaped) <= limit:
        return escaped
    kept = escaped.encode()[: limit - 3].decode(errors="ignore")
    for opening, closing in ("<>", "&;"):
        if kept.rfind(opening) > kept.rfind(closing):
            kept = kept[: kept.rfind(opening)]
    return kept + "…"
