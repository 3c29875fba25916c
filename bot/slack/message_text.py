"""The words that a message carries outside its `text`, in the same encoding as `text`. No I/O."""

from bot.render.blocks import escape
from bot.slack.client import Json


def forwarded_and_pasted(message: Json) -> str:
    """Give the messages that a person forwarded, and the tables that they pasted."""
    forwarded = [_words(part) for part in message.get("attachments") or () if part.get("is_share")]
    return "\n".join(filter(None, [*forwarded, *_tables(message)]))


def whole(message: Json) -> str:
    """Give all that a message says. Alerts from other apps often keep their words in attachments."""
    parts = (message, *(message.get("attachments") or ()))
    return "\n".join(filter(None, [*map(_words, parts), *_tables(message)]))


def authors(message: Json) -> str:
    """Give the ids of whoever wrote a message and those that it forwards."""
    forwarded = [part.get("author_id") for part in message.get("attachments") or ()]
    return " ".join(filter(None, [message.get("user"), *forwarded]))


def _words(part: Json) -> str:
    # The fallback of a pasted table says only that it has no preview.
    return part.get("text") or (not part.get("blocks") and part.get("fallback")) or ""


def _tables(message: Json) -> list[str]:
    """Read pasted cells, which are in neither `text` nor `files`: github.com/vercel/chat/issues/803."""
    parts = (message, *(message.get("attachments") or ()))
    tables = [block for part in parts for block in part.get("blocks") or () if block.get("type") == "table"]
    return [" | ".join(map(_cell, row)) for table in tables for row in table.get("rows") or ()]


def _cell(node: Json | None) -> str:
    match node:
        case {"elements": list(children)}:
            return "".join(map(_cell, children))
        case {"user_id": user}:
            return f"<@{user}>"
        case {"text": shown} | {"url": shown} | {"value": shown}:
            return escape(str(shown))
    return ""
