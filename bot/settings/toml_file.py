"""Parsing TOML that may have been copied from a web page or a chat."""

import re
import tomllib
from typing import Any

from bot.settings import pasted

# Before Python 3.14, tomllib gives the place of an error only in its message.
_PLACE = re.compile(r"\(at line (\d+), column (\d+)\)$")


class NotToml(Exception):
    """The message names the line and the cause."""


def parse(text: str) -> dict[str, Any]:
    """Parse the text, passing over Markdown fences, odd spaces and invisible characters.

    Only what the parser stops at is mended, so the text within quotes stays as it was written.
    """
    lines = text.split("\n")
    while True:
        try:
            return tomllib.loads("\n".join(lines))
        except tomllib.TOMLDecodeError as error:
            if not (place := _PLACE.search(str(error))):
                raise NotToml(f"{error}. Close every quote and bracket.") from None
            row, column = int(place[1]) - 1, int(place[2]) - 1
            if (mended := _mended(lines[row], column)) == lines[row]:
                raise NotToml(f"{error}. {_advice(str(error), lines[row], column)}") from None
            lines[row] = mended


def _mended(line: str, column: int) -> str:
    if pasted.is_fence(line):
        return ""
    if not (character := line[column : column + 1]):
        return line
    plain = " " if pasted.is_odd_space(character) else pasted.without_invisibles(character)
    return line[:column] + plain + line[column + 1 :]


def _advice(message: str, line: str, column: int) -> str:
    if "\\" in line[:column]:
        return "Between double quotes a backslash begins an escape. Write it twice, or use single quotes."
    if message.startswith(("Cannot overwrite", "Cannot declare")):
        return "That key or table is there twice. Remove or rename one."
    if message.startswith(("Invalid value", "Illegal character")) or re.search("[“”„‘’]", line):
        return 'Text goes in straight quotes, on one line: kind = "genie"'
    return "Each line is a [table], a key = value, or a comment that starts with #."
