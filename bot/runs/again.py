"""New runs that follow from an earlier one: Retry, a decision, a sign-in, a share. Each can happen once."""

import asyncio
import hashlib
import time
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from bot.features.sharing import kind as sharing
from bot.model import Place, Report
from bot.render.blocks import escape
from bot.runs import stop
from bot.runs.services import Bot
from bot.runs.submit import submit
from bot.store import runs
from bot.store.runs import Request, Run, State


class AlreadyApproved(Exception):
    """To ask the question again could have the approved call made twice."""


async def retry(bot: Bot, run: Run) -> bool:
    if run.request.shares is not None:
        return await _share_again(bot, run, run.request.shares)
    # A decision belongs to the conversation that paused, wherever its answer has gone since.
    same: dict[str, Any] = _same_turn(run) if run.request.decides else {}
    return await submit(bot, f"{run.id}:retry", _in_its_thread(run), **same) is not None


async def ask_edited(bot: Bot, run: Run) -> bool:
    if run.edited_text is None:
        return False
    request = replace(_in_its_thread(run), echo=True)
    return await submit(bot, f"{run.id}:edited:{_digest(request.text)}", request) is not None


async def as_follow_up(bot: Bot, run: Run) -> bool:
    """Ask a new DM again in the thread of the answer before it."""
    earlier = await bot.database.read(runs.get, run.follows or 0)
    if not earlier or not (thread := earlier.place):
        return False
    await stop.close(bot, run.root, run.user)
    if await bot.database.read(runs.where, runs.c.root == run.root, runs.c.approved):
        raise AlreadyApproved
    request = replace(
        run.request,
        text=run.edited_text or run.request.text,
        channel=thread.channel,
        thread_ts=thread.thread_ts,
        message_ts=None,
        echo=True,
    )
    return await submit(bot, f"{run.id}:follow-up", request) is not None


async def ask_suggestion(bot: Bot, run: Run, user: str, index: int) -> bool:
    if not (run.place and isinstance(run.outcome, Report) and index < len(run.outcome.suggestions)):
        return False
    text = escape(run.outcome.suggestions[index])
    request = Request(user, text, run.place.channel, run.place.thread_ts, agent=run.agent, echo=True)
    return await submit(bot, f"{run.id}:suggestion:{index}:{user}", request) is not None


async def decide(bot: Bot, run: Run, *, approved: bool) -> bool:
    """Answer an approval, if it is the conversation's open one."""
    if not run.awaits_decision:
        return False
    request = replace(_in_its_thread(run), decides=run.id, approved=approved)
    return await submit(bot, f"{run.id}:decision", request, limited=False, **_same_turn(run)) is not None


def awaiting_sign_in(connection: Connection, bot: Bot, user: str) -> list[Run]:
    """Find the questions that a sign-in would run. Whoever asked one long ago no longer expects it."""
    since = time.time() - bot.settings.timers.sign_in_wait
    waiting = runs.ended_with(connection, user, "sign_in")
    return [run for run in waiting if run.request.schedule_id or (run.answered_at or 0) > since]


async def after_sign_in(bot: Bot, user: str) -> None:
    """Run the questions that waited for a sign-in."""
    # Read first: a run that looked for the sign-in a moment too early is in one list or the other.
    running = await bot.database.read(runs.where, runs.c.user == user, runs.c.state == State.RUNNING)
    await _resume(bot, await bot.database.read(awaiting_sign_in, bot, user))
    await asyncio.gather(*(_resume_if_too_early(bot, run.id) for run in running if not run.outcome))


async def _resume_if_too_early(bot: Bot, run_id: int) -> None:
    run = await bot.wait_for(run_id, lambda run: run.outcome)
    if run.cause == "sign_in":
        await _resume(bot, [run])


async def _resume(bot: Bot, waiting: list[Run]) -> None:
    # A schedule that came due many times meanwhile runs once.
    latest = {run.request.schedule_id or -run.id: run for run in reversed(waiting)}
    for run in sorted(latest.values(), key=lambda run: run.id):
        same = _same_turn(run) if run.request.decides else {}
        if run.handle and run.handle.turn:  # The agent has the question already, so it is not asked again.
            same = _same_turn(run) | {"handle": run.handle, "key": run.key, "access": run.access}
            same |= {"edited_text": run.edited_text, "terms": run.terms}
        await submit(bot, f"{run.id}:signed-in", _in_its_thread(run), limited=False, **same)

    def close(connection: Connection) -> None:
        for run in waiting:
            runs.update(connection, run.id, cause="signed_in")

    await bot.database.write(close)


async def share(bot: Bot, source: str, run: Run, target: Place, *, with_evidence: bool) -> None:
    if not isinstance(run.outcome, Report):
        return
    request = Request(
        run.user,
        "",
        target.channel,
        target.thread_ts,
        agent=run.agent,
        shares=run.id,
        shared_by=(await bot.directory.person(run.user)).name,
        with_evidence=with_evidence,
    )
    shown = await asyncio.to_thread(sharing.shown, run.outcome, with_evidence=with_evidence)
    copy: dict[str, Any] = runs.ending(shown) | {"answered_at": run.answered_at}
    # The prompt can quote private answers, so the copy gets the question alone.
    copy |= {"question": run.question, "prompt": run.question, "access": run.access, "terms": run.terms}
    await submit(bot, source, request, limited=False, **copy)


async def _share_again(bot: Bot, copy: Run, original_id: int) -> bool:
    original, request = await bot.database.read(runs.get, original_id), copy.request
    if not original or not await bot.access.may_read(copy.user, original):
        return False
    target = copy.place or request.place
    await share(bot, f"{copy.id}:retry", original, target, with_evidence=request.with_evidence)
    return True


def _in_its_thread(run: Run) -> Request:
    """Give a run's request in its latest wording, as if it were made where the run was answered."""
    text = run.edited_text or run.request.text
    request = replace(run.request, text=text, agent=run.agent, response_url=None, has_files=False)
    if run.place is None:
        return request
    message_ts = request.message_ts if run.place == request.place else None
    return replace(
        request, channel=run.place.channel, thread_ts=run.place.thread_ts, message_ts=message_ts, echo=False
    )


def _same_turn(run: Run) -> dict[str, Any]:
    return {"conversation": run.conversation, "prompt": run.prompt, "question": run.question}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
