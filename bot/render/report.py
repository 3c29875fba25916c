"""A report as Slack messages, or as text.

To post one, `layout` it once and keep the parts. `fit` each part to what the workspace refuses, and `draw`
each piece. If Slack still finds one too large, `split` it, and when that gives None, send `as_file`.
A chart that was not ready for the layout stays in it as a bare `Chart`, and must be sent after the report.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from bot.model import Chart, File, Frame, Prose, Report, Table
from bot.render import cells, charts, classic, remarks, tables
from bot.render.citations import Citations
from bot.render.document import Ending, Grid, Item, Line, ReportPart, Span, note
from bot.render.drawing import as_lines, draw, fit
from bot.render.limits import CONTENT_BLOCKS, PROSE_BYTES, clip, head, size, weight
from bot.render.links import link
from bot.render.markdown import PipeTable, parse, parsed_prose
from bot.render.packing import pack, split
from bot.render.result_grids import ResultGrids
from bot.render.shortcodes import with_emoji

__all__ = [
    "ReportPart",
    "as_file",
    "as_markdown",
    "draw",
    "ends_in_question",
    "fit",
    "late_chart",
    "layout",
    "overflow",
    "split",
]

OPENING_WEIGHT = 3_000
QUESTION_WEIGHT = 160  # A line or two.
MAX_MESSAGES = 100  # Slack takes about one a second.
MAX_SUGGESTIONS, SUGGESTION_WEIGHT = 5, 300
IN_A_FILE = (
    "This report is too long for Slack, so this is only its opening. The whole of it follows as a file."
)
NO_ANSWER = "The agent finished without writing an answer."
TAIL_CHARS = 1_500  # Holds a closing question and its choices, and is quick to parse.
QUESTION_MARKS = ("?", "？", "؟")
MAY_END_QUESTION = re.compile(r"\?(?![A-Za-z0-9])|[？؟]")  # Not the mark in a citation's address.


def layout(report: Report, frame: Frame, ready: charts.Sources | None = None) -> tuple[ReportPart, ...]:
    """Divide a report into as few messages as Slack allows."""
    notes = [*report.notes, *frame.notes]
    grids = ResultGrids(report, frame)
    if _too_long(report):
        body = _opening(report, frame.workspace_host, grids)
        notes.insert(0, IN_A_FILE)
    else:
        body = tuple(shown_items(report, frame.workspace_host, grids)) or (note(NO_ANSWER),)
    shown = (_with_chart(item, ready or {}, grids) for item in body)
    below = [note(text) for text in dict.fromkeys(notes) if text.strip()]
    below += (line for remark in frame.remarks for line in remarks.lines_of(remark))
    groups = pack([*_lines_above(frame), *shown, *below])
    numbered = len(groups) > 1
    parts = [
        ReportPart(group, f"Part {n} of {len(groups)}" if numbered else "")
        for n, group in enumerate(groups, 1)
    ]
    suggestions = () if frame.shared_by else report.suggestions[:MAX_SUGGESTIONS]
    whole = tuple(question if weight(question) <= SUGGESTION_WEIGHT else "" for question in suggestions)
    ending = Ending(whole, _has_rows(report))
    return (*parts[:-1], replace(parts[-1], ending=ending))


def late_chart(chart: Chart, rows: Table | None, report: Report, frame: Frame) -> ReportPart:
    """Lay out the message that follows a report in place of a chart's image."""
    return ReportPart((charts.item_for(chart, rows, ResultGrids(report, frame)),))


def _with_chart(item: Item, ready: charts.Sources, grids: ResultGrids) -> Item:
    if isinstance(item, Chart) and item.id in ready:
        return charts.item_for(item, ready[item.id], grids)
    return item


def items_of(report: Report, host: str) -> Iterator[Item]:
    """Give a report's items as they are for everyone, with its words exactly as written."""
    return _items(report, host, tables.grid, lambda line: line)


def shown_items(report: Report, host: str, grids: ResultGrids) -> Iterator[Item]:
    """Give a report's items as its thread shows them."""
    return _items(report, host, grids.of_table, with_emoji)


def _items(
    report: Report, host: str, show_table: Callable[[Table], Grid], show_prose: Callable[[Line], Line]
) -> Iterator[Item]:
    citations, prose = Citations(report), parsed_prose(report)
    for part in report.parts:
        if isinstance(part, Table):
            yield show_table(part)
        elif isinstance(part, Chart):
            yield replace(part, title=clip(part.title, tables.TITLE_WEIGHT))
        else:
            for item in next(prose).items:
                if not isinstance(item, Line):
                    yield from tables.written(
                        [[citations.show(cell, host) for cell in row] for row in item.rows]
                    )
                elif any(span.url or span.cite for span in item.spans):
                    yield show_prose(replace(item, spans=citations.show(item.spans, host)))
                else:
                    yield show_prose(item)
    for citation in citations.beside_prose:
        label = f"[{citation.label}]"
        mark = link(label, citation.url, host, citation=True) if citation.url else (Span(label),)
        yield Line("item", (*mark, Span(f" {citation.title}")))


def _lines_above(frame: Frame) -> list[Line]:
    """Quote the question: whole on a shared copy, and else only enough to recognise it."""
    text = frame.question if frame.shared_by else clip(" ".join(frame.question.split()), QUESTION_WEIGHT)
    question = [Line("paragraph", (Span(text),), quoted=True)] if text.strip() else []
    return [note(f"Shared by {frame.shared_by}"), *question] if frame.shared_by else question


def _has_rows(report: Report) -> bool:
    # A query that came without a preview may still have its rows fetched.
    queried = any(
        q.succeeded and (not q.preview or q.preview.rows or not q.preview.is_whole) for q in report.queries
    )
    return queried or any(isinstance(part, Table) and part.rows for part in report.parts)


def _too_long(report: Report) -> bool:
    """Tell whether a report has too much prose for a thread, or would flood it with messages."""
    if sum(size(part.markdown) for part in report.parts if isinstance(part, Prose)) > PROSE_BYTES:
        return True
    prose = list(parsed_prose(report))
    if any(text.is_partly_plain for text in prose):
        return True
    items = [*report.parts, *(item for text in prose for item in text.items)]
    grids = sum(isinstance(item, Table | PipeTable) for item in items)
    breaks = sum(isinstance(item, Line) and item.kind in ("heading", "rule") for item in items)
    return grids + 2 * breaks // CONTENT_BLOCKS > MAX_MESSAGES


def _opening(report: Report, host: str, grids: ResultGrids) -> tuple[Item, ...]:
    """Give the start of a report, and then its other charts, which a file of text cannot hold."""
    parts: list[Prose | Table | Chart] = []
    room = OPENING_WEIGHT
    for part in report.parts[:CONTENT_BLOCKS]:
        text = part.markdown.lstrip() if isinstance(part, Prose) else ""
        parts.append(Prose(head(text, room)) if text else part)
        if (room := room - weight(text)) <= 0:
            break
    start = pack(shown_items(replace(report, parts=tuple(parts), citations=()), host, grids))[0]
    every_chart = items_of(Report(tuple(part for part in report.parts if isinstance(part, Chart))), host)
    return (*start, *(chart for chart in every_chart if chart not in start))


def overflow(report: Report) -> File | None:
    """Give the whole report as a file, if its layout holds only the opening."""
    return _text_file(as_markdown(report)) if _too_long(report) else None


def as_file(parts: Sequence[ReportPart]) -> File:
    """Give parts that Slack will not take in any form as a file."""
    return _text_file(classic.file_text(as_lines(item for part in parts for item in part.items)))


def _text_file(text: str) -> File:
    # Not .md, whose viewers would fetch the agent's images and run its HTML.
    return File("report.txt", "Report", f"{text}\n".encode())


def as_markdown(report: Report) -> str:
    """Write a report as the agent did, with its tables' exact values."""
    texts = []
    for part in report.parts:
        if isinstance(part, Table):
            texts.append(_pipe_table(part))
        else:
            texts.append(part.markdown if isinstance(part, Prose) else f"(Chart: {part.title or 'untitled'})")
    sources = (" ".join(filter(None, (f"[{c.label}]", c.title, c.url))) for c in report.citations)
    return "\n\n".join(filter(None, [*texts, "\n".join(sources)]))


def _pipe_table(table: Table) -> str:
    def row(values: Iterable[str | None]) -> str:
        texts = (cells.NULL if value is None else value for value in values)
        return "| " + " | ".join("<br>".join(text.replace("|", "\\|").splitlines()) for text in texts) + " |"

    names = [column.name for column in table.columns]
    lines = [row(names), row("---" for _ in names), *map(row, table.rows)] if names else []
    extent = tables.extent(table)
    return "\n\n".join(
        filter(None, (table.title and f"**{table.title}**", "\n".join(lines), extent and f"({extent})"))
    )


def ends_in_question(report: Report) -> bool:
    """Tell whether the report closes by asking something, perhaps with a list of choices after it."""
    last = report.parts[-1] if report.parts else None
    if not isinstance(last, Prose):
        return False
    before, tail = last.markdown[:-TAIL_CHARS], last.markdown[-TAIL_CHARS:]
    if not MAY_END_QUESTION.search(tail):
        return False
    open_fence = "```\n" * (before.count("```") % 2)
    for item in reversed(parse(open_fence + tail).items):
        if not isinstance(item, Line) or item.kind == "code":
            return False
        if (
            "".join(span.text for span in item.spans if not span.cite)
            .rstrip(" \n\"'”’)」")
            .endswith(QUESTION_MARKS)
        ):
            return True
        if item.kind != "item":
            return False
    return False
