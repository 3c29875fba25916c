"""A successful reply, read within a size limit."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass

import httpx
from httpx_sse import EventSource

from bot.databricks.errors import TooLarge, translated
from bot.databricks.wire import Json, parse_object

MAX_BYTES = 32 * 2**20  # For a body or one event. Databricks' SDK allows the same.
EVENT_STREAM = "text/event-stream"


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    data: Json
    is_end: bool = False  # The `[DONE]` marker.


class Reply:
    def __init__(self, response: httpx.Response) -> None:
        self._response = response
        self._unfinished_bytes = 0

    @property
    def is_stream(self) -> bool:
        return EVENT_STREAM in self._response.headers.get("content-type", "")

    async def read(self) -> bytes:
        return b"".join([chunk async for chunk in self._chunks()])

    async def text(self) -> str:
        return (await self.read()).decode(errors="replace")

    async def json(self) -> Json:
        return parse_object(await self.text())

    async def events(self) -> AsyncGenerator[Event]:
        """Yield the stream's JSON events. One that was half sent when the stream ended is dropped."""
        bounded = httpx.Response(200, headers={"content-type": EVENT_STREAM}, content=self._flushed_chunks())
        async with aclosing(EventSource(bounded).aiter_sse()) as frames:
            async for frame in frames:
                self._unfinished_bytes = 0
                data = frame.data.strip()
                _check_size(len(data))
                if data == "[DONE]":
                    yield Event(frame.id, {}, is_end=True)
                elif data.startswith("{"):  # Anything else is a keep-alive.
                    yield Event(frame.id, parse_object(data))

    async def _flushed_chunks(self) -> AsyncIterator[bytes]:
        """Follow each event with an empty one, or the parser would hold copies of it through a long wait."""
        async for chunk in self._chunks():
            yield chunk
            if chunk.endswith(b"\n\n"):
                yield b"data:\n\n"

    async def _chunks(self) -> AsyncIterator[bytes]:
        with translated():
            async for chunk in self._response.aiter_bytes():
                self._unfinished_bytes += len(chunk)
                yield chunk
                _check_size(self._unfinished_bytes)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge("The reply is over 32 MiB.")
