"""Ask this: what the bot offers, to its writer alone, for a text that may or may not be a question."""

from collections.abc import Sequence
from contextlib import suppress

from bot.inbox.feature import Offer
from bot.model import Request
from bot.render.blocks import Block, Message, button, notice
from bot.slack.client import Slack
from bot.slack.errors import SlackError

ASK_THIS = "ask_this"
ASK_TYPED = "ask_typed"
MAX_OFFERED_CHARS = 1_000  # A longer text is always asked. A button's value can hold this many.


def for_message(request: Request, ts: str | None = None) -> Block:
    return button("Ask this", ASK_THIS, f"{request.thread_ts}:{ts or request.message_ts}", style="primary")


def for_command(trigger_id: str, typed: str) -> Block:
    """A slash command leaves no message to read its few words from, so the button holds them."""
    return button("Ask this", ASK_TYPED, f"{trigger_id}:{typed}", style="primary")


def instead(found: Sequence[Offer], value: str, ask_this: Block) -> Message:
    """Show the features' buttons, and Ask this. `OfferedMessages` reads the value."""
    buttons = [button(offer.label, offer.action, value, style="primary") for offer in found]
    ask_this = {key: part for key, part in ask_this.items() if key != "style"}
    words = " ".join(offer.words for offer in found)
    return notice(f"{words} If it was a question to answer now, press Ask this.", *buttons, ask_this)


async def remove(slack: Slack, response_url: str | None) -> None:
    if response_url:
        with suppress(SlackError):  # The offer then stays on the screen, and does nothing more.
            await slack.respond(response_url, None)
