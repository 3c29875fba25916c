"""Ask without it, and Choose columns. Only the asker can choose, and only once."""

import re
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import Connection

from bot.features.files import offers, views
from bot.features.files.offers import FileOffer
from bot.features.files.wait import FileWait
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.dialogs import Dialogs, objections, replace_with
from bot.inbox.payloads import Click, Json, Refused, Submission, reply_word
from bot.inbox.replies import Replies, or_reason
from bot.model import AttachedFile, Request, Run
from bot.render.blocks import Message
from bot.runs import state
from bot.runs.submit import Submitter
from bot.slack import meaning
from bot.slack.meaning import Meaning
from bot.store import waits
from bot.store.database import Database
from bot.store.threads import Thread

NOT_OPEN = "That is no longer open: the question has been asked, or called off."
WITHOUT_IT = re.compile(
    r"(?:(?:just|please|ok|yes),? )*(?:ask )?without (?:it|them|the files?)(?:,? please)?"
)
INSTEAD = re.compile(
    r"\b(?:instead|here|shorter|smaller|fixed|corrected|(?:use|try) (?:this|these))\b", re.IGNORECASE
)


@dataclass(frozen=True)
class FileListeners:
    database: Database
    clicked: ClickedRuns
    dialogs: Dialogs
    submitter: Submitter
    replies: Replies
    wait: FileWait

    async def on_ask_without(self, click: Click) -> None:
        await self._ask_without(click.user, click.value, ())

    async def on_reply(self, request: Request, thread: Thread) -> bool:
        """Take the button's words as a press of it, and a file with no question as one to use instead."""
        is_press = WITHOUT_IT.fullmatch(" ".join(reply_word(request.text).split()))
        if not (is_press or (request.files and _has_no_question(request.text))):
            return False
        theirs = await self.database.read(
            partial(waits.find, root=thread.root, user=request.user, name=self.wait.name)
        )
        if theirs:
            asking = self._ask_without(request.user, str(max(theirs)), request.files)
            self.replies.to_message(request, await or_reason(asking))
        return bool(theirs)

    async def on_choose_columns(self, click: Click) -> None:
        run, offer = await self._open_offer(click.user, click.value)
        await self.dialogs.open(click.trigger_id, views.dialog(run.id, offer))

    async def on_columns_chosen(self, submission: Submission) -> Json | None:
        answer = await or_reason(self._take_columns(submission))
        return replace_with(views.TITLE, answer) if isinstance(answer, Message) else answer

    async def _ask_without(self, user: str, value: str, instead: tuple[AttachedFile, ...]) -> None:
        run, offer = await self._open_offer(user, value)
        files = offers.leaving_out(run.request.files, offer.without) + instead
        without = f"Asked without {'them' if offer.without[1:] else 'it'}"
        ending = "Asked with what you attached instead" if instead else without
        await self.database.write(self._ask, run.id, files, ending)

    async def _take_columns(self, submission: Submission) -> Json | None:
        run, offer = await self._open_offer(submission.user, submission.state)
        fields = [(name, table) for name, table, _ in views.fields(offer)]
        picks = [
            (
                table,
                [key for name, its in fields if its is table for key in submission.values.get(name) or ()],
            )
            for table in offer.tables
        ]
        if not fields:
            raise Refused(NOT_OPEN)
        if not 0 < (size := offers.size_of(picks)) <= offer.room:
            over = f"That is {views.kilobytes(size)}, and there is room for {views.kilobytes(offer.room)}."
            return objections(**{fields[0][0]: f"{over} Choose fewer." if size else "Choose at least one."})
        files = offers.keeping(run.request.files, picks)
        await self.database.write(self._ask, run.id, files, "Asked with the chosen columns")
        return None

    async def _open_offer(self, user: str, value: str) -> tuple[Run, FileOffer]:
        run = await self.clicked.own(user, value, "choose that")
        offer = await self.database.read(offers.get, run.id)
        is_open = await self.database.read(partial(waits.find, run_id=run.id))
        if not (offer and is_open):
            raise Refused(NOT_OPEN)
        return run, offer

    def _ask(self, connection: Connection, run_id: int, files: tuple[AttachedFile, ...], ending: str) -> None:
        if not waits.take(connection, run_id):
            raise Refused(NOT_OPEN)
        self.wait.close(connection, run_id, ending)
        new = self.submitter.repeat(state.lock(connection, run_id), f"{run_id}:files", is_retry=False)
        self.submitter.add(connection, replace(new, request=replace(new.request, files=files)))


def _has_no_question(text: str) -> bool:
    if meaning.read(text) in (Meaning.COURTESY, Meaning.RETRY):  # No words at all count as courtesy.
        return True
    return bool(INSTEAD.search(text)) and "?" not in text and not meaning.names_data(text)
