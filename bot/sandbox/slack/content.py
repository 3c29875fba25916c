"""Read a message or a view as a person would: its words, links, tables, images and controls."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bot.sandbox.slack.shapes import Json, walk

BUTTON_SHOWS = 30  # Characters. Slack takes 75, but may cut a label about here, and gives no tooltip.

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_BARE_URL = re.compile(r"https?://[^\s<>|]+")
_BARE_BROADCAST = re.compile(r"(?<!\w)@(here|channel|everyone)\b")
_MENTION = re.compile(r"<(?:@([UW]\w+)|!subteam\^(\w+)|!(here|channel|everyone))(?:\|[^<>]*)?>")
_TARGETS = {"user": "user_id", "usergroup": "usergroup_id", "broadcast": "range"}
_READING_ORDER = (
    *("title", "rich_text_title", "subtitle", "caption", "label", "text", "body", "subtext", "fields"),
    *("details", "output", "sources", "elements", "tasks", "child_blocks", "element", "placeholder"),
    *("options", "hint", "accessory", "actions", "positive_button", "negative_button", "alt_text"),
)


class Link(NamedTuple):
    label: str
    url: str


class Image(NamedTuple):
    alt_text: str
    source: str
    """A file's id, or an address."""


class Control(NamedTuple):
    """A button, menu or field."""

    label: str
    action_id: str
    block_id: str
    value: str | None
    element: Json
    block: Json

    def goes_by(self, name: "str | Control") -> bool:
        return name in (self, self.label, self.action_id, self.block_id)


def escape(typed: str) -> str:
    return typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _read_mrkdwn(text: str) -> str:
    def shown(token: re.Match[str]) -> str:
        return token[2] or re.sub(r"^!(subteam\^)?", "@", token[1])

    return _unescape(_TOKEN.sub(shown, text))


def _button_label(button: Json) -> str:
    label: str = button["text"]["text"]
    return label if len(label) <= BUTTON_SHOWS else label[: BUTTON_SHOWS - 1] + "…"


def _read(part: Json | list[Json] | str) -> str:
    if isinstance(part, str):
        return part
    if isinstance(part, list):
        return "\n".join(filter(None, map(_read, part)))
    match part.get("type"):
        case "mrkdwn" | "markdown":
            return _read_mrkdwn(part["text"])
        case "button":
            return _button_label(part)
        case "link":
            return str(part.get("text", part["url"]))
        case "emoji":
            return f":{part['name']}:"
        case "channel":
            return f"#{part['channel_id']}"
        case "date":
            return str(part.get("fallback", part["timestamp"]))
        case kind if kind in _TARGETS:
            return f"@{part[_TARGETS[kind]]}"
        case "rich_text_section" | "rich_text_preformatted" | "rich_text_quote":
            return "".join(map(_read, part["elements"]))
    rows = [" | ".join(map(_read, row)) for row in part.get("rows", [])]
    return "\n".join(filter(None, [*(_read(part[key]) for key in _READING_ORDER if key in part), *rows]))


def _controls(block: Json) -> Iterator[Control]:
    for part in walk(block):
        if "action_id" not in part:
            continue
        ids = part["action_id"], block["block_id"]
        if part["type"] == "feedback_buttons":
            for side in (part["positive_button"], part["negative_button"]):
                yield Control(_read(side["text"]), *ids, side["value"], part, block)
        elif part["type"] == "button":
            yield Control(_button_label(part), *ids, part.get("value"), part, block)
        else:
            label = part.get("text") or block.get("label") or part.get("placeholder") or ""
            yield Control(_read(label), *ids, part.get("value"), part, block)


@dataclass
class Content:
    """One version of a message or view. Live mentions read as `@U123`, `#C123` or `@here`."""

    fallback: str
    blocks: list[Json]
    link_names: bool = False
    links_bare_urls: bool = True
    is_edit: bool = False
    """An uploaded image that came by an edit is shown to readers as a placeholder."""
    at: float = field(default_factory=time.monotonic)

    @cached_property
    def text(self) -> str:
        return _read(self.blocks) if self.blocks else _read_mrkdwn(self.fallback)

    def parts(self, *kinds: str) -> list[Json]:
        return [part for part in walk(self.blocks) if part.get("type") in kinds]

    @property
    def links(self) -> list[Link]:
        found = [] if self.blocks else _links_in(self.fallback, bare=self.links_bare_urls)
        for part in self.parts("link", "url", "mrkdwn", "markdown"):
            if "url" in part:
                found.append(Link(part.get("text") or part["url"], part["url"]))
            else:
                found += _links_in(part["text"], bare=not part.get("verbatim"))
        return found

    @property
    def previewable(self) -> set[str]:
        """The addresses that Slack fetches unless unfurling is off."""
        links = [*self.links, *_links_in(self.fallback, bare=self.links_bare_urls)]
        return {url for label, url in links if url.startswith("http") and (label == url or label not in url)}

    @property
    def mentions(self) -> set[str]:
        """Ids of users and groups, and `here`, `channel` or `everyone`, the fallback text included."""
        found = {part[_TARGETS[part["type"]]] for part in self.parts(*_TARGETS)}
        sources = [(part["text"], not part.get("verbatim")) for part in self.parts("mrkdwn", "markdown")]
        # Whether a chart's words can mention anyone is unknown, so they are taken to.
        sources += [(str(part), True) for part in self.parts("data_visualization")]
        for text, bare in [(self.fallback, self.link_names), *sources]:
            found.update("".join(groups) for groups in _MENTION.findall(text))
            found.update(_BARE_BROADCAST.findall(text) if bare else ())
        return found

    @property
    def tables(self) -> list[list[list[str]]]:
        tables = self.parts("table", "data_table")
        return [[[_read(cell) for cell in row] for row in table["rows"]] for table in tables]

    @property
    def images(self) -> list[Image]:
        """The images that a reader can see."""
        return [
            Image(part["alt_text"], part.get("image_url") or next(iter(part["slack_file"].values())))
            for part in self.parts("image")
            if not (self.is_edit and "slack_file" in part)
        ]

    @property
    def charts(self) -> list[dict[str, dict[str, float]]]:
        """Each native chart's values, by series and then by label."""
        return [_plotted(part["chart"]) for part in self.parts("data_visualization")]

    @property
    def controls(self) -> list[Control]:
        return [control for block in self.blocks for control in _controls(block)]


def _plotted(chart: Json) -> dict[str, dict[str, float]]:
    series = chart.get("series") or [{"name": "", "data": chart["segments"]}]
    return {each["name"]: {point["label"]: point["value"] for point in each["data"]} for each in series}


def _links_in(mrkdwn: str, *, bare: bool) -> list[Link]:
    tokens = [(label or url, url) for url, label in _TOKEN.findall(mrkdwn) if url[0] not in "@#!"]
    plain = [(url, url) for url in _BARE_URL.findall(_TOKEN.sub(" ", mrkdwn))] if bare else []
    return [Link(_unescape(label), _unescape(url)) for label, url in tokens + plain]


def with_ids(blocks: list[Json]) -> list[Json]:
    """Give blocks and controls the ids that their author left out, as Slack does."""
    for index, block in enumerate(blocks):
        block.setdefault("block_id", f"=b{index}")
        for position, part in enumerate(walk(block)):
            if str(part.get("type")).endswith(
                ("button", "buttons", "select", "picker", "_input", "boxes", "flow")
            ):
                part.setdefault("action_id", f"=a{position}")
    return blocks


@dataclass(eq=False, repr=False)
class Shown:
    """Something on a screen. `versions` is its edit history; the properties read the latest."""

    versions: list[Content]

    @property
    def content(self) -> Content:
        return self.versions[-1]

    @property
    def text(self) -> str:
        return self.content.text

    @property
    def blocks(self) -> list[Json]:
        return self.content.blocks

    @property
    def links(self) -> list[Link]:
        return self.content.links

    @property
    def tables(self) -> list[list[list[str]]]:
        return self.content.tables

    @property
    def images(self) -> list[Image]:
        return self.content.images

    @property
    def charts(self) -> list[dict[str, dict[str, float]]]:
        return self.content.charts

    @property
    def controls(self) -> list[Control]:
        return self.content.controls

    @property
    def buttons(self) -> list[str]:
        """The labels of its buttons."""
        kinds = ("button", "icon_button", "feedback_buttons")
        return [control.label for control in self.controls if control.element["type"] in kinds]
