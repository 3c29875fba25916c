"""The baselines: Slack to Genie and back, with no storage, checks or rendering.

`python -m benchmarks.relay` follows the stream. Given a number of seconds, it polls that often instead.
"""

import asyncio
import json
import os
import sys
import uuid
from typing import Any

import aiohttp
from aiohttp import web

Json = dict[str, Any]


class Relay:
    def __init__(self, http: aiohttp.ClientSession, interval: float | None) -> None:
        self._http, self._interval = http, interval
        self._agent = f"{os.environ['DATABRICKS_HOST']}/api/2.0/genie/agents/{os.environ['GENIE_AGENT_ID']}"

    async def listen(self) -> None:
        opened = await self._slack("apps.connections.open", {}, "SLACK_APP_TOKEN")
        async with self._http.ws_connect(opened["url"]) as socket, asyncio.TaskGroup() as tasks:
            async for frame in socket:
                if "envelope_id" in (envelope := frame.json()):
                    await socket.send_json({"envelope_id": envelope["envelope_id"]})
                    if (event := envelope["payload"]["event"])["type"] == "app_mention":
                        tasks.create_task(self._answer(event))

    async def _answer(self, event: Json) -> None:
        items, _ = await asyncio.gather(self._ask(event["text"]), self._post(event, "Working on it"))
        await self._post(event, "\n\n".join(chunk["text"] for chunk in items[-1]["content"]))

    async def _ask(self, text: str) -> list[Json]:
        body = {
            "input": [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}]
        }
        headers = _bearer("DATABRICKS_TOKEN")
        async with self._http.post(f"{self._agent}/responses", json=body, headers=headers) as stream:
            async for line in stream.content:
                if line.startswith(b"data:") and (response := json.loads(line[5:]).get("response")):
                    if response["status"] == "completed":
                        return response["output"]
                    if self._interval:
                        break
        items = f"{self._agent}/conversations/{response['conversation_id']}/items"
        while True:
            await asyncio.sleep(self._interval)
            async with self._http.get(items, headers=headers) as reply:
                if (listing := await reply.json())["status"] == "completed":
                    return listing["data"]

    async def _post(self, event: Json, text: str) -> None:
        metadata = {"event_type": "relay", "event_payload": {"token": uuid.uuid4().hex}}
        where = {"channel": event["channel"], "thread_ts": event["ts"]}
        await self._slack("chat.postMessage", where | {"text": text, "metadata": metadata})

    async def _slack(self, method: str, body: Json, token: str = "SLACK_BOT_TOKEN") -> Json:
        url = os.environ["SLACK_API_URL"] + method
        async with self._http.post(url, json=body, headers=_bearer(token)) as reply:
            answer = await reply.json()
        assert answer["ok"], answer
        return answer


def _bearer(variable: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {os.environ[variable]}"}


async def main() -> None:
    async def ready(_: web.Request) -> web.Response:
        return web.Response()

    app = web.Application()
    app.router.add_get("/readyz", ready)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", int(os.environ["GENIEBOT_PORT"])).start()
    async with aiohttp.ClientSession(read_bufsize=2**20) as http:
        await Relay(http, float(sys.argv[1]) if sys.argv[1:] else None).listen()


if __name__ == "__main__":
    asyncio.run(main())
