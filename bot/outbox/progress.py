"""Each run's progress message. Slack limits edits, so updates are merged, and final states go first."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

from bot.model import Place
from bot.outbox.block_fallback import Fallback, RefusedBlocks
from bot.outbox.messages import Draw, Messages, send_with_fallback
from bot.outbox.post_once import Compose, Posted, Poster
from bot.render.blocks import Message
from bot.slack.errors import MessageGone, NotSent, PlaceGone, SlackError, Unreachable
from bot.slack.rate_limit import AFTER_REPORTS
from bot.store import posts
from bot.store.database import Database
from bot.timers import Timers

NAME = "progress"

log = structlog.get_logger()


class _Unchanged(Exception):
    """There is nothing new to show, so its place in the rate limit is given up."""


@dataclass(slots=True)
class _ProgressMessage:
    draw: Draw
    fallback: Fallback
    before_edit: Callable[[], Awaitable[None]] | None = None
    posted: Posted | None = None
    shown: int | None = None  # A hash of what the message shows, when that is known.
    changed_at: float = field(default_factory=time.monotonic)
    dirty: bool = False  # There is a newer state than the one that was last drawn.
    ended: bool = False
    is_unwanted: bool = False  # Its run's outcome stands in the thread already.
    is_edit_in_flight: bool = False  # An edit has been drawn, and Slack has not yet replied.
    in_doubt: bool = False  # An edit's reply was lost, so it may still land.
    editor: asyncio.Task[None] | None = None


class ProgressMessages:
    def __init__(
        self,
        messages: Messages,
        poster: Poster,
        refused_blocks: RefusedBlocks,
        database: Database,
        timers: Timers,
    ) -> None:
        self._messages = messages
        self._poster = poster
        self._refused_blocks = refused_blocks
        self._database = database
        self._timers = timers
        self._states: dict[int, _ProgressMessage] = {}
        self._editors: dict[asyncio.Task[None], int] = {}

    async def open(self, run_id: int, place: Place, draw: Draw) -> Posted | None:
        """Post the message, or find the one that exists. Return None if the run settled without one."""
        state = self._states.setdefault(run_id, _ProgressMessage(draw, Fallback(self._refused_blocks)))
        if not (state.dirty or state.ended or state.posted):  # An earlier opening may have failed.
            state.draw = draw
        drawn = None

        def newest(refused: frozenset[str]) -> Message:
            nonlocal drawn
            if state.is_unwanted:
                raise _Unchanged
            message = state.draw(refused)
            drawn = _fingerprint(message)
            return message

        try:
            posted = await self._messages.post(
                run_id, NAME, place, newest, state.fallback, rank=AFTER_REPORTS
            )
        except _Unchanged:
            return None
        if drawn is not None:
            state.posted, state.shown, state.changed_at = posted, drawn, time.monotonic()
        if self._states.get(run_id) is state:
            if state.dirty:
                self.update(run_id, state.draw)
            elif not state.posted and not state.ended:
                del self._states[run_id]  # If an update comes, `_adopt` reads the row again.
        return posted

    def update(
        self, run_id: int, draw: Draw, before_edit: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """Show this state soon, unless a newer one comes first. `before_edit` is awaited before drawing."""
        if not (state := self._states.get(run_id)):
            state = self._states[run_id] = _ProgressMessage(draw, Fallback(self._refused_blocks))
        if state.ended:
            return
        state.draw, state.dirty, state.before_edit = draw, True, before_edit or state.before_edit
        if not state.editor:
            state.editor = asyncio.create_task(self._edit_until_current(run_id, state))
            self._editors[state.editor] = run_id
            state.editor.add_done_callback(self._editors.pop)

    async def settle(self, run_id: int, draw: Draw, *, remove: bool = False) -> None:
        """Show the final state, ahead of all progress. With `remove`, only if Slack will not delete it."""
        state = self._states.setdefault(run_id, _ProgressMessage(draw, Fallback(self._refused_blocks)))
        # A post that still waits for its turn will show this at once, or be called off.
        state.draw, state.is_unwanted = draw, remove
        self._stop(state)
        try:
            async with self._messages.lock(run_id, NAME):
                posted = await self._messages.locate(
                    await self._database.write(posts.close_post, run_id, NAME)
                )
            if not posted or (remove and await self._poster.delete(posted.channel, posted.ts)):
                return
            if editors := [editor for editor, owner in self._editors.items() if owner == run_id]:
                await asyncio.wait(editors)
            if state.in_doubt:
                await asyncio.sleep(self._timers.read_back)
            async with self._messages.lock(run_id, NAME):
                with suppress(PlaceGone, _Unchanged):
                    await self._messages.edit(
                        posted, lambda refused: _draw_if_changed(state, refused), state.fallback
                    )
        finally:
            self._states.pop(run_id, None)

    def drop(self, run_id: int) -> None:
        """Stop editing, and leave the message as it is."""
        if state := self._states.pop(run_id, None):
            self._stop(state)

    async def close(self) -> None:
        editors = list(self._editors)
        for editor in editors:
            editor.cancel()
        await asyncio.gather(*editors, return_exceptions=True)
        self._states.clear()

    def _stop(self, state: _ProgressMessage) -> None:
        state.ended = True
        # An edit in flight is left to finish, or it could land after the final one.
        if state.editor and not state.is_edit_in_flight:
            state.editor.cancel()

    async def _edit_until_current(self, run_id: int, state: _ProgressMessage) -> None:
        try:
            if not state.posted and not await self._adopt(run_id, state):
                return
            while state.dirty and not state.ended:
                if (pause := await self._edit(state)) and not state.ended:
                    await asyncio.sleep(pause)
        except (PlaceGone, MessageGone):
            state.ended = True
        except Exception as error:  # A report never depends on progress.
            log.warning("progress_failed", run=run_id, error=getattr(error, "code", type(error).__name__))
        finally:
            state.editor = None

    async def _adopt(self, run_id: int, state: _ProgressMessage) -> bool:
        """Find the message that another task or process posted, and tell whether there is one to edit."""
        async with self._messages.lock(run_id, NAME):
            if state.posted:
                return True
            post = await self._database.read(posts.find_post, run_id, NAME)
            # With no ts, its poster was killed before it could record whether Slack took the message.
            if post and not (post.ts or post.closed) and (found := await self._messages.locate(post)):
                post = await self._database.write(posts.finish_post, run_id, NAME, found.ts)
            if post and post.closed:
                self._states.pop(run_id, None)
            elif post and post.ts:
                state.posted = Posted(post.intent.place.channel, post.ts)
        return state.posted is not None

    async def _edit(self, state: _ProgressMessage) -> float:
        """Wait for the rate limit and show the newest state. Return the pause before the next edit."""
        assert state.posted
        posted, offered = state.posted, None

        def newest(refused: frozenset[str]) -> Message:
            nonlocal offered
            message = _draw_if_changed(state, refused)
            offered, state.is_edit_in_flight = _fingerprint(message), True
            return message

        async def send(compose: Compose) -> None:
            async def checked() -> Message:
                state.dirty = False
                if state.before_edit:
                    await state.before_edit()
                return await compose()

            if state.ended:
                raise _Unchanged
            try:
                await self._poster.try_edit(posted, checked, rank=state.changed_at)
            finally:
                state.is_edit_in_flight = False

        try:
            await send_with_fallback(state.fallback, newest, send)
        except _Unchanged:
            return 0
        except Unreachable as error:
            state.dirty = True
            if not isinstance(error, NotSent):
                state.shown, state.in_doubt = None, True
            return max(self._timers.progress_interval, self._timers.slack_retry)
        except SlackError as error:
            if isinstance(error, PlaceGone | MessageGone):
                raise
            log.warning("progress_refused", error=error.code)
        else:
            state.shown, state.changed_at, state.in_doubt = offered, time.monotonic(), False
        return self._timers.progress_interval


def _draw_if_changed(state: _ProgressMessage, refused: frozenset[str]) -> Message:
    message = state.draw(refused)
    if _fingerprint(message) == state.shown:
        raise _Unchanged
    return message


def _fingerprint(message: Message) -> int:
    return hash(repr(message))
