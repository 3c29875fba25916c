"""A question that waits for its asker to say what to do about its files."""

from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

from sqlalchemy import Connection

from bot.features.files import offers, views
from bot.model import Failure, Outcome
from bot.outbox.outbox import Outbox
from bot.runs import find
from bot.runs.audience import Audience
from bot.runs.deliver import failure_post
from bot.runs.kinds import Wait
from bot.runs.state import Answered
from bot.runs.workflows import Workflows
from bot.slack.errors import SlackError
from bot.store.database import Database

SHOW_CHOICE = "show_file_choice"  # The name of a job.


@dataclass(frozen=True)
class FileWait(Wait):
    name: ClassVar[str] = "file_not_sent"

    database: Database
    workflows: Workflows
    audience: Audience
    outbox: Outbox

    def is_needed_by(self, outcome: Outcome) -> bool:
        return isinstance(outcome, Failure) and outcome.cause == self.name

    async def ask_person(self, run: Answered) -> None:
        offer = await self.database.read(offers.get, run.id)
        assert run.place and offer and isinstance(run.outcome, Failure)
        await self.audience.check(run)
        # Posted as the run's failure, so that it takes the place of the progress message.
        message = views.offered(run.id, run.outcome.message, offer)
        await self.outbox.post(run.id, failure_post(run.place), run.place, message)

    def dropped(self, connection: Connection, run_id: int) -> None:
        self.close(connection, run_id, "Called off")

    def close(self, connection: Connection, run_id: int, ending: str) -> None:
        """Queue the edit that takes the buttons away, for a wait that the caller has just taken."""
        self.workflows.add_job(connection, SHOW_CHOICE, run_id, run_id, ending)

    async def show_choice(self, run_id: int, ending: str) -> None:
        run = await find.wait_for(self.database, run_id, find.is_delivered)
        if run.place and isinstance(run.outcome, Failure):
            with suppress(SlackError):
                await self.outbox.edit(
                    run.id, failure_post(run.place), views.closed(run.outcome.message, ending)
                )
