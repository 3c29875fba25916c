"""The third step: post the report, the request for approval, or the reason why there is neither."""

import asyncio
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

from bot import metrics
from bot.features.approvals import views as outcomes
from bot.features.approvals import wait as approvals
from bot.model import Approval, Failure, Frame, Place, Report, is_dm
from bot.render import notices
from bot.render.blocks import notice
from bot.runs import attachments, audience, charts, placement
from bot.runs.services import Bot, Live
from bot.slack.errors import PlaceGone
from bot.store.runs import Run, State


async def deliver(bot: Bot, live: Live) -> None:
    if live.run.state == State.RUNNING:
        # Past the deadline the thread is freed for its next run, and settling goes on trying.
        with suppress(TimeoutError):
            async with asyncio.timeout(bot.settings.run_deadline_minutes * 60):
                live.run = await post_outcome(bot, live.run)


async def post_outcome(bot: Bot, run: Run) -> Run:
    """Post a run's outcome where it may go. Safe to repeat."""
    run = await audience.withhold_if_barred(bot, run)
    try:
        return replace(run, report_ts=await _post(bot, run))
    except audience.Exposed as exposed:
        reason = str(exposed)
    except PlaceGone:
        reason = "I could no longer post where you asked"
    if run.request.shares is not None:
        message = notice(f"I did not share the report, because {reason}.")
        await placement.send_dm(bot, run.user, message, run.id, "not-shared")
        return replace(run, report_ts="")
    if run.stop_by or run.moved:  # Its question was deleted, or even the DM is closed.
        return replace(run, report_ts="")
    return await post_outcome(bot, await placement.move(bot, run, reason))


def frame_of(bot: Bot, run: Run) -> Frame:
    is_copy = run.request.shares is not None
    return Frame(
        run_id=run.id,
        agent=run.agent,
        access=run.access or "",
        answered_at=run.answered_at or run.created_at,
        workspace_host=bot.settings.workspace_host,
        notes=run.notes,
        shared_by=run.request.shared_by or None,
        question=(run.question or "") if is_copy else "",
        has_sources=run.request.with_evidence,
        can_share=run.private,
        can_schedule=not is_copy,
        question_edited=run.edited_text is not None,
    )


async def send_sign_in_link(bot: Bot, user: str, lead: str, run_id: int | None = None) -> None:
    if bot.sign_ins:
        minutes = bot.settings.timers.sign_in_link / 60
        message = notices.sign_in(await bot.sign_ins.link(user), minutes, lead)
        await placement.send_dm(bot, user, message, run_id, "sign-in")


async def _post(bot: Bot, run: Run) -> str:
    """Give the ts of the report's first message, or "" for any other outcome."""
    outcome, place = run.outcome, run.place
    if isinstance(outcome, Failure) and outcome.cause == "sign_in":
        lead = f"{outcome.message} If you sign in within a day, your question runs by itself."
        await send_sign_in_link(bot, run.user, lead, run.id)
    elif isinstance(outcome, Failure):
        await _post_failure(bot, run, outcome)
    elif place and isinstance(outcome, Report):
        return await _post_report(bot, run, place, outcome)
    elif place and isinstance(outcome, Approval):
        for number, message in enumerate(outcomes.approval(run.id, outcome, decided=run.approved)):
            await audience.check(bot, run)
            await bot.outbox.post(run.id, approvals.part_name(place, number), place, message)
    return ""


async def _post_report(bot: Bot, run: Run, place: Place, report: Report) -> str:
    async def before_part() -> None:
        await turn.aclose()  # It is laid out, and no other report should wait for Slack behind it.
        await audience.check(bot, run)

    ready = await charts.ready_in_time(bot, run, place, report)
    async with AsyncExitStack() as turn:
        await turn.enter_async_context(bot.layouts)
        # Results expire, so if Slack is slow to take the report they are fetched without waiting for it.
        fetch_anyway = asyncio.get_running_loop().call_later(
            bot.settings.timers.fetch_anyway, lambda: bot.tasks.spawn(bot.evidence.collect(run), run=run.id)
        )
        try:
            posted = await bot.outbox.post_report(
                run.id, place, report, frame_of(bot, run), charts=ready, before_part=before_part
            )
        except audience.Exposed:
            if await bot.outbox.late_charts(run.id):  # A part that is already posted says that one follows.
                await attachments.say_withheld(bot, run, place)
            raise
        finally:
            fetch_anyway.cancel()
    if run.request.shares is None:
        metrics.ADDED_DELAY.labels("report").observe(time.time() - (run.answered_at or 0))
    return posted.ts


async def _post_failure(bot: Bot, run: Run, failure: Failure) -> None:
    message, request = outcomes.failure(run.id, failure), run.request
    if run.place:
        await audience.check(bot, run)  # A server's words can name tables and values.
        await bot.outbox.post(run.id, f"failure:{run.place.channel}", run.place, message)
    elif request.thread_ts and is_dm(request.channel):
        await bot.outbox.post(run.id, "refusal", request.place, message)
    elif request.schedule_id is None:
        await placement.tell_asker(bot, run, message)
