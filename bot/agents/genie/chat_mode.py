"""Chat mode: post a message, then poll it."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.agents.failures import NO_ANSWER
from bot.agents.genie import results
from bot.agents.genie.failures import turn_failure
from bot.agents.genie.space import ListedTurn, Space
from bot.agents.inquiry import Inquiry
from bot.databricks.client import Caller
from bot.databricks.errors import DatabricksError
from bot.databricks.retry import Backoff, pauses, retry
from bot.databricks.wire import Wire
from bot.model import Chart, Handle, Outcome, Prose, Query, Report, Row, Step, StepState, Stopped, Table

FINAL = ("COMPLETED", "FAILED", "CANCELLED", "QUERY_RESULT_EXPIRED")
PREVIEW_ROWS = 100
ROWS_MISSING = "The query's rows could not be fetched from Databricks."

_ACTIVITIES = {
    "FETCHING_METADATA": "Reading the tables' descriptions",
    "FILTERING_CONTEXT": "Reading the tables' descriptions",
    "PENDING_WAREHOUSE": "Waiting for Databricks to start the query",
    "EXECUTING_QUERY": "Running the query",
}


class _Text(Wire):
    content: str = ""


class _ResultSize(Wire):
    row_count: int | None = None
    is_truncated: bool = False


class _Parameter(Wire):
    keyword: str = ""
    value: str = ""


class _Query(Wire):
    title: str = ""
    description: str = ""
    query: str = ""
    parameters: tuple[_Parameter, ...] = ()
    query_result_metadata: _ResultSize = _ResultSize()

    @property
    def sql(self) -> str:
        """The SQL, with its parameters' values in comments above it."""
        values = (" ".join(f"-- :{p.keyword} = {p.value}".split()) for p in self.parameters)
        return "\n".join([*values, self.query.strip()])


class _Suggestions(Wire):
    questions: tuple[str, ...] = ()


class _Viz(Wire):
    title: str = ""
    query_attachment_id: str | None = None


class _Attachment(Wire):
    attachment_id: str = ""
    text: _Text = _Text()
    query: _Query | None = None
    suggested_questions: _Suggestions = _Suggestions()
    viz: _Viz | None = None


class _Error(Wire):
    error: str = ""
    type: str = ""


class _Message(Wire):
    message_id: str = ""
    id: str = ""
    conversation_id: str = ""
    content: str = ""
    status: str = ""
    created_timestamp: int = 0
    attachments: tuple[_Attachment, ...] = ()
    error: _Error = _Error()

    def final_attachments(self) -> tuple[_Attachment, ...]:
        """Leave out what Genie abandoned when it corrected itself: all from its first query to its last."""
        queries = [n for n, attachment in enumerate(self.attachments) if attachment.query]
        if not queries:
            return self.attachments
        between = self.attachments[queries[0] : queries[-1]]
        suggestions = tuple(attachment for attachment in between if attachment.suggested_questions.questions)
        return self.attachments[: queries[0]] + self.attachments[queries[-1] :] + suggestions

    def steps(self) -> list[Step]:
        failed = self.status in ("FAILED", "CANCELLED")
        state = StepState.FAILED if failed else StepState.DONE if self.status in FINAL else StepState.RUNNING
        steps = [Step("activity", "thought", _ACTIVITIES.get(self.status, "Working out the answer"), state)]
        for attachment in self.final_attachments():
            if query := attachment.query:
                size = query.query_result_metadata
                count = None if size.is_truncated else size.row_count
                steps.append(Step("query", "query", query.title or "Query", state, count, query.sql))
        return steps


class _Page(Wire):
    messages: tuple[_Message, ...] = ()
    next_page_token: str = ""


class ChatMode:
    def __init__(self, space: Space) -> None:
        self._space = space

    async def send(self, inquiry: Inquiry) -> None:
        handle = inquiry.handle
        path = (
            self._space.messages(handle) if handle.conversation else f"{self._space.path}/start-conversation"
        )
        reply = await inquiry.caller.post(
            path, body={"content": inquiry.question.text, "enable_visualization": True}
        )
        message = _Message.model_validate(reply)
        conversation = message.conversation_id or handle.conversation
        if conversation and (turn := message.message_id or message.id):
            await inquiry.save_handle(replace(handle, conversation=conversation, turn=turn))

    async def follow(self, inquiry: Inquiry) -> Outcome:
        polls = pauses(
            inquiry.timers.agent_poll, min(inquiry.timers.agent_poll_max, inquiry.timers.chat_poll_max)
        )
        while True:
            reply = await inquiry.retry(partial(inquiry.caller.get, self._space.message(inquiry.handle)))
            message = _Message.model_validate(reply)
            inquiry.show(*message.steps())
            if message.status == "CANCELLED":
                return Stopped()
            if message.status == "FAILED":
                return turn_failure(message.error.type, message.error.error, inquiry.caller.tokens)
            if message.status in FINAL:
                return await self._report(inquiry, message.final_attachments())
            await asyncio.sleep(next(polls))

    async def turns(self, handle: Handle, caller: Caller) -> list[ListedTurn]:
        messages: list[_Message] = []
        params: dict[str, str | int] = {"page_size": 100}
        while True:
            page = _Page.model_validate(await caller.get(self._space.messages(handle), params=params))
            messages += page.messages
            if page.next_page_token in ("", params.get("page_token")):
                break
            params["page_token"] = page.next_page_token
        messages.sort(key=lambda message: message.created_timestamp)  # Their order is not documented.
        return [ListedTurn(m.message_id or m.id, m.content or None, m.status not in FINAL) for m in messages]

    async def cancel(self, handle: Handle, caller: Caller) -> bool:
        return False

    async def _report(self, inquiry: Inquiry, attachments: tuple[_Attachment, ...]) -> Outcome:
        parts: list[Prose | Table | Chart] = []
        queries: list[Query] = []
        has_text = any(attachment.text.content.strip() for attachment in attachments)
        for attachment in attachments:
            if attachment.text.content.strip():
                parts.append(Prose(attachment.text.content))
            if attachment.query:
                query = await self._query(inquiry, attachment.attachment_id, attachment.query)
                queries.append(query)
                if not has_text and (summary := attachment.query.description.strip() or query.title):
                    parts.append(Prose(summary))
                if query.preview:
                    parts.append(query.preview)
            if viz := attachment.viz:
                parts.append(Chart(attachment.attachment_id, viz.title, viz.query_attachment_id))
        if not parts:
            return NO_ANSWER
        return Report(
            tuple(parts),
            tuple(queries),
            suggestions=tuple(q for a in attachments for q in a.suggested_questions.questions if q.strip()),
            notes=tuple(ROWS_MISSING for query in queries if not query.preview),
        )

    async def _query(self, inquiry: Inquiry, query_id: str, query: _Query) -> Query:
        """Describe a query, and fetch its first rows, which in chat mode are part of the answer."""
        title, table = query.title or "Query", None
        attachment = self._space.attachment(inquiry.handle, query_id)

        async def fetch() -> None:
            nonlocal table
            rows: list[Row] = []
            async for chunk in results.chunks(inquiry.caller, attachment, query_id, max_rows=PREVIEW_ROWS):
                rows += chunk.rows
                table = replace(chunk, rows=rows, title=query.title)

        with suppress(TimeoutError, DatabricksError):
            async with asyncio.timeout(inquiry.timers.databricks_timeout):
                await retry(fetch, Backoff.brief(inquiry.timers))
        return Query(query_id, title, query.sql, url=self._space.link(inquiry, query_id), preview=table)
