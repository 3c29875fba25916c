"""What `responses` and `serving` share: a request that would run again, and so is sent only once."""

import re
from collections.abc import Awaitable, Callable

from bot.agents.frames import Error, decided
from bot.agents.inquiry import Kind, Pace, Patience, Run
from bot.agents.transcript import messages
from bot.databricks.errors import DatabricksError, NotSent, RateLimited, Unavailable
from bot.databricks.wire import Json
from bot.model import AgentConfig, Failure, Handle, Outcome
from bot.timers import Timers

INTERRUPTED = Failure(
    "interrupted",
    "The connection to the agent was lost before it answered. It may have acted already, "
    "so it was not asked again. Retry if that is safe.",
    retry=True,
)

_CANNOT_STREAM = re.compile(
    r"no stream function registered|streaming implementation not provided|does not support streaming", re.I
)


class SentOnce(Kind):
    def __init__(self, config: AgentConfig, timers: Timers, pace: Pace) -> None:
        super().__init__(config, timers, pace)
        self.keeps_history = config.history is False
        self.streams = True

    def input(self, run: Run) -> list[Json]:
        question, decision = run.question, run.question.decision
        if not decision:
            return messages(question, with_history=not self.keeps_history)
        items = decided(decision.approval, approved=decision.approved and not question.text)
        return items + (messages(question, with_history=False) if question.text else [])

    def context(self, run: Run) -> Json:
        return {"conversation_id": run.handle.conversation, "user_id": run.question.actor}

    def adapt(self, body: Json, error: DatabricksError) -> bool:
        """Learn from a refusal of the request's form, and say whether another form is worth sending."""
        # An agent that did run may have echoed the question in its error.
        if (
            body.get("stream")
            and _CANNOT_STREAM.search(error.message)
            and not _CANNOT_STREAM.search(str(body))
        ):
            self.streams = False
            return True
        return False

    async def send_once(
        self, run: Run, write: Callable[[], Json], send: Callable[[Json], Awaitable[Outcome]]
    ) -> Outcome:
        """Send the question, and again only while it is certain that the agent has not run."""
        patience, previous = Patience(run), run.question.previous
        while True:
            await self.pace()
            await run.keep(Handle((previous and previous.conversation) or run.question.session))
            body = write()
            try:
                return await send(body)
            except DatabricksError as error:
                if run.handle.turn:
                    raise
                if isinstance(error, NotSent | RateLimited):
                    await patience.wait(error)
                elif not self.adapt(body, error):
                    # MLflow gives an agent's own exception as a 500, or as a 400 with this code.
                    if error.status == 500 or error.code == "BAD_REQUEST":
                        return Error(message=error.message).failure()
                    if isinstance(error, Unavailable):
                        return INTERRUPTED
                    raise
