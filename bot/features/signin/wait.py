"""A question that waits for its asker to sign in, and then runs by itself."""

import time
from dataclasses import dataclass
from typing import ClassVar

from sqlalchemy import Connection

from bot.access.signin import SignIns
from bot.model import Failure, Outcome, Run, Stopped
from bot.outbox.outbox import Outbox
from bot.render.blocks import Action, Message, button, escape, notice
from bot.runs import find, state
from bot.runs.ask import SIGNED_OUT
from bot.runs.kinds import Registry, Wait
from bot.runs.messenger import Messenger
from bot.runs.state import Answered
from bot.runs.submit import Submitter
from bot.store import waits
from bot.store.database import Database
from bot.timers import Timers


@dataclass(frozen=True)
class SignInWait(Wait):
    name: ClassVar[str] = SIGNED_OUT.cause

    database: Database
    sign_ins: SignIns
    submitter: Submitter
    registry: Registry
    messenger: Messenger
    outbox: Outbox
    timers: Timers

    def is_needed_by(self, outcome: Outcome) -> bool:
        return isinstance(outcome, Failure) and outcome.cause == SIGNED_OUT.cause

    async def ask_person(self, run: Answered) -> None:
        assert isinstance(run.outcome, Failure)
        signin = await self.sign_ins.of(run.user)
        if signin and signin.signed_in_at > run.created_at:  # They signed in while it was finding out.
            await self.database.write(self.resume, run.user)
            return
        lead = f"{run.outcome.message} If you sign in within a day, I will then answer your question."
        await self.outbox.post(
            run.id, "sign-in", await self.messenger.dm(run.user), await self.link(run.user, lead)
        )

    def dropped(self, connection: Connection, run_id: int) -> None:
        state.note_reply(connection, state.lock(connection, run_id), Stopped())

    async def link(self, user: str, lead: str) -> Message:
        url, minutes = await self.sign_ins.link(user), self.timers.sign_in_link / 60
        words = f"{lead} The link works once, for {minutes:.0f} minutes, and only for you."
        message = notice(
            words, button("Sign in to Databricks", Action.LINK, "sign_in", style="primary", url=url)
        )
        return Message(f"{message.text} <{escape(url)}|Sign in to Databricks>", message.blocks)

    def resume(self, connection: Connection, user: str) -> list[Run]:
        """Start the questions that waited for a person. Whoever asked one long ago no longer expects it."""
        since, started = time.time() - self.timers.sign_in_wait, []
        for run_id in waits.find(connection, user=user, name=self.name):
            run = find.by_id(connection, run_id)
            kind = self.registry.kinds.get(run.kind) if run else None
            if (
                waits.take(connection, run_id)
                and run
                and kind
                and (not kind.is_attended or (run.answered_at or 0) > since)
            ):
                new = self.submitter.repeat(run, f"{run.id}:signed-in", is_retry=False)
                started.append(self.submitter.add(connection, new))
        return [run for run in started if run]
