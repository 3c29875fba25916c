"""Record how a run ended, and what that means for its conversation and its thread."""

from sqlalchemy import Connection

from bot.model import Approval, Failure, Outcome, Report, Run
from bot.render.report import ends_in_question
from bot.runs import state
from bot.runs.kinds import Registry
from bot.runs.state import Answered, Provenance, Stopping, Unanswered
from bot.store import conversations, threads, waits

INTERNAL = Failure(
    "internal",
    "Sorry, something went wrong on my side. Try again. If it keeps happening, tell an admin.",
    retry=True,
    for_operator="The bot met an error of its own. The log lines with this run's id show where.",
)


def conclude(
    connection: Connection,
    registry: Registry,
    run: Unanswered,
    outcome: Outcome,
    provenance: Provenance | None = None,
) -> Answered:
    wait = registry.wait_for(outcome)
    if wait and isinstance(now := state.lock(connection, run.id), Stopping):
        outcome, wait = now.outcome, None  # A run that was stopped asks nothing more of anyone.
    answered = state.answer(connection, run, outcome, provenance)
    if wait:
        waits.add(connection, answered, wait.name)
    if answered.place:
        mark_answered(connection, answered)
    if answered.conversation and answered.handle:
        was_heard = isinstance(outcome, Report | Approval) and answered.request.message_ts
        seen = {"seen_ts": answered.request.message_ts} if was_heard else {}
        conversations.update(connection, answered.conversation, handle=answered.handle, **seen)
    return answered


def mark_answered(connection: Connection, run: Run) -> None:
    """Let replies in the run's threads follow on from it."""
    awaits_reply = isinstance(run.outcome, Report) and ends_in_question(run.outcome)
    for place in {run.place, run.request.place}:
        if place and place.thread_ts:
            threads.update(connection, place, last_answer=run.id, awaits_reply=awaits_reply, speakers=())


def cause_of(outcome: Outcome) -> str:
    """Give the word for an outcome in logs, metrics and the audit record."""
    return outcome.cause if isinstance(outcome, Failure) else outcome.type
