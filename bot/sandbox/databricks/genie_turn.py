"""A Genie conversation, and what its turns have in common in both modes."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .accounts import Account
from .records import Asked
from .results import Statement
from .run import Run
from .script import Chart, Query, Step
from .wire import Json, hex_id
from .workspace import Workspace


@dataclass(eq=False)
class Agent:
    title: str
    description: str = ""
    sample_questions: Sequence[str] = ()
    agent_mode: bool = True  # False: Agent mode answers FEATURE_DISABLED, and only chat mode works.
    # What its list of items lacks, of "order" (the parameter is ignored), "questions" and "message_id".
    list_lacks: Collection[str] = ()
    flash: bool = True  # Whether Agent mode's fast form is on.
    id: str = field(default_factory=hex_id)


@dataclass(eq=False)
class Conversation:
    agent: Agent
    owner: Account
    kind: str  # genie (Agent mode) or chat
    id: str = field(default_factory=hex_id)
    turns: dict[str, "Turn"] = field(default_factory=dict)

    @property
    def latest(self) -> "Turn":
        return next(reversed(self.turns.values()))


class Turn(Run):
    def __init__(
        self,
        workspace: Workspace,
        asked: Asked,
        steps: Sequence[Step],
        conversation: Conversation,
        statements: dict[str, Statement],
    ) -> None:
        super().__init__(workspace, asked, steps)
        self.id, self.conversation = asked.id, conversation
        self.created_at = round(time.time(), 3)
        self.results: dict[str, Statement] = {}  # By attachment id, as are the charts.
        self.charts: dict[str, Chart] = {}
        self.attachment_ids: dict[int, str] = {}  # By the key of the script's query or chart.
        self.attachments: list[Json] = []
        self.comments: list[Json] = []
        self.extras: Json = {}  # The message's error and feedback.
        self.working_status = "SUBMITTED"
        self._statements = statements

    def execute(self, attachment_id: str, query: Query) -> Statement:
        statement = Statement(query, self.conversation.owner, expired=query.expired, running=True)
        self.results[attachment_id] = self._statements[statement.id] = statement
        return statement

    def attach_query(self, attachment_id: str, query: Query) -> Statement:
        statement = self.execute(attachment_id, query)
        self.attachment_ids[query.key] = attachment_id
        self.working_status = "EXECUTING_QUERY"
        details = {
            "title": query.title,
            "description": query.title,
            "query": query.sql,
            "statement_id": statement.id,
            "query_result_metadata": {"row_count": query.row_count, "is_truncated": query.truncated},
        }
        self.attachments.append({"attachment_id": attachment_id, "query": details})
        return statement

    def attach_chart(self, attachment_id: str, chart: Chart) -> Json:
        self.charts[attachment_id] = chart
        self.attachment_ids[chart.key] = attachment_id
        viz = {"title": chart.title, "query_attachment_id": self.attachment_ids[chart.query.key]}
        self.attachments.append({"attachment_id": attachment_id, "viz": viz})
        return viz

    def message(self) -> Json:
        """Return the turn as the Conversation API shows it."""
        message = {
            "id": self.id,
            "message_id": self.id,
            "space_id": self.conversation.agent.id,
            "conversation_id": self.conversation.id,
            "user_id": int(self.conversation.owner.id),
            "content": self.asked.text,
            "status": self.asked.status.upper() if self.finished.is_set() else self.working_status,
            "created_timestamp": int(self.created_at * 1000),
            "last_updated_timestamp": int(time.time() * 1000),
        }
        return message | ({"attachments": self.attachments} if self.attachments else {}) | self.extras
