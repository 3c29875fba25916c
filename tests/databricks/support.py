"""Short timers, and a server that gives the replies a test writes out."""

import json
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.timers import Timers

FAST = Timers(databricks_retry=0.005, databricks_retry_max=0.02, agent_poll=0.005, agent_poll_max=0.02)


def timers(**changes):
    return FAST.model_copy(update=changes)


def sse(*frames):
    """Write a stream. A frame is JSON, or text that is sent as the data."""
    data = (frame if isinstance(frame, str) else json.dumps(frame) for frame in frames)
    return web.Response(text="".join(f"data: {each}\n\n" for each in data), content_type="text/event-stream")


@asynccontextmanager
async def canned(*replies):
    """Serve the replies in order: a response, JSON, or a handler. `server.seen` holds the requests."""
    waiting = list(replies)

    async def handle(request):
        await request.read()
        server.seen.append(request)
        reply = waiting.pop(0) if waiting else web.Response(status=418)
        if isinstance(reply, dict):
            return web.json_response(reply)
        return reply if isinstance(reply, web.StreamResponse) else await reply(request)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    async with TestServer(app, host="127.0.0.1") as server:
        server.seen = []
        server.url = f"http://127.0.0.1:{server.port}"
        yield server
