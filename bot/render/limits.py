"""Slack's size limits, and how text is measured and cut to meet them."""

import unicodedata
from collections.abc import Iterator

# https://docs.slack.dev/reference/block-kit/blocks
MESSAGE_BLOCKS = 50
VIEW_BLOCKS = 100
MENU_CHOICES = 5  # In an overflow menu.
SECTION_CHARS = 3_000
HEADER_CHARS = 150
BUTTON_CHARS = 75
BUTTON_WIDTH = 28  # A wider label may be shown cut, with no tooltip. Slack says "about 30" characters.
LIST_INDENT = 8
TABLE_ROWS = 99  # And the header. A data_table takes more, but must be able to step down to a table.
TABLE_COLUMNS = 20
PLAN_TASKS = 50
TASK_CHARS = 256
# https://docs.slack.dev/reference/methods/views.open
VIEW_BYTES = 250_000
# https://docs.slack.dev/reference/methods/chat.update refuses more; chat.postMessage splits it unasked.
TEXT_BYTES = 4_000

# Undocumented: 13,200 characters in all blocks pass at best, and 11,341 have failed.
# https://github.com/slackapi/bolt-js/issues/2509 and /2867
CONTENT_WEIGHT = 9_000  # Leaves room for the closing lines and buttons.
CONTENT_BLOCKS = MESSAGE_BLOCKS - 16  # Likewise, and for the extra sections of the classic form.
TABLE_WEIGHT = 7_000
URL_WEIGHT = 2_400  # A link is never divided, so it has to fit in one section with its label.
PROSE_BYTES = 100_000  # More than this goes as a file.


def weight(text: str) -> int:
    """Give the most bytes that text can take in a message: escaped, and with a quote mark on each line."""
    escapes = 4 * text.count("&") + 3 * (text.count("<") + text.count(">"))
    return size(text) + escapes + 2 * text.count("\n") + 3 * text.count("```")


def size(text: str) -> int:
    """Count bytes, since Slack does not say whether its limits are in bytes or characters."""
    return len(text.encode())


def width(text: str) -> int:
    """Count the columns that text takes on a screen."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)


def head(text: str, limit: int) -> str:
    """Take as much of the start as the limit allows, ending at a line, sentence or word if one is near."""
    taken = text[:limit]
    while (taken_weight := weight(taken)) > limit:
        taken = taken[: len(taken) * limit // taken_weight]
    if len(taken) == len(text):
        return text
    for boundary, earliest in (("\n", 0.3), (". ", 0.6), ("。", 0.6), (" ", 0)):
        if (found := taken.rfind(boundary, int(len(taken) * earliest))) > 0:
            return taken[: found + len(boundary)]
    return taken


def pieces(text: str, limit: int) -> Iterator[str]:
    """Cut text into pieces within the limit, which join to the same text."""
    start = 0
    while start < len(text):
        piece = head(text[start : start + limit + 1], limit)
        start += len(piece)
        yield piece


def clip(text: str, limit: int) -> str:
    """Shorten text to a weight, and show that it was shortened."""
    return text if weight(text[: limit + 1]) <= limit else head(text, limit - 3).rstrip() + "…"
