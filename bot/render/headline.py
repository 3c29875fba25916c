"""The one line that a notification shows of a report's message."""

import re
from collections.abc import Iterator, Sequence

from bot.render.document import Grid, Item, Line, Span
from bot.render.limits import clip, width

HEADLINE_WEIGHT = 200
READ_CHARS = 1_000  # Of each line. A headline comes from its start.
ONE_WORD_WIDTH = 16  # In a script without spaces, a wider run of letters is several words.

CITATION_MARK = re.compile(r"\[\^?[\w.-]{1,40}\]")
PLACE_OF_MARK = "\0"  # The Markdown parser lets none through.
MARKS_IN_A_ROW = re.compile(r" ?\(\0(?:[,; ]*\0)*\)| ?\0(?:[,; ]*\0)*")
LINE_BREAK = re.compile(r"\n(?![a-z])")  # Before a small letter, a sentence is only wrapped.
WORD = re.compile(r"[^\W\d_]+")
SENTENCE_END = re.compile(r"[.!?؟][\"'”’)]?(?= )|[。！？]")
# A full stop after one of these ends no sentence: an initial, a short form, or a German ordinal.
ABBREVIATION = re.compile(
    r"(?:(?<![\w'’])[^\W\d]|\b(?:st|mt|mr|mrs|ms|dr|vs|no|nr|ca|approx|avg|est|incl|excl|inc|ltd|corp|co|bzw"
    r"|mio|mrd|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)|\b(?:im|am|vom|zum|das|de[mnr]) \d\d?)\.$",
    re.IGNORECASE,
)
# Figures that are no finding: a section's number, a year, or what was asked for, as in "top 10".
NO_FINDING = re.compile(
    r"^\d[.)] |(?<!\d)(?:19|20)\d\d(?!\d)|\b(?:top|bottom|first|last|past|next|above|below|over|under) \S+",
    re.IGNORECASE,
)
FIGURE = re.compile(r"(?<![A-Za-z0-9-])-?[0-9]")
CUT_FIGURE = re.compile(r" ?[-+$€£¥]*[0-9][0-9.,]*…$")
# fmt: off
GENERIC_WORDS = {
    "a", "analysis", "and", "answer", "at", "bottom", "conclusion", "conclusions", "data", "details", "dr",
    "executive", "final", "finding", "findings", "glance", "highlights", "insight", "insights", "key", "line",
    "main", "metrics", "observations", "of", "overview", "points", "query", "quick", "report", "result",
    "results", "short", "summary", "takeaway", "takeaways", "the", "tl",
    "die", "ergebnisse", "erkenntnisse", "wichtige", "wichtigste", "wichtigsten", "zusammenfassung",
    "clés", "des", "exécutif", "principaux", "résultats", "résumé",
    "clave", "ejecutivo", "hallazgos", "principales", "resultados", "resumen",
    "executivo", "principais", "resumo", "principali", "risultati", "エグゼクティブサマリー",
}
# fmt: on


def headline(items: Sequence[Item]) -> str:
    """State the answer in one short line of plain text, or give nothing if the items hold no words."""
    text = _from_prose(items) or next(filter(None, map(_one_line, _stand_ins(items))), "")
    short = clip(text, HEADLINE_WEIGHT)
    return short if short == text else CUT_FIGURE.sub("…", short)  # "$12…" may have been $12 million.


def _from_prose(items: Sequence[Item]) -> str:
    """Choose between the opening heading and the first sentence.

    Genie's heading mostly names the topic, and the sentence below it gives the figures. So a heading
    gives way to a sentence that has a figure, unless it has one too.
    """
    heading = ""
    texts = _texts(items)
    for kind, text in texts:
        if kind == "heading":
            heading = heading or ("" if _is_generic(text) or _is_one_word(text) else text)
        elif not _is_generic(text):
            sentence = _first_sentence(text)
            if heading and (_has_figure(heading) or not _has_figure(sentence)):
                return heading
            if sentence.endswith((":", "：")):  # It only leads up to what follows.
                return f"{sentence} {_first_sentence(next(texts, ('', ''))[1])}".rstrip()
            return sentence
    return heading


def _texts(items: Sequence[Item]) -> Iterator[tuple[str, str]]:
    """Yield each line of prose with its kind. A quote is left out, since it may be the question."""
    for item in items:
        if isinstance(item, Line) and item.kind in ("heading", "paragraph", "item") and not item.quoted:
            texts = map(_one_line, LINE_BREAK.split(_without_citations(item)))
            yield from ((item.kind, text) for text in texts if text)


def _stand_ins(items: Sequence[Item]) -> Iterator[str]:
    """Yield what can stand for a message that has no sentence, the best first."""
    yield from (item.title for item in items if not isinstance(item, Line))
    yield from (", ".join(cell.text for cell in item.header) for item in items if isinstance(item, Grid))
    lines = [item for item in items if isinstance(item, Line)]
    yield from map(_without_citations, sorted(lines, key=lambda line: line.quoted))


def _without_citations(line: Line) -> str:
    text = "".join(PLACE_OF_MARK if _is_citation(span) else span.text for span in line.spans)
    return MARKS_IN_A_ROW.sub("", text.lstrip()[:READ_CHARS])


def _is_citation(span: Span) -> bool:
    return "code" not in span.styles and bool(CITATION_MARK.fullmatch(span.text))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _first_sentence(text: str) -> str:
    for found in SENTENCE_END.finditer(text):
        end = found.end()
        goes_on = text[end : end + 1] == " " and text[end + 1 : end + 2].islower()
        if not goes_on and not ABBREVIATION.search(text, max(0, end - 10), end):
            return text[:end]
    return text


def _is_generic(text: str) -> bool:
    return GENERIC_WORDS.issuperset(WORD.findall(text.lower())) and not _has_figure(text)


def _is_one_word(text: str) -> bool:
    words = WORD.findall(text)
    return len(words) == 1 and width(words[0]) <= ONE_WORD_WIDTH and not _has_figure(text)


def _has_figure(text: str) -> bool:
    return bool(FIGURE.search(NO_FINDING.sub("", text)))
