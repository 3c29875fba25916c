"""What may stand inside a block: text, rich text, images, buttons and inputs."""

from bot.sandbox.slack.shapes import (
    BOOLEAN,
    Json,
    Rule,
    Shape,
    array,
    distinct,
    enum,
    integer,
    one_of,
    record,
    string,
    typed,
)

ID = string(255)
URL = string(3000, pattern=r"[A-Za-z][A-Za-z0-9+.-]*:\S+")


def plain(longest: int) -> Shape:
    return typed({"plain_text": record({"text": string(longest)}, emoji=BOOLEAN)})


def text(longest: int) -> Shape:
    return typed(
        {"plain_text": plain(longest), "mrkdwn": record({"text": string(longest)}, verbatim=BOOLEAN)}
    )


_STYLE = record({}, bold=BOOLEAN, italic=BOOLEAN, strike=BOOLEAN, code=BOOLEAN, underline=BOOLEAN)
_LITERALS = {
    "text": record({"text": string()}, style=_STYLE),
    "link": record({"url": URL}, text=string(), style=_STYLE, unsafe=BOOLEAN),
}
_INLINE = typed(
    {
        **_LITERALS,
        "emoji": record({"name": string()}, unicode=string(), style=_STYLE),
        "user": record({"user_id": string()}, style=_STYLE),
        "channel": record({"channel_id": string()}, style=_STYLE),
        "usergroup": record({"usergroup_id": string()}, style=_STYLE),
        "broadcast": record({"range": enum("here", "channel", "everyone")}, style=_STYLE),
        "date": record(
            {"timestamp": integer(), "format": string()}, fallback=string(), url=URL, style=_STYLE
        ),
    }
)
_SECTION = {"rich_text_section": record({"elements": array(_INLINE)})}
_BORDER = integer(0, 1)
_PARAGRAPH = typed(
    {
        **_SECTION,
        "rich_text_list": record(
            {"style": enum("bullet", "ordered"), "elements": array(typed(_SECTION), 1)},
            indent=integer(0, 8),
            offset=integer(),
            border=_BORDER,
        ),
        "rich_text_preformatted": record(
            {"elements": array(typed(_LITERALS))}, language=string(), border=_BORDER
        ),
        "rich_text_quote": record({"elements": array(_INLINE)}, border=_BORDER),
    }
)
RICH_TEXT = record({"type": enum("rich_text"), "elements": array(_PARAGRAPH)}, block_id=ID)


def image(**extras: Shape) -> Shape:
    return record(
        {"alt_text": string(2000)},
        one_of("image_url", "slack_file"),
        image_url=URL,
        slack_file=record({}, one_of("id", "url"), id=string(), url=URL),
        **extras,
    )


_CONFIRM = record(
    {"title": plain(100), "text": text(300), "confirm": plain(30), "deny": plain(30)},
    style=enum("primary", "danger"),
)
BUTTON = record(
    {"type": enum("button"), "text": plain(75)},
    action_id=ID,
    value=string(2000),
    url=URL,
    style=enum("primary", "danger"),
    confirm=_CONFIRM,
    accessibility_label=string(75),
    visible_to_user_ids=array(string()),
)
_FEEDBACK = record({"text": plain(75), "value": string(2000)}, accessibility_label=string(75))
CONTEXT_ACTIONS = {
    "feedback_buttons": record({"positive_button": _FEEDBACK, "negative_button": _FEEDBACK}, action_id=ID),
    "icon_button": record(
        {"icon": string(), "text": plain(75)},
        action_id=ID,
        value=string(2000),
        confirm=_CONFIRM,
        accessibility_label=string(75),
        visible_to_user_ids=array(string()),
    ),
}


def options_of(element: Json) -> list[Json]:
    groups = element.get("option_groups", [element])
    return [option for group in groups for option in group.get("options", [])]


def _initial_is_offered(element: Json) -> str | None:
    chosen = (
        [element["initial_option"]] if "initial_option" in element else element.get("initial_options", [])
    )
    offered = options_of(element)
    return None if all(option in offered for option in chosen) else "initial option must be among the options"


def _field(needs: dict[str, Shape], *rules: Rule, **may_have: Shape) -> Shape:
    return record(needs, *rules, action_id=ID, confirm=_CONFIRM, focus_on_load=BOOLEAN, **may_have)


def _picker(*rules: Rule, **may_have: Shape) -> Shape:
    return _field({}, *rules, placeholder=plain(150), **may_have)


_MENU_OPTION = record({"text": plain(75), "value": string(150)}, description=plain(75), url=URL)
_LIST_OPTION = record({"text": text(75), "value": string(150)}, description=text(75))
_CHOICE_RULES = (_initial_is_offered, distinct("options", "value"))
_MENU_RULES = (*_CHOICE_RULES, one_of("options", "option_groups"))
_MENU = {
    "options": array(_MENU_OPTION, 1, 100),
    "option_groups": array(record({"label": plain(75), "options": array(_MENU_OPTION, 1, 100)}), 1, 100),
}
_LIST = {"options": array(_LIST_OPTION, 1, 10)}
_CONVERSATIONS = {
    "default_to_current_conversation": BOOLEAN,
    "filter": record(
        {},
        include=array(enum("im", "mpim", "private", "public"), 1),
        exclude_external_shared_channels=BOOLEAN,
        exclude_bot_users=BOOLEAN,
    ),
}
_IDS = array(string())
PICKERS = {
    "static_select": _picker(*_MENU_RULES, initial_option=_MENU_OPTION, **_MENU),
    "radio_buttons": _field(_LIST, *_CHOICE_RULES, initial_option=_LIST_OPTION),
    "checkboxes": _field(_LIST, *_CHOICE_RULES, initial_options=array(_LIST_OPTION, 1)),
    "timepicker": _picker(initial_time=string(pattern=r"([01]\d|2[0-3]):[0-5]\d"), timezone=string()),
    "datepicker": _picker(initial_date=string(pattern=r"\d{4}-\d\d-\d\d")),
    "users_select": _picker(initial_user=string()),
    "channels_select": _picker(initial_channel=string(), response_url_enabled=BOOLEAN),
    "conversations_select": _picker(
        initial_conversation=string(), response_url_enabled=BOOLEAN, **_CONVERSATIONS
    ),
}
MULTI_PICKERS = {
    "multi_static_select": _picker(
        *_MENU_RULES, initial_options=array(_MENU_OPTION, 1), max_selected_items=integer(1), **_MENU
    ),
    "multi_users_select": _picker(initial_users=_IDS, max_selected_items=integer(1)),
    "multi_channels_select": _picker(initial_channels=_IDS, max_selected_items=integer(1)),
    "multi_conversations_select": _picker(
        initial_conversations=_IDS, max_selected_items=integer(1), **_CONVERSATIONS
    ),
}
TEXT_FIELDS = {
    "plain_text_input": _picker(
        initial_value=string(3000, empty=True),
        multiline=BOOLEAN,
        min_length=integer(0, 3000),
        max_length=integer(1, 3000),
    ),
    "number_input": _field(
        {"is_decimal_allowed": BOOLEAN},
        placeholder=plain(150),
        initial_value=string(),
        min_value=string(),
        max_value=string(),
    ),
}
ACTIONS = {"button": BUTTON, "overflow": _field({"options": array(_MENU_OPTION, 1, 5)}), **PICKERS}
