"""Model Serving: ResponsesAgent, ChatAgent and ChatModel, with Knowledge Assistant and Supervisor Agent."""

from contextlib import aclosing, suppress
from functools import partial
from typing import Literal

from bot.agents import failures
from bot.agents.base import Profile
from bot.agents.failures import Failed
from bot.agents.frames import Fold
from bot.agents.inquiry import Pace, Run
from bot.agents.single_request import INTERRUPTED, SentOnce
from bot.databricks.client import Caller, segment
from bot.databricks.errors import DatabricksError, Forbidden, ScopeMissing
from bot.databricks.wire import Json, Wire
from bot.model import AgentConfig, Failure, Outcome
from bot.timers import Timers

Interface = Literal["responses", "chat_agent", "chat_model"]

_BY_TASK: dict[str, Interface] = {
    "agent/v1/responses": "responses",
    "agent/v2/responses": "responses",
    "agent/v2/chat": "chat_agent",
    "agent/v1/chat": "chat_model",
    "llm/v1/chat": "chat_model",
}


class _State(Wire):
    ready: str = ""


class _Endpoint(Wire):
    task: str = ""
    description: str = ""
    state: _State = _State()


class Serving(SentOnce):
    def __init__(self, config: AgentConfig, timers: Timers, pace: Pace) -> None:
        super().__init__(config, timers, pace)
        self._name = config.endpoint or config.name
        self._interface: Interface | None = None  # None while it is a guess.
        self._is_looked_up = False

    async def ask(self, run: Run) -> Outcome:
        if not self._is_looked_up:
            with suppress(Forbidden, ScopeMissing):  # A token may be allowed to query, and not to look.
                await run.patiently(partial(self.profile, run.caller))
        return await self.send_once(run, partial(self._body, run), partial(self._send, run))

    async def recover(self, run: Run) -> Outcome:
        return INTERRUPTED

    async def profile(self, caller: Caller) -> Profile:
        endpoint = _Endpoint.model_validate(
            await caller.get(f"/api/2.0/serving-endpoints/{segment(self._name)}")
        )
        if endpoint.state.ready == "NOT_READY":
            message = (
                f"The endpoint {self._name} is not ready. Try again later, or ask its owner to start it."
            )
            raise Failed(Failure("endpoint_not_ready", message, retry=True))
        self._interface = _BY_TASK.get(endpoint.task, self._interface)
        self._is_looked_up = True
        return Profile(self._name, endpoint.description)

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        self._is_looked_up = False  # It may have been stopped, or now serve another model.
        return failures.explain(error, caller, subject=f"The endpoint {self._name}", grant="CAN QUERY")

    def adapt(self, body: Json, error: DatabricksError) -> bool:
        if super().adapt(body, error):
            return True
        # An endpoint that names no task was sent `input`, and its schema check asks for `messages`.
        wants_messages = error.code == "INVALID_PARAMETER_VALUE" and "inputs ['messages']" in error.message
        if wants_messages and "input" in body and self._interface != "responses":
            self._interface = "chat_model"
            return True
        return False

    def _body(self, run: Run) -> Json:
        interface = self._interface or "responses"
        body = {
            "input" if interface == "responses" else "messages": self.input(run),
            "stream": self.streams,
            "context": None if interface == "chat_model" else self.context(run),
            "custom_inputs": self.config.custom_inputs,
            "databricks_options": self.config.databricks_options,
        }
        return {key: value for key, value in body.items() if value}

    async def _send(self, run: Run, body: Json) -> Outcome:
        path, fold = f"/serving-endpoints/{segment(self._name)}/invocations", Fold()
        async with run.caller.open("POST", path, body=body, silence=run.timers.agent_silence) as reply:
            run.resume()
            if not reply.is_stream:
                run.show(*fold.feed(await reply.json()))
                return fold.outcome(self.input(run))
            async with aclosing(reply.events()) as events:
                async for event in events:
                    run.show(*fold.feed(event.data))
                    if event.is_end or fold.error:
                        return fold.outcome(self.input(run))
        return fold.outcome(self.input(run)) if fold.end_unmarked() else INTERRUPTED
