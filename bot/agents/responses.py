"""MLflow's AgentServer and LongRunningAgentServer, on Databricks Apps."""

import asyncio
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial

from bot.agents.apps import App
from bot.agents.base import Profile
from bot.agents.failures import LOST, Failed
from bot.agents.frames import Fold
from bot.agents.inquiry import Pace, Run
from bot.agents.single_request import INTERRUPTED, SentOnce
from bot.databricks.client import Caller, segment
from bot.databricks.errors import DatabricksError, NotFound, Unavailable
from bot.databricks.reply import Reply
from bot.databricks.wire import Json, Wire
from bot.model import AgentConfig, Failure, Outcome, StepState
from bot.timers import Timers

HEADERS = {"x-mlflow-return-trace-id": "true"}
RUNNING = ("in_progress", "queued")


class _Position(Wire):
    """What a background run adds to its frames."""

    type: str = ""
    response_id: str = ""
    sequence_number: int | None = None
    conversation_id: str = ""


class Responses(SentOnce):
    def __init__(self, config: AgentConfig, timers: Timers, pace: Pace) -> None:
        super().__init__(config, timers, pace)
        self._app = App(config)

    async def ask(self, run: Run) -> Outcome:
        app = await run.patiently(partial(self._app.reach, run.caller))
        return await self.send_once(run, partial(self._body, run), _Turn(run, app, self.input(run)).send)

    async def recover(self, run: Run) -> Outcome:
        if not run.handle.turn:
            return INTERRUPTED
        app = await run.patiently(partial(self._app.reach, run.caller))
        return await _Turn(run, app, self.input(run)).follow()

    async def profile(self, caller: Caller) -> Profile:
        app = await self._app.reach(caller)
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

    def _body(self, run: Run) -> Json:
        # A server that cannot run in the background ignores the flag, and its frames then name no run.
        body = {
            "input": self.input(run),
            "stream": self.streams,
            "background": True,
            "context": self.context(run),
        }
        return body | ({"custom_inputs": self.config.custom_inputs} if self.config.custom_inputs else {})


class _Turn:
    def __init__(self, run: Run, app: Caller, sent: list[Json]) -> None:
        self._run = run
        self._app = app
        self._sent = sent
        self._fold = Fold()
        self._seen = -1

    async def send(self, body: Json) -> Outcome:
        run = self._run
        try:
            async with self._app.open(
                "POST", "/responses", body=body, headers=HEADERS, silence=run.timers.agent_silence
            ) as reply:
                run.resume()
                outcome = (
                    await self._read(reply) if reply.is_stream else await self._whole(await reply.json())
                )
        except Unavailable:
            if not run.handle.turn:
                raise
            outcome = None
        return outcome or (await self.follow() if run.handle.turn else INTERRUPTED)

    async def follow(self) -> Outcome:
        """Read a background run's stream from where it broke off. Its status stands in if that fails."""
        run, path = self._run, f"/responses/{segment(self._run.handle.turn)}"
        polls = run.polls()
        try:
            while True:
                params: dict[str, str | int] = {"stream": "true", "starting_after": max(self._seen, 0)}
                with suppress(Unavailable):
                    async with self._app.open(
                        "GET", path, params=params, silence=run.timers.stream_silence
                    ) as reply:
                        if reply.is_stream and (outcome := await self._read(reply)):
                            return outcome
                if outcome := await self._whole(await run.patiently(partial(self._app.get, path))):
                    return outcome
                await asyncio.sleep(next(polls))
        except NotFound:
            return LOST

    async def _whole(self, response: Json) -> Outcome | None:
        if response.get("status") in RUNNING and response.get("id"):
            await self._run.keep(replace(self._run.handle, turn=str(response["id"])))
            return None
        fold = Fold()
        self._run.show(*fold.feed(response))
        return fold.outcome(self._sent)

    async def _read(self, reply: Reply) -> Outcome | None:
        """Fold a stream, and give None if it broke off."""
        async with aclosing(reply.events()) as events:
            async for event in events:
                if event.is_end:
                    return self._fold.outcome(self._sent)
                if await self._is_new(_Position.model_validate(event.data)):
                    self._run.show(*self._fold.feed(event.data))
                if error := self._fold.error:
                    if error.code == "response_not_found":
                        raise Failed(LOST)
                    if error.code != "stream_timeout":
                        return error.failure()
                    self._fold.error = None  # The stream is over, but the run goes on.
                    break
        return None

    async def _is_new(self, position: _Position) -> bool:
        # Without a response id, a sequence number is the model's own, and restarts at each of its turns.
        handle = self._run.handle
        if position.response_id and position.sequence_number is not None:
            if position.sequence_number <= self._seen:
                return False
            self._seen = position.sequence_number
            handle = replace(handle, turn=handle.turn or position.response_id)
        if position.type == "response.resumed":  # The server crashed, and the text starts again.
            self._fold = Fold()
            self._run.settle(StepState.FAILED)
            handle = replace(handle, conversation=position.conversation_id or handle.conversation)
        await self._run.keep(handle)
        return True
