"""Privacy that is asked for after the question: by an edit, or by a reply."""

from dataclasses import dataclass

from sqlalchemy import Connection

from bot.access import rules
from bot.model import Run, Stopped
from bot.outbox.outbox import Outbox
from bot.render.blocks import notice
from bot.runs import find, state
from bot.runs.ask import SIGNED_OUT
from bot.runs.outcome import cause_of
from bot.runs.placement import Placement
from bot.runs.state import Unanswered
from bot.runs.workflows import Workflows
from bot.store import posts, threads
from bot.store.database import Database
from bot.store.runs import c

TOO_LATE = (
    "You asked for a private answer after I had posted {what} in the channel, "
    "so the people there can read it. Your follow-ups in that thread come here."
)


@dataclass(frozen=True)
class LatePrivacy:
    database: Database
    workflows: Workflows
    placement: Placement
    outbox: Outbox

    def make_private(self, connection: Connection, first: Run) -> None:
        """Keep out of the channel whatever is not yet posted, of this run and of its asker's later ones."""
        threads.make_private(connection, first.root, first.user)
        for found in find.where(connection, c.root == first.root, c.user == first.user, c.id >= first.id):
            run = state.lock(connection, found.id)
            if not (run.private or run.request.private or run.is_copy):
                state.note_privacy(connection, run)
                if not isinstance(run, Unanswered):
                    self.workflows.add_job(connection, "tell_if_too_late", run.id, run.id)

    async def tell_if_too_late(self, run_id: int) -> None:
        run = await find.wait_for(self.database, run_id, find.is_delivered)
        if not (run.place and run.outcome):
            return
        if not run.private and cause_of(run.outcome) not in (SIGNED_OUT.cause, Stopped().type):
            what = "my answer"
        elif await self.database.read(posts.has_report_outside, run.id, run.place):
            what = "part of my answer"
        else:
            return
        thread, _ = await self.placement.private_thread(run, rules.ASKED_TO)
        await self.outbox.post(run.id, "too-late", thread, notice(TOO_LATE.format(what=what)))
