"""The messages that ask for approval."""

import re
from collections.abc import Iterator

from bot.model import Approval, Prose, Report
from bot.render.blocks import Message, actions, button, context, escape, plain
from bot.render.document import Line, Span, bold, counted
from bot.render.drawing import as_lines
from bot.render.limits import SECTION_CHARS, clip
from bot.render.packing import divide, item_weight
from bot.render.report import items_of
from bot.render.rich import rich_text

APPROVE = "approve"
REJECT = "reject"
# Small enough to step down to one section, or to plain text, with nothing cut.
MESSAGE_WEIGHT = SECTION_CHARS - 200
# These reorder or hide the text around them, so that what is approved would not be what was read.
INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


def approval(run_id: int, approval: Approval) -> tuple[Message, ...]:
    """Show every call in full. Deciding changes only the last message."""
    decided = approval.approved
    groups: list[list[Line]] = [[]]
    used = 0
    for line in (piece for whole in _request(approval) for piece in divide(whole, MESSAGE_WEIGHT - 300)):
        if groups[-1] and used + item_weight(line) > MESSAGE_WEIGHT:
            groups.append([])
            used = 0
        groups[-1].append(line)
        used += item_weight(line)

    status = {None: "Approval needed", True: "Approved", False: "Rejected"}
    names = escape(clip(", ".join(call.name for call in approval.calls), 300))
    messages = []
    for number, group in enumerate(groups, 1):
        label = [context(plain(f"Part {number} of {len(groups)}"))] if len(groups) > 1 else []
        messages.append(Message(f"{status[None]}: {names}", (*label, rich_text(group))))
    if decided is None:
        approve = button("Approve", APPROVE, run_id, style="primary")
        ending = actions(approve, button("Reject", REJECT, run_id, style="danger"))
    else:
        ending = context(plain(f"{'✓' if decided else '✗'} {status[decided]}"))
    return (*messages[:-1], Message(f"{status[decided]}: {names}", (*messages[-1].blocks, ending)))


def _request(approval: Approval) -> Iterator[Line]:
    yield from (line for line in as_lines(items_of(Report((Prose(approval.text),)), "")) if line.spans)
    tools = "a tool" if len(approval.calls) == 1 else counted(len(approval.calls), "tool")
    yield bold(f"The agent asks to use {tools}")
    for call in approval.calls:
        description = (Span(f" {call.description}"),) if call.description else ()
        yield Line("paragraph", (Span(_visible(call.name) or "unnamed", ("code",)), *description))
        yield Line("code", (Span(_visible(call.arguments) or "(no arguments)"),))


def _visible(text: str) -> str:
    return INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
