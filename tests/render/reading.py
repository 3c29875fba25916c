"""Read drawn messages as a person would, and judge them as Slack would."""

import html
import re
from io import BytesIO

from bot.model import Button, Column, Frame, Prose, Report, Table
from bot.render.report import draw, fit, layout
from bot.render.workbook import named_workbook, write_workbook
from bot.sandbox.slack.blocks import full_size, problems
from bot.sandbox.slack.content import BUTTON_SHOWS
from bot.sandbox.slack.shapes import walk

HOST = "https://h"
BUTTONS = (
    Button("Sources", "sources"),
    Button("Export", "export", needs_rows=True),
    Button("Schedule", "schedule"),
)
FRAME = Frame(
    7, "Sales", "your access", 1_700_000_000, HOST, has_sources=True, has_votes=True, buttons=BUTTONS
)
CLASSIC = frozenset({"rich_text", "header", "table", "data_table", "image", "context_actions", "plan"})
PLAIN = frozenset({"*"})
LADDER = [
    frozenset(),
    frozenset({"data_table"}),
    frozenset({"rich_text"}),
    frozenset({"table", "data_table", "header"}),
    CLASSIC,
    CLASSIC | {"context", "actions", "divider"},
    PLAIN,
]
TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def prose(*texts, **more):
    return Report(tuple(map(Prose, texts)), **more)


def table(rows, *columns, **more):
    """Build a table from columns written as "name TYPE"."""
    return Table(tuple(Column(*column.split()) for column in columns), rows, **more)


def post(report, refused=frozenset(), frame=FRAME, charts=None):
    parts = [piece for part in layout(report, frame, charts) for piece in fit(part, frame, refused=refused)]
    return [accepted(draw(part, frame, refused=refused), refused) for part in parts]


def accepted(message, refused=frozenset()):
    blocks = list(message.blocks)
    assert problems(blocks) == []
    assert full_size(blocks) <= 13_200
    assert 0 < len(message.text.encode()) <= 4_000
    assert not refused & {block["type"] for block in blocks}
    assert not ("*" in refused and blocks)
    for markup in (message.text, *(node["text"] for node in nodes(message, "mrkdwn"))):
        assert all(target.startswith(("http", "mailto:", "!date^")) for target, _ in TOKEN.findall(markup))
    assert all(len(node["text"]["text"]) <= BUTTON_SHOWS for node in nodes(message, "button"))
    assert all(node["verbatim"] for node in nodes(message, "mrkdwn"))
    assert not nodes(message, "user", "broadcast", "usergroup", "channel", "markdown")
    return message


def nodes(messages, *kinds):
    messages = messages if isinstance(messages, list | tuple) else [messages]
    return [node for message in messages for node in walk(list(message.blocks)) if node.get("type") in kinds]


def seen(messages):
    """Give the words on the screen, in order."""
    messages = messages if isinstance(messages, list | tuple) else [messages]
    return "\n".join("\n".join(map(_seen, m.blocks)) if m.blocks else _unmarked(m.text) for m in messages)


def _unmarked(markup):
    return html.unescape(TOKEN.sub(lambda token: token[2] or token[1], markup))


def _seen(node):
    if isinstance(node, list):
        return "\n".join(map(_seen, node))
    if isinstance(node.get("text"), str):
        return _unmarked(node["text"]) if node["type"] == "mrkdwn" else node["text"]
    if node.get("type") in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
        return "".join(map(_seen, node["elements"]))
    inner = (node.get(key) for key in ("title", "text", "elements", "rows", "tasks", "accessory"))
    return "\n".join(part if isinstance(part, str) else _seen(part) for part in inner if part)


def links(messages):
    """Give each link's label and address, in order."""
    found = []
    for message in messages:
        for node in nodes(message, "link", "mrkdwn") if message.blocks else [{"text": message.text}]:
            if "url" in node:
                found.append((node["text"], node["url"]))
            else:
                found += [
                    (html.unescape(text), html.unescape(url)) for url, text in TOKEN.findall(node["text"])
                ]
    return [(label, url) for label, url in found if not url.startswith("!date")]


def buttons(messages):
    return {node["action_id"]: node["value"] for node in nodes(messages, "button")}


def workbook(question, report, heads, thread_url):
    write_workbook(question, report, heads, thread_url, {}, output := BytesIO())
    return named_workbook(question, report, heads, output.getvalue())
