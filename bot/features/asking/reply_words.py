"""Replies that act on an earlier question, such as "stop". They work even where buttons do not."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.features.asking.late_privacy import LatePrivacy
from bot.inbox import privacy
from bot.inbox.feature import Feature
from bot.inbox.payloads import STOP_WORDS, Click, reply_word
from bot.inbox.replies import Replies
from bot.inbox.routes import press
from bot.model import Privacy, Request
from bot.render.blocks import notice
from bot.runs import find
from bot.runs.stop import Stopper
from bot.runs.submit import MAX_UNFINISHED
from bot.store.database import Database
from bot.store.runs import c
from bot.store.threads import Thread

NOW_PRIVATE = notice("Whatever I have not yet posted for you in this thread goes to your direct messages.")


@dataclass(frozen=True)
class ReplyWords:
    """Each method says whether the reply was one of its kind."""

    features: Sequence[Feature]
    database: Database
    stopper: Stopper
    late_privacy: LatePrivacy
    replies: Replies

    async def steer(self, request: Request, thread: Thread) -> bool:
        """Act on a reply about its author's own questions. It counts whoever else has spoken since."""
        if await self._make_private(request, thread):
            return True
        for feature in self.features:
            if feature.on_reply and await feature.on_reply(request, thread):
                return True
        if reply_word(request.text) not in STOP_WORDS:
            return False
        return (
            await self.database.write(self.stopper.call_off, thread.root, request.user)
            or not thread.awaits_reply
        )

    async def press_button(self, request: Request, thread: Thread) -> bool:
        """Take a reply as a button of the thread's last answer."""
        word = reply_word(request.text)
        has_button = next(
            (each.reply_words[word] for each in self.features if word in each.reply_words), None
        )
        if not has_button or thread.awaits_reply:
            return False
        run = await self.database.read(find.by_id, thread.last_answer or 0)
        if not run or not has_button(run):
            return False
        self.replies.to_message(request, await press(self.features, Click.typed(request, word, run.id)))
        return True

    async def _make_private(self, request: Request, thread: Thread) -> bool:
        """Any sign of privacy covers the author's undelivered questions. It may be a new question as well."""
        asked = privacy.read(request.text)[1]
        if thread.private or asked is Privacy.NOT_ASKED:
            return False
        theirs = (c.root == thread.root, c.user == request.user)
        latest = await self.database.read(find.where, *theirs, limit=MAX_UNFINISHED)
        undelivered = [run for run in latest if not find.is_delivered(run)]
        # After a question from the agent, such as "Public or private?", the one word is an answer.
        is_answer = thread.awaits_reply and asked is Privacy.PERHAPS and not undelivered
        is_all = bool(latest) and privacy.is_only_privacy(request.text) and not is_answer
        if undelivered or is_all:
            await self.database.write(self.late_privacy.make_private, (undelivered or latest[:1])[-1])
        if is_all:
            self.replies.to_message(request, NOW_PRIVATE)
        return is_all
