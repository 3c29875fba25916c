"""Replies of one word that stand for a button. In a workspace that refuses blocks they are the only way."""

import re

from bot.features.approvals import wait as approvals
from bot.features.asking import buttons
from bot.features.asking.late_privacy import make_private
from bot.features.sources import listeners as sources
from bot.inbox import privacy
from bot.inbox.payloads import Click, Refused
from bot.inbox.replies import answer_privately
from bot.model import Approval, Failure, Privacy, Report
from bot.render.blocks import Action, notice
from bot.runs import stop
from bot.runs.services import Bot
from bot.runs.submit import MAX_UNFINISHED
from bot.slack.text import is_courtesy
from bot.store import posts, runs
from bot.store.runs import Request, Run
from bot.store.threads import Thread

STOP_WORDS = ("stop", "cancel")
# Each word counts only after the kind of outcome that has its button.
BUTTONS = {Action.RETRY.value: (Failure, buttons.on_retry), Action.EXPORT.value: (Report, sources.on_export)}
DECISIONS = {"approve": Action.APPROVE, **dict.fromkeys(("reject", *STOP_WORDS), Action.REJECT)}
# A reply with one of these may be meant as a decision, and a guess could make or drop a call.
DECIDING = re.compile(
    r"^\W*(?:y|ye[sp]|yeah|yup|sure|ok(?:ay)?|fine|alright|go|continue|please do|agreed?|ja|oui)\b"
    r"|\b(?:approv\w*|reject\w*|confirm\w*|accept\w*|proceed|lgtm|go (?:ahead|on|for it)|green light"
    r"|(?:do|run|send|ship|place|book) (?:it|that|this)|(?:looks|sounds|all) (?:good|right|fine))\b",
    re.IGNORECASE,
)
USE_THE_BUTTONS = notice(
    "I have decided nothing. Press Approve or Reject on the request, or reply with the one word “approve” or "
    "“reject”. Any other question from you rejects it."
)


async def decided(bot: Bot, request: Request, thread: Thread) -> bool:
    """Take a reply as an answer to its author's open approval, and say whether it was one."""
    waiting = await bot.database.read(runs.open_approvals, thread.root)
    own, word = next((run for run in waiting if run.user == request.user), None), _word(request)
    if word in (Action.APPROVE, Action.REJECT) and not (own or thread.awaits_reply):
        # The button's own checks say why it is not theirs, or no longer open.
        last = waiting[0] if waiting else await bot.database.read(runs.get, thread.last_answer or 0)
        own = last if last and (isinstance(last.outcome, Approval) or last.request.decides) else None
    if own is None:
        return False

    async def press(run: Run, action: Action) -> None:
        if word in STOP_WORDS:
            await _stop_running(bot, request, thread)
        elif run.awaits_decision and not await _was_shown(bot, run, before=request.message_ts or ""):
            raise Refused(
                "That came before the request was shown, so nothing was decided. Read it, and reply again."
            )
        await buttons.on_decision(bot, _click(request, action, run))

    if word in DECISIONS:
        bot.tasks.spawn(answer_privately(bot, request, press(own, DECISIONS[word])))
    elif (DECIDING.search(word) and not (word.endswith("?") and word.count(" ") > 1)) or is_courtesy(word):
        bot.tasks.spawn(answer_privately(bot, request, USE_THE_BUTTONS))
    else:
        return False
    return True


async def stopped(bot: Bot, request: Request, thread: Thread) -> bool:
    """Take a typed "stop" as the button, and say whether it was one."""
    if _word(request) not in STOP_WORDS:
        return False
    return await stop.close(bot, thread.root, request.user) or not thread.awaits_reply


async def made_private(bot: Bot, request: Request, thread: Thread) -> bool:
    """Take a reply that only asks for privacy as meant for its author's last question."""
    if thread.private or not privacy.is_only_privacy(request.text):
        return False
    if thread.awaits_reply and privacy.read(request.text)[1] is not Privacy.ASKED:
        return False  # It may answer a question such as "Public or private?". It is asked, privately.
    theirs = (runs.c.root == thread.root, runs.c.user == request.user)
    if not (asked := await bot.database.read(runs.where, *theirs, limit=MAX_UNFINISHED)):
        return False
    await make_private(bot, next((run for run in reversed(asked) if run.state in runs.UNFINISHED), asked[0]))
    said = notice("Whatever I have not yet posted for you in this thread goes to your direct messages.")
    bot.tasks.spawn(answer_privately(bot, request, said))
    return True


async def pressed(bot: Bot, request: Request, thread: Thread) -> bool:
    """Take a reply as a button of the thread's last answer, and say whether it was one."""
    if (word := _word(request)) not in BUTTONS or thread.awaits_reply:
        return False
    kind, listener = BUTTONS[word]
    run = await bot.database.read(runs.get, thread.last_answer or 0)
    if not run or not isinstance(run.outcome, kind):
        return False
    bot.tasks.spawn(answer_privately(bot, request, listener(bot, _click(request, word, run))))
    return True


async def _stop_running(bot: Bot, request: Request, thread: Thread) -> None:
    for run in await bot.database.read(runs.unfinished_of_root, thread.root):
        if run.user == request.user:
            await stop.stop(bot, run.id, request.user)


def _click(request: Request, action: str, run: Run) -> Click:
    key = f"{request.channel}:{request.message_ts}"
    return Click(request.user, action, str(run.id), key, request.place, None, None)


async def _was_shown(bot: Bot, run: Run, *, before: str) -> bool:
    """A word names no run, so only its time shows which request for approval it can mean."""
    run = await bot.wait_for(run.id, lambda run: run.state not in runs.UNFINISHED)
    if run.place is None:
        return False
    post = await bot.database.read(posts.find_post, run.id, approvals.part_name(run.place, 0))
    return bool(post and post.ts and post.ts < before)


def _word(request: Request) -> str:
    return request.text.casefold().strip('.! "“”*`')
