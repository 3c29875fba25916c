"""Buttons that stop a run or start another from it."""

from bot.inbox.payloads import Click, Json, Refused, find_run, number, own_run, readable_report
from bot.inbox.replies import answer_privately
from bot.model import Approval, Failure, Place
from bot.render.blocks import Action
from bot.runs import again, stop
from bot.runs.services import Bot
from bot.store import runs, threads
from bot.store.runs import Request, Run

ALREADY = "That has already been asked again."
NOT_YOURS = "Only the person who asked, or an admin, can stop this."


async def on_stop(bot: Bot, click: Click) -> None:
    run = await find_run(bot, click.value)
    if not await _may_stop(bot, click.user, run):
        raise Refused(NOT_YOURS)
    if not await stop.stop(bot, run.id, click.user):
        raise Refused("That has already finished.")


async def on_session_stopped(bot: Bot, event: Json, envelope: Json) -> None:
    """Slack's own Stop button, which names a thread and not a run."""
    request = Request(event["user"], "", event["channel"], event.get("thread_ts"))
    bot.tasks.spawn(answer_privately(bot, request, _stop_thread(bot, request.place, request.user)))


async def on_retry(bot: Bot, click: Click) -> None:
    run = await own_run(bot, click.user, click.value, "retry")
    if not (isinstance(run.outcome, Failure) or run.cause == "undelivered") or not await again.retry(
        bot, run
    ):
        raise Refused(ALREADY)


async def on_ask_again(bot: Bot, click: Click) -> None:
    if not await again.ask_edited(bot, await own_run(bot, click.user, click.value, "ask this again")):
        raise Refused(ALREADY)


async def on_as_follow_up(bot: Bot, click: Click) -> None:
    run = await own_run(bot, click.user, click.value, "move this question")
    try:
        if not await again.as_follow_up(bot, run):
            raise Refused(ALREADY)
    except again.AlreadyApproved:
        raise Refused(
            "You have approved a request in this thread, so I will not ask it a second time."
        ) from None


async def on_suggestion(bot: Bot, click: Click) -> None:
    run, _ = await readable_report(bot, click.user, click.value)
    if not await again.ask_suggestion(bot, run, click.user, number(click.detail)):
        raise Refused("You have already asked that.")


async def on_decision(bot: Bot, click: Click) -> None:
    run = await own_run(bot, click.user, click.value, "approve or reject this")
    # Checked here too, since a decision can be made only once and a refusal later would use it up.
    if refusal := await bot.access.refusal(click.user, run.origin, run.agent, present=False):
        raise Refused(refusal.message)
    approved = click.action == Action.APPROVE
    if not isinstance(run.outcome, Approval) or not await again.decide(bot, run, approved=approved):
        raise Refused("That request is no longer open: it has already been decided.")


async def _stop_thread(bot: Bot, place: Place, user: str) -> None:
    thread = await bot.database.read(threads.get, place)
    unfinished = await bot.database.read(runs.unfinished_of_root, thread.root) if thread else []
    here = [run for run in unfinished if place in (run.place, run.request.place)]
    if not here:
        await bot.outbox.status(place, "active")  # Slack leaves its spinner running until told otherwise.
    elif await _may_stop(bot, user, here[-1]):
        await stop.stop(bot, here[-1].id, user)
    else:
        raise Refused(NOT_YOURS)


async def _may_stop(bot: Bot, user: str, run: Run) -> bool:
    return user == run.user or await bot.access.is_admin(user)
