"""Slack's verdict on a list of blocks. See https://docs.slack.dev/reference/block-kit/blocks."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal

from markdown_it import MarkdownIt

from bot.sandbox.slack import elements
from bot.sandbox.slack.elements import BUTTON, ID, RICH_TEXT, URL, image, plain, text
from bot.sandbox.slack.shapes import (
    BOOLEAN,
    NUMBER,
    Json,
    Rule,
    Shape,
    array,
    at,
    distinct,
    enum,
    integer,
    one_of,
    record,
    scalar,
    some_of,
    string,
    typed,
    walk,
)

Surface = Literal["message", "modal", "home"]

MAX_BLOCKS = {"message": 50, "modal": 100, "home": 100}
MAX_MESSAGE_TEXT = 13_200  # Undocumented; measured by Slack's users.
MAX_MARKDOWN = 12_000
MAX_CELL_TEXT = {"table": 10_000, "data_table": 20_000}
MAX_PER_MESSAGE = {
    "table": (1, "only_one_table_allowed"),
    "plan": (1, "Cannot have more than 1 plan block"),
    "data_visualization": (2, "no more than 2 data_visualization blocks allowed"),
}


def _block(needs: dict[str, Shape], *rules: Rule, **may_have: Shape) -> Shape:
    return record(needs, *rules, block_id=ID, **may_have)


def _even_rows(table: Json) -> str | None:
    return None if len({len(row) for row in table["rows"]}) == 1 else "rows must be of equal length"


def _plain_header(table: Json) -> str | None:
    rich = any(cell["type"] == "rich_text" for cell in table["rows"][0])
    return "header cells cannot be rich_text" if rich else None


def _no_gaps(chart: Json) -> str | None:
    categories = sorted(chart["axis_config"]["categories"])
    whole = all(sorted(point["label"] for point in each["data"]) == categories for each in chart["series"])
    unique = len(set(categories)) == len(categories)
    return None if whole and unique else "each series needs exactly one point for each category"


def _divider_or_collapsible(container: Json) -> str | None:
    both = container.get("is_collapsible") and container.get("has_header_divider")
    return "a collapsible container cannot have a header divider" if both else None


def _task(*statuses: str) -> Shape:
    return _block(
        {"task_id": string(), "title": string(), "status": enum(*statuses)},
        type=enum("task_card"),
        details=RICH_TEXT,
        output=RICH_TEXT,
        sources=array(record({"type": enum("url"), "url": URL, "text": string()})),
        hide_title=BOOLEAN,
        icon=record({"name": string()}),
    )


_CELLS = {
    "raw_text": record({"text": string()}),
    "raw_number": record({"value": NUMBER, "text": string()}),
    "rich_text": RICH_TEXT,
}
_DATA_CELLS = {**_CELLS, "action_cell": record({"element": BUTTON}, fallback=typed(_CELLS))}
_LABEL = string(20)
_SERIES = record({"name": _LABEL, "data": array(record({"label": _LABEL, "value": NUMBER}), 1, 20)})
_AXES = record({"categories": array(_LABEL, 1, 20)}, x_label=string(50), y_label=string(50))
_PLOT = record({"axis_config": _AXES, "series": array(_SERIES, 1, 12)}, distinct("series", "name"), _no_gaps)
_POSITIVE = scalar("must be above 0", lambda value: type(value) in (int, float) and value > 0)
_PIE = record({"segments": array(record({"label": _LABEL, "value": _POSITIVE}), 1, 12)})
_OWN_ACTION_IDS = distinct("elements", "action_id")

_CLASSIC = {
    "divider": _block({}),
    "rich_text": RICH_TEXT,
    "header": _block({"text": plain(150)}, level=integer(1, 4)),
    "image": image(block_id=ID, title=plain(2000)),
    "section": _block(
        {},
        some_of("text", "fields"),
        text=text(3000),
        fields=array(text(2000), 1, 10),
        accessory=typed({**elements.ACTIONS, **elements.MULTI_PICKERS, "image": image()}),
        expand=BOOLEAN,
    ),
    "context": _block(
        {"elements": array(typed({"plain_text": text(3000), "mrkdwn": text(3000), "image": image()}), 1, 10)}
    ),
    "actions": _block({"elements": array(typed(elements.ACTIONS), 1, 25)}, _OWN_ACTION_IDS),
    "input": _block(
        {
            "label": plain(2000),
            "element": typed({**elements.TEXT_FIELDS, **elements.PICKERS, **elements.MULTI_PICKERS}),
        },
        hint=plain(2000),
        optional=BOOLEAN,
        dispatch_action=BOOLEAN,
    ),
}
_TABLE = _block(
    {"rows": array(array(typed(_CELLS), 1, 20), 1, 100)},
    _even_rows,
    column_settings=array(record({}, align=enum("left", "center", "right"), is_wrapped=BOOLEAN), 0, 20),
)
_CARD = _block(
    {"type": enum("card")},
    some_of("hero_image", "title", "actions", "body"),
    title=text(150),
    subtitle=text(150),
    body=text(200),
    subtext=text(200),
    actions=array(BUTTON, 1, 3),
    hero_image=image(),
    icon=image(),
    slack_icon=record({"name": string()}),
)
_HOME = {
    **_CLASSIC,
    "card": _CARD,
    "carousel": _block({"elements": array(_CARD, 1, 10)}),
    "table": _TABLE,
    "data_table": _block(
        {"caption": string(), "rows": array(array(typed(_DATA_CELLS), 1, 20), 2, 201)},
        _even_rows,
        _plain_header,
        page_size=integer(1, 100),
        row_header_column_index=integer(0, 19),
    ),
    "data_visualization": _block(
        {"title": string(50), "chart": typed({"bar": _PLOT, "line": _PLOT, "area": _PLOT, "pie": _PIE})}
    ),
    "container": _block(
        {"child_blocks": array(typed({**_CLASSIC, "table": _TABLE}), 1, 10)},
        one_of("title", "rich_text_title"),
        _divider_or_collapsible,
        title=plain(150),
        rich_text_title=RICH_TEXT,
        subtitle=text(150),
        is_collapsible=BOOLEAN,
        default_collapsed=BOOLEAN,
        has_header_divider=BOOLEAN,
        width=enum("narrow", "standard", "wide", "full"),
    ),
}
_MESSAGE = {
    **_HOME,
    "markdown": _block({"text": string()}),
    "context_actions": _block({"elements": array(typed(elements.CONTEXT_ACTIONS), 1, 5)}, _OWN_ACTION_IDS),
    "task_card": _task("in_progress", "complete", "error"),
    "plan": _block(
        {"title": string(), "tasks": array(_task("pending", "in_progress", "complete", "error"), 0, 50)},
        distinct("tasks", "task_id"),
    ),
}
_ALERT = _block({"text": text(200)}, level=enum("default", "info", "warning", "error", "success"))
_SURFACES = {"message": _MESSAGE, "home": _HOME, "modal": {**_CLASSIC, "card": _CARD, "alert": _ALERT}}
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_WORDS = ("text", "title", "caption", "alt_text")


def problems(blocks: Any, surface: Surface = "message") -> list[str]:
    """List all that Slack would refuse in these blocks. An empty list means that they post."""
    found = list(array(typed(_SURFACES[surface]), 0, MAX_BLOCKS[surface])(blocks, "/blocks"))
    if found:
        return found
    ids = Counter(part["block_id"] for part in walk(blocks) if "block_id" in part)
    found = [at("/blocks", f"block_id {name} already exists") for name, count in ids.items() if count > 1]
    for kind, most in MAX_CELL_TEXT.items():
        if text_size([part["rows"] for part in walk(blocks) if part.get("type") == kind]) > most:
            found.append(at("/blocks", f"{kind} cells must hold at most {most} characters"))
    if surface == "message":
        found.extend(_whole_message(blocks))
    return found


def error_code(found: list[str]) -> str:
    """Name the Web API error that goes with these problems."""
    return next((each.split(":")[0] for each in found if each.startswith("msg_")), "invalid_blocks")


def text_size(blocks: Any, keys: tuple[str, ...] = _WORDS) -> int:
    return sum(len(part[key]) for part in walk(blocks) for key in keys if isinstance(part.get(key), str))


def full_size(blocks: Any) -> int:
    """Count all that Slack's undocumented total might: words, table cells and addresses."""
    return text_size(blocks, (*_WORDS, "url"))


def _whole_message(blocks: list[Json]) -> Iterator[str]:
    markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
    if sum(map(len, markdown)) > MAX_MARKDOWN:
        yield f"msg_too_long: over {MAX_MARKDOWN} characters of markdown"
    # Cells have totals of their own, and that of data_table is above this one.
    cells = text_size([part["rows"] for part in walk(blocks) if "rows" in part])
    if (size := text_size(blocks) - cells) > MAX_MESSAGE_TEXT:
        yield f"msg_blocks_too_long: {size} characters of text, over {MAX_MESSAGE_TEXT}"
    converted = [kind for source in markdown for kind in _converted(source)]
    if len(blocks) - len(markdown) + len(converted) > MAX_BLOCKS["message"]:
        yield at("/blocks", "no more than 50 items allowed once markdown is converted")
    kinds = Counter([*converted, *(part.get("type") for part in walk(blocks))])
    yield from (complaint for kind, (most, complaint) in MAX_PER_MESSAGE.items() if kinds[kind] > most)


def _converted(markdown: str) -> list[str]:
    """Give the types of the blocks that Slack makes of a markdown block."""
    own_block = {"heading_open": "header", "hr": "divider", "table_open": "table"}
    starts = [token.type for token in _MARKDOWN.parse(markdown) if token.level == 0 and token.nesting >= 0]
    kinds = [own_block.get(start, "rich_text") for start in starts]
    return [kind for before, kind in pairwise(["", *kinds]) if not before == kind == "rich_text"]
