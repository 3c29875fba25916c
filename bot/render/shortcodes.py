"""Turn names such as :warning: into their emoji, which is plain text in every kind of block."""

import re
from dataclasses import replace
from functools import cache

from bot.render.document import Line, Span

NAME = re.compile(r":[a-z0-9_+-]{1,60}:")
# An address is matched too, so that it is passed over. Names count only where they stand apart from
# letters, digits and other colons: 10:100:45 and a:b:c hold none.
ADDRESS_OR_NAMES = re.compile(
    rf"(?:://|\bwww\.|\.[a-z]{{2,24}}[/?])\S*|(?<![\w:])(?P<names>(?:{NAME.pattern})+)(?![\w:])", re.ASCII
)


def with_emoji(line: Line) -> Line:
    """Show the emoji that a line of prose names. Code, links and unknown names stay as they are."""
    if line.kind == "code" or not any(NAME.search(span.text) for span in line.spans):
        return line
    before = (" ", *(span.text[-1:] or " " for span in line.spans))
    return replace(line, spans=tuple(map(_span_with_emoji, line.spans, before)))


def _span_with_emoji(span: Span, before: str) -> Span:
    """`before` is the character before the span, since a change of style does not end a word."""
    if span.url or "code" in span.styles:
        return span
    lead = "a" if before.isascii() and before.isalnum() else " "
    return replace(span, text=ADDRESS_OR_NAMES.sub(_replace_names, lead + span.text)[1:])


def _replace_names(found: re.Match[str]) -> str:
    if not found["names"]:
        return found[0]
    return NAME.sub(lambda name: _emoji_by_name().get(name[0], name[0]), found[0])


@cache
def _emoji_by_name() -> dict[str, str]:
    """Index Unicode's names and the aliases that chat apps use. The library searches anew for each name."""
    from emoji import EMOJI_DATA, STATUS

    usable = {
        emoji: data for emoji, data in EMOJI_DATA.items() if data["status"] <= STATUS["fully_qualified"]
    }
    aliases = {alias: emoji for emoji, data in usable.items() for alias in data.get("alias", ())}
    return {data["en"]: emoji for emoji, data in usable.items()} | aliases
