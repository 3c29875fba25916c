"""Where a run is answered: the thread it was asked in, a new one, or a thread in the asker's DM."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import Connection

from bot.access import rules
from bot.model import Place, is_dm
from bot.render import notices
from bot.render.blocks import Message, notice
from bot.runs import audience
from bot.runs.outcome import mark_answered
from bot.runs.services import Bot
from bot.slack import text
from bot.slack.errors import PlaceGone, SlackError
from bot.store import runs, threads
from bot.store.runs import Request, Run

MAX_NAMES = 20
FILE_NOTE = "The attached file was not read: only the question's text went to the agent."
ON_PURPOSE = ""  # A reason for privacy that needs no explaining.


async def place(bot: Bot, run: Run) -> Run:
    """Choose the run's thread, and start it if need be."""
    request = run.request
    run = replace(run, question=run.question or await typed(bot, request.text))
    notes = (FILE_NOTE,) if request.has_files else ()
    if request.thread_ts and is_dm(request.channel):
        return await _settle_in(bot, run, request.place, private=True, notes=notes)
    reason = await _reason_for_privacy(bot, run)
    if reason is None:
        try:
            thread = request.place if request.thread_ts else await _start_thread(bot, run, request.channel)
        except PlaceGone:
            reason = rules.ABSENT
        else:
            return await _settle_in(bot, run, thread, private=False, notes=notes)
    thread, is_new = await private_thread(bot, run, reason)
    run = await _settle_in(bot, run, thread, private=True, notes=notes)
    bot.tasks.spawn(_point_to_dm(bot, run, reason, is_new=is_new), run=run.id)
    return run


async def review(bot: Bot, run: Run) -> Run:
    """Look again at a question and a thread that were settled before the run waited for its turn."""
    if run.question is None:  # It was edited meanwhile.
        worded = replace(run, question=await typed(bot, run.request.text))
        run = await bot.database.write(
            lambda connection: runs.update(connection, worded.id, question=_unless_edited(connection, worded))
        )
    if run.private or (reason := await _reason_for_privacy(bot, run)) is None:
        return run
    return await move(bot, run, reason)


async def move(bot: Bot, run: Run, reason: str) -> Run:
    """Send the rest of a run to the asker's DM, because its channel is no longer fit for it."""
    thread, _ = await private_thread(bot, run, reason)

    def store(connection: Connection) -> Run:
        moved = runs.update(connection, run.id, place=thread, private=True, moved=True)
        if moved.outcome:
            mark_answered(connection, moved)
        return moved

    return await bot.database.write(store)


async def private_thread(bot: Bot, run: Run, reason: str) -> tuple[Place, bool]:
    """Find or start the DM thread that carries on the run's root, and say whether it is new."""
    asker = await bot.database.read(threads.asker, run.root, run.user)
    if asker and asker.private_place:
        with suppress(PlaceGone):
            await bot.outbox.post(run.id, "question-dm", asker.private_place, _echo(run))
            return asker.private_place, False
    dm = await audience.patiently(bot, lambda: bot.directory.dm(run.user))
    origin = None if is_dm(run.origin) else run.origin
    opening = notices.private_question(
        run.question or "", origin, reason, scheduled=run.request.schedule_id is not None
    )
    posted = await bot.outbox.post(run.id, "thread-dm", Place(dm), opening)
    thread = Place(posted.channel, posted.ts)

    def store(connection: Connection) -> None:
        origin_ts = None if run.private else run.request.thread_ts
        threads.add(
            connection,
            thread,
            root=run.root,
            origin=run.origin,
            origin_ts=origin_ts,
            private=True,
            agent=run.agent,
        )
        threads.set_private_place(connection, run.root, run.user, thread)

    await bot.database.write(store)
    return thread, True


async def typed(bot: Bot, encoded: str) -> str:
    """Give a text as it was typed, with mentions as names where Slack tells them promptly."""
    names: dict[str, str] = {}

    async def look_up(target: str) -> None:
        with suppress(SlackError):
            find = bot.directory.person if target[0] == "@" else bot.directory.channel
            names[target] = (await find(target[1:])).name

    if targets := [target for target in dict.fromkeys(text.mentions(encoded)) if target[0] != "!"]:
        with suppress(TimeoutError):
            async with asyncio.timeout(bot.settings.timers.optional_look_up):
                await asyncio.gather(*map(look_up, targets[:MAX_NAMES]))
    return text.decode(encoded, names)


async def tell(bot: Bot, request: Request, message: Message) -> None:
    """Say something to the asker alone, where they asked."""
    if request.response_url:
        with suppress(SlackError):
            await bot.slack.respond(request.response_url, message)
            return
    has_replies = (
        request.thread_ts is not None and request.message_ts != request.thread_ts and not request.about
    )
    await bot.outbox.whisper(request.place, request.user, message, has_replies=has_replies)


async def tell_asker(bot: Bot, run: Run, message: Message) -> None:
    """Tell a run's asker alone how it ended. An ephemeral message reaches only those still looking."""
    if time.time() - run.created_at > bot.settings.timers.still_looking and not is_dm(run.request.channel):
        with suppress(SlackError):
            await send_dm(bot, run.user, message, run.id, "told")
            return
    await tell(bot, run.request, message)


async def send_dm(bot: Bot, user: str, message: Message, run_id: int | None = None, name: str = "") -> None:
    """Send a direct message. As part of a run, it is sent once for each name."""
    dm = await audience.patiently(bot, lambda: bot.directory.dm(user))
    if run_id is None:
        await bot.outbox.say(Place(dm), message)
    else:
        await bot.outbox.post(run_id, name, Place(dm), message)


async def _reason_for_privacy(bot: Bot, run: Run) -> str | None:
    request = run.request
    if request.private or is_dm(request.channel):
        return rules.PERHAPS_ASKED_TO if request.private_in_doubt else ON_PURPOSE
    if request.external:
        return rules.SHARED_OUTSIDE
    if run.root != run.source:
        asker = await bot.database.read(threads.asker, run.root, run.user)
        if asker and asker.private_place:  # A private conversation never answers in public.
            return ON_PURPOSE
    return await audience.reason_for_privacy(bot, run, request.channel)


async def _start_thread(bot: Bot, run: Run, channel: str) -> Place:
    posted = await bot.outbox.post(run.id, "thread", Place(channel), _echo(run))
    thread = Place(posted.channel, posted.ts)
    await bot.database.write(
        threads.add, thread, root=run.root, origin=channel, origin_ts=posted.ts, agent=run.agent
    )
    return thread


async def _settle_in(bot: Bot, run: Run, thread: Place, *, private: bool, notes: tuple[str, ...]) -> Run:
    request = run.request
    if request.echo and thread == request.place:
        await bot.outbox.post(run.id, "question", thread, _echo(run))

    def store(connection: Connection) -> Run:
        if request.agent:
            for known in {thread, request.place}:
                threads.update(connection, known, agent=request.agent)
        follows = _recent_answer(connection, bot, run)
        return runs.update(
            connection,
            run.id,
            question=_unless_edited(connection, run),
            place=thread,
            private=private,
            notes=notes,
            follows=follows,
        )

    return await bot.database.write(store)


def _unless_edited(connection: Connection, run: Run) -> str | None:
    """Give the run's question, or None if its text has been edited since it was read."""
    current = runs.update(connection, run.id, id=run.id)  # This locks the row.
    return run.question if current.request.text == run.request.text else None


def _recent_answer(connection: Connection, bot: Bot, run: Run) -> int | None:
    """Find the answer that a new top-level DM may have been meant to follow."""
    request = run.request
    if not is_dm(request.channel) or not request.message_ts or request.message_ts != request.thread_ts:
        return None
    since = run.created_at - bot.settings.timers.follow_up_offer
    for earlier in runs.answers_of(
        connection, run.user, since=since - bot.settings.run_deadline_minutes * 60, limit=1
    ):
        if earlier.place and earlier.place.channel == request.channel and (earlier.answered_at or 0) > since:
            return earlier.id
    return None


async def _point_to_dm(bot: Bot, run: Run, reason: str, *, is_new: bool) -> None:
    request = run.request
    if request.schedule_id or (run.place and run.place.channel == request.channel):
        return
    if is_new and request.thread_ts:
        with suppress(PlaceGone):
            await bot.outbox.post(run.id, "pointer", request.place, notices.answered_privately(run.user))
            return
    await tell(
        bot, request, notice(f"I am answering in a direct message{f', because {reason}' if reason else ''}.")
    )


def _echo(run: Run) -> Message:
    return notices.question(run.user, run.question or "", scheduled=run.request.schedule_id is not None)
