"""A successful reply, read within a size limit."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import cast

import httpx
from httpx_sse import EventSource

from bot.databricks.errors import TooLarge, Unavailable, translated
from bot.databricks.wire import Json, parse_object
from bot.spool import PIECE_BYTES, Spool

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

    @property
    def is_stream(self) -> bool:
        return EVENT_STREAM in self._response.headers.get("content-type", "")

    async def read(self) -> bytes:
        body = bytearray()
        with translated():
            async for chunk in self._response.aiter_bytes():
                body += chunk
                _check_size(len(body))
        return bytes(body)

    async def spooled(self) -> Spool:
        """Read a body that may be too large to keep in memory."""
        body = Spool()
        with translated():
            async for piece in self._response.aiter_bytes(PIECE_BYTES):
                _check_size((await _append(body, piece)).stop)
        return body

    async def text(self) -> str:
        return (await self.read()).decode(errors="replace")

    async def json(self) -> Json:
        return parse_object(await self.text())

    async def events(self) -> AsyncGenerator[Event]:
        """Yield the stream's JSON events. One that was half sent when the stream ended is dropped."""
        self._response.encoding = "utf-8"  # Event streams are always UTF-8, whatever their header says.
        self._response.stream = stream = _SizeLimitedStream(self._response)
        with translated():
            async with aclosing(EventSource(self._response).aiter_sse()) as frames:
                async for frame in frames:
                    stream.unfinished_bytes = 0
                    data = frame.data.strip()
                    _check_size(len(data))
                    if data == "[DONE]":
                        yield Event(frame.id, {}, is_end=True)
                    elif data.startswith("{"):  # Anything else is a keep-alive.
                        yield Event(frame.id, parse_object(data))
                    del frame, data  # Thousands of streams may be waiting for their next event.


class _SizeLimitedStream(httpx.AsyncByteStream):
    """Raises TooLarge while an event is still arriving. The parser would gather one of any size."""

    def __init__(self, response: httpx.Response) -> None:
        self.unfinished_bytes = 0
        self._stream = cast(httpx.AsyncByteStream, response.stream)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self.unfinished_bytes += len(chunk)
            yield chunk
            _check_size(self.unfinished_bytes)

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _append(body: Spool, piece: bytes) -> slice:
    try:
        return await body.add(piece)
    except OSError as error:
        raise Unavailable(f"The reply could not be kept in the temporary folder: {error.strerror}.") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge("The reply is over 32 MiB.")
