"""The base of `responses` and `serving`, whose servers would run a repeated request a second time."""

import re
from collections.abc import Awaitable, Callable

from bot.agents.coroutine_agent import CoroutineAgent, WaitForRateLimit
from bot.agents.frames import AgentError, decision_input
from bot.agents.inquiry import Inquiry, InquiryBackoff
from bot.agents.transcript import messages
from bot.databricks.errors import DatabricksError, NotSent, RateLimited, Unavailable
from bot.databricks.wire import Json
from bot.model import AgentConfig, Failure, Handle, Outcome
from bot.timers import Timers

INTERRUPTED = Failure(
    "interrupted",
    "The connection to the agent was lost before it answered. It may have acted already, "
    "so it was not asked again. Try again if doing it twice would do no harm.",
    retry=True,
)

_CANNOT_STREAM = re.compile(
    r"no stream function registered|streaming implementation not provided|does not support streaming", re.I
)


class SingleRequestAgent(CoroutineAgent):
    def __init__(self, config: AgentConfig, timers: Timers, wait_for_rate_limit: WaitForRateLimit) -> None:
        super().__init__(config, timers, wait_for_rate_limit)
        self.keeps_history = config.history is False
        self.streams = True

    def input(self, inquiry: Inquiry) -> list[Json]:
        question, decision = inquiry.question, inquiry.question.decision
        if not decision:
            return messages(question, with_history=not self.keeps_history)
        items = decision_input(decision.approval, approved=decision.approved and not question.text)
        return items + (messages(question, with_history=False) if question.text else [])

    def context(self, inquiry: Inquiry) -> Json:
        return {"conversation_id": inquiry.handle.conversation, "user_id": inquiry.question.actor}

    def learn_from_refusal(self, body: Json, error: DatabricksError) -> bool:
        """If the server refused the form of the request, change it for the next, and return True."""
        # If the question has these words too, an agent that did run may only be quoting it in its error.
        if (
            body.get("stream")
            and _CANNOT_STREAM.search(error.message)
            and not _CANNOT_STREAM.search(str(body))
        ):
            self.streams = False
            return True
        return False

    async def send_once(
        self, inquiry: Inquiry, write: Callable[[], Json], send: Callable[[Json], Awaitable[Outcome]]
    ) -> Outcome:
        """Send the question, and again only while it is certain that the agent has not run."""
        backoff, previous = InquiryBackoff(inquiry), inquiry.question.previous
        while True:
            await self.wait_for_rate_limit()
            await inquiry.save_handle(
                Handle((previous and previous.conversation) or inquiry.question.session)
            )
            body = write()
            try:
                return await send(body)
            except DatabricksError as error:
                if inquiry.handle.turn:
                    raise
                if isinstance(error, NotSent | RateLimited):
                    await backoff.wait(error)
                elif not self.learn_from_refusal(body, error):
                    # MLflow gives an agent's own exception as a 500, or as a 400 with this code.
                    if error.status == 500 or error.code == "BAD_REQUEST":
                        return AgentError(message=error.message).failure()
                    if isinstance(error, Unavailable):
                        return INTERRUPTED
                    raise
