"""A mention or a DM with no question in it. The question often follows in its thread, or came just before."""

from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.access.rules import Access
from bot.features.asking import help, offers
from bot.inbox.speakers import require_member
from bot.model import Request, is_dm
from bot.render.blocks import Message, notice, shorten
from bot.runs.submit import Submitter, source_of
from bot.slack import meaning, message_text, text
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.slack.meaning import Meaning
from bot.store import controls, threads

UNHEARD = ""  # Stands for whoever spoke in a thread before the bot listened there.


def quick_mark(request: Request) -> str:
    """Name the record that a person typed --quick in a thread, ahead of their question."""
    return f"quick:{request.channel}:{request.thread_ts}:{request.user}"


@dataclass(frozen=True)
class BareMention:
    access: Access
    directory: Directory
    submitter: Submitter

    def listen(self, connection: Connection, request: Request) -> None:
        """Take its writer's next reply in the thread as a question."""
        ts = request.message_ts or ""
        root = source_of(request.channel, ts)
        agent = request.agent or self.submitter.default_agent(request.user, request.channel)
        known = threads.begin(connection, request.place, root, agent)
        note_asker = threads.make_private if request.private else threads.add_asker
        note_asker(connection, known.root if known else root, request.user)
        if request.quick:
            controls.claim(connection, quick_mark(request))
        if request.about or request.files:  # They then go with that question.
            threads.note_speaker(connection, request.place, request.user, ts)
        if not (known or is_dm(request.channel)) and request.thread_ts != ts:
            threads.note_speaker(connection, request.place, UNHEARD, ts)

    async def answer(self, request: Request) -> Message:
        await require_member(self.access, request.user)
        if request.about or request.files:
            return help.ASK_ABOUT_IT
        with suppress(SlackError):
            if request.thread_ts != request.message_ts and (offer := await self._offer_last_words(request)):
                return offer
        return help.HINT

    async def _offer_last_words(self, request: Request) -> Message | None:
        """Right under one's own words, a mention most likely means "answer that"."""
        thread = await self.directory.thread(request.place)
        last = next((each for each in reversed(thread) if each["ts"] < (request.message_ts or "")), None)
        if not last or last.get("user") != request.user:
            return None
        if meaning.read(typed := message_text.read(last).typed) is Meaning.COURTESY:
            return None
        return notice(
            f"Shall I answer “{shorten(text.decode(typed), 100)}”?", offers.for_message(request, last["ts"])
        )
