"""Telling an owner, once, that a watch cannot do its work, and once that it can again."""

from dataclasses import dataclass

import structlog
from sqlalchemy import Connection

from bot.access import rules
from bot.features.watches import store
from bot.features.watches.reader import numerals_for
from bot.features.watches.rule import ROWS_GONE, Problem
from bot.features.watches.store import Record, Watch
from bot.features.watches.words import Words
from bot.model import Failure
from bot.outbox.outbox import Outbox
from bot.render.blocks import Message, context, escape, mrkdwn, plain, section
from bot.runs.ask import SIGNED_OUT
from bot.runs.messenger import Messenger
from bot.runs.workflows import Workflows
from bot.slack.errors import SlackError
from bot.store.database import Database

TELL = "tell_watcher"  # The job.
# These stop all of a person's watches, so one message speaks for all.
OWNER_WIDE = {
    SIGNED_OUT.cause: "You are not signed in to Databricks. Send me “login” to sign in.",
    rules.PAUSED.cause: "An admin has paused me.",
}
ONCE = (
    "I keep trying, and will say so when it works again. Until then, silence does not mean that all is well."
)

log = structlog.get_logger()


def problem_of(failure: Failure) -> Problem:
    return Problem(failure.cause, OWNER_WIDE.get(failure.cause, failure.message))


@dataclass(frozen=True)
class Troubles:
    database: Database
    workflows: Workflows
    outbox: Outbox
    messenger: Messenger

    def note(self, connection: Connection, record: Record, watch: Watch, theirs: list[Watch]) -> None:
        """Record a look's problem, or the end of earlier ones, and have the owner told if that is news."""
        run_id, problem = record.run_id, record.look.problem
        causes: tuple[str, ...] = (problem.cause,) if problem else ()
        is_new = not set(causes) <= set(watch.troubles)
        # A look that judged its rows ends every other problem, even if some rows have one of their own.
        ended = set(watch.troubles) - set(causes) if record.look.value is not None else set()
        if ended:
            for each in theirs if ended & OWNER_WIDE.keys() else ():
                _untell(connection, each, ended & OWNER_WIDE.keys())
            store.update(connection, watch.id, troubles=causes)
            store.record(connection, watch, "recovered", run_id)
        elif problem and is_new:
            for each in theirs if problem.cause in OWNER_WIDE else [watch]:
                store.update(connection, each.id, troubles=(*each.troubles, *causes))
        if problem and is_new:
            store.record(connection, watch, "trouble", run_id, cause=problem.cause)
        # A row that is gone drops out of the next comparison, which is no recovery.
        if ended - {ROWS_GONE} or is_new:
            self.workflows.add_job(connection, TELL, run_id, run_id)

    async def tell(self, run_id: int) -> None:
        record = await self.database.read(store.look_of, run_id)
        if not record or not (watch := await self.database.read(store.get, record.watch)):
            return
        problem = record.look.problem
        name = Words(watch.rule, await numerals_for(watch.subject)).name(watch.subject)
        try:
            await self.outbox.post(
                run_id, "trouble", await self.messenger.dm(watch.user), _message(record, name)
            )
        except SlackError as error:
            log.warning("owner_not_told", run=run_id, error=error.code)
            if problem:  # The next look then tries again.
                await self.database.write(_not_told, watch, problem.cause)


def _untell(connection: Connection, watch: Watch, causes: set[str]) -> None:
    store.update(connection, watch.id, troubles=tuple(each for each in watch.troubles if each not in causes))


def _not_told(connection: Connection, watch: Watch, cause: str) -> None:
    for each in store.of_user(connection, watch.user, lock=True):
        if each.id == watch.id or cause in OWNER_WIDE:
            _untell(connection, each, {cause})


def _message(record: Record, name: str) -> Message:
    run_id, problem = record.run_id, record.look.problem
    lead, lines = "Your watch is working again.", [name]
    if problem and problem.cause in OWNER_WIDE:
        lead, lines = "Your watches cannot look.", [problem.message, ONCE]
    elif problem and record.look.value is not None:
        lead, lines = "Your watch is working, except for some rows.", [name, problem.message]
    elif problem:
        lead, lines = "Your watch has a problem.", [name, problem.message, ONCE]
    blocks = (
        section(mrkdwn(f"*{lead}*")),
        *(section(plain(line)) for line in lines),
        context(plain(f"Run {run_id} · You can edit, pause or delete your watches in my Home tab.")),
    )
    return Message(f"{lead} {escape(lines[0])}", blocks)
