"""Telling an agent's owners of a failure that its asker cannot mend, at most once a day for each cause."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from bot.access.owners import Owners
from bot.features.review.sending import unless_refused
from bot.model import Failure, Run
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message, context, escape, plain, section
from bot.runs import find
from bot.runs.messenger import Messenger
from bot.runs.workflows import Workflows
from bot.store.controls import marks
from bot.store.database import Database
from bot.store.lifetimes import DAY
from bot.store.schema import upsert

TELL = "tell_of_problem"


@dataclass(frozen=True)
class Problems:
    database: Database
    owners: Owners
    outbox: Outbox
    messenger: Messenger
    workflows: Workflows

    def on_delivery(self, connection: Connection, run: Run) -> None:
        failure = run.outcome
        if (
            isinstance(failure, Failure)
            and failure.for_operator
            and _is_first_in_a_day(connection, run, failure)
        ):
            self.workflows.add_job(connection, TELL, run.id, run.id)

    async def tell(self, run_id: int) -> None:
        run = await self.database.read(find.by_id, run_id)
        if not (run and isinstance(run.outcome, Failure)):
            return
        with unless_refused():
            for owner in await self.owners.of(run.agent):
                with unless_refused():
                    dm = await self.messenger.dm(owner)
                    await self.outbox.post(run_id, f"problem:{dm.channel}", dm, _message(run, run.outcome))


def _is_first_in_a_day(connection: Connection, run: Run, failure: Failure) -> bool:
    now = time.time()
    mark = upsert(connection, marks).values(name=f"problem:{run.agent}:{failure.cause}", at=now)
    renewed = mark.on_conflict_do_update(
        index_elements=["name"], set_={"at": now}, where=marks.c.at <= now - DAY
    )
    return connection.execute(renewed.returning(marks.c.name)).first() is not None


def _message(run: Run, failure: Failure) -> Message:
    """Say nothing of the question or its asker, as on Home."""
    lead = f"Your agent {run.agent} needs attention: {failure.cause.replace('_', ' ')}."
    closing = f"Run {run.id} · I say this at most once a day. My Home tab shows whether it goes on."
    return Message(
        escape(lead), (section(plain(lead)), section(plain(failure.for_operator)), context(plain(closing)))
    )
