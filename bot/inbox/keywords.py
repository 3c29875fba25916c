"""Replies of one word that stand for a button. In a workspace that refuses blocks they are the only way."""

from bot.inbox import buttons, sources
from bot.inbox.payloads import Click, Refused
from bot.inbox.replies import answer_privately
from bot.model import Approval, Failure, Report
from bot.render.blocks import Action
from bot.runs import approvals, stop
from bot.runs.services import Bot
from bot.store import posts, runs
from bot.store.runs import Request, Run
from bot.store.threads import Thread

STOP_WORDS = ("stop", "cancel")
# Each word counts only after the kind of outcome that has its button.
BUTTONS = {
    Action.APPROVE.value: (Approval, buttons.on_decision),
    Action.REJECT.value: (Approval, buttons.on_decision),
    Action.RETRY.value: (Failure, buttons.on_retry),
    Action.EXPORT.value: (Report, sources.on_export),
}


async def stopped(bot: Bot, request: Request, thread: Thread) -> bool:
    """Take a typed "stop" as the button, and say whether it was one."""
    if _word(request) not in STOP_WORDS:
        return False
    unfinished = await bot.database.read(runs.unfinished_of_root, thread.root)
    own = [run for run in unfinished if run.user == request.user]
    for run in own:
        await stop.stop(bot, run.id, request.user)
    return bool(own) or not thread.awaits_reply


async def pressed(bot: Bot, request: Request, thread: Thread) -> bool:
    """Take a reply as a button of the thread's last answer, and say whether it was one."""
    if (word := _word(request)) not in BUTTONS or thread.awaits_reply:
        return False
    kind, listener = BUTTONS[word]
    run = await bot.database.read(runs.get, thread.last_answer or 0)
    if not run or not isinstance(run.outcome, kind):
        return False
    click = Click(
        request.user, word, str(run.id), f"{request.channel}:{request.message_ts}", request.place, None, None
    )

    async def press() -> None:
        if kind is Approval and not await _was_shown(bot, run, before=request.message_ts or ""):
            raise Refused(
                "That came before the request was shown, so nothing was decided. Read it, and reply again."
            )
        await listener(bot, click)

    bot.tasks.spawn(answer_privately(bot, request, press()))
    return True


async def _was_shown(bot: Bot, run: Run, *, before: str) -> bool:
    """A word names no run, so only its time shows which request for approval it can mean."""
    run = await bot.wait_for(run.id, lambda run: run.state not in runs.UNFINISHED)
    if run.place is None:
        return False
    post = await bot.database.read(posts.find_post, run.id, approvals.part_name(run.place, 0))
    return bool(post and post.ts and post.ts < before)


def _word(request: Request) -> str:
    return request.text.casefold().strip('.! "“”*`')
