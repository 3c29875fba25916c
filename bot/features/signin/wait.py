"""A question that waits for its asker to sign in, and then runs by itself."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sqlalchemy import Connection

from bot.access.identity import Identities
from bot.access.signin import SignIns
from bot.agents.catalog import Agents
from bot.databricks.workspaces import Workspace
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

MAX_LINKS = 8  # More would not fit in a message's text. The Home tab has a button for each workspace.


@dataclass(frozen=True)
class SignInWait(Wait):
    name: ClassVar[str] = SIGNED_OUT.cause

    database: Database
    sign_ins: SignIns
    agents: Agents
    identities: Identities
    submitter: Submitter
    registry: Registry
    messenger: Messenger
    outbox: Outbox
    timers: Timers

    def is_needed_by(self, outcome: Outcome) -> bool:
        return isinstance(outcome, Failure) and outcome.cause == SIGNED_OUT.cause

    async def ask_person(self, run: Answered) -> None:
        assert isinstance(run.outcome, Failure)
        own = self.agents.workspace_of(run.agent)
        for workspace in [own] if own else self.agents.workspaces.discovering:
            signin = await self.sign_ins.of(run.user, workspace)
            if signin and signin.signed_in_at > run.created_at:  # They signed in after they asked.
                await self.database.write(self.resume, run.user, workspace)
                return
        lead = f"{run.outcome.message} If you sign in within a day, I will then answer your question."
        if workspaces := [own] if own else await self.identities.may_find_agents(run.user):
            message = await self.links(run.user, workspaces, lead)
            await self.outbox.post(run.id, "sign-in", await self.messenger.dm(run.user), message)

    def dropped(self, connection: Connection, run_id: int) -> None:
        state.note_reply(connection, state.lock(connection, run_id), Stopped())

    async def links(self, user: str, workspaces: Sequence[Workspace], lead: str) -> Message:
        workspaces = workspaces[:MAX_LINKS]
        urls = await asyncio.gather(*(self.sign_ins.link(user, each) for each in workspaces))
        links = {_label(each): url for each, url in zip(workspaces, urls, strict=True)}
        which, minutes = "The link" if len(links) == 1 else "Each link", self.timers.sign_in_link / 60
        buttons = (
            button(label, f"{Action.LINK}:{index}", "sign_in", style="primary", url=url)
            for index, (label, url) in enumerate(links.items())
        )
        message = notice(f"{lead} {which} works once, for {minutes:.0f} minutes, and only for you.", *buttons)
        in_text = " ".join(f"<{escape(url)}|{escape(label)}>" for label, url in links.items())
        return Message(f"{message.text} {in_text}", message.blocks)

    def resume(self, connection: Connection, user: str, workspace: Workspace) -> list[Run]:
        """Start the questions that waited for this sign-in. Nobody still expects one from long ago."""
        since, started = time.time() - self.timers.sign_in_wait, []
        for run_id in waits.find(connection, user=user, name=self.name):
            run = find.by_id(connection, run_id)
            if run and (own := self.agents.workspace_of(run.agent)) and own.key != workspace.key:
                continue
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


def _label(workspace: Workspace) -> str:
    """A button shows about 30 characters, and the workspace's name must be among them."""
    return f"Sign in ({workspace.label})" if workspace.label else "Sign in to Databricks"
