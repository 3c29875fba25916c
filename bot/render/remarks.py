"""What the bot itself says of a report: above its footer, or in a reply."""

from bot.model import Frame, Remark
from bot.render.blocks import Message
from bot.render.document import Line, ReportPart, Span, bold
from bot.render.drawing import draw
from bot.render.footer import beside_warning


def lines_of(remark: Remark) -> tuple[Line, ...]:
    return (bold(remark.title), *(Line("item", (Span(item),)) for item in remark.items))


def as_reply(remark: Remark, frame: Frame, refused: frozenset[str]) -> Message:
    message = draw(ReportPart(lines_of(remark)), None, refused=refused)
    if remark.is_warning and message.blocks and "actions" not in refused:
        return Message(message.text, (*message.blocks, *beside_warning(frame)))
    return message
