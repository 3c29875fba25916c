"""What the reading process is asked, and what it answers."""

from dataclasses import dataclass, field

TEXT = "The whole text"  # The name of the one column of a part that is no table.


class Unreadable(Exception):
    """The message ends the sentence "I cannot read NAME: ...". It is for the asker."""


@dataclass(frozen=True, slots=True)
class ReadOrder:
    name: str
    max_bytes: int  # Text that is longer is only measured.
    columns: list[str]  # The keys of the columns to read. An empty list means all.
    seconds: float  # Of processor time.
    locale: str = ""  # The asker's in Slack, such as "ja-JP".


@dataclass(frozen=True, slots=True)
class FileColumn:
    key: str
    name: str
    size: int  # The most bytes that it adds to its part's text.


@dataclass(frozen=True, slots=True)
class FilePart:
    """A sheet, a table or a text."""

    sheet: str  # Empty unless its workbook has several.
    extent: str  # Such as "200 rows".
    columns: list[FileColumn]
    text: str | None  # Empty if none of its columns was chosen, and None if it is too long.
    overhead: int = 0  # The bytes of its text that belong to no column.
    caveats: list[str] = field(default_factory=list)  # Such as "without 3 hidden rows".


@dataclass(frozen=True, slots=True)
class FileContents:
    parts: list[FilePart] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    problem: str = ""  # Why it cannot be read.


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
