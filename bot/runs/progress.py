"""What shows that a run is at work: its one progress message, and Slack's own spinner on its thread.

The report never waits for any of this.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Connection

from bot.access import rules
from bot.agents.catalog import Agents
from bot.model import Approval, Failure, Report, Run
from bot.outbox.outbox import Outbox
from bot.outbox.progress import NAME
from bot.render import progress as render
from bot.render.blocks import Message
from bot.runs import find
from bot.runs.audience import CHECKING_AUDIENCE, Audience, Exposed
from bot.runs.deliver import failure_post
from bot.runs.kinds import Registry
from bot.runs.live import Live, LiveRuns
from bot.runs.open import THREAD_DELETED
from bot.runs.replicas import Replica
from bot.runs.state import Delivered, Done, Opened
from bot.runs.stop import Stopper, is_stopped_question
from bot.runs.workflows import Workflows
from bot.settings import Settings
from bot.slack.errors import PlaceGone, SlackError
from bot.store import posts
from bot.store.database import Database
from bot.tasks import Tasks

POST_PROGRESS = "post_progress"  # The name of a job.
MOVED = "The answer goes to the asker in a direct message."
BEHIND_ANOTHER = "Waiting for the previous question in this thread"
NO_FREE_SLOT = "Waiting for its turn: I have many questions just now"


@dataclass(frozen=True)
class Progress:
    database: Database
    workflows: Workflows
    outbox: Outbox
    audience: Audience
    stopper: Stopper
    registry: Registry
    agents: Agents
    replica: Replica
    live: LiveRuns
    tasks: Tasks
    settings: Settings
    _posting: dict[int, asyncio.Task[None]] = field(default_factory=dict)

    def post(self, run: Run) -> None:
        """Begin to post the message, unless it is there already or the run has ended."""
        task = self._posting[run.id] = self.tasks.spawn(self._post(run), run=run.id)
        task.add_done_callback(lambda _: self._posting.pop(run.id, None))

    def post_by_job(self, connection: Connection, run_id: int) -> None:
        """Have it posted by one replica, whichever ask. Two that both posted could leave two messages."""
        self.workflows.add_job(connection, POST_PROGRESS, run_id, run_id)

    def post_if_missing(self, run: Run) -> None:
        """Make up for a crash that came before the message was posted."""

        async def check() -> None:
            post = await self.database.read(posts.find_post, run.id, NAME)
            if not (post and post.ts):
                await self.database.write(self.post_by_job, run.id)

        self.tasks.spawn(check(), run=run.id)

    async def post_as_job(self, run_id: int) -> None:
        if (run := await self.database.read(find.by_id, run_id)) and not find.is_delivered(run):
            await self._post(run)

    async def _post(self, run: Run) -> None:
        if run.opened_in is None or run.awaits_thread or not self.registry.kind_of(run).shows_progress:
            return
        waits = isinstance(run, Opened) and run.id not in self.live
        title = await self._reason_to_wait(run) if waits else None
        try:
            await self.outbox.progress.open(run.id, run.opened_in, partial(self._draw_first, run, title))
        except PlaceGone as error:
            if error.code in THREAD_DELETED:
                await self.database.write(self.stopper.stop, run.id, run.user)
        if run.id not in self.live:  # Whichever replica gets the run takes the message up from its row.
            self.outbox.progress.drop(run.id)

    def refresh(self, live: Live) -> None:
        if not live.run.awaits_thread:
            self.outbox.progress.update(live.run.id, partial(_draw, live), partial(self._vet_steps, live))

    def start_spinner(self, live: Live) -> None:
        run, live.spinner_set_at, statuses = live.run, time.monotonic(), self.outbox.statuses
        # An earlier run of the thread leaves its spinner to this one, and so does a process that died.
        may_be_spinning = run.root != run.source or not isinstance(run, Opened)
        if not run.awaits_thread and statuses.may_start(run.id, may_be_spinning=may_be_spinning):
            start = statuses.start(
                run.id, run.place, run.question or "", run.user, lambda: run.id in self.live
            )
            self.tasks.spawn(start, run=run.id)

    async def renew_spinners(self) -> None:
        for live in self.live.values():
            if time.monotonic() - live.spinner_set_at > self.settings.timers.status_renewal:
                self.start_spinner(live)

    async def settle(self, run: Delivered | Done) -> None:
        """Remove the message if the thread shows how the run ended, and else reduce it to one line."""

        def draw(refused: frozenset[str]) -> Message:
            return render.settled(
                run.outcome,
                queries=len(run.outcome.queries if isinstance(run.outcome, Report) else run.sql),
                seconds=run.answered_at - (run.started_at or run.created_at),
                run_id=run.id,
                note=MOVED if run.has_moved else "",
                offer_follow_up=run.follows is not None and not run.report_ts,
                offer_retry=is_stopped_question(run),
                refused=refused,
            )

        remove = not run.has_moved and await self._is_outcome_shown(run)
        if not remove and (posting := self._posting.get(run.id)):
            await posting
        with suppress(SlackError):
            await self.outbox.progress.settle(run.id, draw, remove=remove)

    async def _is_outcome_shown(self, run: Delivered | Done) -> bool:
        if isinstance(run.outcome, Failure) and run.place:
            post = await self.database.read(posts.find_post, run.id, failure_post(run.place))
            return bool(post and post.ts)
        # A request for approval has no More, so the line stays if it has a follow-up to offer.
        return bool(run.report_ts) or (isinstance(run.outcome, Approval) and run.follows is None)

    async def end_spinner(self, run: Delivered | Done) -> None:
        """End the spinner, unless the thread's next run takes it over."""
        with self.outbox.statuses.ending(run.id) as may_be_spinning:
            if may_be_spinning:
                await self._end_spinner(run)

    async def _end_spinner(self, run: Delivered | Done) -> None:
        places = {place for place in (run.place, run.opened_in) if place}
        for place in places:
            # Otherwise our "processing" could land after the next run has ended.
            await self.outbox.statuses.sent(place)
        others = await self.database.read(find.undelivered_of_root, run.root)
        taken = {other.place for other in others if self.registry.kind_of(other).shows_progress}
        is_paused = isinstance(run.outcome, Approval) and run.outcome.approved is None
        for place in places - taken:
            await self.outbox.status(place, "suspended" if is_paused else "active")

    async def show_called_off(self, run_id: int) -> None:
        """Stop saying that a run waits for its asker."""
        if isinstance(
            run := await find.wait_for(self.database, run_id, lambda run: isinstance(run, Done)), Done
        ):
            await asyncio.gather(self.settle(run), self.end_spinner(run))

    async def _reason_to_wait(self, run: Run) -> str | None:
        elsewhere = self.agents.elsewhere_than(run.agent)
        ahead = await self.database.read(find.ahead_of, run, elsewhere, self.registry.unattended)
        if ahead.in_its_thread:
            return BEHIND_ANOTHER
        return NO_FREE_SLOT if ahead.threads >= self.settings.max_runs * len(self.replica.alive) else None

    def _draw_first(self, run: Run, title: str | None, refused: frozenset[str]) -> Message:
        if live := self.live.get(run.id):
            return _draw(live, refused)
        offer, note = run.follows is not None, MOVED if run.has_moved else " ".join(run.notes)
        return render.working(run.id, (), title=title, note=note, offer_follow_up=offer, refused=refused)

    async def _vet_steps(self, live: Live) -> None:
        """Show the steps only if the channel may still see them: titles and row counts are data too."""
        if live.is_audience_awaited:
            return
        steps = tuple(live.steps.values())  # A step that comes during the check waits for the next.
        try:
            async with asyncio.timeout(self.settings.timers.audience_wait):
                await self.audience.check(live.run)
        except TimeoutError:
            live.is_audience_awaited = True
            self.tasks.spawn(self._await_audience(live), run=live.run.id)
        except Exposed as exposed:
            live.is_hidden |= str(exposed) != rules.AUDIENCE_UNCHECKED  # That may pass before the report.
        else:
            live.vetted_steps = steps

    async def _await_audience(self, live: Live) -> None:
        """Draw the message again once a slow check has ended."""
        await self.audience.reason_for_privacy(live.run, live.run.place.channel)
        live.is_audience_awaited = False
        if live.run.id in self.live:
            self.refresh(live)


def _draw(live: Live, refused: frozenset[str]) -> Message:
    # The message stays in the channel that a moved run has left.
    is_hidden = live.is_hidden or live.run.has_moved
    notes = (*live.run.notes, CHECKING_AUDIENCE) if live.is_audience_awaited else live.run.notes
    return render.working(
        live.run.id,
        () if is_hidden else live.vetted_steps,
        title="Stopping" if live.stopped_by else None,
        note=MOVED if is_hidden else " ".join(notes),
        offer_follow_up=live.run.follows is not None,
        refused=refused,
    )
