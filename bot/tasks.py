"""Work that goes on in the background."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context
from typing import Any

import structlog

from bot.urgency import urgency

log = structlog.get_logger()


class Tasks:
    """Keeps tasks alive until they end, and logs those that fail."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, object], *, run: int | None = None) -> asyncio.Task[None]:
        async def logged() -> None:
            if run is not None:
                structlog.contextvars.bind_contextvars(run=run)
            try:
                await work
            except Exception:
                log.exception("task_failed")

        # A fresh context, or the engine would take the task for part of the step that began it.
        context = Context()
        context.run(urgency.set, urgency.get())
        task = asyncio.create_task(logged(), context=context)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    def repeat(self, work: Callable[[], Awaitable[object]], every: float) -> None:
        async def forever() -> None:
            while True:
                try:
                    await work()
                except Exception:
                    log.exception("upkeep_failed")
                await asyncio.sleep(every)

        self.spawn(forever())
