"""What comes along when a file's text is copied from a web page, a chat or a word processor."""

import re
import unicodedata

_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*\w*\s*")


def is_fence(line: str) -> bool:
    """Tell whether a line opens or closes a block of code in Markdown."""
    return bool(_FENCE.fullmatch(line))


def is_odd_space(character: str) -> bool:
    """Tell whether this looks like a space without being the usual one, as a no-break space does."""
    return character != " " and unicodedata.category(character) == "Zs"


def without_invisibles(text: str) -> str:
    """Drop zero-width spaces, direction marks and byte order marks."""
    return "".join(character for character in text if unicodedata.category(character) != "Cf")
