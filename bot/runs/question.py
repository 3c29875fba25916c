"""What a run asks: its words, its conversation, and any approval that it answers."""

import uuid
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection

from bot.access.identity import Identity
from bot.model import Approval, Decision, Exchange, Question, Report
from bot.render.report import as_markdown
from bot.runs import approvals, context
from bot.runs.services import Bot
from bot.slack.errors import SlackError
from bot.store import conversations, runs, threads
from bot.store.conversations import Conversation
from bot.store.runs import Run
from bot.store.threads import Thread

Columns = dict[str, Any]


async def compose(bot: Bot, run: Run, identity: Identity) -> tuple[Question, Columns] | None:
    """Give the question, and the columns that will make it the same one after a restart.

    None means that the run answers an approval which is no longer open.
    """
    conversation_id, decides = run.conversation or _conversation_id(bot, run, identity), run.request.decides
    thread, conversation, earlier = await bot.database.read(_surroundings, run, conversation_id)
    paused = next((other for other in earlier if other.id == conversation.paused_run), None)
    if decides and (paused is None or paused.id != decides):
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
        }
    decision = None
    if paused and isinstance(paused.outcome, Approval):
        decision = Decision(paused.outcome, approved=bool(decides) and run.request.approved)
        bot.tasks.spawn(approvals.show_decision(bot, paused, approved=decision.approved), run=paused.id)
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
