"""Playing a script in the background, and streaming what it says to whoever listens."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import structlog
from aiohttp import web

from .faults import LOST
from .records import Asked
from .script import Approval, Content, Drop, Event, Fail, Pause, Refuse, Silence, Sleep, Step
from .wire import Json, hang_up
from .workspace import Workspace

log = structlog.get_logger()


@dataclass
class Frame:
    cursor: int
    data: bytes


@dataclass
class _Cut:
    """A place where the first stream to arrive is dropped or falls silent."""

    cursor: int
    how: Drop | Silence
    used: bool = False


class Run(ABC):
    """One turn. A subclass says each step in its own protocol."""

    asks_for_approval = False

    def __init__(self, workspace: Workspace, asked: Asked, steps: Sequence[Step]) -> None:
        self.workspace, self.asked, self.steps = workspace, asked, steps
        self.frames: list[Frame | _Cut] = []
        self.cursor = -1  # Of the latest frame.
        self.cancelled = False
        self.finished = asyncio.Event()
        self._starts_late = bool(steps) and getattr(steps[0], "early", False)
        self._begun, self._news = asyncio.Event(), asyncio.Event()

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def emit(self, event: Json) -> None: ...

    @abstractmethod
    async def perform(self, step: Content) -> None: ...

    @abstractmethod
    def end(self, outcome: Fail | Approval | None) -> None: ...

    def start(self) -> None:
        self._task = self.workspace.spawn(self.play())

    def start_again(self) -> None:
        """Play the script from its beginning, as a server does that recovers from a crash."""
        self._task.cancel()
        self.steps = [step for step in self.steps if not isinstance(step, Drop | Silence)]
        self.start()

    def kill(self, outcome: Fail | None) -> None:
        """Stop at once, as failed or else as cancelled."""
        if not self.finished.is_set():
            self._task.cancel()
            self.cancelled = True
            self.finish(outcome)

    def send(self, data: bytes, cursor: int | None = None) -> None:
        self.cursor = self.cursor + 1 if cursor is None else cursor
        self.frames.append(Frame(self.cursor, data))
        self._news.set()

    async def take_time(self) -> None:
        if self.workspace.pace:
            await asyncio.sleep(self.workspace.pace)

    async def play(self) -> None:
        try:
            outcome = await self._play_steps()
        except Exception as error:
            log.exception("script_failed")
            outcome = Fail("script_error", f"The stand-in could not play its script: {error!r}")
        self.finish(outcome)

    def finish(self, outcome: Fail | Approval | None) -> None:
        if isinstance(outcome, Approval) and not self.asks_for_approval:
            outcome = Fail("script_error", "This kind of agent never asks for an approval.")
        if isinstance(outcome, Fail):
            self.asked.status = "failed"
        else:
            self.asked.status = "interrupted" if outcome else "cancelled" if self.cancelled else "completed"
        self.end(outcome)
        self.asked.finished_at = time.monotonic()
        self.finished.set()
        self._news.set()
        self.workspace.changed()

    async def _play_steps(self) -> Fail | Approval | None:
        steps = deque(self.steps)
        while steps and isinstance(first := steps[0], Pause | Drop | Silence) and first.early:
            await self._play_step(first)
            steps.popleft()
        self.begin()
        self._begun.set()
        for step in steps:
            if self.cancelled:
                break
            if isinstance(step, Fail | Approval):
                return step
            await self._play_step(step)
        return None

    async def _play_step(self, step: Content | Pause | Sleep | Drop | Silence | Refuse) -> None:
        match step:
            case Pause():
                await step.hold()
            case Sleep():
                await asyncio.sleep(step.seconds)
            case Drop() | Silence():
                self.frames.append(_Cut(self.cursor + 1, step))
                self._news.set()
            case Refuse():
                raise ValueError("Refuse belongs at the top level of a script")
            case Event(bytes() as data):
                self.send(data, max(self.cursor, 0))
            case Event(dict() as body):
                self.emit(body)
            case _:
                await self.take_time()
                await self.perform(step)

    async def stream(self, request: web.Request, after: int = -1) -> web.StreamResponse:
        """Send the frames past the cursor `after`, and new ones as they come."""
        if request.get(LOST):
            return hang_up(request)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream; charset=utf-8"})
        self.workspace.open_streams += 1
        self.workspace.changed()
        try:
            with suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(self.workspace.stream_limit):
                    cut = await self._follow(request, response, after)
                if isinstance(cut, Silence):
                    await asyncio.Event().wait()  # Until the client hangs up, which cancels this handler.
                if isinstance(cut, Drop) and not cut.clean:
                    hang_up(request)
            return response
        finally:
            self.workspace.open_streams -= 1

    async def _follow(
        self, request: web.Request, response: web.StreamResponse, after: int
    ) -> Drop | Silence | None:
        position, allowance = 0, self.workspace.faults.frames_before_drop()
        while position < len(self.frames) or not self.finished.is_set():
            if position == len(self.frames):
                if self.frames or not self._starts_late:
                    await response.prepare(request)
                if position == len(self.frames) and not self.finished.is_set():
                    self._news.clear()
                    await self._news.wait()
                continue
            frame = self.frames[position]
            position += 1
            if frame.cursor <= after:
                continue
            if isinstance(frame, Frame):
                if allowance == 0:
                    return Drop()
                allowance = allowance and allowance - 1
                await response.prepare(request)
                self.asked.last_event_at = time.monotonic()
                await response.write(frame.data)
            elif not frame.used:
                frame.used = True
                if not frame.how.early:
                    await response.prepare(request)
                return frame.how
        return None

    async def reply_when_begun(self, request: web.Request) -> None:
        """Wait as a request does that only starts the run. An early cut loses its reply."""
        if self._starts_late:
            await self._begun.wait()
            await self._cut_reply(request, early_only=True)

    async def reply_when_finished(self, request: web.Request) -> None:
        """Wait as a request does that gets the whole answer at once. Any cut loses its reply."""
        await self.finished.wait()
        self.asked.last_event_at = time.monotonic()
        await self._cut_reply(request, early_only=False)

    async def _cut_reply(self, request: web.Request, *, early_only: bool) -> None:
        for cut in self.frames:
            if isinstance(cut, _Cut) and not cut.used and (cut.how.early or not early_only):
                cut.used = request[LOST] = True
                if isinstance(cut.how, Silence):
                    await asyncio.Event().wait()
                return
