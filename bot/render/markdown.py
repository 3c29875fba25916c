"""Turn Markdown into lines of styled spans, with citations marked but not yet resolved."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from threading import Lock
from typing import Any

from cachetools import LRUCache, cached
from markdown_it.token import Token

from bot.model import Prose, Report
from bot.render.dialect import SYNTAX, Dialect
from bot.render.document import Line, Span, Spans, text_of
from bot.render.effort import MAX_EFFORT, affordable, effort
from bot.render.limits import LIST_INDENT

STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
TASKS = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
NUMBERED_LABEL = re.compile(r"\[?\^?([1-9][0-9]{0,2})\]?")
BARE_CITATION = re.compile(r"\[([1-9][0-9]{0,2})\]")
BREAK = Span("\n")
CACHED_EFFORT = 3 * MAX_EFFORT
SHORT_FOOTNOTE_CHARS = 200  # A longer one that has a link is shown as that link alone.
QUOTED_TEXT = "#:~:text="  # In an address, it highlights a passage of the document.

_dialect = cache(Dialect)


@dataclass(frozen=True, slots=True)
class PipeTable:
    """A table written in Markdown. Its first row is the header, and rows may differ in length."""

    rows: tuple[tuple[Spans, ...], ...]


_Item = Line | PipeTable


@dataclass(frozen=True, slots=True)
class Footnote:
    title: str
    url: str = ""
    passage: str = ""  # The words beside its link, as plain text.


@dataclass(frozen=True, slots=True)
class Parsed:
    items: tuple[Line | PipeTable, ...]
    footnotes: dict[str, Footnote]  # By mark, such as "^note".
    effort: int = 0
    is_partly_plain: bool = False  # It was too much work to read, so its end is kept as it was written.


def parse(markdown: str) -> Parsed:
    return next(_parse_all([markdown]))


def parsed_prose(report: Report) -> Iterator[Parsed]:
    """Read each piece of a report's prose. Together they get the effort that one text does."""
    return _parse_all(part.markdown for part in report.parts if isinstance(part, Prose))


def _parse_all(texts: Iterable[str]) -> Iterator[Parsed]:
    room = MAX_EFFORT
    for markdown in texts:
        end, room = affordable(markdown, room)
        parsed = _parse(markdown[:end])
        if rest := markdown[end:].strip("\r\n"):
            parsed = Parsed(
                (*parsed.items, Line("code", (Span(rest),))), parsed.footnotes, is_partly_plain=True
            )
        yield parsed


@cached(LRUCache(CACHED_EFFORT, getsizeof=lambda parsed: parsed.effort), lock=Lock())
def _parse(markdown: str) -> Parsed:
    reader = _Reader()
    reader.read(_dialect().parse(markdown, reader.env))
    return Parsed(tuple(reader.items), reader.footnotes, effort(markdown))


def block_tokens(markdown: str) -> list[Token]:
    """Find the blocks of a text whose lines end in LF, and leave the words in them as they are written."""
    tokens: list[Token] = []
    _dialect().block.parse(markdown, _dialect(), {}, tokens)
    return tokens


@dataclass(slots=True)
class _Definition:
    """Where a footnote stands among the items."""

    mark: str
    start: int
    end: int


@dataclass(slots=True)
class _List:
    first: int | None  # None for bullets.
    number: int | None = None


@dataclass(slots=True)
class _Reader:
    env: dict[str, Any] = field(default_factory=dict)
    items: list[Line | PipeTable] = field(default_factory=list)
    footnotes: dict[str, Footnote] = field(default_factory=dict)
    definitions: list[_Definition] = field(default_factory=list)
    lists: list[_List] = field(default_factory=list)
    used_references: set[str] = field(default_factory=set)
    quotes: int = 0
    heading: int = 0
    item_opens: bool = False
    in_footnote: bool = False

    def read(self, tokens: list[Token]) -> None:
        references = []
        for token in tokens:
            match token.type:
                case "inline":
                    self.add_text(self.spans(token.children or []))
                case "heading_open":
                    self.heading = int(token.tag[1])
                case "heading_close":
                    self.heading = 0
                case "blockquote_open" | "blockquote_close":
                    self.quotes += token.nesting
                case "bullet_list_open" | "ordered_list_open":
                    self.add_empty_item()
                    self.lists.append(_List(int(token.attrs.get("start", 1)) if token.tag == "ol" else None))
                case "bullet_list_close" | "ordered_list_close":
                    self.lists.pop()
                case "list_item_open":
                    self.open_item(token.info)
                case "list_item_close":
                    self.add_empty_item()
                case "fence" | "code_block":
                    self.add_code(token)
                case "hr":
                    self.items.append(Line("rule"))
                case "table":
                    self.add_empty_item()
                    self.items.append(PipeTable(tuple(tuple(map(self.cell, r)) for r in token.meta["rows"])))
                case "footnote_reference_open":
                    self.end_footnote()  # One that is indented under another ends it.
                    start = len(self.items)
                    self.definitions.append(_Definition("^" + token.meta["label"], start, start))
                    self.in_footnote = True
                case "footnote_reference_close":
                    self.end_footnote()
                case "definition":
                    references.append(token.meta)
        self.read_footnotes()
        # The parser takes "[Note]: provisional" for a link definition. If no link uses it, show it as text.
        for unused in (meta for meta in references if meta["id"] not in self.used_references):
            link = Span(unused["url"], url=unused["url"])
            self.add_text((Span(f"[{unused['label']}]: "), link, Span(f" {unused['title']}".rstrip())))

    def end_footnote(self) -> None:
        if self.in_footnote:
            self.definitions[-1].end, self.in_footnote = len(self.items), False

    def read_footnotes(self) -> None:
        """Note each footnote, and put it among the items as it is to be shown."""
        items, limits = self.items, [*(each.start for each in self.definitions), len(self.items)]
        self.items = items[: limits[0]]
        for definition, limit in zip(self.definitions, limits[1:], strict=True):
            end = _end_of_quotation(items, definition, limit)
            if own := items[definition.start : end]:
                footnote = _footnote(own)
                self.footnotes.setdefault(definition.mark, footnote)
                self.items += _shown_footnote(definition.mark, footnote, own)
            self.items += items[end:limit]

    def open_item(self, written: str) -> None:
        current = self.lists[-1]
        self.item_opens = True
        if current.first is not None:
            # Keep written numbers, which may be ranks with ties, unless they all repeat the first.
            repeats = current.number is not None and int(written) == current.first
            current.number = (current.number or 0) + 1 if repeats else int(written)

    def add_empty_item(self) -> None:
        if self.item_opens:
            self.add_text((Span(" "),))

    def add_text(self, spans: Spans) -> None:
        quoted = self.quotes > 0
        if self.item_opens:
            self.item_opens = False
            if spans and (box := TASKS.get(spans[0].text[:4])) and not spans[0].styles:
                spans = (replace(spans[0], text=box + spans[0].text[4:]), *spans[1:])
            depth = min(len(self.lists) - 1, LIST_INDENT)
            self.items.append(Line("item", spans or (Span(" "),), depth, self.lists[-1].number, quoted))
        elif spans:
            self.items.append(
                Line("heading" if self.heading else "paragraph", spans, self.heading, None, quoted)
            )

    def add_code(self, token: Token) -> None:
        self.add_empty_item()
        language, _, rest = token.info.strip().partition(" ")
        if rest or len(language) > 20:  # Words on the opening line are more than the name of a language.
            language, code = "", f"{token.info.strip()}\n{token.content}"
        else:
            code = token.content
        if code.strip():
            spans = (Span(code.rstrip("\n")),)
            self.items.append(Line("code", spans, quoted=self.quotes > 0, language=language.lower()))

    def cell(self, source: str) -> Spans:
        if not SYNTAX.search(source):
            return (Span(source),) if source else ()
        for tag in ("<br>", "<br/>", "<br />"):
            source = source.replace(tag, "\n")
        return self.spans(_dialect().inline.parse(source, _dialect(), self.env, []))

    def spans(self, tokens: list[Token]) -> Spans:
        return _without_citation_brackets(_with_bare_citations(self.runs(tokens)))

    def runs(self, tokens: list[Token]) -> list[Span]:
        spans: list[Span] = []
        open_styles: Counter[str] = Counter()
        styles: tuple[str, ...] = ()
        links: list[tuple[Token, int]] = []
        for token in tokens:
            if token.tag in STYLES:
                open_styles[STYLES[token.tag]] += token.nesting
                styles = tuple(style for style in STYLES.values() if open_styles[style] > 0)
            elif token.type == "link_open":
                links.append((token, len(spans)))
            elif token.type == "link_close":
                opening, start = links.pop()
                spans[start:] = self.link(opening, "href", spans[start:], styles)
            elif token.type == "image":
                spans += self.link(token, "src", self.runs(token.children or []), styles)
            elif token.type in ("softbreak", "hardbreak"):
                spans.append(BREAK)
            elif token.type == "code_inline":
                spans.append(Span(token.content, (*styles, "code")))
            elif token.content:
                spans.append(Span(token.content, styles, cite=token.info if token.type == "mark" else ""))
        return spans

    def link(self, token: Token, attribute: str, label: list[Span], styles: tuple[str, ...]) -> list[Span]:
        self.used_references.add(token.meta.get("label", ""))
        url, text = str(token.attrs[attribute]), text_of(label)
        if len(label) == 1:
            styles = tuple(dict.fromkeys(styles + label[0].styles))
        number = NUMBERED_LABEL.fullmatch(text)
        cite = number[1] if number else (text or "source") if "gra_focus=" in url else ""
        spans = [Span(text or url, styles, url, cite=cite)]
        # A picture inside a link has an address of its own.
        spans += [s for inner in label if inner.url for s in (Span(" "), Span(inner.url, url=inner.url))]
        return [*spans, Span(f" ({title})", styles)] if (title := token.attrs.get("title")) else spans


def _end_of_quotation(items: list[_Item], definition: _Definition, limit: int) -> int:
    """Find where a footnote ends.

    A Knowledge Assistant quotes a passage without indenting it, so for Markdown the footnote ends at the
    passage's first blank line. It really ends at the link to that passage.
    """
    for index in range(max(definition.start, definition.end - 1), limit):
        spans = [span for span in _spans_of(items[index]) if span.text.strip(" .\n")]
        if spans and QUOTED_TEXT in spans[-1].url:
            return index + 1
        if spans and spans[-1].url and index < definition.end:
            break
    return definition.end


def _footnote(items: list[_Item]) -> Footnote:
    links = [span for item in items for span in _spans_of(item) if span.url]
    source = links[-1] if links else None
    lines = (
        " | ".join(text_of(span for span in cell if span is not source) for cell in row).strip()
        for item in items
        for row in (((item.spans,),) if isinstance(item, Line) else item.rows)
    )
    words = "\n".join(filter(None, lines))
    return Footnote(source.text, source.url, words) if source else Footnote(words)


def _shown_footnote(mark: str, footnote: Footnote, items: list[_Item]) -> list[_Item]:
    label = (Span(f"[{mark}]", cite="=" + mark), Span(" "))
    first, *rest = items
    is_short = not rest and len(footnote.passage) <= SHORT_FOOTNOTE_CHARS and "\n" not in footnote.passage
    if footnote.url and not is_short:
        return [Line("paragraph", (*label, Span(footnote.title, url=footnote.url)))]
    if isinstance(first, Line) and first.kind not in ("code", "rule"):
        return [replace(first, spans=(*label, *first.spans)), *rest]
    return [Line("paragraph", label[:1]), *items]


def _spans_of(item: _Item) -> list[Span]:
    return list(item.spans) if isinstance(item, Line) else [s for row in item.rows for c in row for s in c]


def _with_bare_citations(spans: list[Span]) -> list[Span]:
    """Join neighbours of one style, then mark each `[1]` in them."""
    marked: list[Span] = []
    for styles, group in groupby(spans, lambda span: None if span.url or span.cite else span.styles):
        if styles is None or "code" in styles:
            marked += group
            continue
        for index, text in enumerate(BARE_CITATION.split("".join(span.text for span in group))):
            if text:
                marked.append(Span(f"[{text}]", styles, cite=text) if index % 2 else Span(text, styles))
    return marked


def _without_citation_brackets(spans: list[Span]) -> Spans:
    """Drop the brackets written around one linked citation or several, since each is shown in its own."""
    opening = None
    for index, span in enumerate(spans):
        if span.url and span.cite.isdecimal():
            continue
        cited = opening is not None and index > opening + 1
        if opening is not None and cited and span.text.startswith("]") and not span.url:
            spans[opening] = replace(spans[opening], text=spans[opening].text[:-1])
            span = spans[index] = replace(span, text=span.text[1:])
        elif cited and not span.text.strip(",; "):
            continue
        opening = index if span.text.endswith("[") and not span.url and "code" not in span.styles else None
    return tuple(span for span in spans if span.text)
