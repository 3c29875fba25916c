"""Ask this: what the bot offers, to its writer alone, for a text that may or may not be a question."""

from contextlib import suppress

from bot.model import Request
from bot.render.blocks import Block, button
from bot.slack.client import Slack
from bot.slack.errors import SlackError

ASK_THIS = "ask_this"
ASK_TYPED = "ask_typed"


def for_message(request: Request, ts: str | None = None) -> Block:
    return button("Ask this", ASK_THIS, f"{request.thread_ts}:{ts or request.message_ts}", style="primary")


def for_command(trigger_id: str, typed: str) -> Block:
    """A slash command leaves no message to read its few words from, so the button holds them."""
    return button("Ask this", ASK_TYPED, f"{trigger_id}:{typed}", style="primary")


async def remove(slack: Slack, response_url: str | None) -> None:
    if response_url:
        with suppress(SlackError):  # The offer then stays on the screen, and does nothing more.
            await slack.respond(response_url, None)
