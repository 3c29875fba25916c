"""The second step: put the question to the agent, or find it there again, and follow it to its outcome."""

import asyncio
import time
from contextlib import aclosing, suppress
from dataclasses import replace

from sqlalchemy import Connection

from bot import metrics
from bot.access.identity import Identity
from bot.agents.base import Agent
from bot.model import Failure, Handle, Outcome, Step, StepState, Stopped
from bot.runs import progress, stop
from bot.runs.outcome import INTERNAL, conclude
from bot.runs.question import Columns, compose
from bot.runs.services import Bot, Live
from bot.store import audit, runs
from bot.store.runs import Run, State

SIGN_IN = Failure("sign_in", "You need to sign in to Databricks first.", sign_in=True)
STALE = Failure("stale_approval", "That request is no longer open, so nothing was approved.")
LAST_LOOK = 30  # After long downtime the answer may be waiting, so even an overdue run gets these seconds.


async def ask(bot: Bot, live: Live) -> None:
    if live.run.outcome or live.run.state != State.RUNNING:
        return
    progress.begin(bot, live)
    outcome: Outcome
    if live.run.agent not in bot.agents or live.run.place is None:
        outcome = INTERNAL
    elif identity := await bot.identities.of(live.run.user):
        agent = bot.agents[live.run.agent]
        outcome = await _follow(bot, live, agent, identity) or await _give_up(bot, live, agent, identity)
    else:
        outcome = SIGN_IN
    if isinstance(outcome, Failure) and outcome.sign_in and bot.sign_ins:
        outcome = replace(outcome, cause=SIGN_IN.cause)
    live.run = await conclude(bot, live.run, outcome)


async def _follow(bot: Bot, live: Live, agent: Agent, identity: Identity) -> Outcome | None:
    """Give the agent's outcome, or None if Stop or the deadline came first."""
    if not (composed := await compose(bot, live.run, identity)):
        return STALE
    (question, unsaved), handle, caller = composed, live.run.handle, identity.caller
    live.stop_by = live.stop_by or live.run.stop_by
    if live.stop_by and handle is None:
        return None
    allowed = bot.settings.run_deadline_minutes * 60
    seconds_left = max((live.run.started_at or 0) + allowed - time.time(), min(LAST_LOOK, allowed))
    updates = agent.attach(question, handle, caller) if handle else agent.start(question, caller)
    try:
        async with aclosing(updates), asyncio.timeout(seconds_left) as live.stopping:
            if live.stop_by:
                stop.interrupt(bot, live, live.stop_by)
            async for update in updates:
                if isinstance(update, Step):
                    progress.add_step(bot, live, update)
                    if update.kind == "query" and update.state is StepState.DONE:
                        bot.tasks.spawn(bot.evidence.fetch_early(live.run, update), run=live.run.id)
                elif isinstance(update, Handle):
                    await _keep(bot, live, update, identity, unsaved)
                else:
                    return update
        return INTERNAL
    except TimeoutError:
        return None
    finally:
        live.stopping = None


async def _give_up(bot: Bot, live: Live, agent: Agent, identity: Identity) -> Outcome:
    progress.refresh(bot, live)
    cancelled = await _cancel(bot, agent, live.run.handle, identity)
    if live.stop_by:
        return Stopped(live.stop_by, may_still_run=not cancelled)
    minutes = bot.settings.run_deadline_minutes
    fate = "I cancelled it" if cancelled else "I stopped waiting; the agent may still be working"
    message = f"There was no answer after {minutes:g} minutes, so {fate}. Try a narrower question."
    return Failure("deadline", message, retry=True)


async def _keep(bot: Bot, live: Live, handle: Handle, identity: Identity, unsaved: Columns) -> None:
    """Store a handle before the agent goes on, so that a restart finds the turn and does not ask again."""

    def store(connection: Connection) -> Run:
        run = runs.update(connection, live.run.id, handle=handle, **unsaved)
        if unsaved:
            decision = {} if run.request.decides is None else {"approved": run.request.approved}
            details = {
                "agent": run.agent,
                "identity": identity.name,
                "question": run.question,
                "private": run.private,
            }
            audit.record(connection, "ask", run.user, run.origin, run.id, **details, **decision)
        return run

    live.run = await bot.database.write(store)
    if unsaved:
        metrics.ADDED_DELAY.labels("question").observe(time.time() - live.run.created_at)
        unsaved.clear()
    if live.stop_by:
        stop.interrupt(bot, live, live.stop_by)
    await bot.replica.hold()


async def _cancel(bot: Bot, agent: Agent, handle: Handle | None, identity: Identity) -> bool:
    if handle is None:
        return True
    with suppress(TimeoutError):
        async with asyncio.timeout(bot.settings.timers.databricks_timeout):
            return await agent.cancel(handle, identity.caller)
    return False
