"""A report's own words as sentences. Each cell of a table that the model wrote counts as one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.model import Citation, Report
from bot.render.citations import Citations
from bot.render.document import Line, Spans
from bot.render.markdown import PipeTable, parsed_prose

# A citation is held in the text as one character of Unicode's private use area, so that it keeps its place.
FIRST_MARK, MAX_MARKS = 0xE000, 0x1000
_MARKS = re.compile("[\ue000-\uefff]")
_SPACED_MARKS = re.compile(" ?[\ue000-\uefff]")
_LABEL = re.compile(r"\D*|(?![A-Z]{3}\d)[^\W\d]+-?\d+")  # Words, or an id such as "C-8799".
_ABBREVIATIONS = (
    r"\bSt",
    "bzw",
    r"\bvs",
    "Mio",
    "Mrd",
    "Tsd",
    r"\bca",
    "prox",
    r"\bNo",
    r"(?<!°)\b[A-Z]",
    r"\d",
)
_AFTER_AN_END = r"[\s\ue000-\uefff]*"  # Citations after the full stop belong to its sentence.
_END = re.compile(
    r"[.!?。\n](?:(?<=\n)"
    + rf"|(?<=。){_AFTER_AN_END}|(?<=\d.){_AFTER_AN_END}(?=\s[A-Z$€£\d])|"
    + "".join(f"(?<!{each}.)" for each in _ABBREVIATIONS)
    + rf"{_AFTER_AN_END}(?=\s[^\sa-zß-ÿа-я\ue000-\uefff]))"
)


@dataclass(slots=True, eq=False)
class Sentence:
    text: str
    paragraph: int  # Sentences with the same number stand together, as do the cells of a table's row.
    above: tuple[str, ...]  # The headings and the list items that it stands under, the nearest last.
    cites: tuple[str, ...]  # The ids of the queries that it cites, or else that the next citation does.
    column: tuple[int, int] | None = None  # Which table it is in, and where.
    figures_from: int = 0  # In a table, the text before this is the row's label and the column's heading.
    caption: str = ""  # In a table, the end of the text before it.


def sentences_of(report: Report) -> Iterator[Sentence]:
    citations, cited = Citations(report), list[Citation]()

    def text_of(spans: Spans) -> str:
        pieces = []
        for span in spans:
            if (citation := citations.of(span)) and len(cited) < MAX_MARKS:
                pieces.append(chr(FIRST_MARK + len(cited)))
                cited.append(citation)
            elif not span.cite:
                is_code = "code" in span.styles
                pieces.append(re.sub(r"\d", "_", span.text) if is_code else _MARKS.sub("", span.text))
        return "".join(pieces)

    def cited_in(text: str) -> tuple[str, ...]:
        found = [cited[ord(mark) - FIRST_MARK].query_id for mark in _MARKS.findall(text)]
        return tuple(dict.fromkeys(filter(None, found))) if found else ()

    above: dict[int, str] = {}  # By depth: headings, then a paragraph that introduces a list, then its items.
    paragraph, text = 0, ""
    for item in (item for prose in parsed_prose(report) for item in prose.items):
        paragraph += 1
        if isinstance(item, PipeTable):
            header, *rows = [[_MARKS.sub("", text_of(cell)) for cell in row] for row in item.rows]
            table, headings = paragraph, tuple(above.values())
            for row in rows:
                paragraph += 1
                for column, lead, cell in _cells(header, row):
                    yield Sentence(
                        lead + cell, paragraph, headings, (), (table, column), len(lead), text[-200:]
                    )
        elif item.kind != "code" and not _is_footnote(item):
            text, depth = (
                text_of(item.spans),
                {"heading": item.depth, "item": 10 + item.depth}.get(item.kind, 9),
            )
            above = {level: words for level, words in above.items() if level < depth}
            ends = [end.end() for end in _END.finditer(text)]
            for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
                if words := _SPACED_MARKS.sub("", text[start:end]).strip():
                    own = cited_in(text[start:end]) or cited_in(text[end : end + 1_000])[:1]
                    yield Sentence(words, paragraph, tuple(above.values()), own)
            if depth != 9 or len(text) < 60 or text.rstrip().endswith(":"):
                above[depth] = _MARKS.sub("", text[-200:])


def _is_footnote(line: Line) -> bool:
    return bool(line.spans) and line.spans[0].cite.startswith("=")


def _cells(header: list[str], row: list[str]) -> Iterator[tuple[int, str, str]]:
    """Give each cell that may hold a figure, after the words that say what it is."""
    is_label = [at == 0 or bool(_LABEL.fullmatch(cell)) for at, cell in enumerate(row)]
    label = ", ".join(
        f"{heading} {cell}" if cell.isdigit() else cell
        for heading, cell, is_so in zip(header, row, is_label, strict=False)
        if is_so
    )
    for column, (heading, cell, is_so) in enumerate(zip(header, row, is_label, strict=False)):
        if not is_so and not re.search(r"(?i)^(?:#|rank|no\.?)$|\b(?:id|code|date|year)$", heading.strip()):
            yield column, f"{label} | {heading}: ", cell
