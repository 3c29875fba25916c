"""Privacy that is asked for after the question: by an edit, or by a reply."""

from dataclasses import replace

from sqlalchemy import Connection

from bot.access import rules
from bot.model import Stopped
from bot.render.blocks import notice
from bot.runs import placement
from bot.runs.services import Bot
from bot.runs.workflows import JOBS
from bot.store import posts, runs
from bot.store.runs import Run, State

TOO_LATE = (
    "You asked for a private answer after I had posted {what} in the channel, "
    "so the people there can read it. Your follow-ups in that thread come here."
)


async def make_private(bot: Bot, run: Run) -> None:
    """Keep out of the channel whatever is not yet posted, of this run and of its asker's later ones."""

    def store(connection: Connection) -> None:
        later = (runs.c.root == run.root, runs.c.user == run.user, runs.c.id >= run.id)
        for other in runs.where(connection, *later):
            request = runs.update(connection, other.id, id=other.id).request
            if request.shares is None and not request.private:
                runs.update(connection, other.id, request=replace(request, private=True))
                bot.engine.add_job(connection, "tell_if_too_late", other.id, other.id)

    await bot.database.write(store)
    bot.engine.wake(JOBS)


async def tell_if_too_late(bot: Bot, run_id: int) -> None:
    run = await bot.wait_for(run_id, lambda run: run.state == State.DONE)
    if not run.private and run.place and run.cause not in ("sign_in", "signed_in", Stopped().type):
        what = "my answer"
    elif await bot.database.read(posts.has_report_outside, run.id, run.place or run.request.place):
        what = "part of my answer"
    else:
        return
    thread, _ = await placement.private_thread(bot, run, rules.ASKED_TO)
    await bot.outbox.post(run.id, "too-late", thread, notice(TOO_LATE.format(what=what)))
