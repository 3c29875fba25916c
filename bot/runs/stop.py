"""Stop a run, wherever it is."""

import asyncio

import sqlalchemy as sa

from bot.features.approvals import wait as approvals
from bot.model import Stopped
from bot.runs.services import Bot, Live
from bot.runs.workflows import JOBS
from bot.store import runs
from bot.store.runs import State


async def stop(bot: Bot, run_id: int, by: str) -> bool:
    """Flag a run, for whichever replica has it. False if it has already ended."""
    run = await bot.database.write(runs.update_if, run_id, runs.c.cause.is_(None), stop_by=by)
    if run is None:
        return False
    if live := bot.live.get(run_id):
        interrupt(bot, live, by)
    elif run.state == State.QUEUED:
        await bot.engine.start_job("withdraw", run_id, run_id, by)
    return True


async def close(bot: Bot, root: str, user: str, *, only: int | None = None) -> bool:
    """End all that a person has alive in a thread: questions, approvals and waits for a sign-in.

    Tell whether there was anything to end.
    """
    theirs = (runs.c.root == root, runs.c.user == user, runs.c.id == only if only else sa.true())
    running = await bot.database.read(runs.where, *theirs, runs.c.cause.is_(None))
    stopped = [await stop(bot, run.id, user) for run in running]

    def close_waiting(connection: sa.Connection) -> bool:
        rejected = runs.where(connection, *theirs, runs.c.cause == "approval", runs.c.approved.is_(None))
        for run in rejected:
            approvals.decide(connection, bot, run.id, approved=False)
        signed_out = runs.where(connection, *theirs, runs.c.cause == "sign_in")
        for run in signed_out:
            runs.update_if(connection, run.id, runs.c.cause == "sign_in", **runs.ending(Stopped(user)))
        return bool(rejected or signed_out)

    closed = await bot.database.write(close_waiting)
    bot.engine.wake(JOBS)
    return closed or any(stopped)


def interrupt(bot: Bot, live: Live, by: str) -> None:
    """End the wait for the agent: at once, or soon if the ids that cancelling needs are still to come."""
    live.stop_by = live.stop_by or by
    if live.stopping and not live.stopping.expired():
        handle = live.run.handle
        grace = bot.settings.timers.stop_grace if handle and not handle.turn else 0
        when = asyncio.get_running_loop().time() + grace
        live.stopping.reschedule(min(when, live.stopping.when() or when))


async def notice_requests(bot: Bot) -> None:
    """Honour the Stop clicks that reached other replicas."""
    if bot.live:
        for run_id, by in (await bot.database.read(runs.stop_requests)).items():
            if live := bot.live.get(run_id):
                interrupt(bot, live, by)
