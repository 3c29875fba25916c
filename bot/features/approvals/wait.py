"""An agent's pause for approval. It belongs to its asker, is decided once, and stays as it was decided."""

from contextlib import suppress

from sqlalchemy import Connection

from bot.features.approvals import views as outcomes
from bot.model import Approval, Place
from bot.runs.services import Bot
from bot.slack.errors import SlackError
from bot.store import runs


def part_name(place: Place, number: int) -> str:
    return f"approval:{place.channel}:{number}"


def decide(connection: Connection, bot: Bot, run_id: int, *, approved: bool) -> bool:
    """Record a decision unless there is one, and queue the edit that shows it."""
    if decided := runs.decide(connection, run_id, approved=approved):
        bot.engine.add_job(connection, "show_decision", run_id, run_id)
    return decided is not None


async def show_decision(bot: Bot, run_id: int) -> None:
    """Replace the buttons with what was decided."""
    paused = await bot.wait_for(run_id, lambda run: run.state not in runs.UNFINISHED)
    if paused.place and isinstance(paused.outcome, Approval):
        messages = outcomes.approval(paused.id, paused.outcome, decided=paused.approved)
        with suppress(SlackError):
            await bot.outbox.edit(paused.id, part_name(paused.place, len(messages) - 1), messages[-1])
