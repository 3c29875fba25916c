"""Find a report's citations, and the query behind each. A source is never guessed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from urllib.parse import parse_qs, unquote

from bot.model import Chart, Citation, Prose, Report
from bot.render.dialect import safe_url
from bot.render.document import Line, Span, Spans, text_of
from bot.render.links import link
from bot.render.markdown import Parsed, parse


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


def by_number(citation: Citation) -> tuple[bool, int, str]:
    return not citation.label.isdecimal(), len(citation.label), citation.label


class Citations:
    """Resolves the marks in a report's prose, such as [1] or [^note], to citations."""

    def __init__(self, report: Report) -> None:
        texts = [parse(part.markdown) for part in report.parts if isinstance(part, Prose)]
        marks = dict.fromkeys((span.cite, span.url) for text in texts for span in _marks(text))
        self._report = report
        self._queries = {query.id: query for query in report.queries}
        self._charts = {part.id: part.query_id for part in report.parts if isinstance(part, Chart)}
        self._footnotes = {mark: spans for text in texts for mark, spans in text.footnotes.items()}
        self._given = {citation.label: citation for citation in report.citations}
        self._given_by_url = {safe_url(c.url): c for c in report.citations if c.url}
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
        self.beside_prose = tuple(
            self._complete(replace(given, label=next(self._free_labels)) if given.label in labels else given)
            for given in dict.fromkeys(report.citations)
            if (safe_url(given.url) if given.url else given.label) not in shown
        )
        self.all = (*in_prose, *self.beside_prose)

    def of(self, span: Span) -> Citation | None:
        """Give the citation that a span marks, if it marks one."""
        return self._by_mark.get((span.cite.removeprefix("="), span.url)) if span.cite else None

    def show(self, spans: Spans, host: str) -> Spans:
        """Give links and citations their final form."""
        return tuple(shown for span in spans for shown in self._show(span, host))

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
        if mark in self._footnotes:
            spans = self._footnotes[mark]
            source = next((span for span in reversed(spans) if span.url), None)
            found = Citation("", source.url, source.text) if source else Citation("", title=text_of(spans))
        elif name in self._given:
            found = self._given[name]
        elif mark.startswith(":"):
            found = Citation("", title=name, query_id=self._query_id(name))
        else:
            return None
        keeps_number = name.isdecimal() and name not in self._linked
        return self._complete(replace(found, label=name if keeps_number else next(self._free_labels)))

    def _bare(self, label: str) -> Citation:
        if urls := self._linked.get(label):
            return Citation(label, next(iter(urls)) if len(urls) == 1 else None)
        if label in self._given:
            return self._given[label]
        succeeded = [query for query in self._report.queries if query.succeeded]
        if label == "1" and len(succeeded) == 1 and "^1" not in self._footnotes:
            return Citation(label, query_id=succeeded[0].id)
        return Citation(label)

    def _complete(self, citation: Citation) -> Citation:
        url = safe_url(citation.url or "")
        given = self._given_by_url.get(url, citation)
        arguments = parse_qs(url.partition("?")[2].partition("#")[0])
        query_id = given.query_id or self._query_id(arguments.get("gra_focus", [""])[0])
        title = given.title or citation.title or unquote(arguments.get("filePreviewPath", [""])[0])
        if query := self._queries.get(query_id or ""):
            url, title = url or query.url or "", title or query.title
        return Citation(citation.label, url or None, title, query_id)

    def _query_id(self, target: str) -> str | None:
        return target if target in self._queries else self._charts.get(target)


def _marks(text: Parsed) -> Iterator[Span]:
    for item in text.items:
        groups = (item.spans,) if isinstance(item, Line) else (cell for row in item.rows for cell in row)
        for span in (span for spans in groups for span in spans if span.cite):
            yield span if span.url else replace(span, cite=span.cite.removeprefix("="))
