"""The other agents that a run's question could go to, and sending it to one of them."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.access import rules
from bot.access.rules import Access
from bot.agents.catalog import Agents
from bot.features.routing import views
from bot.features.routing.choice import ChoiceWait
from bot.features.routing.history import SENT_ON
from bot.features.routing.ranker import Ranker
from bot.features.routing.ranking import Ranking
from bot.inbox.payloads import Refused
from bot.model import AgentConfig, Button, Failure, Frame, Report, Request, Run, Table
from bot.runs import state
from bot.runs.kinds import NewRun, Registry
from bot.runs.question import QuestionKind
from bot.runs.stop import Stopper
from bot.runs.submit import Submitter, in_its_thread
from bot.store import waits
from bot.store.database import Database

NO_OTHER = "There is no other agent that you can ask here."
NO_SUCH = "There is no agent of that name that you can ask here."
NOT_OPEN = "That question is no longer waiting: it has been sent to an agent, or called off."


def went_unanswered(run: Run) -> bool:
    """Tell whether the agent failed, or answered with no query, rows or documents behind its words."""
    if isinstance(report := run.outcome, Report):
        has_rows = any(isinstance(part, Table) for part in report.parts)
        return not (report.queries or report.hides_queries or report.citations or report.passages or has_rows)
    is_gone = rules.agent_gone(run.agent) == run.outcome
    return isinstance(run.outcome, Failure) and (run.handle is not None or is_gone)


@dataclass(frozen=True)
class OtherAgents:
    database: Database
    access: Access
    agents: Agents
    ranker: Ranker
    wait: ChoiceWait
    registry: Registry
    submitter: Submitter
    stopper: Stopper

    def is_question(self, run: Run) -> bool:
        """Tell whether a run's words are a question that an agent could take, unlike those of a refresh."""
        kind = self.registry.kind_of(run)
        if not isinstance(kind, QuestionKind) or run.is_copy:
            return False
        return kind.is_new_question and (kind.asks_agent or not kind.label)

    def add_menu_choice(self, run: Run, frame: Frame) -> Frame:
        if len(self.agents) < 2 or not self.is_question(run):
            return frame
        choice = Button(views.ANOTHER, views.ANOTHER_AGENT, in_menu=True)
        return replace(frame, buttons=(*frame.buttons, choice))

    async def likeliest_button(self, run: Run) -> list[Button]:
        if len(self.agents) < 2 or not (self.is_question(run) and went_unanswered(run)):
            return []
        if not (scores := (await self._ranking(run)).scores):
            return []
        name, score = next(iter(scores.items()))
        if (score or len(scores) == 1) and await self.wait.may_name(run, [name]):
            return [views.ask_instead(name)]
        return [Button("Try another agent", views.ANOTHER_AGENT)]  # Its dialog is for the asker's eyes alone.

    async def ranked(self, run: Run) -> list[AgentConfig]:
        """List them, likeliest first, or refuse if there is none."""
        if configs := list(filter(None, map(self.agents.get, (await self._ranking(run)).names))):
            return configs
        raise Refused(NO_OTHER)

    async def ask(self, run: Run, name: str, reply: Request | None = None) -> None:
        """Put a run's question to an agent, once. A `reply` adds its words, files and options to it."""
        if name not in await self.access.agents_for(run.user, run.origin) or not self.is_question(run):
            raise Refused(NO_SUCH)
        # Checked here too, since each button works once and a later refusal would use it up.
        if refusal := await self.access.refusal(run.user, run.origin, name, present=True):
            raise Refused(refusal.message)
        await self.database.write(self._submit, run.id, name, reply)

    async def _ranking(self, run: Run) -> Ranking:
        scores = (await self.ranker.rank_for_buttons(run)).scores
        return Ranking({name: score for name, score in scores.items() if name != run.agent})

    def _submit(self, connection: Connection, run_id: int, name: str, reply: Request | None) -> None:
        run = state.lock(connection, run_id)  # It may have been edited, or made private, a moment ago.
        is_choice = bool(run.outcome and self.wait.is_needed_by(run.outcome))
        if not is_choice:
            self.stopper.call_off(connection, run.root, run.user, only=[run.id])
        elif waits.take(connection, run.id):
            self.wait.end(connection, run.id, name)
        else:
            raise Refused(NOT_OPEN)
        request = _with_reply(in_its_thread(run), reply) if reply else in_its_thread(run)
        request = replace(request, agent=name, echo=request.echo or run.place is not None)
        # A question that waited for the choice has been counted toward the limits already.
        is_counted = is_choice and request.text == run.request.text
        new = NewRun(f"{run.id}{SENT_ON}{name}", request, limited=not is_counted)
        if not self.submitter.add(connection, new):
            raise Refused(f"You have already asked {name} that.")


def _with_reply(request: Request, reply: Request) -> Request:
    return replace(
        request,
        text=f"{request.text}\n{reply.text}".strip(),
        files=(*request.files, *reply.files),
        private=request.private or reply.private,
        quick=request.quick or reply.quick,
    )
