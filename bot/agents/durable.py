"""DurableAgentServer, on Databricks Apps. An invocation's id is its idempotency key, so a resend is safe."""

import asyncio
import json
import uuid
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

from bot.agents import interrupts
from bot.agents.apps import App
from bot.agents.base import Profile
from bot.agents.coroutine_agent import CoroutineAgent, WaitForRateLimit
from bot.agents.failures import IF_IT_LASTS, LOST
from bot.agents.frames import AgentError
from bot.agents.inquiry import Inquiry
from bot.agents.interrupts import Interrupt
from bot.agents.transcript import Transcript, TranscriptItem, messages
from bot.databricks.client import Caller
from bot.databricks.errors import Conflict, DatabricksError, NotFound, Unavailable
from bot.databricks.wire import Json, Wire
from bot.model import AgentConfig, Approval, Failure, Handle, Outcome, StepState
from bot.timers import Timers

PATH = "/api/invocations"
MAX_REJECTIONS = 3  # An agent may answer a rejection by pausing again.
TEXT_KEYS = ("output", "messages", "message", "answer", "response", "result", "text", "content")

STALE_APPROVAL = Failure("stale_approval", "The agent is no longer waiting for this decision. Ask it again.")
NEEDS_USER = Failure(
    "user_auth_needed",
    f"This agent needs to act in your name, and I could not arrange that. Try again. {IF_IT_LASTS}",
    retry=True,
    for_operator="The agent acts as the person who asks, and did not get their sign-in. "
    "Turn on personal sign-ins, and have the app's owner turn on user authorization.",
)
STILL_PAUSED = Failure(
    "still_paused", "The agent keeps asking for approval of the earlier request. Ask in a new thread."
)


class _Status(Wire):
    status: str = ""
    output: Any = None
    error: Any = None


class _Event(Wire):
    type: str = ""
    id: str = ""
    content: Any = None
    message: TranscriptItem | None = None


class Durable(CoroutineAgent):
    def __init__(self, config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> None:
        super().__init__(config, timers, wait_for_rate_limit)
        self.keeps_history = not config.history
        self._app = App(config)

    async def ask(self, inquiry: Inquiry) -> Outcome:
        question, decision = inquiry.question, inquiry.question.decision
        await inquiry.save_handle(Handle(question.session))
        app = await inquiry.retry(partial(self._app.caller_for, inquiry.caller))
        if decision and not question.text:
            given = interrupts.resume(decision.approval, approved=decision.approved)
        elif decision and not await self._reject(inquiry, app, decision.approval):
            return STILL_PAUSED
        else:
            given = {
                "messages": messages(question, with_history=not self.keeps_history),
                "actor": question.actor,
            }
        invocation = _Invocation(inquiry, app, question.key)
        await self._submit(inquiry, invocation, given)
        await inquiry.save_handle(Handle(question.session, question.key))
        return await invocation.follow()

    async def recover(self, inquiry: Inquiry) -> Outcome:
        if not inquiry.handle.turn:
            return await self.ask(inquiry)
        # The server accepted the question, so do not resend it: if it has lost its store, it would run twice.
        app = await inquiry.retry(partial(self._app.caller_for, inquiry.caller))
        return await _Invocation(inquiry, app, inquiry.handle.turn).follow()

    async def profile(self, caller: Caller) -> Profile:
        app = await self._app.caller_for(caller)
        try:
            await app.get(f"{PATH}/{uuid.uuid4()}")  # This starts no run.
        except NotFound as error:
            if "invocation" not in error.message:
                raise
        return Profile(self._app.name, self._app.description)

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        return _known_failure(error.code) or self._app.explain(error, caller)

    async def _reject(self, inquiry: Inquiry, app: Caller, pause: Approval) -> bool:
        """Reject an open pause, which would make the next message fail. Tell whether it is now closed."""
        for number in range(MAX_REJECTIONS):
            key = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{inquiry.question.key}/reject/{number}"))
            invocation = _Invocation(inquiry, app, key)
            try:
                await self._submit(inquiry, invocation, interrupts.resume(pause, approved=False))
            except DatabricksError as error:
                if error.code != "INVALID_APPROVAL":
                    raise
                return True
            outcome = await invocation.follow()
            if not isinstance(outcome, Approval):
                return True
            pause = outcome
        return False

    async def _submit(self, inquiry: Inquiry, invocation: "_Invocation", given: Json) -> None:
        given = ({"model": self.config.model} if self.config.model else {}) | given
        session = {"session_id": inquiry.question.session}

        async def post(fields: Json) -> None:
            await self.wait_for_rate_limit()
            # A conflict means that this id was accepted before a restart, with a different history.
            with suppress(Conflict):
                await invocation.submit(fields)

        try:
            await inquiry.retry(partial(post, {"input": given} | session))
        except DatabricksError as error:
            if error.status != 422 or "session_id" not in error.message:
                raise
            await inquiry.retry(partial(post, {"input": given | session}))  # As agentbricks 0.3 takes it.


class _Invocation:
    def __init__(self, inquiry: Inquiry, app: Caller, key: str) -> None:
        self._inquiry = inquiry
        self._app = app
        self._key = key
        self._headers = {"X-Routing-Key": inquiry.question.session}
        self._streamed = Transcript()
        self._after: dict[str, str] = {}

    async def submit(self, fields: Json) -> None:
        body = {"id": self._key, "background": True, "stream": True} | fields
        await self._app.post(PATH, body=body, headers=self._headers)

    async def follow(self) -> Outcome:
        """Read events for progress only. The status alone says when and how the run ended."""
        inquiry, polls = self._inquiry, self._inquiry.poll_pauses()
        while True:
            with suppress(Unavailable, NotFound):
                await self._read_events()
            try:
                reply = await inquiry.retry(
                    partial(self._app.get, f"{PATH}/{self._key}", headers=self._headers)
                )
            except NotFound:
                return LOST
            status = _Status.model_validate(reply)
            if status.status in ("completed", "interrupted"):
                return await asyncio.to_thread(self._result, status)
            if status.status in ("failed", "cancelled"):
                error = AgentError.of(status.error)
                return _known_failure(error.code) or error.failure()
            await asyncio.sleep(next(polls))

    async def _read_events(self) -> None:
        inquiry = self._inquiry
        async with self._app.open(
            "GET",
            f"{PATH}/{self._key}/events",
            params=self._after,
            headers=self._headers,
            silence=inquiry.timers.stream_silence,
        ) as reply:
            if not reply.is_stream:
                return
            async with aclosing(reply.events()) as frames:
                async for frame in frames:
                    self._after = {"after": frame.id} if frame.id else self._after
                    event = _Event.model_validate(frame.data)
                    if event.type in ("run.completed", "run.failed"):
                        return
                    if event.type == "run.started":  # A second one means a crash, and the text starts again.
                        self._streamed = Transcript()
                        inquiry.end_running_steps(StepState.FAILED)
                    elif event.type == "delta":
                        self._streamed.add_delta(event.id, event.content)
                    elif event.message:
                        inquiry.show(*self._streamed.add(event.message))

    def _result(self, status: _Status) -> Outcome:
        """Read the result of one of Databricks' templates, or find an answer in any other handler's."""
        output = status.output
        transcript, pauses = Transcript(), {}
        for entry in _entries(output):
            item = TranscriptItem.model_validate(entry.get("message", entry))
            if item.type == "interrupt":
                pauses[item.id] = Interrupt.model_validate(entry)
            elif item.role == "user" or item.type == "human":  # What came before belongs to earlier turns.
                transcript = Transcript()
            else:
                transcript.add(item)
        state = output.get("status") if isinstance(output, dict) else None
        if pauses or "interrupted" in (status.status, state):
            return interrupts.approval(list(pauses.values()), transcript.text, self._inquiry.question.actor)
        if not transcript.text:
            transcript = self._streamed
        # A handler may return only its answer, having streamed its tools' outputs.
        transcript.outputs = transcript.outputs or self._streamed.outputs
        is_template = isinstance(output, dict) and output.keys() <= {"output", "status"} and state
        if not transcript.text and output not in (None, "", [], {}) and not is_template:
            shown = json.dumps(output, indent=2, ensure_ascii=False)  # No line of it can close the fence.
            transcript.add(TranscriptItem(role="assistant", content=f"```json\n{shown}\n```"))
        return transcript.report()


def _entries(output: object) -> list[Json]:
    """Find the messages in a handler's result."""
    if isinstance(output, str):
        return [{"role": "assistant", "content": output}]
    if isinstance(output, list):
        return [entry for entry in output if isinstance(entry, dict)]
    if not isinstance(output, dict):
        return []
    if "role" in output:
        return [output]
    return next((entries for key in TEXT_KEYS if (entries := _entries(output.get(key)))), [])


def _known_failure(code: str) -> Failure | None:
    if code == "INVALID_APPROVAL":
        return STALE_APPROVAL
    return NEEDS_USER if code.startswith("MCP_USER_") else None
