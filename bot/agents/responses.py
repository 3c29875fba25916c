"""MLflow's AgentServer and LongRunningAgentServer, on Databricks Apps."""

import asyncio
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial

from bot.agents.apps import App
from bot.agents.base import Profile
from bot.agents.coroutine_agent import WaitForRateLimit
from bot.agents.failures import LOST, Failed
from bot.agents.frames import FrameReader
from bot.agents.inquiry import Inquiry
from bot.agents.single_request import INTERRUPTED, SingleRequestAgent
from bot.databricks.client import Caller, segment
from bot.databricks.errors import DatabricksError, NotFound, Unavailable
from bot.databricks.reply import Reply
from bot.databricks.wire import Json, Wire
from bot.model import AgentConfig, Failure, Outcome, StepState
from bot.timers import Timers

HEADERS = {"x-mlflow-return-trace-id": "true"}
RUNNING = ("in_progress", "queued")


class _BackgroundFrame(Wire):
    """The fields that a server adds to each frame when it runs the agent in the background."""

    type: str = ""
    response_id: str = ""
    sequence_number: int | None = None
    conversation_id: str = ""


class Responses(SingleRequestAgent):
    def __init__(self, config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> None:
        super().__init__(config, timers, wait_for_rate_limit)
        self._app = App(config)

    async def ask(self, inquiry: Inquiry) -> Outcome:
        app = await inquiry.retry(partial(self._app.caller_for, inquiry.caller))
        return await self.send_once(
            inquiry, partial(self._body, inquiry), _Turn(inquiry, app, self.input(inquiry)).send
        )

    async def recover(self, inquiry: Inquiry) -> Outcome:
        if not inquiry.handle.turn:
            return INTERRUPTED
        app = await inquiry.retry(partial(self._app.caller_for, inquiry.caller))
        return await _Turn(inquiry, app, self.input(inquiry)).follow()

    async def profile(self, caller: Caller) -> Profile:
        app = await self._app.caller_for(caller)
        try:
            await app.get("/responses/resp_probe")  # This starts no run.
        except DatabricksError as error:
            if error.status not in (404, 405, 501):
                raise
            if error.message == "Not Found":  # A plain AgentServer, or no agent of this kind at all.
                await app.get("/agent/info")
        return Profile(self._app.name, self._app.description)

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        return self._app.explain(error, caller)

    def _body(self, inquiry: Inquiry) -> Json:
        # A server that cannot run in the background ignores the flag, and its frames then name no run.
        body = {
            "input": self.input(inquiry),
            "stream": self.streams,
            "background": True,
            "context": self.context(inquiry),
        }
        return body | ({"custom_inputs": self.config.custom_inputs} if self.config.custom_inputs else {})


class _Turn:
    def __init__(self, inquiry: Inquiry, app: Caller, sent: list[Json]) -> None:
        self._inquiry = inquiry
        self._app = app
        self._sent = sent
        self._reader = FrameReader()
        self._seen = -1

    async def send(self, body: Json) -> Outcome:
        inquiry = self._inquiry
        try:
            async with self._app.open(
                "POST", "/responses", body=body, headers=HEADERS, silence=inquiry.timers.agent_silence
            ) as reply:
                inquiry.end_wait()
                outcome = (
                    await self._read(reply)
                    if reply.is_stream
                    else await self._read_unstreamed(await reply.json())
                )
        except Unavailable:
            if not inquiry.handle.turn:
                raise
            outcome = None
        return outcome or (await self.follow() if inquiry.handle.turn else INTERRUPTED)

    async def follow(self) -> Outcome:
        """Read a background run's stream from where it broke off. If that fails, poll its status."""
        inquiry, path = self._inquiry, f"/responses/{segment(self._inquiry.handle.turn)}"
        polls = inquiry.poll_pauses()
        try:
            while True:
                params: dict[str, str | int] = {"stream": "true", "starting_after": max(self._seen, 0)}
                with suppress(Unavailable):
                    async with self._app.open(
                        "GET", path, params=params, silence=inquiry.timers.stream_silence
                    ) as reply:
                        if reply.is_stream and (outcome := await self._read(reply)):
                            return outcome
                if outcome := await self._read_unstreamed(await inquiry.retry(partial(self._app.get, path))):
                    return outcome
                await asyncio.sleep(next(polls))
        except NotFound:
            return LOST

    async def _read_unstreamed(self, response: Json) -> Outcome | None:
        if response.get("status") in RUNNING and response.get("id"):
            await self._inquiry.save_handle(replace(self._inquiry.handle, turn=str(response["id"])))
            return None
        reader = FrameReader()
        self._inquiry.show(*reader.feed(response))
        return await asyncio.to_thread(reader.outcome, self._sent)

    async def _read(self, reply: Reply) -> Outcome | None:
        """Read a stream to its outcome, or give None if it broke off."""
        async with aclosing(reply.events()) as events:
            async for event in events:
                if event.is_end:
                    return await asyncio.to_thread(self._reader.outcome, self._sent)
                if await self._is_new(_BackgroundFrame.model_validate(event.data)):
                    self._inquiry.show(*self._reader.feed(event.data))
                if error := self._reader.error:
                    if error.code == "response_not_found":
                        raise Failed(LOST)
                    if error.code != "stream_timeout":
                        return error.failure()
                    self._reader.error = None  # The stream is over, but the run goes on.
                    break
        return None

    async def _is_new(self, position: _BackgroundFrame) -> bool:
        # Without a response id, a sequence number is the model's own, and restarts at each of its turns.
        handle = self._inquiry.handle
        if position.response_id and position.sequence_number is not None:
            if position.sequence_number <= self._seen:
                return False
            self._seen = position.sequence_number
            handle = replace(handle, turn=handle.turn or position.response_id)
        if position.type == "response.resumed":  # The server crashed, and the text starts again.
            self._reader = FrameReader()
            self._inquiry.end_running_steps(StepState.FAILED)
            handle = replace(handle, conversation=position.conversation_id or handle.conversation)
        await self._inquiry.save_handle(handle)
        return True
