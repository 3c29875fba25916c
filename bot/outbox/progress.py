"""Each run's progress message. All of them share what final edits leave of the chat.update budget."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

from bot.model import Place
from bot.outbox.block_fallback import Descent, Ladder
from bot.outbox.messages import Draw, Messages, descend
from bot.outbox.post_once import Compose, Courier, Posted
from bot.render.blocks import Message
from bot.slack.errors import MessageGone, NotSent, PlaceGone, SlackError, Unreachable
from bot.slack.rate_limit import AFTER_REPORTS
from bot.store import posts
from bot.store.database import Database
from bot.timers import Timers

NAME = "progress"

log = structlog.get_logger()


class _Unchanged(Exception):
    """The message already shows this, so the turn goes to another."""


@dataclass(slots=True)
class _Run:
    draw: Draw
    descent: Descent
    posted: Posted | None = None
    shown: int | None = None  # A hash of what the message shows, when that is known.
    changed_at: float = field(default_factory=time.monotonic)
    dirty: bool = False
    ended: bool = False
    on_the_wire: bool = False  # An edit has been drawn, and Slack has not yet replied.
    in_doubt: bool = False  # An edit's reply was lost, so it may still land.
    editor: asyncio.Task[None] | None = None


class Progress:
    def __init__(
        self, messages: Messages, courier: Courier, ladder: Ladder, database: Database, timers: Timers
    ) -> None:
        self._messages = messages
        self._courier = courier
        self._ladder = ladder
        self._database = database
        self._timers = timers
        self._runs: dict[int, _Run] = {}
        self._editors: dict[asyncio.Task[None], int] = {}

    async def open(self, run_id: int, place: Place, draw: Draw) -> Posted | None:
        """Post the message, or find the one that exists. Return None if the run settled without one."""
        run = self._runs.setdefault(run_id, _Run(draw, self._ladder.descent()))
        if not (run.dirty or run.ended or run.posted):  # An earlier opening may have failed.
            run.draw = draw
        drawn = None

        def newest(refused: frozenset[str]) -> Message:
            nonlocal drawn
            message = run.draw(refused)
            drawn = _fingerprint(message)
            return message

        posted = await self._messages.post(run_id, NAME, place, newest, run.descent, rank=AFTER_REPORTS)
        if drawn is not None:
            run.posted, run.shown, run.changed_at = posted, drawn, time.monotonic()
        if self._runs.get(run_id) is run:
            if run.dirty:
                self.update(run_id, run.draw)
            elif not run.posted and not run.ended:
                del self._runs[run_id]  # It may be settled, or another replica's. An update finds out.
        return posted

    def update(self, run_id: int, draw: Draw) -> None:
        """Show this state soon, unless a newer one comes first."""
        if not (run := self._runs.get(run_id)):
            run = self._runs[run_id] = _Run(draw, self._ladder.descent())
        if run.ended:
            return
        run.draw, run.dirty = draw, True
        if not run.editor:
            run.editor = asyncio.create_task(self._keep_up(run_id, run))
            self._editors[run.editor] = run_id
            run.editor.add_done_callback(self._editors.pop)

    async def settle(self, run_id: int, draw: Draw) -> None:
        """Show the final state, ahead of all progress."""
        run = self._runs.setdefault(run_id, _Run(draw, self._ladder.descent()))
        run.draw = draw  # A post that still waits for its turn will show this at once.
        self._stop(run)
        try:
            if editors := [editor for editor, owner in self._editors.items() if owner == run_id]:
                await asyncio.wait(editors)
            if run.in_doubt:
                await asyncio.sleep(self._timers.read_back)
            async with self._messages.lock(run_id, NAME):
                post = await self._database.write(posts.close_post, run_id, NAME)
                if posted := await self._messages.locate(post):
                    with suppress(PlaceGone, _Unchanged):
                        await self._messages.edit(posted, lambda refused: _news(run, refused), run.descent)
        finally:
            self._runs.pop(run_id, None)

    def drop(self, run_id: int) -> None:
        """Stop editing, and leave the message as it is."""
        if run := self._runs.pop(run_id, None):
            self._stop(run)

    async def close(self) -> None:
        editors = list(self._editors)
        for editor in editors:
            editor.cancel()
        await asyncio.gather(*editors, return_exceptions=True)
        self._runs.clear()

    def _stop(self, run: _Run) -> None:
        run.ended = True
        # Cancelling would not recall a request, only hide when it lands.
        if run.editor and not run.on_the_wire:
            run.editor.cancel()

    async def _keep_up(self, run_id: int, run: _Run) -> None:
        try:
            if not run.posted and not await self._adopt(run_id, run):
                return
            while run.dirty and not run.ended:
                if (rest := await self._edit(run)) and not run.ended:
                    await asyncio.sleep(rest)
        except (PlaceGone, MessageGone):
            run.ended = True
        except Exception as error:  # A report never depends on progress.
            log.warning("progress_failed", run=run_id, error=getattr(error, "code", type(error).__name__))
        finally:
            run.editor = None

    async def _adopt(self, run_id: int, run: _Run) -> bool:
        """Take up a message that is being posted, or that another process posted."""
        async with self._messages.lock(run_id, NAME):
            if run.posted:
                return True
            post = await self._database.read(posts.find_post, run_id, NAME)
            # With no ts, its poster was killed before it could record whether Slack took the message.
            if post and not (post.ts or post.closed) and (found := await self._messages.locate(post)):
                post = await self._database.write(posts.finish_post, run_id, NAME, found.ts)
            if post and post.closed:
                self._runs.pop(run_id, None)
            elif post and post.ts:
                run.posted = Posted(post.intent.place.channel, post.ts)
        return run.posted is not None

    async def _edit(self, run: _Run) -> float:
        """Wait for a turn and show the newest state. Return how long to rest."""
        assert run.posted
        posted, offered = run.posted, None

        def newest(refused: frozenset[str]) -> Message:
            nonlocal offered
            run.dirty = False
            message = _news(run, refused)
            offered, run.on_the_wire = _fingerprint(message), True
            return message

        async def send(compose: Compose) -> None:
            if run.ended:
                raise _Unchanged
            try:
                await self._courier.try_edit(posted, compose, rank=run.changed_at)
            finally:
                run.on_the_wire = False

        try:
            await descend(run.descent, newest, send)
        except _Unchanged:
            return 0
        except Unreachable as error:
            run.dirty = True
            if not isinstance(error, NotSent):
                run.shown, run.in_doubt = None, True
            return max(self._timers.progress_interval, self._timers.slack_retry)
        except SlackError as error:
            if isinstance(error, PlaceGone | MessageGone):
                raise
            log.warning("progress_refused", error=error.code)
        else:
            run.shown, run.changed_at, run.in_doubt = offered, time.monotonic(), False
        return self._timers.progress_interval


def _news(run: _Run, refused: frozenset[str]) -> Message:
    message = run.draw(refused)
    if _fingerprint(message) == run.shown:
        raise _Unchanged
    return message


def _fingerprint(message: Message) -> int:
    return hash(repr(message))
