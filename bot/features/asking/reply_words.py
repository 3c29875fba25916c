"""Replies that act on an earlier question, such as "stop". They work even where buttons do not."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.features.asking.late_privacy import LatePrivacy
from bot.inbox import privacy
from bot.inbox.feature import Feature
from bot.inbox.payloads import STOP_WORDS, Click, reply_word
from bot.inbox.replies import Replies
from bot.inbox.routes import press
from bot.model import Privacy, Report, Request, Run
from bot.render.blocks import Action, notice
from bot.runs import find
from bot.runs.state import Unanswered
from bot.runs.stop import Stopper
from bot.runs.submit import MAX_UNFINISHED
from bot.slack.meaning import COMMANDS, Meaning
from bot.store.database import Database
from bot.store.runs import c
from bot.store.threads import Thread

NOTHING_TO_STOP = notice("Nothing is running in this thread, so there is nothing to stop.")
NOW_PRIVATE = notice("Whatever I have not yet posted for you in this thread goes to your direct messages.")


@dataclass(frozen=True)
class ReplyWords:
    """Each method says whether the reply was one of its kind."""

    features: Sequence[Feature]
    database: Database
    stopper: Stopper
    late_privacy: LatePrivacy
    replies: Replies

    async def act_first(self, request: Request, is_mention: bool) -> bool:
        """Let a feature take a mention or a DM, in a thread of the bot's or not."""
        for feature in self.features:
            if feature.on_addressed and await feature.on_addressed(request, is_mention):
                return True
        return False

    async def act_on(self, request: Request, thread: Thread, meant: Meaning) -> bool:
        """Act on a reply from someone who has the bot's ear. It counts whoever else has spoken since."""
        if await self._make_private(request, thread):
            return True
        for feature in self.features:
            if feature.on_reply and await feature.on_reply(request, thread):
                return True
        if meant is Meaning.STOP:
            return await self._stop(request, thread)
        return await self._press_button(request, thread, meant)

    async def stop_others(self, request: Request, thread: Thread) -> bool:
        """Press Stop on what is running in the thread. That works for an admin, and tells others why not."""
        undelivered = await self.database.read(find.undelivered_of_root, thread.root)
        running = [run for run in undelivered if _is_here(run, request) and isinstance(run, Unanswered)]
        refusals = [await press(self.features, Click.typed(request, Action.STOP, run.id)) for run in running]
        if running and all(refusals):
            self.replies.to_message(request, refusals[0])
        return bool(running)

    async def _stop(self, request: Request, thread: Thread) -> bool:
        if await self.database.write(self.stopper.call_off, thread.root, request.user):
            return True
        if await self.stop_others(request, thread):
            return True
        if thread.awaits_reply and reply_word(request.text) in STOP_WORDS:
            return False  # After "Keep it or cancel?", the one word is an answer.
        self.replies.to_message(request, NOTHING_TO_STOP)
        return True

    async def _press_button(self, request: Request, thread: Thread, meant: Meaning) -> bool:
        """Take a reply as a button of the thread's last answer."""
        word = meant.value if meant in COMMANDS else reply_word(request.text)
        has_button = next(
            (each.reply_words[word] for each in self.features if word in each.reply_words), None
        )
        if not has_button:
            return False
        runs = [run for run in await self.database.read(find.of_root, thread.root) if _is_here(run, request)]
        if any(isinstance(run, Unanswered) and run.user == request.user for run in runs):
            self.replies.to_message(
                request, notice(f"I am still working. Reply “{word}” once I have answered.")
            )
            return True
        ended = (
            run for run in runs if not isinstance(run, Unanswered) and (run.place or run.user == request.user)
        )
        last = next((run for run in ended if has_button(run) or isinstance(run.outcome, Report)), None)
        if last and has_button(last):
            self.replies.to_message(request, await press(self.features, Click.typed(request, word, last.id)))
        elif last and isinstance(last.outcome, Report):
            return False  # "Try again" after a report is for the agent.
        else:
            self.replies.to_message(request, notice(f"There is nothing to {word} in this thread just now."))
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


def _is_here(run: Run, request: Request) -> bool:
    return request.place in (run.place, run.request.place)
