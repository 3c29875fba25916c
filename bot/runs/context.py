"""Gathering what an agent is told beside the question itself: the thread, linked messages and the date."""

import asyncio
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.access.rules import Access
from bot.model import AttachedFile, Failure, Report, Run
from bot.render.blocks import shorten
from bot.render.report import as_markdown
from bot.runs import erasure, prompt
from bot.runs.kinds import PendingQuestion, Registry, Turn
from bot.runs.links import Links
from bot.runs.prompt import MAX_QUOTE_CHARS, Background, Part, Quote
from bot.slack import meaning, message_text
from bot.slack.client import Json, Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.slack.meaning import Meaning
from bot.slack.message_text import Link, MessageText
from bot.slack.names import Names
from bot.store.conversations import Conversation
from bot.store.database import Database
from bot.store.threads import Thread
from bot.timers import Timers
from bot.zones import known_zone

MAX_REPLIES = 20
MAX_REPLY_CHARS = 1_000
MAX_SUBJECT_CHARS = 3_000  # For a thread's first message and a linked one, which the question is about.
MAX_ANSWER_CHARS = 3_500


@dataclass(frozen=True)
class ThreadContext:
    database: Database
    access: Access
    slack: Slack
    directory: Directory
    names: Names
    links: Links
    registry: Registry
    timers: Timers

    async def prompt_for(
        self, run: Run, thread: Thread | None, conversation: Conversation, turn: Turn
    ) -> tuple[str, tuple[str, ...]] | Failure:
        """Give the text to send, and the notes that tell the reader what went into it."""
        found = Background(await self._answers_unseen(run, conversation, turn.earlier))
        links = list(await self.links.of_question(run))
        discussion: list[Json] | None = []
        if _has_unseen_discussion(run, thread, conversation, turn.earlier):
            discussion = None
            try:
                async with asyncio.timeout(self.timers.optional_look_up):
                    discussion = await self._unseen_discussion(run, conversation, turn.earlier)
                    links += await self._add_discussion(found, run, discussion)
            except (SlackError, TimeoutError):
                found.left_out[Part.UNREAD] = 1
        linked_files = await self._add_linked(found, run, links) if links else []
        date = ""
        with suppress(SlackError):
            date = prompt.date_line(run.created_at, known_zone((await self.directory.person(run.user)).tz))
        question, about = run.question or "", await self.names.typed(run.request.about)
        for supply in (each.material for each in self.registry.hooks if each.material):
            room = prompt.room(question, about, date, found)
            added = await supply(run, PendingQuestion(turn, discussion, room, linked_files))
            if isinstance(added, Failure):
                return added
            found.material += [added] if added else []
        if not any(each.covers_files for each in found.material):
            posted = sum(len(message.get("files") or ()) for message in discussion or ())
            found.left_out[Part.FILE] = len(run.request.files) + posted + len(linked_files)
        return prompt.write(question, about, date, found)

    async def _answers_unseen(self, run: Run, conversation: Conversation, earlier: list[Run]) -> list[Quote]:
        """Collect what other conversations answered, in this reader's sight, since this one last spoke."""
        quotes = []
        for other in earlier:
            if other.conversation == conversation.id and isinstance(other.outcome, Report):
                break
            if isinstance(other.outcome, Report) and await self._is_in_sight(run, other):
                question = shorten(other.question or "", MAX_REPLY_CHARS)
                text = f"Earlier question: {question}\nIts answer: {as_markdown(other.outcome)}"
                quotes.append(Quote(Part.ANSWER, other.created_at, text, MAX_ANSWER_CHARS))
            if sum(min(len(quote.text), quote.limit) for quote in quotes) > MAX_QUOTE_CHARS:
                break
        return quotes

    async def _is_in_sight(self, run: Run, other: Run) -> bool:
        """Someone who has left a channel can go on in their DM, and must not be told what was said since."""
        if other.report_ts is None:
            return False
        if other.place in (run.place, run.request.place):
            return True
        with suppress(SlackError):
            return not other.private and await self.access.may_read(run.user, other)
        return False

    async def _unseen_discussion(
        self, run: Run, conversation: Conversation, earlier: list[Run]
    ) -> list[Json]:
        """Read the thread's messages that are new to the conversation, other than questions and answers."""
        asked = {other.request.message_ts for other in earlier if other.place}
        since, until = conversation.seen_ts or "", run.request.message_ts or ""

        def is_discussion(message: Json) -> bool:
            if message.get("user") == self.slack.me.user_id:
                return message["ts"] == run.request.thread_ts and not earlier
            return message["ts"] not in asked and message.get("subtype") != "tombstone"

        thread = await self.directory.thread(run.request.place, oldest=conversation.seen_ts)
        return [message for message in thread if since < message["ts"] < until and is_discussion(message)]

    async def _add_discussion(self, found: Background, run: Run, discussion: list[Json]) -> list[Link]:
        """Quote what was said in the thread, and give the links in it."""
        first, replies = [], []
        for message in discussion:
            said = message_text.read(message)
            if not said.whole.replace(f"<@{self.slack.me.user_id}>", "").strip():
                continue
            if message["ts"] == run.request.thread_ts:  # The rest is about it, whoever wrote it.
                first.append((message, said))
            elif _says_something(said):
                replies.append((message, said))
        latest = replies[-MAX_REPLIES:]
        may_ask = await asyncio.gather(*(self._may_ask(run, message) for message, _ in latest))
        kept = first + [reply for reply, is_allowed in zip(latest, may_ask, strict=True) if is_allowed]
        await self._note_authors(run, [author for _, said in kept for author in said.authors])
        found.quotes += await asyncio.gather(*(self._quote(run, message, said) for message, said in kept))
        found.left_out.update({Part.REPLY: len(replies) - len(latest), Part.BARRED: may_ask.count(False)})
        return [link for _, said in kept for link in said.links]

    async def _may_ask(self, run: Run, message: Json) -> bool:
        user = message.get("user")
        return bool(user and await self.access.may_ask(user, run.origin, run.agent, present=True))

    async def _quote(self, run: Run, message: Json, said: MessageText) -> Quote:
        app = (message.get("bot_profile") or {}).get("name") or message.get("username") or "An app"
        author = await self.names.of(message["user"], app) if message.get("user") else app
        is_first = message["ts"] == run.request.thread_ts
        part, limit = (Part.FIRST, MAX_SUBJECT_CHARS) if is_first else (Part.REPLY, MAX_REPLY_CHARS)
        return Quote(part, float(message["ts"]), f"{author}: {await self.names.typed(said.whole)}", limit)

    async def _add_linked(self, found: Background, run: Run, links: Sequence[Link]) -> list[AttachedFile]:
        """Quote the linked messages, and give their files."""
        distinct, followed = list({(link.channel, link.ts): link for link in links}.values()), []
        with suppress(TimeoutError):
            async with asyncio.timeout(self.timers.optional_look_up):
                followed = await self.links.follow(run, distinct)
        await self._note_authors(run, [author for link in followed for author in link.author.split()])
        for link in (link for link in followed if link.preview):
            text = f"A linked message: {await self.names.typed(link.preview)}"
            found.quotes.append(Quote(Part.LINKED, math.inf, text, MAX_SUBJECT_CHARS))
        found.left_out[Part.HIDDEN] = len(distinct) - len(followed)
        return [file for link in followed for file in link.files]

    async def _note_authors(self, run: Run, authors: list[str]) -> None:
        if authors:
            await self.database.write(erasure.note_quoted, run.id, set(authors))


def _has_unseen_discussion(
    run: Run, thread: Thread | None, conversation: Conversation, earlier: list[Run]
) -> bool:
    request = run.request
    if thread is None or request.message_ts in (None, request.thread_ts):
        return False
    channel, _, first_question_ts = thread.root.partition(":")
    is_root_thread = channel == thread.channel == thread.origin
    if conversation.seen_ts is None and is_root_thread and first_question_ts != thread.ts:
        return True  # The bot joined late, so it has no record of what was said before.
    return max([thread.discussed_ts or "", *_never_asked(earlier)]) > (conversation.seen_ts or "")


def _never_asked(earlier: list[Run]) -> set[str]:
    """Give the messages that only got a question back, such as "Which agent?". A reply may reword one."""
    waiting = (each for each in earlier if isinstance(each.outcome, Failure) and each.outcome.asks_asker)
    asked = {each.request.message_ts for each in earlier if each.place}
    return {ts for each in waiting if (ts := each.request.message_ts) and ts not in asked}


def _says_something(said: MessageText) -> bool:
    is_small_talk = meaning.read(said.typed) in (Meaning.COURTESY, *meaning.COMMANDS)
    return bool(said.attached or said.links) or not is_small_talk
