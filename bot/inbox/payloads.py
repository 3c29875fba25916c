"""Clicks, dialogs and messages, read from Slack's payloads. No I/O."""

from dataclasses import dataclass
from typing import Any

from bot.model import Place, Request, is_dm
from bot.render.blocks import Action

Json = dict[str, Any]
TYPED = (None, "file_share", "thread_broadcast")  # The subtypes of what people write.
CHANGED = ("message_changed", "message_deleted")
STOP_WORDS = ("stop", "cancel")


class Refused(Exception):
    """The person may not do that, or it makes no sense. The message is for them."""


def heard_mark(source: str, edited_ts: str = "") -> str:
    """Name the mark that says a message has been dealt with."""
    return f"heard:{source}:{edited_ts}"


@dataclass(frozen=True, slots=True)
class Click:
    user: str
    action: str
    value: str
    trigger_id: str
    place: Place | None  # None in a dialog or on the Home tab.
    view: Json | None
    response_url: str | None
    is_ephemeral: bool = False  # Its message is one that only the clicker sees.

    @classmethod
    def read(cls, body: Json) -> "Click":
        action, channel = body["actions"][0], (body.get("channel") or {}).get("id")
        thread_ts = (body.get("message") or {}).get("thread_ts") or (body.get("container") or {}).get(
            "thread_ts"
        )
        name = action.get("action_id", "").partition(":")[0]
        value = action.get("value") or (action.get("selected_option") or {}).get("value") or ""
        if name == Action.MORE:  # A choice in the menu stands for a button.
            name, _, value = value.partition(":")
        return cls(
            user=body["user"]["id"],
            action=name,
            value=value,
            trigger_id=body.get("trigger_id", ""),
            place=Place(channel, thread_ts) if channel else None,
            view=body.get("view"),
            response_url=body.get("response_url"),
            is_ephemeral=bool((body.get("container") or {}).get("is_ephemeral")),
        )

    @classmethod
    def typed(cls, request: Request, action: str, run_id: int) -> "Click":
        """Make the click that a reply of one word stands for."""
        key = f"{request.channel}:{request.message_ts}"
        return cls(request.user, action, str(run_id), key, request.place, None, None)

    @property
    def mark(self) -> str:
        """Claim this with a click's run. If the click was typed, a late copy of its event is then ignored."""
        return heard_mark(self.trigger_id)

    @property
    def detail(self) -> str:
        """What follows the id in the value."""
        return self.value.partition(":")[2]


@dataclass(frozen=True, slots=True)
class Submission:
    user: str
    view_id: str
    state: str
    values: dict[str, Any]  # By block id: text, the chosen value, or the list of ticked values.

    @classmethod
    def read(cls, body: Json) -> "Submission":
        view = body["view"]
        values = {
            block: _value(field)
            for block, fields in view["state"]["values"].items()
            for field in fields.values()
        }
        return cls(body["user"]["id"], view["id"], view.get("private_metadata", ""), values)


def _value(field: Json) -> Any:
    if "selected_options" in field:
        return [option["value"] for option in field["selected_options"] or ()]
    chosen = (field.get("selected_option") or {}).get("value")
    return chosen or field.get("value") or field.get("selected_conversation") or field.get("selected_time")


def number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise Refused("That button no longer works.")
    return int(text)


def is_noise(event: Json, bot_user: str) -> bool:
    """Tell, from the event alone, that a message is no concern of the bot's. Most are not."""
    if event.get("subtype") in CHANGED:
        versions = (event.get(version) or {} for version in ("message", "previous_message"))
        return any(each.get("user") == bot_user or each.get("subtype") == "bot_message" for each in versions)
    if event.get("user") == bot_user:
        return True
    return not (
        is_dm(event["channel"]) or event.get("thread_ts") or f"<@{bot_user}" in (event.get("text") or "")
    )


def reply_word(text: str) -> str:
    """Give a short reply without its case and the marks around it."""
    return text.casefold().strip('.! "“”*`')
