"""Model Serving: ResponsesAgent, ChatAgent and ChatModel, with Knowledge Assistant and Supervisor Agent."""

import asyncio
from contextlib import aclosing, suppress
from functools import partial
from typing import Literal

from bot.agents import failures
from bot.agents.base import Profile
from bot.agents.coroutine_agent import WaitForRateLimit
from bot.agents.failures import IF_IT_LASTS, Failed
from bot.agents.frames import FrameReader
from bot.agents.inquiry import Inquiry
from bot.agents.single_request import INTERRUPTED, SingleRequestAgent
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


class Serving(SingleRequestAgent):
    def __init__(self, config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> None:
        super().__init__(config, timers, wait_for_rate_limit)
        self._name = config.endpoint or config.name
        self._interface: Interface | None = None  # None until the endpoint has shown which it speaks.
        self._is_looked_up = False

    async def ask(self, inquiry: Inquiry) -> Outcome:
        if not self._is_looked_up:
            with suppress(Forbidden, ScopeMissing):  # A token may query an endpoint that it cannot view.
                await inquiry.retry(partial(self.profile, inquiry.caller))
        return await self.send_once(inquiry, partial(self._body, inquiry), partial(self._send, inquiry))

    async def recover(self, inquiry: Inquiry) -> Outcome:
        return INTERRUPTED

    async def profile(self, caller: Caller) -> Profile:
        endpoint = _Endpoint.model_validate(
            await caller.get(f"/api/2.0/serving-endpoints/{segment(self._name)}")
        )
        if endpoint.state.ready == "NOT_READY":
            message = f"This agent is not ready yet. Try again in a few minutes. {IF_IT_LASTS}"
            advice = f"The endpoint {self._name} is not ready. If it is stopped, have its owner start it."
            raise Failed(Failure("endpoint_not_ready", message, retry=True, for_operator=advice))
        self._interface = _BY_TASK.get(endpoint.task, self._interface)
        self._is_looked_up = True
        return Profile(self._name, endpoint.description)

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        self._is_looked_up = False  # It may have been stopped, or now serve another model.
        return failures.explain(error, caller, subject=f"The endpoint {self._name}", grant="CAN QUERY")

    def learn_from_refusal(self, body: Json, error: DatabricksError) -> bool:
        if super().learn_from_refusal(body, error):
            return True
        # An endpoint that names no task was sent `input`, and its schema check asks for `messages`.
        wants_messages = error.code == "INVALID_PARAMETER_VALUE" and "inputs ['messages']" in error.message
        if wants_messages and "input" in body and self._interface != "responses":
            self._interface = "chat_model"
            return True
        return False

    def _body(self, inquiry: Inquiry) -> Json:
        interface = self._interface or "responses"
        body = {
            "input" if interface == "responses" else "messages": self.input(inquiry),
            "stream": self.streams,
            "context": None if interface == "chat_model" else self.context(inquiry),
            "custom_inputs": self.config.custom_inputs,
            "databricks_options": self.config.databricks_options,
        }
        return {key: value for key, value in body.items() if value}

    async def _send(self, inquiry: Inquiry, body: Json) -> Outcome:
        path, reader = f"/serving-endpoints/{segment(self._name)}/invocations", FrameReader()
        outcome = partial(reader.outcome, self.input(inquiry))
        async with inquiry.caller.open(
            "POST", path, body=body, silence=inquiry.timers.agent_silence
        ) as reply:
            inquiry.end_wait()
            if not reply.is_stream:
                inquiry.show(*reader.feed(await reply.json()))
                return await asyncio.to_thread(outcome)
            async with aclosing(reply.events()) as events:
                async for event in events:
                    inquiry.show(*reader.feed(event.data))
                    if event.is_end or reader.error:
                        return await asyncio.to_thread(outcome)
        return await asyncio.to_thread(outcome) if reader.accept_unmarked_end() else INTERRUPTED
