"""The messages of an agent's pause for approval."""

from contextlib import suppress

from bot.model import Approval, Place
from bot.render import outcomes
from bot.runs.services import Bot
from bot.slack.errors import SlackError
from bot.store.runs import Run


def part_name(place: Place, number: int) -> str:
    return f"approval:{place.channel}:{number}"


async def show_decision(bot: Bot, paused: Run, *, approved: bool) -> None:
    """Replace the buttons with what was decided."""
    if paused.place and isinstance(paused.outcome, Approval):
        messages = outcomes.approval(paused.id, paused.outcome, decided=approved)
        with suppress(SlackError):
            await bot.outbox.edit(paused.id, part_name(paused.place, len(messages) - 1), messages[-1])
