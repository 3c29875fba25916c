"""Text for a plan's titles and a chart's labels. Whether Slack reads markup in those is unknown."""

import re

# An edit cannot switch off link previews, so Slack would fetch any address that it found.
ADDRESS = re.compile(r"(?:(?:\b[a-z+]{1,15}:)?//|\bwww\.|\b[\w.-]{1,253}\.[a-z]{2,24}[/?])[^\s)>]+", re.I)
MARKUP = re.compile(r"<(?=[!@#a-zA-Z])|@(?=here|channel|everyone)|\](?=\()", re.I)
HARMLESS = {"<": "‹", "@": "@\u2060", "]": "] "}


def inert(text: str) -> str:
    """Change whatever looks like an address, a mention or a link."""
    return MARKUP.sub(lambda found: HARMLESS[found[0]], ADDRESS.sub("(link)", text))
