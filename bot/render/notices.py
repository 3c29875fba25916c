"""The short messages around an answer: the question repeated, a pointer to the DM, and a failure."""

from collections.abc import Sequence

from bot.model import Button, Failure
from bot.render.blocks import (
    Action,
    Block,
    Message,
    actions,
    button,
    context,
    escape,
    plain,
    section,
    shorten,
)
from bot.render.limits import SECTION_CHARS, clip

MAX_REASON = SECTION_CHARS - 200  # Leaves room for the run's id when the message is plain text.
MAX_SHOWN_QUESTION = 6_000  # Sources has the whole of a longer one.


def failure(run_id: int, failure: Failure, offers: Sequence[Button] = ()) -> Message:
    text = clip(failure.message, MAX_REASON)
    blocks = [section(plain(text)), context(plain(f"Run {run_id}"))]
    if offered := [*([Button("Retry", Action.RETRY)] if failure.retry else []), *offers]:
        blocks.append(actions(*(button(each.label, each.action, each.value(run_id)) for each in offered)))
    return Message(f"{escape(text)} (Run {run_id})", tuple(blocks))


def introduced(user: str, lead: str, text: str) -> Message:
    """Quote a question after a person's name and a few words, such as " asked"."""
    return _quoted([{"type": "user", "user_id": user}, _text(f"{lead}:")], text)


def private_question(text: str, origin: str | None, reason: str, label: str) -> Message:
    """Open a thread in the asker's DM."""
    lead = [_text(f"Your {label}" if label else "You asked")]
    if origin:
        lead += [_text(" in "), {"type": "channel", "channel_id": origin}]
    why = [_text(f"I am answering here because {reason}.", italic=True)] if reason else []
    return _quoted([*lead, _text(":")], text, why)


def answered_privately(user: str) -> Message:
    words = [_text("I am answering "), {"type": "user", "user_id": user}, _text(" in a direct message.")]
    return Message("I am answering in a direct message.", (_rich(_run("section", words)),))


def _quoted(lead: list[Block], text: str, after: list[Block] | None = None) -> Message:
    quote = _run("quote", [_text(shorten(text, MAX_SHOWN_QUESTION) or " ")])
    ending = [_run("section", after)] if after else []
    return Message(
        escape(shorten(text, 700)) or "A question", (_rich(_run("section", lead), quote, *ending),)
    )


def _text(text: str, **style: bool) -> Block:
    return {"type": "text", "text": text} | ({"style": style} if style else {})


def _run(kind: str, elements: list[Block]) -> Block:
    return {"type": f"rich_text_{kind}", "elements": elements}


def _rich(*elements: Block) -> Block:
    return {"type": "rich_text", "elements": list(elements)}
