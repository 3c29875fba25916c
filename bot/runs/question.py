"""What a run asks: its words, its conversation, and any approval that it answers."""

import uuid
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection

from bot.access.identity import Identity
from bot.features.approvals import wait as approvals
from bot.model import Approval, Decision, Exchange, Question, Report
from bot.render.report import as_markdown
from bot.runs import context
from bot.runs.services import Bot
from bot.runs.workflows import JOBS
from bot.slack.errors import SlackError
from bot.store import conversations, runs, threads
from bot.store.conversations import Conversation
from bot.store.runs import Run
from bot.store.threads import Thread

Columns = dict[str, Any]
NEVER_SENT = "The approval before this question never reached the agent, so that call was not made."


async def compose(bot: Bot, run: Run, identity: Identity) -> tuple[Question, Columns] | None:
    """Give the question, and the columns that will make it the same one after a restart.

    None means that the run answers an approval which is no longer open.
    """
    decides = run.request.decides
    main = _conversation_id(bot, run, identity)
    thread, conversation, earlier, undecided = await bot.database.read(_surroundings, run, main)
    conversation_id = conversation.id
    if decides and conversation.paused_run != decides:
        return None
    if undecided:
        await bot.database.write(_decide, bot, run, undecided)
        bot.engine.wake(JOBS)
    paused = await bot.database.read(runs.get, conversation.paused_run) if conversation.paused_run else None
    if decides and (paused is None or paused.approved != run.request.approved):
        return None
    prompt, notes = run.prompt, tuple[str, ...]()
    if prompt is None:
        prompt, notes = await context.prompt_for(bot, run, thread, conversation, earlier)
    unsaved: Columns = {}
    if run.access is None:
        access = f"{await _name(bot, run.user)}’s access" if bot.sign_ins else "the bot’s shared access"
        unsaved = {
            "conversation": conversation_id,
            "prompt": prompt,
            "notes": run.notes + notes,
            "access": access,
            "terms": bot.access.terms(run.agent),
        }
    decision = None
    if paused and isinstance(paused.outcome, Approval):
        if decides or not paused.approved:
            decision = Decision(paused.outcome, approved=bool(paused.approved))
        elif bot.agents[run.agent].keeps_history and not _reached_agent(paused, earlier):
            # The agent is still paused, and takes no question until it is told not to make the call.
            decision = Decision(paused.outcome, approved=False)
            unsaved |= {"notes": (*unsaved["notes"], NEVER_SENT)} if unsaved else {}
    question = Question(
        key=run.key,
        text="" if decides else prompt,
        session=conversation_id,
        actor=_actor(paused if paused and decides else run),
        previous=conversation.handle,
        history=() if bot.agents[run.agent].keeps_history else _history(earlier, conversation_id),
        decision=decision,
    )
    return question, unsaved


def _surroundings(
    connection: Connection, run: Run, main: str
) -> tuple[Thread | None, Conversation, list[Run], list[int]]:
    """Give a run's thread and conversation, the runs before it, and its asker's open approvals."""
    if run.root == run.source and run.request.message_ts in (None, run.request.thread_ts):
        return None, Conversation(run.conversation or main), [], []  # It begins its thread.
    earlier = [other for other in runs.of_root(connection, run.root) if other.id != run.id]
    conversation = conversations.get(
        connection, run.conversation or _free_conversation(connection, run, main)
    )
    undecided = [other.id for other in runs.open_approvals(connection, run.root) if other.user == run.user]
    return threads.get(connection, run.request.place), conversation, earlier, undecided


def _free_conversation(connection: Connection, run: Run, main: str) -> str:
    """Give a person a conversation of their own while the thread's is paused for someone else's decision."""
    aside = str(uuid.uuid5(uuid.UUID(main), run.user))
    paused = runs.get(connection, conversations.get(connection, main).paused_run or 0)
    is_held = paused and paused.user != run.user and paused.approved is not False
    return aside if is_held or conversations.get(connection, aside).paused_run else main


def _decide(connection: Connection, bot: Bot, run: Run, undecided: list[int]) -> None:
    """A decision settles its own approval. A new question rejects all that its asker has open here."""
    for run_id in undecided:
        if run.request.decides in (None, run_id):
            approvals.decide(connection, bot, run_id, approved=run.request.approved)


def _reached_agent(paused: Run, earlier: list[Run]) -> bool:
    return any(other.request.decides == paused.id and other.handle and other.handle.turn for other in earlier)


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
