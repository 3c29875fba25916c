"""Record how a run ended, and what that means for its conversation and its thread."""

from typing import Any

from sqlalchemy import Connection

from bot.model import Approval, Failure, Outcome, Place, Report, Stopped
from bot.render.report import ends_in_question
from bot.runs.services import Bot
from bot.store import conversations, runs, threads
from bot.store.runs import Run

INTERNAL = Failure(
    "internal",
    "Something went wrong inside the bot. Try again; "
    "if it keeps happening, give the run id to whoever runs it.",
    retry=True,
)


async def conclude(bot: Bot, run: Run, outcome: Outcome) -> Run:
    """Give a run its outcome, unless it has one."""
    return await bot.database.write(_conclude, run.id, outcome)


def mark_answered(connection: Connection, run: Run) -> None:
    """Let replies in the run's threads follow on from it."""
    awaits_reply = isinstance(run.outcome, Report) and ends_in_question(run.outcome)
    places: set[Place | None] = {run.place, run.request.place}
    for place in places:
        if place and place.thread_ts:
            threads.update(connection, place, last_answer=run.id, awaits_reply=awaits_reply, speakers=())


def _conclude(connection: Connection, run_id: int, outcome: Outcome) -> Run:
    run = runs.update_if(connection, run_id, runs.c.cause.is_(None), **runs.ending(outcome))
    if run is None:
        return runs.update(connection, run_id, id=run_id)
    if run.stop_by and isinstance(outcome, Approval):  # It was stopped just as the agent paused.
        run = runs.update(connection, run_id, approved=False)
    elif run.stop_by and run.cause == "sign_in":
        run = runs.update(connection, run_id, **runs.ending(Stopped(run.stop_by)))
    if run.place:
        mark_answered(connection, run)
    if run.conversation:
        _advance_conversation(connection, run, run.conversation)
    return run


def _advance_conversation(connection: Connection, run: Run, conversation_id: str) -> None:
    if run.handle is None:
        return  # It never reached the agent, so the last turn and any open approval stand.
    changes: dict[str, Any] = {"handle": run.handle}
    if isinstance(run.outcome, Report | Approval) and run.request.message_ts:
        changes["seen_ts"] = run.request.message_ts
    # The agent may still be paused after a decision that failed, so Retry can send the same one again.
    if run.request.decides is None or not isinstance(run.outcome, Failure):
        changes["paused_run"] = run.id if isinstance(run.outcome, Approval) else None
    conversations.update(connection, conversation_id, **changes)
