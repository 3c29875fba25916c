"""Mentions, direct messages and thread replies: which of them are questions."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import LRUCache
from sqlalchemy import Connection

from bot.features.asking import help
from bot.features.asking.commands import Commands
from bot.features.asking.edits import Edits
from bot.features.asking.reply_words import ReplyWords
from bot.inbox import options
from bot.inbox.feature import Speaker
from bot.inbox.payloads import TYPED, Click, Json, Refused, is_noise
from bot.inbox.replies import Replies, Reply
from bot.locks import Locks
from bot.model import MAX_QUESTION_CHARS, Place, Request, is_dm
from bot.render.blocks import button, notice
from bot.runs import find
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter, source_of
from bot.settings import Settings
from bot.slack import message_text, text
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.errors import SlackError
from bot.store import controls, threads
from bot.store.database import Database
from bot.store.threads import Thread

ASK_THIS = "ask_this"
GREETINGS = re.compile(r"(hi|hello|hey|hiya)( there)?[!.]*", re.IGNORECASE)
TOO_MUCH = notice(
    f"What you forwarded or pasted is over {MAX_QUESTION_CHARS:,} characters, so I have asked nothing. "
    "Send less of it."
)


@dataclass(frozen=True)
class Messages:
    database: Database
    slack: Slack
    directory: Directory
    submitter: Submitter
    replies: Replies
    commands: Commands
    words: ReplyWords
    edits: Edits
    settings: Settings
    # Events are handled side by side, and a thread's messages must be stored in the order that they came.
    _in_order: Locks = field(default_factory=Locks)
    # A mention arrives as two events. The database would absorb the second, but need not be troubled.
    _just_handled: LRUCache[str, bool] = field(default_factory=lambda: LRUCache(256))

    async def on_message(self, envelope: Json) -> None:
        event, me = envelope["event"], self.slack.me.user_id
        if is_noise(event, me):
            return
        if event.get("subtype") not in TYPED:
            await self.edits.on_change(event)
            return
        request = self._request(event["channel"], event, external=bool(envelope.get("is_ext_shared_channel")))
        if request.external:
            self.directory.forget_channel(request.channel)
        async with self._in_order(request.place):
            # What a reply means depends on the thread's state, so a late copy must not be judged afresh.
            name = f"heard:{_source(request)}:{(event.get('edited') or {}).get('ts', '')}"
            if name in self._just_handled:
                return
            thread, is_asker, is_repeat = None, False, False
            if request.thread_ts != request.message_ts:
                thread, is_asker, is_repeat = await self.database.read(_thread_of, request, name)
            if is_repeat:
                return
            if f"@{me}" in text.mentions(event.get("text") or "") or is_dm(request.channel):
                await self._on_addressed(request, thread)
            elif thread:
                await self._on_overheard(request, thread, is_asker=is_asker)
            if thread:
                await self.database.write(controls.claim, name)
            self._just_handled[name] = True

    async def on_ask_this(self, click: Click) -> Reply:
        """Take a reply as a question after all. Its words are read from Slack, not from the button."""
        thread_ts, _, ts = click.value.partition(":")
        if click.place is None:
            return None
        messages = await self.directory.thread(Place(click.place.channel, thread_ts))
        message = next((m for m in messages if m.get("ts") == ts and m.get("user") == click.user), None)
        if message is None:
            raise Refused("I can no longer find that message. Mention me to ask.")
        await self._ask(self._request(click.place.channel, message))
        return self._remove_offer(click.response_url) if click.response_url else None

    async def _remove_offer(self, response_url: str) -> None:
        with suppress(SlackError):  # The offer then stays on the screen, and does nothing more.
            await self.slack.respond(response_url, None)

    def _request(self, channel: str, message: Json, *, external: bool = False) -> Request:
        about = message_text.forwarded_and_pasted(message)
        return Request(
            user=message["user"],
            text=text.without_mention(message.get("text") or "", self.slack.me.user_id),
            channel=channel,
            thread_ts=message.get("thread_ts") or message["ts"],
            message_ts=message["ts"],
            has_files=bool(message.get("files")),
            external=external,
            about=about,
            about_by=about and message_text.authors(message),
        )

    async def _on_addressed(self, request: Request, thread: Thread | None) -> None:
        if command := self.commands.find(request.text, in_thread=thread is not None):
            speaker = Speaker(request.user, request.channel, f"@{self.slack.me.name}")
            await self._answer_once(request, lambda: command(speaker))
        elif not request.text or (not thread and GREETINGS.fullmatch(request.text)):
            await self._answer_once(request, lambda: help.FILE_ONLY if request.has_files else help.HINT)
        elif not (thread and await self.words.steer(request, thread)) and not _is_courtesy(request, thread):
            await self._press_or_ask(request, thread)

    async def _on_overheard(self, request: Request, thread: Thread, *, is_asker: bool) -> None:
        """Handle a reply with no mention, in a channel thread that the bot is in."""
        is_for_others = any(target[0] in "@!" for target in text.mentions(request.text))
        if is_asker and not is_for_others and await self.words.steer(request, thread):
            return
        is_courtesy = _is_courtesy(request, thread if is_asker else None)
        if is_courtesy and not request.has_files:
            return
        is_for_the_bot = is_asker and not is_for_others and not is_courtesy
        if is_for_the_bot and set(thread.speakers) <= {request.user}:
            await self._press_or_ask(request, thread)
            return
        await self.database.write(threads.note_speaker, request.place, request.user, request.message_ts or "")
        if is_for_the_bot and not await self.database.read(find.by_source, _source(request)):
            offer = notice(
                "Others have spoken since my last answer, so I did not take that as a question. "
                "Mention me when you mean one for me.",
                button("Ask this", ASK_THIS, f"{request.thread_ts}:{request.message_ts}", style="primary"),
            )
            await self._answer_once(
                request, lambda: offer, key=f"{thread.root}:{thread.last_answer}:{request.user}"
            )

    async def _press_or_ask(self, request: Request, thread: Thread | None) -> None:
        if not (thread and await self.words.press_button(request, thread)):
            await self._ask(request)

    async def _ask(self, request: Request) -> None:
        try:
            request = options.apply(request, self.settings.agents)
            problem = (
                help.HINT
                if not request.text
                else TOO_MUCH
                if len(request.about) > MAX_QUESTION_CHARS
                else None
            )
        except Refused as refusal:
            problem = notice(str(refusal))
        if problem:
            await self._answer_once(request, lambda: problem)
        else:
            await self.submitter.submit(NewRun(_source(request), request))

    async def _answer_once(self, request: Request, reply: Callable[[], Reply], key: str = "") -> None:
        if await self.database.write(controls.claim, key or _source(request)):
            self.replies.to_message(request, reply())


def _thread_of(connection: Connection, request: Request, name: str) -> tuple[Thread | None, bool, bool]:
    """Give a reply's thread, whether its author has asked there, and whether it is a repeat."""
    if not (thread := threads.get(connection, request.place)):
        return None, False, False
    return (
        thread,
        bool(threads.asker(connection, thread.root, request.user)),
        threads.was_heard(connection, name),
    )


def _is_courtesy(request: Request, thread: Thread | None) -> bool:
    return text.is_courtesy(request.text, was_asked=bool(thread and thread.awaits_reply))


def _source(request: Request) -> str:
    return source_of(request.channel, request.message_ts or "")
