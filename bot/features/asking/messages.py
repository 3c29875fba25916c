"""Mentions, direct messages and thread replies: which of them are questions."""

import asyncio
import re
from collections.abc import Awaitable
from contextlib import suppress

from cachetools import LRUCache
from sqlalchemy import Connection

from bot.features.asking import commands as words
from bot.features.asking import edits, help
from bot.features.asking import reply_words as keywords
from bot.inbox import options
from bot.inbox.payloads import Click, Json, Refused
from bot.inbox.replies import answer_privately
from bot.locks import Locks
from bot.model import MAX_QUESTION_CHARS, Place, is_dm
from bot.render.blocks import Message, button, notice
from bot.runs.services import Bot
from bot.runs.submit import source_of, submit
from bot.slack import message_text, text
from bot.slack.errors import SlackError
from bot.slack.profiles import SYSTEM_USERS
from bot.store import controls, runs, threads
from bot.store.runs import Request
from bot.store.threads import Thread

ASK_THIS = "ask_this"
TYPED = (None, "file_share", "thread_broadcast")  # The subtypes of what people write.
GREETINGS = re.compile(r"(hi|hello|hey|hiya)( there)?[!.]*", re.IGNORECASE)
TOO_MUCH = notice(
    f"What you forwarded or pasted is over {MAX_QUESTION_CHARS:,} characters, so I have asked nothing. "
    "Send less of it."
)

# Events are handled side by side, and a thread's messages must be stored in the order that they came.
_in_order = Locks()
# A mention arrives as two events. The database would absorb the second, but need not be troubled.
_just_handled: LRUCache[str, bool] = LRUCache(256)


def is_noise(event: Json, bot_user: str) -> bool:
    """Tell, from the event alone, that a message is no concern of the bot's. Most are not."""
    if event.get("subtype") not in TYPED:
        return any((event.get(version) or {}).get("bot_id") for version in ("message", "previous_message"))
    if event.get("bot_id") or event.get("user") in (None, *SYSTEM_USERS):
        return True
    return not (
        is_dm(event["channel"]) or event.get("thread_ts") or f"<@{bot_user}" in (event.get("text") or "")
    )


async def on_message(bot: Bot, event: Json, envelope: Json) -> None:
    if is_noise(event, bot.slack.me.user_id):
        return None
    if event.get("subtype") not in TYPED:
        return await edits.on_change(bot, event)
    request = _request(bot, event["channel"], event, external=bool(envelope.get("is_ext_shared_channel")))
    if request.external:
        bot.directory.forget_channel(request.channel)
    async with _in_order(request.place):
        is_reply = request.thread_ts != request.message_ts
        # What a reply means depends on the thread's state, so a late copy must not be judged afresh.
        name = f"heard:{_source(request)}:{(event.get('edited') or {}).get('ts', '')}"
        if name in _just_handled:
            return None
        thread, is_asker, is_repeat = (
            await bot.database.read(_standing, request, name) if is_reply else (None, False, False)
        )
        if is_repeat:
            return None
        is_mention = f"@{bot.slack.me.user_id}" in text.mentions(event.get("text") or "")
        if is_mention or is_dm(request.channel):
            await _addressed(bot, request, thread)
        elif thread:
            await _overheard(bot, request, thread, is_asker=is_asker)
        if thread:
            await bot.database.write(controls.claim, name)
        _just_handled[name] = True
    return None


async def on_ask_this(bot: Bot, click: Click) -> None:
    """Take a reply as a question after all. Its words are read from Slack, not from the button."""
    thread_ts, _, ts = click.value.partition(":")
    if click.place is None:
        return
    messages = await bot.directory.thread(Place(click.place.channel, thread_ts))
    message = next((m for m in messages if m.get("ts") == ts and m.get("user") == click.user), None)
    if message is None:
        raise Refused("I can no longer find that message. Mention me to ask.")
    await _ask(bot, _request(bot, click.place.channel, message))
    if click.response_url:
        with suppress(SlackError):  # The offer then stays on the screen, and does nothing more.
            await bot.slack.respond(click.response_url, None)


def _request(bot: Bot, channel: str, message: Json, *, external: bool = False) -> Request:
    return Request(
        user=message["user"],
        text=text.without_mention(message.get("text") or "", bot.slack.me.user_id),
        channel=channel,
        thread_ts=message.get("thread_ts") or message["ts"],
        message_ts=message["ts"],
        has_files=bool(message.get("files")),
        external=external,
        about=message_text.forwarded_and_pasted(message),
    )


def _standing(connection: Connection, request: Request, name: str) -> tuple[Thread | None, bool, bool]:
    """Give a reply's thread, whether its author has asked there, and whether it is a repeat."""
    if not (thread := threads.get(connection, request.place)):
        return None, False, False
    return (
        thread,
        bool(threads.asker(connection, thread.root, request.user)),
        threads.was_heard(connection, name),
    )


async def _addressed(bot: Bot, request: Request, thread: Thread | None) -> None:
    if word := words.find(request.text, in_thread=thread is not None):
        speaker = words.Speaker(request.user, request.channel, f"@{bot.slack.me.name}")
        await _answer_once(bot, request, words.answer(bot, word, speaker))
    elif not request.text or (not thread and GREETINGS.fullmatch(request.text)):
        await _answer_once(bot, request, help.FILE_ONLY if request.has_files else help.HINT)
    elif not (thread and await _steers(bot, request, thread)) and not _is_courtesy(request, thread):
        await _press_or_ask(bot, request, thread)


async def _overheard(bot: Bot, request: Request, thread: Thread, *, is_asker: bool) -> None:
    """Handle a reply with no mention, in a channel thread that the bot is in."""
    is_for_others = any(target[0] in "@!" for target in text.mentions(request.text))
    if is_asker and not is_for_others and await _steers(bot, request, thread):
        return
    is_courtesy = _is_courtesy(request, thread if is_asker else None)
    if is_courtesy and not request.has_files:
        return
    is_for_the_bot = is_asker and not is_for_others and not is_courtesy
    if is_for_the_bot and set(thread.speakers) <= {request.user}:
        await _press_or_ask(bot, request, thread)
        return
    await bot.database.write(threads.note_speaker, request.place, request.user, request.message_ts or "")
    if is_for_the_bot and not await bot.database.read(runs.by_source, _source(request)):
        offer = notice(
            "Others have spoken since my last answer, so I did not take that as a question. "
            "Mention me when you mean one for me.",
            button("Ask this", ASK_THIS, f"{request.thread_ts}:{request.message_ts}", style="primary"),
        )
        await _answer_once(bot, request, offer, key=f"{thread.root}:{thread.last_answer}:{request.user}")


async def _steers(bot: Bot, request: Request, thread: Thread) -> bool:
    """Act on a reply that is about its author's earlier question, and say whether it was one."""
    return (
        await keywords.made_private(bot, request, thread)
        or await keywords.decided(bot, request, thread)
        or await keywords.stopped(bot, request, thread)
    )


async def _press_or_ask(bot: Bot, request: Request, thread: Thread | None) -> None:
    if not (thread and await keywords.pressed(bot, request, thread)):
        await _ask(bot, request)


async def _ask(bot: Bot, request: Request) -> None:
    try:
        request = options.apply(request, bot.settings.agents)
    except Refused as refusal:
        return await _answer_once(bot, request, notice(str(refusal)))
    if not request.text:
        return await _answer_once(bot, request, help.HINT)
    if len(request.about) > MAX_QUESTION_CHARS:
        return await _answer_once(bot, request, TOO_MUCH)
    await submit(bot, _source(request), request)
    return None


def _is_courtesy(request: Request, thread: Thread | None) -> bool:
    return text.is_courtesy(request.text, was_asked=bool(thread and thread.awaits_reply))


def _source(request: Request) -> str:
    return source_of(request.channel, request.message_ts or "")


async def _answer_once(
    bot: Bot, request: Request, answer: Message | Awaitable[Message], key: str = ""
) -> None:
    if await bot.database.write(controls.claim, key or _source(request)):
        bot.tasks.spawn(answer_privately(bot, request, answer))
    elif asyncio.iscoroutine(answer):
        answer.close()
