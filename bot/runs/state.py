"""The states of a run, the moves between them, and the only code that writes its row.

      add           open           ask            stop
    ------> Queued ------> Opened ------> Asking ------> Stopping
              |              |              |               |
              +--------------+------+-------+---------------+
                                    | answer
                                    v        deliver            finish
                                 Answered ----------> Delivered -------> Done

`end_in_silence` takes a run that has nothing to say from Queued straight to Done.

Each state is a type, and each move takes the types that it may start from, so mypy refuses any other.

A run is in the charge of one workflow at a time, which its row names. A move raises `Overtaken` if the run
has meanwhile left that state or that workflow, as when its asker stopped it.
"""

import json
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar, cast

import sqlalchemy as sa

from bot.model import AttachedFile, Failure, Handle, Outcome, Place, Request, Run, Stopped, Terms
from bot.store.runs import c, table
from bot.store.schema import replace_text, upsert


@dataclass(frozen=True, slots=True)
class Queued(Run):
    """It is stored, and nothing shows in Slack yet."""


@dataclass(frozen=True, slots=True)
class Opened(Run):
    """Its asker has been checked and its thread chosen. It waits for its turn."""

    place: Place


@dataclass(frozen=True, slots=True)
class Asking(Run):
    """The agent may have the question, so after a restart it is looked for there."""

    place: Place
    handle: Handle
    started_at: float


@dataclass(frozen=True, slots=True)
class Stopping(Run):
    """Someone has pressed Stop, and the agent is yet to be told."""

    place: Place
    handle: Handle
    started_at: float
    outcome: Stopped


@dataclass(frozen=True, slots=True)
class Answered(Run):
    """It has its outcome, which is not yet wholly in Slack."""

    outcome: Outcome
    answered_at: float


@dataclass(frozen=True, slots=True)
class _Ended(Run):
    outcome: Outcome
    answered_at: float

    @property
    def was_never_shown(self) -> bool:
        return self.report_ts is None


@dataclass(frozen=True, slots=True)
class Delivered(_Ended):
    """Its outcome is in Slack and its thread is free. Its files and its last edit remain."""


@dataclass(frozen=True, slots=True)
class Done(_Ended):
    """Nothing remains. Whatever a person does with it next is a new run."""


Unanswered = Queued | Opened | Asking | Stopping
STATES: dict[str, type[Run]] = {
    state.__name__.lower(): state for state in (Queued, Opened, Asking, Stopping, Answered, Delivered, Done)
}


class Queue(StrEnum):
    """Where a run's workflows wait."""

    OPEN = "open"  # No cap, and in order within a thread.
    ANSWER = "answer"  # One for each workspace. Capped, and in order within a thread.
    CLOCK = "clock"  # Like ANSWER, for runs that the clock has started. They get what people leave.
    FINISH = "finish"  # No cap and no order.
    BACKGROUND = "background"  # A few at a time, for runs that nobody waits for.


class Overtaken(Exception):
    """Someone else has moved the run on, and has handed it to another workflow."""


@dataclass(frozen=True, slots=True)
class Opening:
    """What a run's kind settles when it opens."""

    place: Place
    question: str
    private: bool = False
    notes: tuple[str, ...] = ()
    follows: int | None = None


@dataclass(frozen=True, slots=True)
class Provenance:
    """What was put to an agent, and with whose rights."""

    conversation: str | None
    prompt: str | None
    access: str | None
    terms: Terms | None
    notes: tuple[str, ...] = ()


class Quotes(NamedTuple):
    """The columns of a run that can hold other people's words, and its own question. Each is parsed JSON."""

    question: Any
    prompt: Any
    request: Any
    outcome: Any


GONE = "gone"  # The kind of a run that has lost its feature or its asker.

R = TypeVar("R", bound=Run)

# Moves


def add(connection: sa.Connection, queue: Queue, **columns: Any) -> Queued | None:
    """Store a new run, or return None if its source already has one."""
    new = {"state": "queued", "workflow": _new_workflow(queue), "created_at": time.time()}
    insert = upsert(connection, table).on_conflict_do_nothing().returning(table)
    row = connection.execute(insert, columns | new).mappings().first()
    return cast(Queued, from_row(row)) if row else None


def open(connection: sa.Connection, run: Queued, opening: Opening) -> Opened:
    return _move(connection, run, Opened, opened_in=opening.place, **_columns(opening))


def ask(connection: sa.Connection, run: Opened, provenance: Provenance, handle: Handle) -> Asking:
    return _move(connection, run, Asking, handle=handle, started_at=time.time(), **_columns(provenance))


def stop(connection: sa.Connection, run: Asking, by: str) -> Stopping:
    return _move(connection, run, Stopping, outcome=Stopped(by))


def answer(
    connection: sa.Connection, run: Unanswered, outcome: Outcome, provenance: Provenance | None = None
) -> Answered:
    """Give a run its outcome. `provenance` is for a report that did not come by way of `ask`."""
    columns = _columns(provenance) if provenance else {}
    ending = {"state": "answered", "outcome": outcome, "answered_at": time.time(), **columns}
    return cast(Answered, _write(connection, run, _UNANSWERED, ending))


def deliver(connection: sa.Connection, run: Answered, report_ts: str | None) -> Delivered:
    handed = {} if queue_of(run) is Queue.FINISH else _handed_to(Queue.FINISH)
    return _move(connection, run, Delivered, report_ts=report_ts, **handed)


def finish(connection: sa.Connection, run: Delivered) -> Done:
    return _move(connection, run, Done)


def end_in_silence(connection: sa.Connection, run: Queued) -> Done:
    return _move(connection, run, Done, outcome=Stopped(), answered_at=time.time(), handle=None)


# Changes that a run's workflow makes within a state


def hand_over(connection: sa.Connection, run: R, queue: Queue) -> R:
    """Put a run in the charge of a new workflow, which the caller must then start or queue."""
    return _move(connection, run, type(run), **_handed_to(queue))


def count_attempts(connection: sa.Connection, counts: Mapping[tuple[int, str], int]) -> None:
    """Store the attempts of several runs, each given by its id and its workflow."""
    rows = [{"run": run, "owner": owner, "attempts": count} for (run, owner), count in sorted(counts.items())]
    connection.execute(_UPDATE_EACH_OWN, rows)


def assign(connection: sa.Connection, run: Queued, agent: str) -> None:
    _move(connection, run, Queued, agent=agent)


def change_kind(connection: sa.Connection, run: Queued, kind: str, details: dict[str, Any]) -> None:
    _move(connection, run, Queued, kind=kind, details=details)


def take_edit(connection: sa.Connection, run: Opened, text: str, question: str) -> Opened:
    """Make an edit the wording that is asked. A still newer edit stays an edit."""
    now = lock(connection, run.id)
    newer = None if now.edited_text == text else now.edited_text
    request = replace(now.request, text=text)
    return _move(connection, run, Opened, request=request, question=question, edited_text=newer)


def keep_handle(connection: sa.Connection, run: Asking | Stopping, handle: Handle) -> Asking | Stopping:
    return cast(Asking | Stopping, _write(connection, run, _UNANSWERED, {"handle": handle}))


def keep_statements(connection: sa.Connection, run: Unanswered, handle: Handle | None) -> None:
    """Store which statements are running. They belong to no agent's turn, so it is cleared at the end."""
    _write(connection, run, _UNANSWERED, {"handle": handle})


def keep_sql(connection: sa.Connection, run: Run, sql: tuple[str, ...]) -> None:
    connection.execute(_UPDATE_OWN, {"run": run.id, "owner": run.workflow, "sql": sql})


def make_counted(connection: sa.Connection, run: Unanswered) -> None:
    _write(connection, run, _UNANSWERED, {"counted": True})


def make_uncounted(connection: sa.Connection, run: Unanswered) -> None:
    _write(connection, run, _UNANSWERED, {"counted": False})


def move_to_dm(connection: sa.Connection, run: R, thread: Place) -> R:
    return _move(connection, run, type(run), place=thread, private=True)


def give_thread(connection: sa.Connection, run: Answered, thread: Place | None, root: str) -> Answered:
    """Put a run that awaits a thread in one, which it may share with others. None leaves it out of Slack."""
    return _move(connection, run, Answered, place=thread, opened_in=thread or run.opened_in, root=root)


def withhold(connection: sa.Connection, run: Answered, reason: Failure) -> Answered:
    """Put a reason in the place of an outcome that cannot be delivered."""
    return _move(connection, run, Answered, outcome=reason)


# Changes that come from outside, in any state


def lock(connection: sa.Connection, run_id: int) -> Run:
    """Read a run, and keep it as it is until the transaction ends. Only a write does that on SQLite."""
    return from_row(connection.execute(_UPDATE, {"run": run_id, "id": run_id}).mappings().one())


def note_edit(connection: sa.Connection, run: Run, text: str | None) -> None:
    connection.execute(_UPDATE, {"run": run.id, "edited_text": text})


def note_privacy(connection: sa.Connection, run: Run) -> None:
    connection.execute(_UPDATE, {"run": run.id, "request": replace(run.request, private=True)})


def note_files(connection: sa.Connection, run: Run, files: tuple[AttachedFile, ...]) -> None:
    """Store which files go with a run, so that a repeat of it and its thread's later runs can tell."""
    request = replace(lock(connection, run.id).request, files=files)
    connection.execute(_UPDATE, {"run": run.id, "request": request})


def note_reply(connection: sa.Connection, run: Run, outcome: Outcome) -> None:
    """Store an outcome that asked something of a person, with their reply in it."""
    connection.execute(_UPDATE, {"run": run.id, "outcome": outcome})


def move_channel(connection: sa.Connection, old: str, new: str) -> None:
    """Follow a channel to its new id. A root is only a name, and stays."""
    replace_text(connection, table, ("request", "origin", "opened_in", "place"), old, new)


# For a run whose workflow is gone


def requeue(connection: sa.Connection, run: R, queue: Queue) -> R:
    return _move(connection, run, type(run), workflow=_new_workflow(queue), attempts=run.attempts + 1)


def abandon(connection: sa.Connection, run: Run, reason: Failure) -> Done:
    return _move(
        connection, run, Done, outcome=run.outcome or reason, answered_at=run.answered_at or time.time()
    )


# For erasing a person


def blank(connection: sa.Connection, run_id: int) -> None:
    """Leave of an unfinished run only what `finish` needs to tidy Slack."""
    ended = {"state": "delivered", "outcome": Stopped(), "answered_at": time.time()}
    kept = ("opened_in", "place", "started_at")
    empty: dict[str, Any] = {column.name: None for column in c if column.nullable and column.name not in kept}
    empty |= dict.fromkeys(("key", "user", "origin"), "") | {"details": {}, "notes": (), "sql": ()}
    erased = {"source": f"erased:{run_id}", "kind": GONE, "request": Request("", "", "")}
    connection.execute(_UPDATE, {"run": run_id} | empty | erased | ended | _handed_to(Queue.FINISH))


# These two also serve a backup, so they name only columns that every release has, and read JSON as text.


def rewrite_quotes(
    connection: sa.Connection, which: sa.ColumnElement[bool], rewrite: Callable[[Quotes], Quotes]
) -> int:
    texts = sa.table(table.name, *map(sa.column, ("id", *Quotes._fields)))
    changed = 0
    for run_id in connection.scalars(sa.select(c.id).where(which)).all():
        if not (
            row := connection.execute(sa.select(texts).where(texts.c.id == run_id).with_for_update()).first()
        ):
            continue
        quotes = Quotes(*(text and json.loads(text) for text in row[1:]))
        for name, old, new in zip(Quotes._fields, quotes, rewritten := rewrite(quotes), strict=True):
            if new != old:
                text = json.dumps(new, separators=(",", ":"), ensure_ascii=False)
                connection.execute(sa.update(texts).where(texts.c.id == run_id).values({name: text}))
        changed += rewritten != quotes
    return changed


def drop_stopper(connection: sa.Connection, user: str) -> int:
    outcome, by = sa.cast(c.outcome, sa.Text), f'"by":"{user}"'
    unnamed = (
        sa.update(table).where(outcome.contains(by)).values(outcome=sa.func.replace(outcome, by, '"by":null'))
    )
    return connection.execute(unnamed).rowcount


# Reading a row


def queue_of(run: Run) -> Queue:
    return Queue(run.workflow.partition("-")[0])


def is_in(*states: type[Run]) -> sa.ColumnElement[bool]:
    return sa.or_(*(c.state == _name(state) for state in states))


def from_row(row: sa.RowMapping) -> Run:
    columns = dict(row)
    return STATES[columns.pop("state")](**columns)


def _move(connection: sa.Connection, run: Run, to: type[R], **columns: Any) -> R:
    return cast(
        R, _write(connection, run, _SAME_STATE, {"was": _name(type(run)), "state": _name(to), **columns})
    )


def _write(connection: sa.Connection, run: Run, update: sa.Update, values: dict[str, Any]) -> Run:
    row = connection.execute(update, {"run": run.id, "owner": run.workflow, **values}).mappings().first()
    if row is None:
        raise Overtaken
    return from_row(row)


def _handed_to(queue: Queue) -> dict[str, Any]:
    return {"workflow": _new_workflow(queue), "attempts": 0}


def _new_workflow(queue: Queue) -> str:
    return f"{queue}-{secrets.token_hex(4)}"


def _name(state: type[Run]) -> str:
    return state.__name__.lower()


def _columns(values: Opening | Provenance) -> dict[str, Any]:
    return {name: getattr(values, name) for name in values.__slots__}


_UPDATE = sa.update(table).where(c.id == sa.bindparam("run")).returning(table)
_UPDATE_OWN = _UPDATE.where(c.workflow == sa.bindparam("owner"))
_UPDATE_EACH_OWN = sa.update(table).where(c.id == sa.bindparam("run"), c.workflow == sa.bindparam("owner"))
_SAME_STATE = _UPDATE_OWN.where(c.state == sa.bindparam("was"))
_UNANSWERED = _UPDATE_OWN.where(is_in(Queued, Opened, Asking, Stopping))
