"""Draw lines as mrkdwn sections or plain text, for a workspace that refuses newer blocks."""

from collections.abc import Callable, Iterable, Iterator

from bot.render.blocks import Block, escape, fenced, hyperlink, mrkdwn, section
from bot.render.document import Line, Span
from bot.render.limits import SECTION_CHARS
from bot.render.packing import divide

MARKS = {"code": "`", "strike": "~", "italic": "_", "bold": "*"}


def sections(lines: Iterable[Line]) -> list[Block]:
    texts = [""]
    short_lines = (piece for line in lines for piece in divide(line, SECTION_CHARS - 100))
    for gap, text in _lines_with_gaps(short_lines, _styled):
        if len(texts[-1]) + len(gap) + len(text) > SECTION_CHARS:
            texts.append(text)
        else:
            texts[-1] += gap + text
    return [section(mrkdwn(text)) | {"expand": True} for text in texts if text.strip()]


def plain_text(lines: Iterable[Line]) -> str:
    """Write a message's `text`: escaped, with links but no styles."""
    return "".join(gap + text for gap, text in _lines_with_gaps(lines, _linked))


def file_text(lines: Iterable[Line]) -> str:
    """Write for a text file, where nothing is escaped and each link shows its address."""
    return "".join(gap + text for gap, text in _lines_with_gaps(lines, _addressed))


def _lines_with_gaps(lines: Iterable[Line], write: Callable[[Span], str]) -> Iterator[tuple[str, str]]:
    """Yield each line's text, after the gap that parts it from the one before."""
    previous = None
    for line in lines:
        text = "".join(map(write, line.spans))
        if line.kind == "code":
            text = fenced(text.removesuffix("\n"))
        elif line.kind == "rule":
            text = "———"
        elif line.kind == "item":
            text = f"{'    ' * line.depth}{'•' if line.number is None else f'{line.number}.'} {text}"
        if line.quoted and line.kind != "code":
            text = "> " + text.replace("\n", "\n> ")
        yield "" if previous is None else "\n" if line.kind == "item" else "\n\n", text
        previous = line


def _linked(span: Span) -> str:
    return hyperlink(span.text, span.url) + escape(span.aside) if span.url else escape(span.text)


def _styled(span: Span) -> str:
    text = _linked(span)
    if not span.styles or not (words := text.strip()):
        return text
    marks = "".join(mark for style, mark in MARKS.items() if style in span.styles and mark not in words)
    return text.replace(words, marks[::-1] + words + marks, 1)  # A mark must touch the word.


def _addressed(span: Span) -> str:
    return f"{span.text} <{span.url}>" if span.url and span.url != span.text else span.text
