"""The Schedule button and its dialog, and a schedule's buttons on the Home tab."""

from contextlib import suppress
from datetime import time

from bot.access import rules
from bot.features.home import listeners as home
from bot.features.schedules import clock as schedules
from bot.features.schedules import store as stored
from bot.features.schedules import views as render
from bot.features.schedules.cadence import Cadence, known_zone
from bot.features.schedules.store import Schedule
from bot.inbox import options
from bot.inbox.options import Options
from bot.inbox.payloads import Click, Json, Refused, Submission, number, open_dialog, readable_report, reply
from bot.inbox.replies import or_reason
from bot.model import MAX_QUESTION_CHARS, Failure, is_dm
from bot.render.blocks import Message, escape, modal
from bot.render.home import HomeAction
from bot.runs.services import Bot
from bot.slack.errors import SlackError
from bot.slack.text import decode
from bot.store import runs
from bot.store.runs import Run

MAX_EARLIER = 30
CHANGES = {
    HomeAction.PAUSE: schedules.pause,
    HomeAction.RESUME: schedules.resume,
    HomeAction.DELETE: schedules.delete,
}


async def on_schedule(bot: Bot, click: Click) -> None:
    run = await _schedulable(bot, click.user, click.value)
    if len(await bot.database.read(stored.of_user, click.user)) >= bot.settings.max_schedules:
        raise _too_many(bot)
    so_far = (runs.c.root == run.root, runs.c.id < run.id, runs.c.cause == "report")
    earlier = await bot.database.read(runs.where, *so_far, limit=MAX_EARLIER)
    # A private question is offered only in the DM thread where it was answered, or once it has been shared.
    seen = [
        other
        for other in reversed(earlier)
        if other.report_ts and (not other.private or other.place == run.place)
    ]
    question = render.standing_alone([each.question or "" for each in (*seen, run)])
    name = None
    if not is_dm(run.origin):
        channel = await bot.directory.channel(run.origin)
        name = (
            f"#{channel.name}" if channel.name and not channel.is_mpim else "The conversation it was asked in"
        )
    zone = known_zone((await bot.directory.person(click.user)).tz)
    view = render.dialog(question, zone, name, private=run.private, state=f"{run.id}:{zone}")
    await open_dialog(bot, click.trigger_id, view)


async def on_dialog(bot: Bot, submission: Submission) -> Json:
    values, errors = submission.values, {}
    try:
        typed = options.parse(escape(values.get("question") or ""), bot.settings.agents)
        if not 0 < len(decode(typed.text)) <= MAX_QUESTION_CHARS:
            raise Refused(f"Type a question, of at most {MAX_QUESTION_CHARS:,} characters.")
    except Refused as refusal:
        errors["question"] = str(refusal)
    if values.get("days") not in render.CHOICES:
        errors["days"] = "Choose how often."
    try:
        at = time.fromisoformat(values.get("at") or "")
    except ValueError:
        errors["at"] = "Choose a time."
    if errors:
        return {"response_action": "errors", "errors": errors}
    cadence = Cadence(render.CHOICES[values["days"]], at, known_zone(submission.state.partition(":")[2]))
    made = await or_reason(_create(bot, submission, typed, cadence))
    if isinstance(made, Message):
        return {"response_action": "update", "view": modal(render.TITLE, list(made.blocks))}
    return {"response_action": "update", "view": render.confirmation(made, await _why_in_dm(bot, made))}


async def _why_in_dm(bot: Bot, schedule: Schedule) -> str | None:
    """Say why a schedule for a channel would be answered in the DM today, if Slack tells in time."""
    with suppress(SlackError):
        async with bot.slack.within(bot.settings.timers.dialog_answer):
            if not schedule.private:
                return await bot.access.reason_for_privacy(schedule.channel, bot.access.terms(schedule.agent))
    return None


async def on_change(bot: Bot, click: Click) -> None:
    """Pause, resume or delete. Stopping one's own schedule takes no right to ask."""
    schedule = await _own(bot, click)
    if click.action == HomeAction.RESUME:
        await _require_access(bot, click.user, schedule.channel, schedule.agent)
    await bot.database.write(CHANGES[HomeAction(click.action)], schedule)
    await home.publish(bot, click.user)


async def on_run_now(bot: Bot, click: Click) -> None:
    schedule = await _own(bot, click)
    await _require_access(bot, click.user, schedule.channel, schedule.agent)
    if bot.controls.paused:
        raise Refused(rules.PAUSED.message)
    if not (run := await schedules.run_now(bot, schedule)):
        raise Refused("That is running already.")
    run = await bot.admitted(run.id)
    if isinstance(run.outcome, Failure):
        raise Refused(run.outcome.message)
    await reply(bot, click, render.running(run.place), "Running now")


async def _create(bot: Bot, submission: Submission, typed: Options, cadence: Cadence) -> Schedule:
    run = await _schedulable(bot, submission.user, submission.state)
    if typed.agent:
        await _require_access(bot, submission.user, run.origin, typed.agent)
    schedule = await schedules.create(
        bot,
        submission.view_id,
        submission.user,
        cadence,
        question=decode(typed.text),
        agent=typed.agent or run.agent,
        channel=bot.controls.current_id(run.origin),
        private=typed.private or is_dm(run.origin) or submission.values.get("to") != "channel",
    )
    if schedule is None:
        raise _too_many(bot)
    return schedule


async def _schedulable(bot: Bot, user: str, value: str) -> Run:
    run, _ = await readable_report(bot, user, value)
    if run.request.shares is not None:
        raise Refused("A shared copy cannot be scheduled. Ask the question yourself first.")
    await _require_access(bot, user, run.origin, run.agent)
    return run


async def _require_access(bot: Bot, user: str, channel: str, agent: str) -> None:
    """Make the check that each run will. A paused bot is no reason to refuse a plan for later."""
    refusal = await bot.access.refusal(user, channel, agent, present=False)
    if refusal and refusal is not rules.PAUSED:
        raise Refused(refusal.message)


async def _own(bot: Bot, click: Click) -> Schedule:
    await bot.controls.refresh()
    schedule = await bot.database.read(stored.get, number(click.value))
    if schedule is None or schedule.user != click.user:
        await home.publish(bot, click.user)
        raise Refused("You have no such schedule. It may have been deleted.")
    return schedule


def _too_many(bot: Bot) -> Refused:
    return Refused(
        f"You have reached the limit of {bot.settings.max_schedules:,} schedules. "
        "Delete one in my Home tab to make room."
    )
