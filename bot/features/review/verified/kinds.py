"""Answering the words of a verified question with its SQL, and handing over to the agent where that fails."""

from dataclasses import dataclass, replace
from typing import ClassVar

from sqlalchemy import Connection

from bot.agents.catalog import Agents
from bot.features.review.trail import ORIGINAL, VERIFIED
from bot.features.review.verified import store, views
from bot.features.review.verified.keeping import stands_alone
from bot.features.review.verified.store import Verified
from bot.inbox.clicked_runs import ClickedRuns
from bot.inbox.payloads import Click, Refused
from bot.model import Button, Citation, Failure, Frame, Outcome, Report, Request, Run, Stopped, Terms
from bot.runs import find, state
from bot.runs.choice import is_auto
from bot.runs.kinds import QUESTION, NewRun
from bot.runs.question import QuestionKind
from bot.runs.sql_runner import Plan, Results
from bot.runs.state import Asking, Done, Opened, Opening, Queued, Stopping
from bot.runs.stored_sql import StoredSqlKind, could_not_run, fixed_notes
from bot.runs.submit import Submitter, in_its_thread
from bot.slack.text import decode
from bot.store.database import Database

ASK_AGENT = "verified_ask_agent"
FOR_THE_AGENT = {"skips_verified": True}  # The details of a question that must reach the agent.
# In the details of a question that counts toward the daily limit if it goes to an agent.
IS_LIMITED = "is_limited"
CHANGED = Failure("sql_not_verified", "That is no longer a verified question.")


def choose_kind(agents: Agents, connection: Connection, new: NewRun, agent: str) -> NewRun | None:
    if new.details or new.continues or not stands_alone(new.request):
        return None
    found = _in_force(connection, agents, new.request)
    if found and is_auto(agent, agents):
        return replace(new, kind=PerhapsVerifiedKind.name, details={IS_LIMITED: new.limited})
    # With ORIGINAL, a later correction of the verified report reaches this answer too.
    own = found.get(agent)
    return replace(new, kind=VerifiedKind.name, details={ORIGINAL: own.report_id}) if own else None


def _in_force(connection: Connection, agents: Agents, request: Request) -> dict[str, Verified]:
    """Find the verified questions that have a request's words, by agent."""
    found = store.worded(connection, decode(request.text))
    return {each.agent: each for each in found if store.belongs_to(each, agents.get(each.agent))}


@dataclass(frozen=True)
class VerifiedKind(StoredSqlKind):
    name: ClassVar[str] = VERIFIED

    database: Database
    agents: Agents
    submitter: Submitter
    clicked: ClickedRuns

    async def plan(self, run: Run) -> Plan | Failure:
        verified = await self._verified(run)
        return Plan(verified.queries) if verified else _handing_over(CHANGED)

    async def report(self, run: Run, results: Results) -> Report | Failure:
        if not (verified := await self._verified(run)):
            return _handing_over(CHANGED)
        if results.failures:  # Some of its queries are not the answer that was verified.
            return _handing_over(next(iter(results.failures.values())))
        tables = (replace(results.heads[query.id], title=query.title) for query in results.queries)
        citations = (Citation(str(n), query_id=query.id) for n, query in enumerate(results.queries, 1))
        stamp = f"{views.stamp(verified)}: the query, which has just been run again for these rows."
        return Report(tuple(tables), citations=tuple(citations), notes=(stamp, *fixed_notes(results)))

    def frame(self, run: Run, frame: Frame) -> Frame:
        buttons = (*frame.buttons, Button("Ask Genie instead", ASK_AGENT))
        return replace(super().frame(run, frame), buttons=buttons)

    def finished(self, connection: Connection, run: Done) -> None:
        super().finished(connection, run)
        if run.place and could_not_run(run):
            self.submitter.add(connection, _for_the_agent(run, in_its_thread(run)))

    def repeated(self, new: NewRun, *, is_retry: bool) -> NewRun:
        return replace(new, continues=None)

    async def on_ask_agent(self, click: Click) -> None:
        run, _ = await self.clicked.readable(click.user, click.value)
        if run.kind != self.name or not run.place:
            raise Refused("That button no longer works.")
        thread, is_private = run.place, run.request.private and not run.private
        request = Request(click.user, run.request.text, thread.channel, thread.thread_ts, agent=run.agent)
        request = replace(request, private=is_private, echo=True)
        if not await self.submitter.submit(_for_the_agent(run, request)):
            raise Refused("You have already asked Genie that.")

    async def _results(
        self, run: Opened | Asking | Stopping, plan: Plan, terms: Terms
    ) -> Results | Failure | Stopped:
        found = await super()._results(run, plan, terms)
        return _handing_over(found) if isinstance(found, Failure) and not found.sign_in else found

    async def _verified(self, run: Run) -> Verified | None:
        """Give None if the question has been edited, or the verified one retired, since it was asked."""
        found = (await self.database.read(_in_force, self.agents, run.request)).get(run.agent)
        return found if found and found.report_id == run.details[ORIGINAL] else None


@dataclass(frozen=True)
class PerhapsVerifiedKind(QuestionKind):
    """A question left to `auto`, whose words some agent has verified. Opening it settles its real kind."""

    name: ClassVar[str] = "perhaps_verified"
    asks_agent: ClassVar[bool] = False

    database: Database
    agents: Agents
    submitter: Submitter

    async def open(self, run: Queued) -> Opening | Outcome | Done:
        found = await self.database.read(_in_force, self.agents, run.request)
        if is_auto(run.agent, self.agents):
            usable = await self.steps.rights.agents_for(run)
            theirs = [] if isinstance(usable, Failure) else [name for name in usable if name in found]
            if len(theirs) == 1:  # Between several, the choice is made as for any question.
                await self.database.write(state.assign, run, theirs[0])
                run = replace(run, agent=theirs[0])
        refusal = None
        if run.agent not in found and run.details.get(IS_LIMITED):
            refusal = await self.database.write(self.submitter.count_as_question, run)
        opening = refusal or await super().open(run)

        def settle(connection: Connection) -> None:
            now = find.by_id(connection, run.id) or run
            if isinstance(opening, Opening) and (own := found.get(now.agent)):
                state.change_kind(connection, run, VerifiedKind.name, {ORIGINAL: own.report_id})
                state.make_uncounted(connection, run)
            else:
                state.change_kind(connection, run, QUESTION, {})

        await self.database.write(settle)
        return opening


def _handing_over(failure: Failure) -> Failure:
    """Word a failure after which `finished` asks the agent. That goes by the cause."""
    cause = failure.cause if failure.cause.startswith(("sql_", "daily_sql_")) else f"sql_{failure.cause}"
    message = f"I am asking Genie instead of running the verified query. {failure.message}"
    return replace(failure, cause=cause, message=message, retry=False)


def _for_the_agent(run: Run, request: Request) -> NewRun:
    return NewRun(f"{run.id}:ask-agent:{request.user}", request, details=FOR_THE_AGENT)
