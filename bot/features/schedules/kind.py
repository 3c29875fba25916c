"""A scheduled question. It is asked in silence, and its answer starts the thread."""

from dataclasses import dataclass, replace
from typing import ClassVar

from sqlalchemy import Connection

from bot.access import rules
from bot.agents.catalog import Agents
from bot.features.schedules import rounds
from bot.features.schedules.digest import Digests
from bot.features.schedules.endings import Endings, needs_sign_in
from bot.features.schedules.rounds import Occurrence
from bot.model import Frame, Run
from bot.render.blocks import Message
from bot.runs.kinds import NewRun
from bot.runs.question import QuestionKind
from bot.runs.state import Answered, Done
from bot.store.database import Database


@dataclass(frozen=True)
class ScheduledKind(QuestionKind):
    name: ClassVar[str] = rounds.KIND
    label: ClassVar[str] = "scheduled question"
    is_attended: ClassVar[bool] = False
    starts_thread_late: ClassVar[bool] = True

    database: Database
    agents: Agents
    digests: Digests
    endings: Endings

    async def start_thread(self, run: Answered) -> Answered:
        return await self.digests.join(run)

    async def should_ask_person(self, run: Answered) -> bool:
        """One sign-in serves all of a round's questions in a workspace, so only the first asks for it."""
        return not needs_sign_in(run) or not any(
            other.answered_at
            and (other.answered_at, other.id) < (run.answered_at, run.id)
            and needs_sign_in(other)
            and self.agents.workspace_key(other.agent) == self.agents.workspace_key(run.agent)
            for other in await self.database.read(rounds.runs, run)
        )

    def frame(self, run: Run, frame: Frame) -> Frame:
        return replace(frame, question=run.question or "") if Occurrence(**run.details).size > 1 else frame

    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        if reason := await super().reason_for_privacy(run, channel):
            return reason
        return None if await self.steps.access.is_in(run.user, channel) else rules.NOT_IN_CHANNEL

    async def tell_asker(self, run: Run, message: Message) -> None:
        if Occurrence(**run.details).started_by == "retry":  # Otherwise they are told at the round's end.
            await super().tell_asker(run, message)

    def repeated(self, new: NewRun, *, is_retry: bool) -> NewRun:
        """A retry stands alone. The questions that waited for a sign-in go on together, as a new round."""
        earlier = Occurrence(**new.details).round
        if is_retry:
            return replace(new, details=new.details | {"started_by": "retry", "round": ""})
        name = f"{earlier}:signed-in" if earlier and not new.request.thread_ts else ""
        return replace(new, details=new.details | {"started_by": "sign_in", "round": name})

    def finished(self, connection: Connection, run: Done) -> None:
        # A question that the agent failed on is in the record and the figures, although it got no thread.
        super().finished(connection, replace(run, place=run.place or run.opened_in))
        self.endings.record(connection, run)
