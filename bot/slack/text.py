"""What a person typed, recovered from Slack's encoding of it. No I/O."""

import re
from collections.abc import Mapping
from typing import Any

from bot import surrogates

# https://docs.slack.dev/messaging/formatting-message-text
_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_CODE_OR_QUOTE = re.compile(r"```[^`]*```|`[^`\n]+`|^&gt;.*$", re.MULTILINE)
_SCHEME = re.compile(r"^(?:https?://|mailto:|tel:)")


def mend_payload(payload: dict[str, Any]) -> dict[str, Any]:
    """Replace the lone surrogates in an event, a command or a click. Call it once, as the payload arrives."""
    return dict(surrogates.mend(payload))


def mentions(text: str) -> list[str]:
    """List the targets of a text's mentions, such as "@U1", "#C1" and "!here"."""
    return [
        target for target, _ in _TOKEN.findall(text) if target[0] in "@#!" and not target.startswith("!date")
    ]


def decode(text: str, names: Mapping[str, str] | None = None) -> str:
    """Undo Slack's links and entities. `names` gives the name for a target such as "@U1"."""

    def typed(token: re.Match[str]) -> str:
        target, label = token[1], token[2] or ""
        name = (names or {}).get(target, "").replace("&", "&amp;")
        if target[0] in "@#":
            return target[0] + (name or label or target[1:])
        if target[0] == "!":
            return label or "@" + (name or target[1:].removeprefix("subteam^").partition("^")[0])
        if not label:
            return target.removeprefix("mailto:")
        # Slack links anything that looks like a host, such as the column `orders.id`.
        address = target.casefold().rstrip("/")
        is_automatic = label.casefold().rstrip("/") in (address, _SCHEME.sub("", address))
        return label if is_automatic or target.startswith("tel:") else f"{label} ({target})"

    return _TOKEN.sub(typed, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _only_links(token: re.Match[str]) -> str:
    return " " if token[1][0] in "@!" else token[0]


def without_mention(text: str, user: str) -> str:
    """Remove a person's mentions, with the comma or colon that follows an opening one."""
    mention = rf"<@{re.escape(user)}(?:\|[^<>]*)?>"
    return re.sub(rf"^\s*{mention}[,:]?| {mention}(?=[,:.!?])|{mention} ?", "", text).strip()


def without_people(text: str) -> str:
    """Remove every mention of a person or a group."""
    return _TOKEN.sub(_only_links, text)


def opens_with_mention(text: str) -> bool:
    return bool(re.match(r"\s*<(?:@|!(?!date))", text))


def addresses(text: str, user: str) -> bool:
    """Tell whether a text speaks to someone. In code or a quote, beside other words, it speaks of them."""
    own_words = _CODE_OR_QUOTE.sub("", text)
    return f"@{user}" in mentions(own_words if own_words.strip() else text)
