"""Find a report's citations, and the query behind each. A source is never guessed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from urllib.parse import parse_qs, unquote

from bot.model import Chart, Citation, Query, Report
from bot.render.dialect import safe_url
from bot.render.document import Line, Span, Spans
from bot.render.links import link
from bot.render.markdown import Parsed, parse, parsed_prose

TOOL_RESULT = "tool-result-"  # Opens the id of a query that is only rows found in a tool's output.
VOLUME_FILE = "volume_file."  # Opens the id under which Genie cites a file.
UNNAMED_FILE = "A file in a volume"


def citations_of(report: Report) -> tuple[Citation, ...]:
    """List each citation once: those in the prose in their order, then those given beside it."""
    return Citations(report).all


def numbers_of_queries(report: Report) -> dict[str, list[str]]:
    """Give, by query id, the numbers under which a report cites each query. The lowest come first."""
    numbers: dict[str, list[str]] = {}
    for citation in sorted(citations_of(report), key=by_number):
        if citation.query_id and citation.label not in numbers.setdefault(citation.query_id, []):
            numbers[citation.query_id].append(citation.label)
    return numbers


def is_tool_result(query: Query) -> bool:
    """Tell whether these are rows that an agent saw on its way, and so need not be what it answered from."""
    return query.id.startswith(TOOL_RESULT)


def marks_in(markdown: str) -> list[tuple[str, str]]:
    """List a text's marks, such as "1", "^note" or ":id", each with the address that it links to."""
    return [(span.cite, span.url) for span in _marks(parse(markdown))]


def file_in(url: str) -> str:
    """Give the name of the file in a volume that an address opens, or nothing."""
    return unquote(_argument(url, "filePreviewPath"))


def by_number(citation: Citation) -> tuple[bool, int, str]:
    return not citation.label.isdecimal(), len(citation.label), citation.label


class Citations:
    """Resolves the marks in a report's prose, such as [1] or [^note], to citations.

    A citation that is given with a label such as "^note" is a footnote from before the answer. The report
    lists it only if the prose has its mark.
    """

    def __init__(self, report: Report) -> None:
        texts = list(parsed_prose(report))
        marks = dict.fromkeys((span.cite, span.url) for text in texts for span in _marks(text))
        self._report = report
        self._queries = {query.id: query for query in report.queries}
        self._charts = {part.id: part.query_id for part in report.parts if isinstance(part, Chart)}
        self._footnotes = {mark: note for text in texts for mark, note in text.footnotes.items()}
        earlier = [c for c in dict.fromkeys(report.citations) if c.label.startswith("^")]
        beside = [c for c in dict.fromkeys(report.citations) if not c.label.startswith("^")]
        uses = Counter(citation.label for citation in earlier)  # Two agents may both write [^1].
        self._given = {c.label: c for c in (*beside, *earlier) if uses[c.label] < 2}
        self._given_by_url = {safe_url(c.url): c for c in (*earlier, *beside) if c.url}
        self._passages = {safe_url(c.url): c.passage for c in report.citations if c.url and c.passage}
        self._named: dict[Citation, Citation] = {}  # Each given one that a mark names, and its shown form.
        self._linked: dict[str, set[str]] = {}
        for label, url in marks:
            if url:
                self._linked.setdefault(label, set()).add(url)
        taken = {mark.removeprefix("^") for mark, _ in marks}
        self._free_labels = (label for label in map(str, count(1)) if label not in taken)

        self._by_mark = {mark: found for mark in marks if (found := self._resolve(*mark))}
        in_prose = dict.fromkeys(self._by_mark.values())
        shown = {citation.url or citation.label for citation in in_prose}
        labels = {citation.label for citation in in_prose}
        self._free_labels = (label for label in self._free_labels if label not in self._given)
        unmarked = tuple(
            self._complete(replace(given, label=next(self._free_labels)) if given.label in labels else given)
            for given in beside
            if given not in self._named and (safe_url(given.url) if given.url else given.label) not in shown
        )
        # A mark shows only a number, and these have no footnote in the prose to say what they are.
        named = (c for given, c in self._named.items() if given.title and not given.label.isdecimal())
        self.beside_prose = (*named, *unmarked)
        listed = (*in_prose, *unmarked)
        self.all = (*listed, *self._unlisted(earlier, listed))

    def of(self, span: Span) -> Citation | None:
        """Give the citation that a span marks, if it marks one."""
        return self._by_mark.get((span.cite.removeprefix("="), span.url)) if span.cite else None

    def show(self, spans: Spans, host: str) -> Spans:
        """Give links and citations their final form."""
        return tuple(shown for span in spans for shown in self._show(span, host))

    def _unlisted(self, footnotes: list[Citation], listed: tuple[Citation, ...]) -> Iterator[Citation]:
        seen = {(citation.url or citation.title, citation.passage) for citation in listed}
        for footnote in map(self._complete, footnotes):
            if (key := (footnote.url or footnote.title, footnote.passage)) not in seen:
                seen.add(key)
                yield replace(footnote, label=next(self._free_labels))

    def _show(self, span: Span, host: str) -> Spans:
        if not span.cite:
            return link(span.text, span.url, host, span.styles) if span.url else (span,)
        citation = self.of(span)
        if span.url and not span.cite.isdecimal():
            return link(span.text, span.url, host, span.styles)
        if citation is None:
            return (Span(span.text, span.styles),)
        if citation.url and not span.cite.startswith("="):  # "=" marks the footnote itself.
            return link(f"[{citation.label}]", citation.url, host, span.styles, citation=True)
        return (Span(f"[{citation.label}]", span.styles),)

    def _resolve(self, mark: str, url: str) -> Citation | None:
        if url:
            return self._complete(Citation(mark, url))
        if mark.isdecimal():
            return self._complete(self._bare(mark))
        name = mark[1:]
        given = None
        if footnote := self._footnotes.get(mark):
            found = Citation("", footnote.url, footnote.title, passage=footnote.passage)
        elif given := self._given.get(mark) or self._given.get(name):
            found = given
        elif mark.startswith(":"):
            title = UNNAMED_FILE if name.startswith(VOLUME_FILE) else ""
            found = Citation("", title=title, query_id=self._query_id(name))
        else:
            return None
        keeps_number = name.isdecimal() and name not in self._linked
        citation = self._complete(replace(found, label=name if keeps_number else next(self._free_labels)))
        if given:
            self._named[given] = citation
        return citation

    def _bare(self, label: str) -> Citation:
        if urls := self._linked.get(label):
            return Citation(label, next(iter(urls)) if len(urls) == 1 else None)
        if label in self._given:
            return self._given[label]
        succeeded = [query for query in self._report.queries if query.succeeded and not is_tool_result(query)]
        if label == "1" and len(succeeded) == 1 and "^1" not in self._footnotes:
            return Citation(label, query_id=succeeded[0].id)
        return Citation(label)

    def _complete(self, citation: Citation) -> Citation:
        url = safe_url(citation.url or "")
        given = self._given_by_url.get(url, citation)
        query_id = given.query_id or self._query_id(_argument(url, "gra_focus"))
        title = given.title or citation.title or file_in(url)
        passage = citation.passage or self._passages.get(url, "")
        if query := self._queries.get(query_id or ""):
            url, title = url or query.url or "", title or query.title
        return Citation(citation.label, url or None, title, query_id, passage)

    def _query_id(self, target: str) -> str | None:
        return target if target in self._queries else self._charts.get(target)


def _argument(url: str, name: str) -> str:
    return parse_qs(url.partition("?")[2].partition("#")[0]).get(name, [""])[0]


def _marks(text: Parsed) -> Iterator[Span]:
    for item in text.items:
        groups = (item.spans,) if isinstance(item, Line) else (cell for row in item.rows for cell in row)
        for span in (span for spans in groups for span in spans if span.cite):
            yield span if span.url else replace(span, cite=span.cite.removeprefix("="))
