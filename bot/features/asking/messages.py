"""Mentions, direct messages and thread replies: which of them are questions.

A method that may ignore a message returns the reason, for the log.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import structlog
from cachetools import LRUCache
from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.features.asking import help, offers
from bot.features.asking.bare_mention import BareMention, quick_mark
from bot.features.asking.commands import Commands
from bot.features.asking.edits import Edits
from bot.features.asking.reply_words import ReplyWords
from bot.inbox import options
from bot.inbox.feature import Offer, Speaker
from bot.inbox.payloads import CHANGED, TYPED, Click, Json, Refused, heard_mark, is_noise, reply_word
from bot.inbox.replies import Replies, Reply
from bot.locks import Locks
from bot.model import MAX_QUESTION_CHARS, Privacy, Request, is_dm
from bot.render.blocks import notice
from bot.runs import find
from bot.runs.kinds import NewRun
from bot.runs.submit import Submitter, source_of
from bot.slack import meaning, message_text, text
from bot.slack.client import Slack
from bot.slack.directory import Directory
from bot.slack.meaning import Meaning
from bot.slack.profiles import SYSTEM_USERS, Standing
from bot.store import controls, threads
from bot.store.database import Database
from bot.store.threads import Thread

GREETINGS = re.compile(
    r"(hi|hello|hey|hiya|(good )?(morning|afternoon|evening)),?( there| genie\w*| bot)?[!.?]*", re.IGNORECASE
)
TOO_MUCH = (
    f"What you forwarded or pasted is over {MAX_QUESTION_CHARS:,} characters, "
    "which is more than I can pass on. Send a smaller part of it."
)

log = structlog.get_logger()


@dataclass(frozen=True)
class MessageListeners:
    database: Database
    slack: Slack
    directory: Directory
    submitter: Submitter
    replies: Replies
    commands: Commands
    words: ReplyWords
    bare_mention: BareMention
    edits: Edits
    agents: Agents
    # Events are handled side by side, and a thread's messages must be stored in the order that they came.
    _in_order: Locks = field(default_factory=Locks)
    # A mention arrives as two events. The database would absorb the second, but need not be troubled.
    _just_handled: LRUCache[str, bool] = field(default_factory=lambda: LRUCache(256))

    async def on_message(self, envelope: Json) -> None:
        event, me = envelope["event"], self.slack.me.user_id
        if is_noise(event, me):
            return
        if event.get("subtype") in CHANGED:
            await self.edits.on_change(event)
            return
        request = self._request(event["channel"], event, external=bool(envelope.get("is_ext_shared_channel")))
        if request.external:
            self.directory.forget_channel(request.channel)
        async with self._in_order(request.place):
            # What a reply means depends on the thread's state, so a late copy must not be judged afresh.
            name = heard_mark(_source(request), (event.get("edited") or {}).get("ts", ""))
            if name in self._just_handled:
                return
            thread, is_asker, is_repeat = None, False, False
            if request.thread_ts != request.message_ts:
                thread, is_asker, is_repeat = await self.database.read(_thread_of, request, name)
                request = (
                    await self._with_earlier_quick(request) if thread and not thread.last_answer else request
                )
            is_mention = text.addresses(event.get("text") or "", me)
            if is_repeat or not (thread or is_mention or is_dm(request.channel)):
                return
            if not await self._is_from_a_person(event):
                ignored: str | None = "not_from_a_person"
            elif (is_mention or is_dm(request.channel)) and await self.words.act_first(request, is_mention):
                ignored = None
            elif not thread:
                ignored = await self._on_opening(request)
            elif is_mention or is_dm(request.channel):
                ignored = await self._on_addressed(request, thread, is_mention=is_mention)
            else:
                ignored = await self._on_overheard(request, thread, is_asker=is_asker)
            if ignored:
                log.info("message_ignored", reason=ignored, user=request.user, message=_source(request))
            if thread:
                await self.database.write(controls.claim, name)
            self._just_handled[name] = True

    async def on_ask_this(self, click: Click) -> Reply:
        """Take a message as a question after all. Its words are read from Slack, not from the button."""
        thread_ts, _, ts = click.value.partition(":")
        if click.place is None:
            return None
        message = await self.directory.message(click.place.channel, ts, thread_ts)
        if message is None or message.get("user") != click.user:
            raise Refused("I can no longer find that message. Mention me to ask.")
        await self._ask(await self._with_earlier_quick(self._request(click.place.channel, message)))
        return offers.remove(self.slack, click.response_url)

    def _request(self, channel: str, message: Json, *, external: bool = False) -> Request:
        said = message_text.read(message)
        return Request(
            user=message.get("user") or "",
            text=text.without_mention(said.typed, self.slack.me.user_id),
            channel=channel,
            thread_ts=message.get("thread_ts") or message["ts"],
            message_ts=message["ts"],
            files=said.files,
            has_links=bool(said.links),
            external=external,
            about=said.attached,
            about_by=said.attached and " ".join(said.authors),
        )

    async def _with_earlier_quick(self, request: Request) -> Request:
        return replace(request, quick=await self.database.read(threads.was_heard, quick_mark(request)))

    async def _is_from_a_person(self, event: Json) -> bool:
        if event.get("subtype") not in TYPED or event.get("user") in (None, *SYSTEM_USERS):
            return False
        # Slack puts an app's bot_id on what a person posts through it, so only the author tells.
        return not event.get("bot_id") or (await self.directory.person(event["user"])).standing in (
            Standing.MEMBER,
            Standing.GUEST,
        )

    async def _on_opening(self, request: Request) -> str | None:
        """Handle a mention or a DM outside the bot's threads."""
        if command := self.commands.find(request.text):
            await self._answer_once(request, lambda: command(self._speaker(request)))
        elif not request.text or GREETINGS.fullmatch(request.text):
            await self._on_bare_mention(request)
        elif found := self.commands.offers(request.text):
            await self._offer_instead(request, found)
        elif (guess := self.commands.guess(request.text)) is not None:
            await self._offer_commands(request, guess)
        elif (
            meant := self._meaning(request, was_asked=False, is_mention=True)
        ) is Meaning.QUESTION or request.about:
            await self._ask(request)
        elif meant is Meaning.COURTESY and request.has_files:  # Such as "Here you go".
            await self._on_bare_mention(request)
        elif meant is Meaning.COURTESY:
            return "courtesy"
        else:
            await self._answer_once(request, lambda: help.out_of_place(meant, offers.for_message(request)))
        return None

    async def _on_addressed(self, request: Request, thread: Thread, *, is_mention: bool) -> str | None:
        """Handle a reply that mentions the bot, or is in its DM."""
        if command := self.commands.find(request.text, in_thread=True):
            await self._answer_once(request, lambda: command(self._speaker(request)))
        elif not request.text:
            if not (request.has_files and await self.words.act_on(request, thread, Meaning.UNCLEAR)):
                await self._on_bare_mention(request)
        elif found := self.commands.offers(request.text, in_thread=True):
            await self._offer_instead(request, found, thread)
        elif (
            is_mention
            and not thread.awaits_reply
            and (guess := self.commands.guess(request.text)) is not None
        ):
            await self._offer_commands(request, guess)
        else:
            meant = self._meaning(request, was_asked=thread.awaits_reply, is_mention=is_mention)
            if not await self.words.act_on(request, thread, meant):
                return await self._ask_or_offer(request, meant, is_for_the_bot=True)
        return None

    async def _on_overheard(self, request: Request, thread: Thread, *, is_asker: bool) -> str | None:
        """Handle a reply with no mention, in a channel thread that the bot is in."""
        meant = self._meaning(request, was_asked=thread.awaits_reply and is_asker, is_mention=False)
        mentions_others = any(target[0] in "@!" for target in text.mentions(request.text))
        if not is_asker:
            if (
                meant is Meaning.STOP
                and not mentions_others
                and await self.words.stop_others(request, thread)
            ):
                return None
            return await self._note_remark(request, meant, "has_not_asked_in_the_thread")
        if text.opens_with_mention(request.text) and meant is not Meaning.QUESTION:
            return await self._note_remark(request, meant, "addressed_to_someone_else")
        if not mentions_others and (found := self.commands.offers(request.text, in_thread=True)):
            await self._offer_instead(request, found, thread)
            return None
        if not mentions_others and await self.words.act_on(request, thread, meant):
            return None
        is_alone = not mentions_others and set(thread.speakers) <= {request.user}
        brings_only_things = not request.text and (request.about or request.has_files)
        if reply_word(request.text) == "help" or (is_alone and brings_only_things):
            return await self._on_addressed(request, thread, is_mention=False)
        return await self._ask_or_offer(request, meant, is_for_the_bot=is_alone)

    async def _ask_or_offer(self, request: Request, meant: Meaning, *, is_for_the_bot: bool) -> str | None:
        if meant is Meaning.COURTESY and is_for_the_bot and request.has_files:
            await self._on_bare_mention(request)
            return None
        if meant is Meaning.COURTESY:
            return await self._note_remark(request, meant, "courtesy")
        if is_for_the_bot and meant is not Meaning.UNCLEAR:
            await self._ask(request)
            return None
        if not await self.database.read(find.by_source, _source(request)):
            await self._answer_once(request, lambda: notice(help.FOR_ME, offers.for_message(request)))
        return await self._note_remark(request, meant, "offered_ask_this")

    async def _note_remark(self, request: Request, meant: Meaning, reason: str) -> str:
        """Record that the thread has had talk which the agent has not seen. Mere thanks is no talk."""
        if meant is not Meaning.COURTESY or request.has_files or request.about:
            ts = request.message_ts or ""
            await self.database.write(threads.note_speaker, request.place, request.user, ts)
        return reason

    def _meaning(self, request: Request, *, was_asked: bool, is_mention: bool) -> Meaning:
        """An option such as --agent shows whom a reply is for, as a mention does."""
        try:
            typed = options.parse(request.text, self.agents)
        except Refused:
            return Meaning.QUESTION  # Asking it says what is wrong with the option.
        if typed.agent or typed.quick or typed.privacy is Privacy.ASKED:
            return Meaning.QUESTION
        return meaning.read(request.text, was_asked=was_asked, is_addressed=is_mention)

    async def _on_bare_mention(self, request: Request) -> None:
        await self.database.write(self.bare_mention.listen, request)
        await self._answer_once(request, lambda: self.bare_mention.answer(request))

    async def _offer_commands(self, request: Request, close: list[str]) -> None:
        offer = help.not_a_command(close, self._speaker(request).command, offers.for_message(request))
        await self._answer_once(request, lambda: offer)

    async def _offer_instead(
        self, request: Request, found: list[Offer], thread: Thread | None = None
    ) -> None:
        # Such a reply can also ask for privacy, which must hold whichever button is pressed.
        if thread and await self.words.act_on(request, thread, Meaning.QUESTION):
            return
        ask_this = offers.for_message(request)
        await self._answer_once(request, lambda: offers.instead(found, ask_this["value"], ask_this))

    async def _ask(self, request: Request) -> None:
        try:
            request = options.apply(request, self.agents)
            if len(request.about) > MAX_QUESTION_CHARS:
                raise Refused(TOO_MUCH)
        except Refused as refusal:
            problem = notice(str(refusal))
            await self._answer_once(request, lambda: problem, about=":refusal")
            return
        if request.text:
            await self.submitter.submit(NewRun(_source(request), request))
        else:
            await self._on_bare_mention(request)

    async def _answer_once(self, request: Request, reply: Callable[[], Reply], about: str = "") -> None:
        if await self.database.write(controls.claim, _source(request) + about):
            self.replies.to_message(request, reply())

    def _speaker(self, request: Request) -> Speaker:
        return Speaker(request.user, request.channel, f"@{self.slack.me.name}")


def _thread_of(connection: Connection, request: Request, name: str) -> tuple[Thread | None, bool, bool]:
    """Give a reply's thread, whether its author has asked there, and whether it is a repeat."""
    if not (thread := threads.get(connection, request.place)):
        return None, False, False
    return (
        thread,
        bool(threads.asker(connection, thread.root, request.user)),
        threads.was_heard(connection, name),
    )


def _source(request: Request) -> str:
    return source_of(request.channel, request.message_ts or "")
