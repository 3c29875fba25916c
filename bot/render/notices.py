"""The short messages around an answer: the question repeated, pointers, and the sign-in link."""

from bot.render.blocks import Action, Block, Message, button, escape, notice, shorten

MAX_SHOWN_QUESTION = 6_000  # Sources has the whole of a longer one.


def question(user: str, text: str, *, scheduled: bool) -> Message:
    """Post a question that was not typed as a message."""
    lead = "’s scheduled question" if scheduled else " asked"
    return _quoted([{"type": "user", "user_id": user}, _text(f"{lead}:")], text)


def shared(user: str, text: str) -> Message:
    """Open a thread for a shared report."""
    return _quoted([{"type": "user", "user_id": user}, _text(" shared the answer to:")], text)


def private_question(text: str, origin: str | None, reason: str, *, scheduled: bool) -> Message:
    """Open a thread in the asker's DM."""
    lead = [_text("Your scheduled question" if scheduled else "You asked")]
    if origin:
        lead += [_text(" in "), {"type": "channel", "channel_id": origin}]
    why = [_text(f"I am answering here because {reason}.", italic=True)] if reason else []
    return _quoted([*lead, _text(":")], text, why)


def answered_privately(user: str) -> Message:
    words = [_text("I am answering "), {"type": "user", "user_id": user}, _text(" in a direct message.")]
    return Message("I am answering in a direct message.", (_rich(_run("section", words)),))


def sign_in(url: str, minutes: float, lead: str) -> Message:
    words = f"{lead} The link works once, for {minutes:.0f} minutes, and only for you."
    message = notice(words, button("Sign in to Databricks", Action.LINK, "sign_in", style="primary", url=url))
    return Message(f"{message.text} <{escape(url)}|Sign in to Databricks>", message.blocks)


def _quoted(lead: list[Block], text: str, after: list[Block] | None = None) -> Message:
    quote = _run("quote", [_text(shorten(text, MAX_SHOWN_QUESTION) or " ")])
    closing = [_run("section", after)] if after else []
    return Message(
        escape(shorten(text, 700)) or "A question", (_rich(_run("section", lead), quote, *closing),)
    )


def _text(text: str, **style: bool) -> Block:
    return {"type": "text", "text": text} | ({"style": style} if style else {})


def _run(kind: str, elements: list[Block]) -> Block:
    return {"type": f"rich_text_{kind}", "elements": elements}


def _rich(*elements: Block) -> Block:
    return {"type": "rich_text", "elements": list(elements)}
