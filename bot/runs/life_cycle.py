"""The workflow that each question goes through, and the jobs beside it.

All state is in the run's row, and each step can be taken again after a crash.
"""

from functools import partial

import structlog

from bot.features.approvals import wait as approvals
from bot.features.asking import late_privacy as privacy
from bot.features.schedules import clock as schedules
from bot.features.schedules import kind as streaks
from bot.model import Stopped
from bot.runs import again, attachments
from bot.runs import finish as settle
from bot.runs.ask import ask
from bot.runs.deliver import deliver
from bot.runs.open import admit, announce
from bot.runs.outcome import INTERNAL, conclude
from bot.runs.services import Bot, Live
from bot.store import runs

STEPS = {"admit": admit, "ask": ask, "deliver": deliver, "settle": settle.settle}

log = structlog.get_logger()


async def launch(bot: Bot) -> None:
    # These names are stored with queued jobs, so they must stay.
    jobs = {
        "announce": partial(announce, bot),
        "withdraw": partial(_withdraw, bot),
        "export": partial(attachments.export, bot),
        "mark_edited": partial(attachments.mark_edited, bot),
        "tell_if_too_late": partial(privacy.tell_if_too_late, bot),
        "show_decision": partial(approvals.show_decision, bot),
        "after_sign_in": partial(again.after_sign_in, bot),
        "tell_owner": partial(streaks.tell_owner, bot),
    }
    settings, submit_due = bot.settings, partial(schedules.submit_due, bot)
    take_step = partial(_take_step, bot)
    await bot.engine.launch(take_step, jobs, settings.max_runs, submit_due, settings.timers.schedule_tick)


async def _take_step(bot: Bot, name: str, run_id: int) -> None:
    structlog.contextvars.bind_contextvars(run=run_id)
    await bot.replica.hold()
    if run_id not in bot.live:
        if (run := await bot.database.write(runs.start, run_id)) is None:
            return
        bot.live[run_id] = Live(run)
    live = bot.live[run_id]
    try:
        await STEPS[name](bot, live)
    except Exception:
        # An error that left the step would end the workflow for good, and nobody would be told.
        log.exception("step_failed", step=name)
        del bot.live[run_id]  # If even this write fails, the sweep must not take the run for tended.
        live.run = await conclude(bot, live.run, INTERNAL)
        bot.live[run_id] = live
    if name == "settle":
        del bot.live[run_id]


async def _withdraw(bot: Bot, run_id: int, by: str) -> None:
    await settle.early(bot, run_id, Stopped(by))
