"""The only way in: store a run and queue its first workflow, in one transaction."""

import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import structlog
from sqlalchemy import ColumnElement, Connection

from bot.access.controls import Controls
from bot.agents.catalog import Agents
from bot.model import MAX_QUESTION_CHARS, Failure, Request, Run, is_dm
from bot.runs import find, state
from bot.runs.kinds import Kind, NewRun, Registry
from bot.runs.replicas import Replica
from bot.runs.slots import clock_share
from bot.runs.state import Overtaken, Queue, Queued
from bot.runs.workflows import Workflows
from bot.settings import Settings
from bot.settings.agents import AUTO
from bot.slack.text import decode
from bot.store import threads
from bot.store.database import Database
from bot.store.runs import c

MAX_UNFINISHED = 5
TURN_COLUMNS = ("key", "conversation", "prompt", "access", "terms", "handle", "sql", "edited_text")

log = structlog.get_logger()


@dataclass(frozen=True)
class Submitter:
    database: Database
    workflows: Workflows
    registry: Registry
    controls: Controls
    agents: Agents
    replica: Replica
    settings: Settings

    async def submit(self, new: NewRun) -> Run | None:
        """Start a run, or return None if its source already has one."""
        return await self.database.write(self.add, new)

    def add(self, connection: Connection, new: NewRun) -> Run | None:
        """Do the same within the caller's transaction."""
        request = new.request
        thread = threads.get(connection, request.place) if request.thread_ts else None
        agent = (
            request.agent or (thread and thread.agent) or self.default_agent(request.user, request.channel)
        )
        new = self.registry.with_chosen_kind(connection, new, agent)
        kind = self.registry.kinds[new.kind]
        root, elsewhere = thread.root if thread else new.source, self.agents.elsewhere_than(agent)
        load = find.load(connection, request.user, root, elsewhere, self.registry.unattended)
        # A run with no agent yet may go to any workspace, so it has the room of all, and is opened first.
        workspaces = 1 if agent in self.agents else len(self.agents.workspaces)
        load = load._replace(of_people=load.of_people // workspaces, of_user=load.of_user // workspaces)
        refusal = self._past_limit(request, load, kind) if new.limited else None
        if request.thread_ts and not (thread or refusal):
            thread = threads.begin(connection, request.place, new.source, agent)
        if thread and load.of_root:  # This run goes by the open queue, and must not overtake them there.
            self.open_first(connection, (c.root == thread.root) & (c.source != new.source))
        # A run that need not wait is opened by its answer workflow, which saves the time of one queue.
        has_room = workspaces == 1 and kind.is_attended and self._has_free_slot(load)
        starts_now = has_room and not (load.of_root or refusal) and kind.waits_its_turn
        queue = Queue.ANSWER if starts_now else Queue.OPEN
        run = state.add(
            connection,
            Queue.BACKGROUND if kind.is_background and not refusal else queue,
            source=new.source,
            kind=new.kind,
            details=new.details,
            request=replace(request, text=request.text[: MAX_QUESTION_CHARS * 2]) if refusal else request,
            user=request.user,
            root=thread.root if thread else new.source,
            origin=thread.origin if thread else request.channel,
            agent=agent,
            counted=new.limited and kind.asks_agent and not refusal,
            **_turn_of(new.continues),
        )
        if run is None:
            return None
        if request.private:
            threads.make_private(connection, run.root, run.user)
        elif not refusal:
            threads.add_asker(connection, run.root, run.user)
        stored = state.answer(connection, run, refusal) if refusal else run
        self.workflows.enqueue(connection, stored)
        log.debug("submitted", run=run.id, user=run.user, channel=request.channel)
        return stored

    def count_as_question(self, connection: Connection, run: Queued) -> Failure | None:
        """Hold a run to the daily limit after all, now that it turns out to need an agent."""
        if run.counted:
            return None
        if not (refusal := self._past_daily_limit(find.load(connection, run.user, run.root, [], []))):
            state.make_counted(connection, run)
        return refusal

    def open_first(self, connection: Connection, which: ColumnElement[bool]) -> None:
        """Send runs that were expected to start at once, and have not, by way of the open queue."""
        for run in find.unopened_in_answer_queue(connection, which):
            with suppress(Overtaken):
                self.workflows.enqueue(connection, state.hand_over(connection, run, Queue.OPEN))

    def repeat(self, run: Run, source: str, *, is_retry: bool) -> NewRun:
        """Describe a run that does the same as an earlier one, in the thread where that was answered."""
        is_with_agent = bool(run.handle and run.handle.turn) and not is_retry
        new = NewRun(source, in_its_thread(run), run.kind, run.details, limited=is_retry)
        if is_with_agent:
            new = replace(new, request=replace(new.request, text=run.request.text), continues=run)
        return self.registry.kind_of(run).repeated(new, is_retry=is_retry)

    def default_agent(self, user: str, channel: str) -> str:
        """Name the agent for a new thread. It may be `auto`, which is settled when the run opens."""
        chosen = self.controls.agent(user if is_dm(channel) else channel)
        if chosen and (chosen in self.agents or chosen == AUTO):
            return chosen
        return AUTO if self.settings.chooses_agent else self.settings.default_agent

    def _has_free_slot(self, load: find.Load) -> bool:
        size, replicas = self.settings.max_runs, len(self.replica.alive)
        return load.of_people + min(load.of_clock, clock_share(size) * replicas) < size * replicas

    def _past_daily_limit(self, load: find.Load) -> Failure | None:
        if load.today < self.settings.daily_limit:
            return None
        return Failure(
            "daily_limit",
            f"You have reached your daily limit of {self.settings.daily_limit:,} questions. "
            "It counts the last 24 hours, so you can ask more as those turn a day old.",
        )

    def _past_limit(self, request: Request, load: find.Load, kind: Kind) -> Failure | None:
        settings = self.settings
        if (length := len(decode(request.text))) > MAX_QUESTION_CHARS:
            return Failure(
                "too_long",
                f"That question has {length:,} characters, and I take at most {MAX_QUESTION_CHARS:,}. "
                "Shorten it and ask again.",
            )
        if kind.asks_agent and (refusal := self._past_daily_limit(load)):
            return refusal
        if load.of_user >= MAX_UNFINISHED:
            return Failure(
                "too_many_unfinished",
                f"I am still working on {MAX_UNFINISHED} of your questions, so I could not take this one. "
                "Wait for an answer, or stop one, and try again.",
                retry=True,
            )
        if load.of_people >= settings.max_backlog:
            return Failure(
                "backlog",
                "I have too many questions waiting just now, so I could not take this one. "
                "Try again in a few minutes.",
                retry=True,
                for_operator=f"Questions were refused at GENIEBOT_MAX_BACKLOG ({settings.max_backlog:,}). "
                "If the agents can take more at once, raise GENIEBOT_MAX_RUNS.",
            )
        return None


def source_of(channel: str, ts: str) -> str:
    """Name a message. One mention arrives as two events, so an event's id would not do."""
    return f"{channel}:{ts}"


def in_its_thread(run: Run) -> Request:
    """Give a run's request in its latest wording, as if it were made where the run was answered."""
    text = run.edited_text or run.request.text
    request = replace(run.request, text=text, agent=run.agent, response_url=None)
    if run.place is None:
        return request
    message_ts = request.message_ts if run.place == request.place else None
    return replace(
        request, channel=run.place.channel, thread_ts=run.place.thread_ts, message_ts=message_ts, echo=False
    )


def _turn_of(run: Run | None) -> dict[str, Any]:
    if run is None:
        return {"key": str(uuid.uuid4())}
    return {name: getattr(run, name) for name in TURN_COLUMNS}
