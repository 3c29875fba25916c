"""The wait for a decision, and what it means for the thread's later questions."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.agents.durable import Durable
from bot.features.approvals import views
from bot.model import Approval, Decision, Failure, Outcome, Place, Run
from bot.outbox.outbox import Outbox
from bot.runs import find, state
from bot.runs.audience import Audience
from bot.runs.compose import actor_of
from bot.runs.kinds import Turn, Wait
from bot.runs.question import QuestionKind
from bot.runs.state import Answered
from bot.runs.workflows import Workflows
from bot.slack.errors import SlackError
from bot.store import waits
from bot.store.database import Database

STALE = Failure(
    "stale_approval",
    "That request is no longer open, so nothing was sent to the agent. You can ask it again.",
)
MAY_HAVE_ACTED = "What you approved may already have been done, so check that before you ask for it again."
NEVER_SENT = "The approval before this question never reached the agent, so what was approved was not done."


@dataclass(frozen=True)
class DecisionKind(QuestionKind):
    """Takes a decision to the agent. Its details are `decides`, the run that paused, and `approved`."""

    name: ClassVar[str] = "decision"
    is_new_question: ClassVar[bool] = False

    agents: Agents

    def audit_details(self, run: Run) -> dict[str, Any]:
        return {"approved": run.details["approved"]}

    async def before_delivery(self, run: Answered) -> Failure | None:
        """Offer no Retry that could make a call twice. Only a durable agent knows a repeated approval."""
        failure, was_sent = run.outcome, run.details["approved"] and run.handle
        if (
            isinstance(failure, Failure)
            and failure.retry
            and was_sent
            and not isinstance(self.agents.client_of(run), Durable)
        ):
            return replace(failure, message=f"{failure.message} {MAY_HAVE_ACTED}", retry=False)
        return await super().before_delivery(run)


@dataclass(frozen=True)
class ApprovalWait(Wait):
    name: ClassVar[str] = "approval"

    database: Database
    workflows: Workflows
    audience: Audience
    outbox: Outbox
    agents: Agents

    def is_needed_by(self, outcome: Outcome) -> bool:
        return isinstance(outcome, Approval)

    async def ask_person(self, run: Answered) -> None:
        assert run.place and isinstance(run.outcome, Approval)
        for number, message in enumerate(views.approval(run.id, run.outcome)):
            await self.audience.check(run)
            await self.outbox.post(run.id, part_name(run.place, number), run.place, message)

    def dropped(self, connection: Connection, run_id: int) -> None:
        self.record(connection, run_id, approved=False)

    def record(self, connection: Connection, run_id: int, *, approved: bool) -> None:
        """Store the decision on a wait that the caller has just taken, and queue the edit that shows it."""
        run = state.lock(connection, run_id)
        assert isinstance(run.outcome, Approval)
        state.note_reply(connection, run, replace(run.outcome, approved=approved))
        self.workflows.add_job(connection, "show_decision", run_id, run_id)

    async def show_decision(self, run_id: int) -> None:
        """Replace the buttons with what was decided."""
        run = await find.wait_for(self.database, run_id, find.is_delivered)
        if run.place and isinstance(run.outcome, Approval):
            messages = views.approval(run.id, run.outcome)
            with suppress(SlackError):
                await self.outbox.edit(run.id, part_name(run.place, len(messages) - 1), messages[-1])

    async def before_turn(self, run: Run, turn: Turn) -> Turn | Failure:
        if run.kind == DecisionKind.name:
            return _decision_turn(run, turn)
        if not any(isinstance(other.outcome, Approval) for other in turn.earlier):
            return turn
        turn = replace(turn, earlier=await self.database.write(self._reject_open_ones, run))
        if run.conversation is None:
            turn = replace(turn, conversation=_free_conversation(run, turn))
        if not (paused := _paused_run(turn.earlier, turn.conversation)):
            return turn
        assert isinstance(paused.outcome, Approval)
        refusal = Decision(paused.outcome, approved=False)
        if not paused.outcome.approved:
            return replace(turn, decision=refusal)
        agent = self.agents.client_of(run)
        if agent and agent.keeps_history and not _reached_agent(paused, turn.earlier):
            # The agent is still paused, and takes no question until it is told not to make the call.
            return replace(turn, decision=refusal, notes=(NEVER_SENT,))
        return turn

    def _reject_open_ones(self, connection: Connection, run: Run) -> list[Run]:
        """A new question rejects all that its asker has open. Give the thread's other runs afterwards."""
        for run_id in waits.find(connection, root=run.root, user=run.user, name=self.name):
            if waits.take(connection, run_id):
                self.record(connection, run_id, approved=False)
        return [other for other in find.of_root(connection, run.root) if other.id != run.id]


def part_name(place: Place, number: int) -> str:
    return f"approval:{place.channel}:{number}"


def _decision_turn(run: Run, turn: Turn) -> Turn | Failure:
    """A decision goes to the conversation that paused, if that has not moved on."""
    paused = next((other for other in turn.earlier if other.id == run.details["decides"]), None)
    if not (paused and paused.conversation and paused is _paused_run(turn.earlier, paused.conversation)):
        return STALE
    assert isinstance(paused.outcome, Approval)
    decision = Decision(paused.outcome, approved=run.details["approved"])
    return Turn(
        paused.conversation,
        actor_of(paused),
        turn.earlier,
        paused.prompt or "",
        decision,
        is_only_decision=True,
    )


def _paused_run(earlier: list[Run], conversation: str) -> Run | None:
    """Find the run at which a conversation is paused. After a decision that failed, it may still be."""
    for run in earlier:
        is_failed_decision = run.kind == DecisionKind.name and isinstance(run.outcome, Failure)
        if run.conversation == conversation and run.handle and run.outcome and not is_failed_decision:
            return run if isinstance(run.outcome, Approval) else None
    return None


def _free_conversation(run: Run, turn: Turn) -> str:
    """Give a person a conversation of their own while the thread's is paused for someone else's decision."""
    aside, paused = (
        str(uuid.uuid5(uuid.UUID(turn.conversation), run.user)),
        _paused_run(turn.earlier, turn.conversation),
    )
    is_held = paused and paused.user != run.user and getattr(paused.outcome, "approved", None) is not False
    return aside if is_held or _paused_run(turn.earlier, aside) else turn.conversation


def _reached_agent(paused: Run, earlier: list[Run]) -> bool:
    return any(run.details.get("decides") == paused.id and run.handle and run.handle.turn for run in earlier)
