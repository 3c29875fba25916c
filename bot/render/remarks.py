"""What the bot itself says of a report: above its footer, or in a reply."""

from bot.model import Remark
from bot.render.blocks import Message
from bot.render.document import Line, ReportPart, Span, bold
from bot.render.drawing import draw


def lines_of(remark: Remark) -> tuple[Line, ...]:
    return (bold(remark.title), *(Line("item", (Span(item),)) for item in remark.items))


def as_reply(remark: Remark, refused: frozenset[str]) -> Message:
    return draw(ReportPart(lines_of(remark)), None, refused=refused)
