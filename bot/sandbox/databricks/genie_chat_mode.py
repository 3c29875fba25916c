"""A turn in Genie's chat mode: a message that gains attachments while it is polled."""

from .genie_turn import Turn
from .script import Answer, Approval, Chart, Content, Fail, Item, Parallel, Query, Thought, without_citations
from .wire import Json, hex_id

ERROR_TYPES = {
    "sql_execution_error": "SQL_EXECUTION_EXCEPTION",
    "warehouse_access_denied": "WAREHOUSE_ACCESS_MISSING_EXCEPTION",
    "warehouse_not_found": "WAREHOUSE_NOT_FOUND_EXCEPTION",
    "no_tables_available": "NO_TABLES_TO_QUERY_EXCEPTION",
    "content_filtered": "CONTENT_FILTER_EXCEPTION",
    "context_length_exceeded": "CONTEXT_EXCEEDED_EXCEPTION",
    "rate_limit_exceeded": "RATE_LIMIT_EXCEEDED_GENERIC_EXCEPTION",
}


class ChatTurn(Turn):
    _thought = ""

    def emit(self, event: Json) -> None:
        """Chat mode has no stream."""

    def begin(self) -> None:
        self.working_status = "FILTERING_CONTEXT"

    async def perform(self, step: Content) -> None:
        match step:
            case Thought():
                self.working_status, self._thought = "ASKING_AI", step.text
            case Query():
                await self._query(step)
            case Parallel():
                for query in step.queries:
                    await self._query(query)
            case Chart() if self.asked.body.get("enable_visualization"):
                self.attach_chart(hex_id(), step)
            case Answer():
                self._answer(step)
            case Item():
                self._attach(step.body)

    def end(self, outcome: Fail | Approval | None) -> None:
        if isinstance(outcome, Fail):
            kind = outcome.type or ERROR_TYPES.get(outcome.code, "GENERIC_CHAT_COMPLETION_EXCEPTION")
            self.extras["error"] = {"error": outcome.message, "type": kind}

    def _attach(self, fields: Json) -> None:
        self.attachments.append({"attachment_id": hex_id()} | fields)

    async def _query(self, query: Query) -> None:
        statement = self.attach_query(hex_id(), query)
        if self._thought:
            thought = {"thought_type": "THOUGHT_TYPE_DESCRIPTION", "content": self._thought}
            self.attachments[-1]["query"]["thoughts"] = [thought]
        await self.take_time()
        if query.hold:
            await query.hold.hold()
        statement.running = not query.answered

    def _answer(self, answer: Answer) -> None:
        for chunk in answer.chunks:
            if isinstance(chunk, dict):
                self._attach(chunk)
            elif isinstance(chunk, str):
                text = without_citations(chunk)
                self._attach({"text": {"content": text, "purpose": "TEXT_ATTACHMENT_PURPOSE_ANSWER"}})
        if answer.suggestions:
            self._attach({"suggested_questions": {"questions": list(answer.suggestions)}})
