"""DurableAgentServer, on Databricks Apps. A run's id is its idempotency key, so a resend is safe."""

import asyncio
import json
import uuid
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

from bot.agents import interrupts
from bot.agents.apps import App
from bot.agents.base import Profile
from bot.agents.failures import LOST
from bot.agents.frames import Error
from bot.agents.inquiry import Kind, Pace, Run
from bot.agents.interrupts import Interrupt
from bot.agents.transcript import Item, Transcript, messages
from bot.databricks.client import Caller
from bot.databricks.errors import Conflict, DatabricksError, NotFound, Unavailable
from bot.databricks.wire import Json, Wire
from bot.model import AgentConfig, Approval, Failure, Handle, Outcome, StepState
from bot.timers import Timers

PATH = "/api/invocations"
MAX_REJECTIONS = 3  # An agent may meet a rejection with another pause.
TEXT_KEYS = ("output", "messages", "message", "answer", "response", "result", "text", "content")

STALE_APPROVAL = Failure("stale_approval", "The agent is no longer waiting for this decision. Ask it again.")
NEEDS_USER = Failure(
    "user_auth_needed",
    "This agent acts as the person who asks, and did not get their sign-in. Try again; if it lasts, "
    "ask the bot's operator to let people sign in, and the app's owner to turn on user authorization.",
    retry=True,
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
    message: Item | None = None


class Durable(Kind):
    def __init__(self, config: AgentConfig, timers: Timers, pace: Pace) -> None:
        super().__init__(config, timers, pace)
        self.keeps_history = not config.history
        self._app = App(config)

    async def ask(self, run: Run) -> Outcome:
        question, decision = run.question, run.question.decision
        await run.keep(Handle(question.session))
        app = await run.patiently(partial(self._app.reach, run.caller))
        if decision and not question.text:
            given = interrupts.resume(decision.approval, approved=decision.approved)
        elif decision and not await self._reject(run, app, decision.approval):
            return STILL_PAUSED
        else:
            given = {
                "messages": messages(question, with_history=not self.keeps_history),
                "actor": question.actor,
            }
        invocation = _Invocation(run, app, question.key)
        await self._submit(run, invocation, given)
        await run.keep(Handle(question.session, question.key))
        return await invocation.follow()

    async def recover(self, run: Run) -> Outcome:
        if not run.handle.turn:
            return await self.ask(run)
        # It was accepted, so it is not sent again: a server that has lost its store would run it twice.
        app = await run.patiently(partial(self._app.reach, run.caller))
        return await _Invocation(run, app, run.handle.turn).follow()

    async def profile(self, caller: Caller) -> Profile:
        app = await self._app.reach(caller)
        try:
            await app.get(f"{PATH}/{uuid.uuid4()}")  # This starts no run.
        except NotFound as error:
            if "invocation" not in error.message:
                raise
        return Profile(self._app.name, self._app.description)

    def explain(self, error: DatabricksError, caller: Caller) -> Failure:
        return _known_failure(error.code) or self._app.explain(error, caller)

    async def _reject(self, run: Run, app: Caller, pause: Approval) -> bool:
        """Close an open pause, which would break the next message. Say whether it is closed."""
        for number in range(MAX_REJECTIONS):
            key = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{run.question.key}/reject/{number}"))
            invocation = _Invocation(run, app, key)
            try:
                await self._submit(run, invocation, interrupts.resume(pause, approved=False))
            except DatabricksError as error:
                if error.code != "INVALID_APPROVAL":
                    raise
                return True
            outcome = await invocation.follow()
            if not isinstance(outcome, Approval):
                return True
            pause = outcome
        return False

    async def _submit(self, run: Run, invocation: "_Invocation", given: Json) -> None:
        given = ({"model": self.config.model} if self.config.model else {}) | given
        session = {"session_id": run.question.session}

        async def post(fields: Json) -> None:
            await self.pace()
            with suppress(Conflict):  # It was accepted before a restart, when its history read otherwise.
                await invocation.submit(fields)

        try:
            await run.patiently(partial(post, {"input": given} | session))
        except DatabricksError as error:
            if error.status != 422 or "session_id" not in error.message:
                raise
            await run.patiently(partial(post, {"input": given | session}))  # As agentbricks 0.3 takes it.


class _Invocation:
    def __init__(self, run: Run, app: Caller, key: str) -> None:
        self._run = run
        self._app = app
        self._key = key
        self._headers = {"X-Routing-Key": run.question.session}
        self._streamed = Transcript()
        self._after: dict[str, str] = {}

    async def submit(self, fields: Json) -> None:
        body = {"id": self._key, "background": True, "stream": True} | fields
        await self._app.post(PATH, body=body, headers=self._headers)

    async def follow(self) -> Outcome:
        """Read events for progress only. The status alone says when and how the run ended."""
        run, polls = self._run, self._run.polls()
        while True:
            with suppress(Unavailable, NotFound):
                await self._read_events()
            try:
                reply = await run.patiently(
                    partial(self._app.get, f"{PATH}/{self._key}", headers=self._headers)
                )
            except NotFound:
                return LOST
            status = _Status.model_validate(reply)
            if status.status in ("completed", "interrupted"):
                return self._result(status)
            if status.status in ("failed", "cancelled"):
                error = Error.of(status.error)
                return _known_failure(error.code) or error.failure()
            await asyncio.sleep(next(polls))

    async def _read_events(self) -> None:
        run = self._run
        async with self._app.open(
            "GET",
            f"{PATH}/{self._key}/events",
            params=self._after,
            headers=self._headers,
            silence=run.timers.stream_silence,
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
                        run.settle(StepState.FAILED)
                    elif event.type == "delta":
                        self._streamed.add_delta(event.id, event.content)
                    elif event.message:
                        run.show(*self._streamed.add(event.message))

    def _result(self, status: _Status) -> Outcome:
        """Read a template's result, or make the best of whatever another handler returned."""
        output = status.output
        transcript, pauses = Transcript(), {}
        for entry in _entries(output):
            item = Item.model_validate(entry.get("message", entry))
            if item.type == "interrupt":
                pauses[item.id] = Interrupt.model_validate(entry)
            elif item.role == "user" or item.type == "human":  # What came before belongs to earlier turns.
                transcript = Transcript()
            else:
                transcript.add(item)
        state = output.get("status") if isinstance(output, dict) else None
        if pauses or "interrupted" in (status.status, state):
            return interrupts.approval(list(pauses.values()), transcript.text, self._run.question.actor)
        if not transcript.text:
            transcript = self._streamed
        is_template = isinstance(output, dict) and output.keys() <= {"output", "status"} and state
        if not transcript.text and output not in (None, "", [], {}) and not is_template:
            shown = json.dumps(output, indent=2, ensure_ascii=False)  # No line of it can close the fence.
            transcript.add(Item(role="assistant", content=f"```json\n{shown}\n```"))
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
