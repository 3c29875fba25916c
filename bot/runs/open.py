"""The first step: check the asker, choose the thread, and show that work has begun."""

import sqlalchemy as sa

from bot.features.approvals import views as outcomes
from bot.features.sharing import kind as sharing
from bot.model import Failure, Stopped, is_dm
from bot.runs import audience, placement, progress
from bot.runs import finish as settle
from bot.runs.outcome import conclude
from bot.runs.services import Bot, Live
from bot.slack.errors import PlaceGone
from bot.store import audit, runs, threads
from bot.store.runs import Run, State

NOWHERE = Failure(
    "nowhere_to_answer",
    "Slack does not let me post the answer, so I did not take the question. If it was meant for your direct "
    "messages, ask a workspace admin to turn on the Messages tab in my app's settings.",
)


async def admit(bot: Bot, live: Live) -> None:
    if live.run.state != State.RUNNING:
        return
    if live.run.request.shares is not None:
        live.run = await sharing.place(bot, live.run)
        return
    if live.run.opener == "job" and not live.run.place:
        live.run = await bot.wait_for(live.run.id, lambda run: run.place or run.outcome or run.opened)
    live.run = await _vet_and_place(bot, live.run)
    if live.run.place and not live.run.outcome:
        progress.begin(bot, live)


async def announce(bot: Bot, run_id: int) -> None:
    """Tell the asker that a run waits for its turn."""
    try:
        run = await _after_earlier_runs(bot, run_id)
        run = await _vet_and_place(bot, run)
        if run.outcome:
            await settle.early(bot, run.id, run.outcome)
        else:
            await progress.announce(bot, run)
    finally:
        await bot.database.write(runs.update, run_id, opened=True)


async def _after_earlier_runs(bot: Bot, run_id: int) -> Run:
    """Wait until the root's earlier runs have their threads, as this one may have to join them."""
    run = await bot.wait_for(run_id, lambda _: True)
    for other in await bot.database.read(runs.unfinished_of_root, run.root):
        if other.id < run.id and not (other.place or other.outcome):
            await bot.wait_for(other.id, lambda other: other.place or other.outcome)
    return run


async def _vet_and_place(bot: Bot, run: Run) -> Run:
    if run.outcome:
        return run
    if not is_dm(run.request.channel):  # Begun first, so that it overlaps the look-up of the asker.
        bot.directory.recheck_channel(run.request.channel)
    if refusal := await audience.refusal(bot, run):
        await bot.database.write(_turn_away, run, refusal)
        return await conclude(bot, run, refusal)
    try:
        return await (placement.review if run.place else placement.place)(bot, run)
    except PlaceGone as error:
        if error.code in progress.THREAD_DELETED:
            return await conclude(bot, run, Stopped())
    if run.place is None:
        return await conclude(bot, run, NOWHERE)
    # Its thread is no longer fit even for a failure.
    await placement.tell_asker(bot, run, outcomes.failure(run.id, NOWHERE))
    return await conclude(bot, run, Stopped())


def _turn_away(connection: sa.Connection, run: Run, refusal: Failure) -> None:
    """Give a refused person no say in the thread's agent, and stop taking their replies as questions."""
    runs.update(connection, run.id, counted=False)
    audit.record(connection, "refused", run.user, run.origin, run.id, agent=run.agent, cause=refusal.cause)
    if not any(other.place and other.user == run.user for other in runs.of_root(connection, run.root)):
        threads.remove_asker(connection, run.root, run.user)
    if run.root == run.source:
        threads.update(connection, run.request.place, agent=None)
