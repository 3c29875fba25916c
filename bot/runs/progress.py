"""A run's one progress message, from its first line to its last. The report never waits for any of this."""

import time
from contextlib import suppress
from functools import partial

from bot.locks import Locks
from bot.model import Step
from bot.render import progress as render
from bot.render.blocks import Message
from bot.runs import audience, stop
from bot.runs.services import Bot, Live
from bot.slack.errors import PlaceGone, SlackError
from bot.store import runs
from bot.store.runs import Run

MOVED = "The answer goes to the asker in a direct message."
THREAD_DELETED = ("thread_not_found", "invalid_thread_ts")

_checking = Locks()


async def announce(bot: Bot, run: Run) -> None:
    behind_another = any(
        other.id < run.id for other in await bot.database.read(runs.unfinished_of_root, run.root)
    )
    title = (
        "Waiting for the previous question in this thread"
        if behind_another
        else "Waiting for a free slot: I am busy"
    )
    await _open(bot, Live(run), title)
    bot.outbox.progress.drop(run.id)  # Whichever replica gets the run takes the message up from its row.


def begin(bot: Bot, live: Live) -> None:
    """Post the message, or take up the one that was posted before."""

    async def take_up() -> None:
        if live.run.opener == "job" and not live.run.opened:
            await bot.wait_for(live.run.id, lambda run: run.opened)
        await _open(bot, live)
        if live.run.opener == "job" and not live.run.outcome:
            refresh(bot, live)

    if live.opening is None:
        live.opening = bot.tasks.spawn(take_up(), run=live.run.id)
        bot.tasks.spawn(show_status(bot, live), run=live.run.id)


async def show_status(bot: Bot, live: Live) -> None:
    """Show Slack's own spinner and Stop button on the thread."""
    live.status_at = time.monotonic()
    if (run := live.run).place and not run.outcome:
        await bot.outbox.status(run.place, "processing", title=run.question or "", user=run.user)


def add_step(bot: Bot, live: Live, step: Step) -> None:
    live.steps[step.id] = step
    refresh(bot, live)


def refresh(bot: Bot, live: Live) -> None:
    if live.run.private:
        bot.outbox.progress.update(live.run.id, partial(_draw, live, None, tuple(live.steps.values())))
    else:
        bot.tasks.spawn(_refresh_if_fit(bot, live), run=live.run.id)


async def settle(bot: Bot, run: Run, queries: int) -> None:
    if run.place is None or (outcome := run.outcome) is None:
        return
    if run.opener == "job" and not run.opened:
        await bot.wait_for(run.id, lambda run: run.opened)

    def draw(refused: frozenset[str]) -> Message:
        return render.settled(
            outcome,
            queries=queries,
            seconds=(run.answered_at or 0) - (run.started_at or run.created_at),
            run_id=run.id,
            note=MOVED if run.moved else "",
            offer_follow_up=run.follows is not None,
            refused=refused,
        )

    with suppress(SlackError):
        await bot.outbox.progress.settle(run.id, draw)


async def _open(bot: Bot, live: Live, title: str | None = None) -> None:
    if live.run.place is None or live.run.moved:
        return
    try:
        await bot.outbox.progress.open(live.run.id, live.run.place, partial(_draw, live, title, ()))
    except PlaceGone as error:
        if error.code in THREAD_DELETED:
            await stop.stop(bot, live.run.id, live.run.user)


async def _refresh_if_fit(bot: Bot, live: Live) -> None:
    """Show the new steps only if the channel may still see them: titles and row counts are data too."""
    async with _checking(live.run.id):
        steps = tuple(live.steps.values())  # A step that comes during the check waits for the next.
        try:
            await audience.check(bot, live.run)
        except audience.Exposed:
            live.hidden = True
        if not live.run.outcome:
            bot.outbox.progress.update(live.run.id, partial(_draw, live, None, steps))


def _draw(live: Live, title: str | None, steps: tuple[Step, ...], refused: frozenset[str]) -> Message:
    hidden = live.hidden or live.run.moved  # The message stays in the channel that the run has left.
    return render.working(
        live.run.id,
        () if hidden else steps,
        title="Stopping" if live.stop_by else title,
        note=MOVED if hidden else " ".join(live.run.notes),
        offer_follow_up=live.run.follows is not None,
        refused=refused,
    )
