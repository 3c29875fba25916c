"""Serve the page, send it one person's screen whenever that changes, and do what it asks."""

import asyncio
import contextlib
import mimetypes
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from bot.sandbox.page.screen import Screen
from bot.sandbox.slack import Person

STATIC = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
MAX_ACT_BYTES = 50_000_000  # Attached files come over the socket, in base64.
REDRAW_SECONDS = 0.03  # Changes come in bursts, and one picture of each burst is enough.


@dataclass
class Scene:
    """What the page says about the agents behind the bot."""

    notice: str
    questions: list[str]
    follow_ups: list[str]


@web.middleware
async def _only_this_page(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Keep other sites out, for with `--live` the page reaches real data."""
    own_origin = f"http://{request.host}"
    is_local = re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", request.host)
    if not is_local or request.headers.get("Origin", own_origin) != own_origin:
        raise web.HTTPForbidden(text="The demo answers only its own page, at 127.0.0.1 or localhost.")
    return await handler(request)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


class Page:
    """`people` are those whom a visitor can be, each with a hint on what to try. The first is the default."""

    def __init__(self, people: Mapping[Person, str], scene: Scene) -> None:
        self._people, self._scene = people, scene

    def app(self) -> web.Application:
        app = web.Application(middlewares=[_only_this_page])
        app.on_response_prepare.append(_add_headers)
        app.add_routes(
            [
                web.get("/", self._index),
                web.get("/socket", self._socket),
                web.get("/files/{id}", self._file),
                web.static("/static", STATIC),
            ]
        )
        return app

    def _person(self, request: web.Request) -> Person:
        by_id = {person.id: person for person in self._people}
        return by_id.get(request.query.get("as", ""), next(iter(self._people)))

    async def _index(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _file(self, request: web.Request) -> web.StreamResponse:
        if not (file := Screen(self._person(request)).file(request.match_info["id"])):
            raise web.HTTPNotFound
        return web.Response(
            body=file.data,
            content_type=mimetypes.guess_type(file.name)[0] if file.is_image else "application/octet-stream",
            headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}"},
        )

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        person, socket = self._person(request), web.WebSocketResponse(max_msg_size=MAX_ACT_BYTES)
        await socket.prepare(request)
        painter = asyncio.create_task(self._keep_drawing(socket, person))
        try:
            with contextlib.suppress(ConnectionError):  # A visitor may switch people before the reply.
                async for frame in socket:
                    if frame.type is WSMsgType.TEXT:
                        await socket.send_json(await Screen(person).perform(frame.json()))
        finally:
            painter.cancel()
        return socket

    async def _keep_drawing(self, socket: web.WebSocketResponse, person: Person) -> None:
        people = [{"id": each.id, "name": each.name, "hint": hint} for each, hint in self._people.items()]
        screen, drawn = Screen(person), None
        with contextlib.suppress(ConnectionError):
            while True:
                change = person.slack.next_change()
                if (state := screen.state()) != drawn:
                    drawn = state
                    await socket.send_json({"state": state | vars(self._scene) | {"people": people}})
                await change.wait()
                await asyncio.sleep(REDRAW_SECONDS)
