"""The fields of dialogs."""

from collections.abc import Mapping

from bot.render.blocks import Block, plain

MAX_INPUT_CHARS = 3_000
MAX_OPTIONS = 100


def field(name: str, label: str, element: Block, *, optional: bool = False, hint: str = "") -> Block:
    block = {"type": "input", "block_id": name, "label": plain(label, 2_000), "optional": optional}
    return block | {"element": element | {"action_id": name}} | ({"hint": plain(hint, 2_000)} if hint else {})


def text_box(initial: str = "") -> Block:
    box = {"type": "plain_text_input", "multiline": True, "max_length": MAX_INPUT_CHARS}
    return box | ({"initial_value": initial[:MAX_INPUT_CHARS]} if initial else {})


def choice(labels: Mapping[str, str], initial: str, kind: str = "static_select") -> Block:
    options = dict(zip(labels, _options(labels), strict=False))
    chosen = {"initial_option": options[initial]} if initial in options else {}
    return {"type": kind, "options": list(options.values())} | chosen


def tick_box(label: str, *, ticked: bool = False) -> Block:
    options = _options({"yes": label})
    return {"type": "checkboxes", "options": options} | ({"initial_options": options} if ticked else {})


def time_picker(initial: str) -> Block:
    return {"type": "timepicker", "initial_time": initial}


def channel_picker(initial: str | None) -> Block:
    only = {"include": ["public", "private", "mpim"], "exclude_external_shared_channels": True}
    return {"type": "conversations_select", "filter": only} | (
        {"initial_conversation": initial} if initial else {}
    )


def _options(labels: Mapping[str, str]) -> list[Block]:
    return [{"text": plain(label, 75), "value": value} for value, label in labels.items()][:MAX_OPTIONS]
