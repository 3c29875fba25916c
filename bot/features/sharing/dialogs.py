"""Share: the asker shows a private answer in a channel, after being told who will see it."""

import asyncio
import json

from bot.inbox.payloads import (
    Click,
    Json,
    Refused,
    Submission,
    open_dialog,
    own_run,
    readable_report,
    saying,
    update_dialog,
)
from bot.inbox.replies import or_reason
from bot.model import Place, is_dm
from bot.render import forms
from bot.render.blocks import Block, Message, modal, mrkdwn, plain, section
from bot.runs import again
from bot.runs.services import Bot
from bot.store import threads
from bot.store.runs import Run

CHOOSE = "share_choose"
CONFIRM = "share_confirm"
TITLE = "Share this report"


async def on_share(bot: Bot, click: Click) -> None:
    run = await _shareable(bot, click.user, click.value)
    original = await _original_thread(bot, run)
    picker = forms.channel_picker(None if original or is_dm(run.origin) else run.origin)
    hint = "Leave this empty to share it in the thread where you asked." if original else ""
    blocks = [
        forms.field("channel", "Channel", picker, optional=original is not None, hint=hint),
        forms.field(
            "evidence",
            "Sources",
            forms.tick_box("Include the SQL and rows that the report cites"),
            optional=True,
        ),
    ]
    await open_dialog(
        bot, click.trigger_id, modal(TITLE, blocks, callback=CHOOSE, submit="Next", state=str(run.id))
    )


async def on_choice(bot: Bot, submission: Submission) -> Json:
    """Answer with the confirmation, or while a large channel is counted, with a dialog that awaits it."""

    async def confirmation() -> Block:
        view = await or_reason(_confirmation(bot, submission))
        return modal(TITLE, list(view.blocks)) if isinstance(view, Message) else view

    async def fill_in() -> None:
        await update_dialog(bot, submission.view_id, await counting)

    counting = asyncio.create_task(confirmation())
    await asyncio.wait([counting], timeout=bot.settings.timers.dialog_answer)
    if counting.done():
        return {"response_action": "update", "view": counting.result()}
    bot.tasks.spawn(fill_in())
    return {"response_action": "update", "view": saying(TITLE, "Checking who would see it…")}


async def on_confirmation(bot: Bot, submission: Submission) -> Json | None:
    async def share() -> None:
        state = json.loads(submission.state)
        run = await _shareable(bot, submission.user, state["run"])
        await again.share(
            bot, f"share:{submission.view_id}", run, Place(*state["to"]), with_evidence=state["evidence"]
        )

    if refusal := await or_reason(share()):
        return {"response_action": "update", "view": modal(TITLE, list(refusal.blocks))}
    return None


async def _confirmation(bot: Bot, submission: Submission) -> Block:
    run = await _shareable(bot, submission.user, submission.state)
    picked, with_evidence = submission.values.get("channel"), bool(submission.values.get("evidence"))
    if not (target := Place(picked) if picked else await _original_thread(bot, run)):
        raise Refused("Choose a channel to share it in.")
    bot.directory.recheck_channel(target.channel)
    if reason := await bot.access.reason_not_to_share(run.user, target.channel):
        raise Refused(f"You cannot share it there, because {reason}.")
    channel = await bot.directory.channel(target.channel)
    count = len(await bot.directory.members(channel.id) - {bot.slack.me.user_id})
    who = f"The {count:,} {'member' if count == 1 else 'members'} of <#{channel.id}>"
    if await bot.directory.has_outsider(channel.id):
        who += ", *guests among them*,"
    later = "anyone who joins it later" if channel.is_private else "anyone who opens or joins it later"
    what = "with the SQL and rows that it cites" if with_evidence else "but not the SQL or the rows behind it"
    blocks = [
        section(
            mrkdwn(f"{who} will see this, and so will {later}, whatever their own access in Databricks.")
        ),
        section(plain(f"They will see your question and the report, with its tables and charts, {what}.")),
    ]
    state = json.dumps(
        {"run": str(run.id), "to": [target.channel, target.thread_ts], "evidence": with_evidence}
    )
    return modal(TITLE, blocks, callback=CONFIRM, submit="Share", state=state)


async def _shareable(bot: Bot, user: str, value: str) -> Run:
    await own_run(bot, user, value, "share this")
    run, _ = await readable_report(bot, user, value)
    if run.request.shares is not None:
        raise Refused("Share the original report, not a copy of it.")
    return run


async def _original_thread(bot: Bot, run: Run) -> Place | None:
    thread = await bot.database.read(threads.get, run.place) if run.place else None
    return (
        Place(thread.origin, thread.origin_ts)
        if thread and thread.origin_ts and not is_dm(thread.origin)
        else None
    )
