"""A dialog that shows a report to someone whom its asker chose. No I/O."""

import json
from collections.abc import Iterator
from dataclasses import replace

from bot.model import Chart, Prose, Report, Table
from bot.render.blocks import Block, context, modal, mrkdwn, plain, section
from bot.render.document import Line, ReportPart, note
from bot.render.drawing import as_lines, draw
from bot.render.limits import PROSE_BYTES, SECTION_CHARS, VIEW_BLOCKS, VIEW_BYTES, head, pieces, weight
from bot.render.packing import divide, item_weight
from bot.render.report import items_of
from bot.render.shortcodes import with_emoji

MAX_BLOCKS, MAX_BYTES = VIEW_BLOCKS - 1, VIEW_BYTES * 9 // 10  # These leave room for the closing line.
BLOCK_WEIGHT = SECTION_CHARS - 200  # If Slack refuses rich text, each block still fits in a section.
TOO_LONG = "The rest of the answer is too long to show here."


def report_dialog(title: str, lead: str, question: str, report: Report, host: str) -> Block:
    """Show as much of a report as fits. A dialog takes no table blocks, so tables are set as text."""
    blocks = [
        context(plain(lead)),
        section(mrkdwn("*Question*")),
        *(section(plain(part)) for part in pieces(question, SECTION_CHARS)),
        section(mrkdwn("*Answer*")),
    ]
    opening = _opening(report)
    is_cut, used = opening != report, len(json.dumps(blocks))
    for block in _blocks(opening, host):
        used += len(json.dumps(block)) + 2
        if len(blocks) == MAX_BLOCKS or used > MAX_BYTES:
            is_cut = True
            break
        blocks.append(block)
    return modal(title, [*blocks, context(plain(TOO_LONG))] if is_cut else blocks)


def _opening(report: Report) -> Report:
    """Keep no more prose than can be parsed in the three seconds that a click has to open a dialog."""
    parts: list[Prose | Table | Chart] = []
    room = PROSE_BYTES
    for part in report.parts:
        if isinstance(part, Prose):
            if weight(part.markdown) > room:
                return replace(report, parts=(*parts, Prose(head(part.markdown, room))), citations=())
            room -= weight(part.markdown)
        parts.append(part)
    return report


def _blocks(report: Report, host: str) -> Iterator[Block]:
    items = (with_emoji(item) if isinstance(item, Line) else item for item in items_of(report, host))
    group: list[Line] = []
    used = 0
    for whole in as_lines([*items, *map(note, report.notes)]):
        for line in divide(whole, BLOCK_WEIGHT):
            if group and used + item_weight(line) > BLOCK_WEIGHT:
                yield from draw(ReportPart(tuple(group)), None).blocks
                group, used = [], 0
            group.append(line)
            used += item_weight(line)
    yield from draw(ReportPart(tuple(group)), None).blocks
