"""Genie One's items, and the steps and report that they make. No I/O."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from bot.databricks.wire import Wire
from bot.model import Citation, Prose, Report, Step, StepState

UNCHECKED = "Genie One shows no SQL or rows, so I could not check its figures."

_MARK = re.compile(r"\[(\d{1,4})\\?\]")


class _Asset(Wire):
    title: str = ""
    asset_type: str = ""
    identifier: str = ""
    url: str = ""

    @property
    def address(self) -> str | None:
        return next((each for each in (self.url, self.identifier) if re.match("https?://", each)), None)

    @property
    def name(self) -> str:
        """Add a table's full name to its title. Any other identifier means nothing to a reader."""
        if self.asset_type == "TABLE" and self.title and self.identifier not in self.title:
            return f"{self.title} ({self.identifier})"
        return self.title or self.identifier


class _Part(Wire):
    text: str = ""
    annotations: tuple[_Asset, ...] = ()


class OneItem(Wire):
    type: str = ""
    id: str = ""
    role: str = ""
    phase: str = ""
    response_id: str = ""
    content: tuple[_Part, ...] = ()

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.content)

    @property
    def is_thought(self) -> bool:
        return self.type == "reasoning" or self.phase == "commentary"


def steps(*items: OneItem) -> list[Step]:
    thoughts = (item for item in items if item.is_thought and item.text.strip())
    return [Step(f"thought:{item.id}", "thought", item.text, StepState.DONE) for item in thoughts]


def report(items: Sequence[OneItem]) -> Report | None:
    """Build the report of one response, or None if it has none."""
    answers = (item for item in items if item.role == "assistant" and not item.is_thought)
    parts = [part for answer in answers for part in answer.content]
    if not (prose := tuple(Prose(part.text) for part in parts if part.text.strip())):
        return None
    return Report(prose, citations=tuple(_citations(parts)), notes=(UNCHECKED,), hides_queries=True)


def _citations(parts: list[_Part]) -> Iterator[Citation]:
    """Nothing ties an asset to a mark such as [1], so the assets take numbers that the text does not use."""
    used = {mark for part in parts for mark in _MARK.findall(part.text)}
    labels = (label for label in map(str, count(1)) if label not in used)
    assets = dict.fromkeys((asset.address, asset.name) for part in parts for asset in part.annotations)
    return (Citation(next(labels), address, name) for address, name in assets if address or name)
