"""What a feature can add to the life cycle: a kind of run, something to wait for, and hooks."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import structlog
from sqlalchemy import Connection

from bot.model import AttachedFile, Button, Decision, Failure, Frame, Outcome, Remark, Report, Request, Run
from bot.render.blocks import Message
from bot.runs.state import GONE, Answered, Asking, Done, Opened, Opening, Queued, Stopping

QUESTION = "question"  # The name of the plain kind of run.

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class NewRun:
    source: str
    request: Request
    kind: str = QUESTION
    details: dict[str, Any] = field(default_factory=dict)
    limited: bool = True  # It counts toward its asker's limits, and is refused past them.
    continues: Run | None = None  # A run whose question the agent has already, and must not get again.


class Kind(ABC):
    """A kind of run. Its methods are called in this order, and any of them again after a crash."""

    name: ClassVar[str]  # Stored with each run, so it must not change.
    label: ClassVar[str] = ""  # What to call its question, if nobody has just asked it.
    is_attended: ClassVar[bool] = True  # Its asker is at the screen.
    shows_progress: ClassVar[bool] = True
    # Unless it is asked in a thread, nothing shows before its outcome, and its place has no thread till then.
    starts_thread_late: ClassVar[bool] = False
    waits_its_turn: ClassVar[bool] = True  # It needs a slot, and the thread's earlier runs to be delivered.
    asks_agent: ClassVar[bool] = True  # It counts toward the daily limit of questions.
    # It waits in a queue of its own, and counts in nobody's backlog. It must not wait its turn as well.
    is_background: ClassVar[bool] = False

    @abstractmethod
    async def open(self, run: Queued) -> Opening | Outcome | Done:
        """Check the asker and choose the thread, or say why the run ends here, or end it in silence."""

    async def review(self, run: Opened) -> Opened | Outcome:
        """Take in what has changed while the run waited for its turn."""
        return run

    @abstractmethod
    async def answer(self, run: Opened | Asking | Stopping) -> Answered | Outcome:
        """Get the outcome, now that it is the run's turn. A kind that stores it itself returns the run."""

    async def start_thread(self, run: Answered) -> Answered:
        """Give a thread, with `state.give_thread`, to a run that has none. It may wait, as it holds no slot.

        It may raise as a report's delivery does, and is then called again with the asker's DM as the place.
        """
        return run

    async def should_ask_person(self, run: Answered) -> bool:
        """Say no if another run asks the same of the person. This one waits for their reply all the same."""
        return True

    async def before_delivery(self, run: Answered) -> Failure | None:
        """Give a reason, if the outcome must be withheld after all."""
        return None

    def frame(self, run: Run, frame: Frame) -> Frame:
        """Change what stands around the report."""
        return frame

    @abstractmethod
    async def reason_for_privacy(self, run: Run, channel: str) -> str | None:
        """Say why the run's data may not appear in a channel now. This is asked before each message."""

    def reason_not_to_divert(self, reason: str) -> Failure | None:
        """Give a failure if what may not appear in its channel should not go to the asker's DM either."""
        return None

    @abstractmethod
    async def tell_asker(self, run: Run, message: Message) -> None:
        """Tell the asker alone why a run that has no thread to say it in has failed."""

    def finished(self, connection: Connection, run: Done) -> None:
        """Record the run's end, in the transaction that ends it."""
        return

    def repeated(self, new: NewRun, *, is_retry: bool) -> NewRun:
        """Adjust a run that repeats one of this kind: for Retry, or once a wait is over."""
        return new


@dataclass(frozen=True, slots=True)
class Turn:
    """How a question joins its thread's conversation with the agent."""

    conversation: str
    actor: str
    earlier: list[Run]  # The thread's other runs, newest first.
    prompt: str | None = None  # None until it has been written.
    decision: Decision | None = None
    is_only_decision: bool = False  # The agent gets no text.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class PendingQuestion:
    """A question whose text is about to be written for the agent."""

    turn: Turn
    # What people have said in its thread since the conversation last heard. None if Slack did not say.
    discussion: Sequence[dict[str, Any]] | None
    room: int  # How many bytes can be added to the question. Quotes give way to them.
    linked_files: Sequence[AttachedFile] = ()  # Those of linked messages that all its readers may see.


@dataclass(frozen=True, slots=True)
class Material:
    """What a feature adds to a question. It reaches the agent whole."""

    text: str = ""
    notes: tuple[str, ...] = ()  # For the report.
    covers_files: bool = False  # Its notes say what became of the attached files.


class Wait(ABC):
    """Something that a run can end by asking of its asker. Their reply starts a new run."""

    name: ClassVar[str]  # Stored with each wait, so it must not change.

    @abstractmethod
    def is_needed_by(self, outcome: Outcome) -> bool: ...

    @abstractmethod
    async def ask_person(self, run: Answered) -> None:
        """Deliver the outcome. It may raise as a report's delivery does."""

    def dropped(self, connection: Connection, run_id: int) -> None:
        """Record that the asker has called the run off instead of replying."""
        return

    async def before_turn(self, run: Run, turn: Turn) -> Turn | Failure:
        """Adjust a later question of the thread to the waits that came before it."""
        return turn


@dataclass(frozen=True, kw_only=True)
class RunHooks:
    """The part of a `Feature` that the life cycle uses. The hooks are in the order that a run meets them."""

    kinds: Sequence[Kind] = ()
    waits: Sequence[Wait] = ()

    # Given a plain question and its agent, which may be `auto`, can give a run of another kind instead.
    # Every question calls it, in the transaction that stores the run.
    choose_kind: Callable[[Connection, NewRun, str], NewRun | None] | None = None
    # Given a question that is left to `auto`, and the several agents that its asker may use, names one of
    # them. Or it ends the run with a failure, for one of its waits to take up.
    choose_agent: Callable[[Run, Sequence[str]], Awaitable[str | Failure]] | None = None
    # Gives what to send the agent with a question, or a failure that ends the run and may lead to a wait.
    # Every question calls it, so it must return None at once if it has nothing to add.
    material: Callable[[Run, PendingQuestion], Awaitable[Material | Failure | None]] | None = None
    # Adds buttons or notes to a report.
    frame: Callable[[Run, Frame], Frame] | None = None
    # Like `frame`, for buttons that take a look-up. These also go under a failure in its thread.
    buttons_after: Callable[[Run], Awaitable[Sequence[Button]]] | None = None
    # Gives what to say above a report's footer. The report waits for it, so it uses only what is at hand.
    # It is called again once the rows are stored, when a new remark is posted as a reply, and for a workbook.
    remarks: Callable[[Run, Frame], Awaitable[Sequence[Remark]]] | None = None
    # Called in the transaction that records the delivery of any run's outcome.
    on_delivery: Callable[[Connection, Run], None] | None = None


@dataclass(frozen=True, slots=True)
class Registry:
    """All that the features have added. It is filled once, before anything runs."""

    hooks: list[RunHooks] = field(default_factory=list)
    kinds: dict[str, Kind] = field(default_factory=dict)
    waits: dict[str, Wait] = field(default_factory=dict)

    def add(self, hooks: RunHooks) -> None:
        self.hooks.append(hooks)
        self.kinds.update({kind.name: kind for kind in hooks.kinds})
        self.waits.update({wait.name: wait for wait in hooks.waits})

    def kind_of(self, run: Run) -> Kind:
        return self.kinds.get(run.kind) or self.kinds[GONE]

    @property
    def unattended(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if not kind.is_attended]

    def with_chosen_kind(self, connection: Connection, new: NewRun, agent: str) -> NewRun:
        """Let a feature take a plain question for a kind of its own."""
        if new.kind != QUESTION:
            return new
        choosers = (each.choose_kind for each in self.hooks if each.choose_kind)
        return next(filter(None, (choose(connection, new, agent) for choose in choosers)), new)

    def frame(self, run: Run, frame: Frame) -> Frame:
        """Let the run's kind, and then each feature, add to what stands around its report."""
        frame = replace(frame, is_generated=not isinstance(run.outcome, Report) or run.outcome.is_generated)
        for change in (self.kind_of(run).frame, *(each.frame for each in self.hooks if each.frame)):
            frame = change(run, frame)
        return frame

    async def remarks_on(self, run: Run, frame: Frame) -> tuple[Remark, ...]:
        remarks: list[Remark] = []
        for remarker in (each.remarks for each in self.hooks if each.remarks):
            try:
                remarks += await remarker(run, frame)
            except Exception:  # The report outranks any remark on it.
                log.exception("remarks_failed")
        return tuple(remarks)

    async def buttons_after(self, run: Run) -> tuple[Button, ...]:
        buttons: list[Button] = []
        for source in (each.buttons_after for each in self.hooks if each.buttons_after):
            try:
                buttons += await source(run)
            except Exception:  # The outcome outranks any button under it.
                log.exception("buttons_failed")
        return tuple(buttons)

    def wait_for(self, outcome: Outcome) -> Wait | None:
        return next((wait for wait in self.waits.values() if wait.is_needed_by(outcome)), None)
