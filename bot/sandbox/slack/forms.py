"""What a person enters in a field or menu, and how Slack reports it."""

import re
from typing import Any

from bot.sandbox.slack.content import Control
from bot.sandbox.slack.elements import options_of
from bot.sandbox.slack.model import APP_ID, BOT_ID, TEAM_ID, View
from bot.sandbox.slack.shapes import Json

_NOUNS = {
    "plain_text_input": "value",
    "number_input": "value",
    "static_select": "option",
    "radio_buttons": "option",
    "overflow": "option",
    "multi_static_select": "options",
    "checkboxes": "options",
    "timepicker": "time",
    "datepicker": "date",
    **{f"{noun}s_select": noun for noun in ("user", "channel", "conversation")},
    **{f"multi_{noun}s_select": f"{noun}s" for noun in ("user", "channel", "conversation")},
}
"""Each element's `initial_<noun>` comes back as its `selected_<noun>`."""


class CannotDo(AssertionError):
    """Slack's own client would not let a person do this."""


def _key(control: Control) -> str:
    noun = _NOUNS[control.element["type"]]
    return noun if noun == "value" else f"selected_{noun}"


def _state(control: Control, value: Any) -> Json:
    key = _key(control)
    return {"type": control.element["type"], key: value or ([] if key.endswith("s") else None)}


def _option(control: Control, name: str, *, forged: bool) -> Json:
    offered = options_of(control.element)
    for option in offered:
        if name in (option["value"], option["text"]["text"]):
            return option
    if not forged:
        raise CannotDo(f"{control.label!r} offers {[o['text']['text'] for o in offered]}, not {name!r}")
    return {"text": {"type": "plain_text", "text": name}, "value": name}


def entered(control: Control, value: Any, *, forged: bool = False) -> Json:
    """Report a value: text, an option's label or value, a user or channel or its id, or a list of those."""

    def one(each: Any) -> Any:
        if "option" in _key(control):
            return _option(control, each, forged=forged)
        return getattr(each, "id", each)

    if value and not forged:
        if _key(control) == "value" and len(value) > control.element.get("max_length", 3000):
            raise CannotDo(f"{control.label!r} does not take {len(value)} characters")
        if _key(control) == "selected_time" and not re.fullmatch(r"\d\d:\d\d", value):
            raise CannotDo(f"{control.label!r} takes a time as HH:MM")
    if value and _key(control).endswith("s"):
        return _state(control, [one(each) for each in (value if isinstance(value, list) else [value])])
    return _state(control, value and one(value))


def fields(view: View) -> list[Control]:
    return [c for c in view.controls if c.element["type"] in _NOUNS and c.element["type"] != "overflow"]


def current(view: View, control: Control) -> Json:
    initial = control.element.get(f"initial_{_NOUNS[control.element['type']]}")
    return view.values.get((control.block_id, control.action_id)) or _state(control, initial)


def left_empty(view: View) -> list[Control]:
    needed = [c for c in fields(view) if c.block["type"] == "input" and not c.block.get("optional")]
    return [control for control in needed if not current(view, control)[_key(control)]]


def wire(view: View) -> Json:
    values: Json = {}
    for control in fields(view):
        values.setdefault(control.block_id, {})[control.action_id] = current(view, control)
    stack = view.user.dialogs
    below = stack[: stack.index(view)] if view in stack else []
    return {
        "private_metadata": "",
        "callback_id": "",
        **view.definition,
        "id": view.id,
        "team_id": TEAM_ID,
        "app_id": APP_ID,
        "bot_id": BOT_ID,
        "hash": view.hash,
        "state": {"values": values},
        "root_view_id": below[0].id if below else view.id,
        "previous_view_id": below[-1].id if below else None,
    }
