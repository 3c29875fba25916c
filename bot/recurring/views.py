"""The words and buttons for something that recurs, in a confirmation and on the Home tab."""

from bot.recurring.cadence import Cadence
from bot.render.blocks import Block, button, escape, plain


def describe(cadence: Cadence, channel: str, *, private: bool) -> str:
    """Say when and where, as mrkdwn."""
    return f"{escape(cadence.label)}, to {'your direct messages' if private else f'<#{channel}>'}"


def detour(why: str | None) -> list[Block]:
    """Give the text, if any, that says why a channel's answers go to the DM."""
    return [plain(f"As things stand, its answers go to your direct messages, because {why}.")] if why else []


def delete_button(action: str, value: int, noun: str, summary: str) -> Block:
    """Draw a Delete that asks first."""
    confirm = {
        "title": plain(f"Delete this {noun}?"),
        "text": plain(summary, 300),
        "confirm": plain("Delete"),
        "deny": plain("Keep"),
        "style": "danger",
    }
    return button("Delete", action, value, style="danger") | {"confirm": confirm}
