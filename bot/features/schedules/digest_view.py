"""How a digest looks. No I/O."""

from dataclasses import dataclass, field
from itertools import islice

from bot.model import Report, is_dm
from bot.render.blocks import Block, Message, context, escape, plain, shorten, without
from bot.render.headline import headline
from bot.render.home import one_line
from bot.render.report import items_of

OPENING_ITEMS = 30  # A headline comes from a report's start.
MAX_LONE_QUESTION = 1_000


@dataclass(frozen=True, slots=True)
class Entry:
    question: str
    headline: str = ""
    remark: str = ""  # The bot's own words.
    is_answer: bool = False


@dataclass(slots=True)
class Digest:
    owner: str
    origin: str
    size: int  # How many questions the schedule has.
    is_private: bool
    why_private: str = ""
    entries: list[Entry] = field(default_factory=list)

    def draw(self, refused: frozenset[str]) -> Message:
        parts = [_part("section", *self._lead())]
        for entry in self.entries:
            question = (
                one_line(entry.question) if self.size > 1 else shorten(entry.question, MAX_LONE_QUESTION)
            )
            parts.append(_part("quote", _text(question or " ")))
            parts += [_part("section", _text(entry.headline, bold=True))] if entry.headline else []
            parts += [_part("section", _text(entry.remark, italic=True))] if entry.remark else []
        said = [entry.headline or entry.remark for entry in self.entries if entry.is_answer]
        blocks = ({"type": "rich_text", "elements": parts}, context(plain(self._footer())))
        # The text is what a notification shows, and all that is left where Slack refuses blocks.
        mention = "" if self.is_private else f"<@{self.owner}> "
        return without(Message(mention + escape(" · ".join(said)), blocks), refused)

    def _lead(self) -> list[Block]:
        what = "scheduled questions" if self.size > 1 else "scheduled question"
        if not self.is_private:
            return [{"type": "user", "user_id": self.owner}, _text(f"’s {what}:")]
        if is_dm(self.origin):
            return [_text(f"Your {what}:")]
        return [_text(f"Your {what} in "), {"type": "channel", "channel_id": self.origin}, _text(":")]

    def _footer(self) -> str:
        words = [
            "The reports and their sources are in the thread."
            if self.size > 1
            else "The rest is in the thread."
        ]
        if any(entry.headline for entry in self.entries):
            words.insert(0, "AI-generated.")
        if missing := self.size - len(self.entries):
            words.append(f"Not shown here: {missing} of the {self.size} questions.")
        if self.why_private:
            words.append(f"I am answering here because {self.why_private}.")
        return " ".join(words)


def headline_of(report: Report) -> str:
    return headline(list(islice(items_of(report, ""), OPENING_ITEMS))) or "See the report."


def _text(text: str, **style: bool) -> Block:
    return {"type": "text", "text": text} | ({"style": style} if style else {})


def _part(kind: str, *elements: Block) -> Block:
    return {"type": f"rich_text_{kind}", "elements": list(elements)}
