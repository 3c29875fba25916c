"""The only way in: store a question and queue its workflow, in one transaction."""

import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import structlog
from sqlalchemy import Connection

from bot.model import MAX_QUESTION_CHARS, Failure, is_dm
from bot.runs import finish as settle
from bot.runs.services import Bot
from bot.runs.workflows import JOBS, RUNS
from bot.slack.text import decode
from bot.store import runs, threads
from bot.store.runs import Load, Request, Run, State

MAX_UNFINISHED = 5

log = structlog.get_logger()


class _Overtaken(Exception):
    """Another replica has just begun the same thread, so this run has to join its root."""


def source_of(channel: str, ts: str) -> str:
    """Name a message. One mention arrives as two events, so an event's id would not do."""
    return f"{channel}:{ts}"


async def submit(
    bot: Bot,
    source: str,
    request: Request,
    *,
    limited: bool = True,
    also: Callable[[Connection, Run], object] | None = None,
    **inherited: Any,
) -> Run | None:
    """Start a run, unless its source already has one. `also` runs in the same transaction."""

    def store(connection: Connection) -> Run | None:
        thread = threads.get(connection, request.place) if request.thread_ts else None
        root = thread.root if thread else source
        load = runs.load(connection, request.user, root)
        refusal = _refusal(bot, request, load) if limited else None
        is_share = request.shares is not None
        values: dict[str, Any] = {"state": State.QUEUED, "counted": limited, "request": request}
        if refusal:
            kept = replace(request, text=request.text[: MAX_QUESTION_CHARS * 2])
            values = {
                "state": State.SETTLING,
                "settler": bot.replica.id,
                "request": kept,
                **runs.ending(refusal),
            }
        elif not is_share and (load.of_root or load.total >= bot.settings.max_runs * len(bot.replica.alive)):
            values["opener"] = "job"
        run = runs.add(
            connection,
            source=source,
            user=request.user,
            root=root,
            origin=thread.origin if thread else request.channel,
            agent=request.agent
            or (thread and thread.agent)
            or default_agent(bot, request.user, request.channel),
            created_at=time.time(),
            **({"key": str(uuid.uuid4())} | values | inherited),
        )
        if run is None or refusal:
            return run
        if request.thread_ts and not thread:
            where = {
                "origin": request.channel,
                "origin_ts": request.thread_ts,
                "private": is_dm(request.channel),
            }
            if not threads.add(connection, request.place, root=root, agent=run.agent, **where):
                raise _Overtaken
        threads.add_asker(connection, root, request.user)
        bot.engine.add_run(connection, run.id, None if is_share else root)
        if run.opener:  # A queued workflow runs no code, so something else has to say that it waits.
            bot.engine.add_job(connection, "announce", run.id, run.id)
        if also:
            also(connection, run)
        return run

    try:
        run = await bot.database.write(store)
    except _Overtaken:
        run = await bot.database.write(store)
    if run is None:
        return None
    if run.state == State.SETTLING:
        settle.in_background(bot, run)
    else:
        bot.engine.wake(*([RUNS, JOBS] if run.opener or request.shares else [RUNS]))
    log.debug("submitted", run=run.id, user=run.user, channel=request.channel)
    return run


def default_agent(bot: Bot, user: str, channel: str) -> str:
    chosen = bot.controls.agent(user if is_dm(channel) else channel)
    return chosen if chosen in bot.settings.agents else bot.settings.default_agent


def _refusal(bot: Bot, request: Request, load: Load) -> Failure | None:
    settings = bot.settings
    if (length := len(decode(request.text))) > MAX_QUESTION_CHARS:
        return Failure(
            "too_long",
            f"That question has {length:,} characters, and I take at most {MAX_QUESTION_CHARS:,}. "
            "Shorten it and ask again.",
        )
    if load.today >= settings.daily_limit:
        return Failure(
            "daily_limit",
            f"You have reached your daily limit of {settings.daily_limit:,} questions. "
            "It counts the last 24 hours, so you can ask again as earlier questions age out.",
        )
    if load.of_user >= MAX_UNFINISHED:
        return Failure(
            "too_many_unfinished",
            f"You already have {MAX_UNFINISHED} unfinished questions, so I did not take this one. "
            "Wait for an answer, or stop one, and try again.",
            retry=True,
        )
    if load.total >= settings.max_backlog:
        return Failure(
            "backlog",
            f"I have a backlog of {load.total:,} questions, so I did not take this one. "
            "Try again in a few minutes.",
            retry=True,
        )
    return None
