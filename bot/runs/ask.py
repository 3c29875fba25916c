"""The second step: put the question to the agent, or find it there again, and follow it to its outcome."""

import asyncio
import time
import uuid
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from bot import metrics
from bot.access.identity import Identity
from bot.agents.base import Agent
from bot.model import Approval, Decision, Exchange, Failure, Handle, Outcome, Question, Report, Step, Stopped
from bot.render.report import as_markdown
from bot.runs import approvals, context, progress, stop
from bot.runs.outcome import INTERNAL, conclude
from bot.runs.services import Bot, Live
from bot.slack.errors import SlackError
from bot.store import audit, conversations, runs, threads
from bot.store.conversations import Conversation
from bot.store.runs import Run, State
from bot.store.threads import Thread

SIGN_IN = Failure("sign_in", "You need to sign in to Databricks first.", sign_in=True)
STALE = Failure("stale_approval", "That request is no longer open, so nothing was approved.")


async def ask(bot: Bot, live: Live) -> None:
    run = live.run
    if run.outcome or run.state != State.RUNNING:
        return
    progress.begin(bot, live)
    outcome: Outcome
    if run.agent not in bot.agents or run.place is None:
        outcome = INTERNAL
    elif (identity := await bot.identities.of(run.user)) is None:
        outcome = SIGN_IN
    else:
        outcome = await _answer(bot, live, bot.agents[run.agent], identity)
    if isinstance(outcome, Failure) and outcome.sign_in and bot.sign_ins:
        outcome = replace(outcome, cause=SIGN_IN.cause)
    live.run = await conclude(bot, live.run, outcome)


async def _answer(bot: Bot, live: Live, agent: Agent, identity: Identity) -> Outcome:
    run = live.run
    conversation_id = run.conversation or _conversation_id(bot, run, identity)
    thread, conversation, earlier = await bot.database.read(_surroundings, run, conversation_id)
    paused = next((other for other in earlier if other.id == conversation.paused_run), None)
    if run.request.decides is not None and (paused is None or paused.id != run.request.decides):
        return STALE
    unsaved: dict[str, Any] = {}
    if run.access is None:
        prompt, notes = run.prompt, tuple[str, ...]()
        if prompt is None:
            prompt, notes = await context.prompt_for(bot, run, thread, conversation, earlier)
        access = f"{await _name(bot, run.user)}’s access" if bot.sign_ins else "the bot’s shared access"
        unsaved = {
            "conversation": conversation_id,
            "prompt": prompt,
            "notes": run.notes + notes,
            "access": access,
        }
        run = replace(run, **unsaved)
    decision = None
    if paused and isinstance(paused.outcome, Approval):
        decision = Decision(paused.outcome, approved=run.request.decides is not None and run.request.approved)
        bot.tasks.spawn(approvals.show_decision(bot, paused, approved=decision.approved), run=paused.id)
    question = Question(
        key=run.key,
        text="" if run.request.decides is not None else run.prompt or "",
        session=conversation_id,
        actor=_actor(paused if paused and run.request.decides else run),
        previous=conversation.handle,
        history=() if agent.keeps_history else _history(earlier, conversation_id),
        decision=decision,
    )
    del earlier, paused  # Not worth holding through a long wait, two thousand times over.
    return await _follow(bot, live, agent, identity, question, unsaved)


async def _follow(
    bot: Bot, live: Live, agent: Agent, identity: Identity, question: Question, unsaved: dict[str, Any]
) -> Outcome:
    run, minutes = live.run, bot.settings.run_deadline_minutes
    stop_by = live.stop_by or run.stop_by
    if stop_by and run.handle is None:
        return Stopped(stop_by)
    # After long downtime the answer may be waiting, so even an overdue run gets a look at it.
    seconds_left = max((run.started_at or 0) + minutes * 60 - time.time(), min(30, minutes * 60))
    updates = (
        agent.attach(question, run.handle, identity.caller)
        if run.handle
        else agent.start(question, identity.caller)
    )
    try:
        async with aclosing(updates), asyncio.timeout(seconds_left) as live.stopping:
            if stop_by:
                stop.interrupt(bot, live, stop_by)
            async for update in updates:
                if isinstance(update, Step):
                    progress.add_step(bot, live, update)
                elif isinstance(update, Handle):
                    await _keep(bot, live, update, identity, unsaved)
                else:
                    return update
        return INTERNAL
    except TimeoutError:
        pass
    finally:
        live.stopping = None
    progress.refresh(bot, live)
    cancelled = await _cancel(bot, agent, live.run.handle, identity)
    if live.stop_by:
        return Stopped(live.stop_by, may_still_run=not cancelled)
    fate = "I cancelled it" if cancelled else "I stopped waiting; the agent may still be working"
    return Failure(
        "deadline",
        f"There was no answer after {minutes:g} minutes, so {fate}. Try a narrower question.",
        retry=True,
    )


async def _keep(bot: Bot, live: Live, handle: Handle, identity: Identity, unsaved: dict[str, Any]) -> None:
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


def _surroundings(
    connection: Connection, run: Run, conversation_id: str
) -> tuple[Thread | None, Conversation, list[Run]]:
    if run.root == run.source and run.request.message_ts in (None, run.request.thread_ts):
        return None, Conversation(conversation_id), []  # It begins its thread.
    earlier = [other for other in runs.of_root(connection, run.root) if other.id != run.id]
    return threads.get(connection, run.request.place), conversations.get(connection, conversation_id), earlier


def _conversation_id(bot: Bot, run: Run, identity: Identity) -> str:
    config = bot.settings.agents[run.agent]
    agent = (config.name, config.kind, config.id, config.app, config.url, config.endpoint, config.mode)
    private_to = (run.user, run.place.channel, run.place.thread_ts) if run.private and run.place else ()
    key = "|".join(map(str, (run.root, *agent, identity.key, *private_to)))
    return str(uuid.uuid5(uuid.NAMESPACE_URL, key))


def _actor(run: Run) -> str:
    """Name the asker for an agent's long-term memory, so that private talks stay out of channels."""
    return run.user if run.private and not run.moved else f"{run.user}-in-{run.origin}"


def _history(earlier: list[Run], conversation_id: str) -> tuple[Exchange, ...]:
    return tuple(
        Exchange(other.prompt or "", as_markdown(other.outcome))
        for other in reversed(earlier)
        if other.conversation == conversation_id and isinstance(other.outcome, Report)
    )


async def _name(bot: Bot, user: str) -> str:
    with suppress(SlackError):
        return (await bot.directory.person(user)).name
    return "the asker"
