"""Serve the page, send it the workspace whenever that changes, and do what it asks."""

import asyncio
import contextlib
import mimetypes
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from bot.sandbox.slack import CannotDo, Channel, Delivery, FakeSlack, Message, Person, View, forms
from bot.sandbox.slack.content import escape
from bot.sandbox.slack.model import WORKSPACE_URL, Refusal
from bot.sandbox.slack.shapes import Json

STATIC = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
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
    def __init__(self, slack: FakeSlack, scene: Scene) -> None:
        self._slack, self._scene = slack, scene
        self._me: Person = slack.add_person("Analyst", "admin")
        self._channels = [slack.add_channel("sales", [self._me]), self._me.dm_channel]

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

    async def _index(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _file(self, request: web.Request) -> web.StreamResponse:
        if not (file := self._slack.files.get(request.match_info["id"])):
            raise web.HTTPNotFound
        return web.Response(
            body=file.data,
            content_type=mimetypes.guess_type(file.name)[0] if file.is_image else "application/octet-stream",
            headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}"},
        )

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        painter = asyncio.create_task(self._keep_drawing(socket))
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    await socket.send_json(await self._try(frame.json()))
        finally:
            painter.cancel()
        return socket

    async def _keep_drawing(self, socket: web.WebSocketResponse) -> None:
        drawn = None
        with contextlib.suppress(ConnectionError):
            while True:
                change = self._slack.next_change()
                if (state := self._state()) != drawn:
                    await socket.send_json({"state": (drawn := state)})
                await change.wait()
                await asyncio.sleep(REDRAW_SECONDS)

    def _state(self) -> Json:
        slack, me = self._slack, self._me
        return {
            **vars(self._scene),
            "me": me.id,
            "bot": slack.bot.id,
            "workspace_url": WORKSPACE_URL,
            "users": {user.id: user.name for user in slack.users.values()},
            "commands": slack.install.commands,
            "shortcuts": [shortcut["name"] for shortcut in slack.install.shortcuts],
            "channels": [
                {
                    "id": each.id,
                    "name": each.name,
                    "dm": each.kind == "im",
                    "messages": list(map(_message, me.sees(each))),
                }
                for each in self._channels
            ],
            "home": me.home and _view(me.home),
            "dialog": me.dialog and _view(me.dialog),
        }

    async def _try(self, act: Json) -> Json:
        try:
            result = await self._do(act)
        except (CannotDo, Refusal) as refused:
            return {"problem": str(refused)}
        if isinstance(result, Delivery) and not result.acked:
            return {"problem": "The bot did not answer in time."}
        return {"thread": result.root.ts} if isinstance(result, Message) else {}

    async def _do(self, act: Json) -> object:
        me = self._me
        match act:
            case {"do": "say", "text": str(text), "ts": None} if text.startswith("/"):
                return await me.command(self._slack.channels[act["channel"]], self._as_sent(text))
            case {"do": "say", "text": str(text)}:
                if text.startswith("/"):
                    raise CannotDo("Slack runs no slash commands in threads.")
                return await me.say(self._place(act), self._as_sent(text))
            case {"do": "shortcut", "name": str(name)}:
                return await me.shortcut(self._slack.channels[act["channel"]].log[act["ts"]], name)
            case {"do": "click" | "choose"}:
                return await self._use_control(act)
            case {"do": "submit", "values": dict(values)}:
                return await me.submit(values)
            case {"do": "close"}:
                await me.close_dialog()
            case {"do": "open", "tab": tab}:
                await (me.open_home() if tab == "home" else me.open_messages())
        return None

    async def _use_control(self, act: Json) -> Delivery:
        shown = self._slack.views[act["view"]] if "view" in act else self._place(act)
        assert not isinstance(shown, Channel)
        for control in shown.controls:
            if (control.block_id, control.action_id) != (act["block_id"], act["action_id"]):
                continue
            if act["do"] == "choose":
                return await self._me.choose(shown, control, act["value"])
            if control.value == act.get("value"):
                return await self._me.click(shown, control)
        raise CannotDo("That button is no longer there.")

    def _place(self, act: Json) -> Channel | Message:
        channel = self._slack.channels[act["channel"]]
        return channel.log[act["ts"]] if act["ts"] else channel

    def _as_sent(self, typed: str) -> str:
        bot = self._slack.bot
        return re.sub(rf"(?<!\w)@{re.escape(bot.name)}\b", f"<@{bot.id}>", escape(typed), flags=re.I)


def _message(message: Message) -> Json:
    return {
        "ts": message.ts,
        "thread": message.parent and message.parent.ts,
        "author": message.author.id,
        "version": len(message.versions),
        "ephemeral": bool(message.only_for),
        "text": message.content.fallback,
        "blocks": [_as_shown(block, message) for block in message.blocks],
        "files": [file.wire() for file in message.files],
    }


def _as_shown(block: Json, message: Message) -> Json:
    """Take the file out of an image that came by an edit, so that the page draws its placeholder."""
    return block | {"slack_file": None} if "slack_file" in block and message.content.is_edit else block


def _view(view: View) -> Json:
    return forms.wire(view) | {"errors": dict(view.errors)}
