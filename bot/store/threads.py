"""The Slack threads that the bot is in, and who has asked in them."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from bot.model import Place, is_dm
from bot.store.controls import marks
from bot.store.lifetimes import erases, mentions
from bot.store.schema import Id, Json, add_if_new, metadata, put


@dataclass(frozen=True, slots=True)
class Thread:
    """A root thread, or a thread in someone's DM that carries it on in private."""

    channel: str
    ts: str
    root: str
    origin: str  # The channel whose rules apply.
    origin_ts: str | None  # The thread there, if it has one.
    private: bool
    agent: str | None
    last_answer: int | None
    awaits_reply: bool  # The last answer ends in a question.
    speakers: tuple[str, ...]  # Who has spoken, other than to the bot, since the last answer. At most two.
    discussed_ts: str | None  # The latest such message.


@dataclass(frozen=True, slots=True)
class Asker:
    private: bool  # Their answers in this thread go to their DM from now on.
    private_place: Place | None  # The thread there, once it has been started.


threads = sa.Table(
    "gb_threads",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("ts", sa.Text, primary_key=True),
    sa.Column("root", sa.Text, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("origin_ts", sa.Text),
    sa.Column("private", sa.Boolean, nullable=False, default=False),
    sa.Column("agent", sa.Text),
    sa.Column("last_answer", Id),
    sa.Column("awaits_reply", sa.Boolean, nullable=False, default=False),
    sa.Column("speakers", Json(tuple[str, ...]), nullable=False, default=()),
    sa.Column("discussed_ts", sa.Text),
)

askers = sa.Table(
    "gb_askers",
    metadata,
    sa.Column("root", sa.Text, primary_key=True),
    sa.Column("user", sa.Text, primary_key=True),
    sa.Column("private", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("private_place", Json(Place)),
)

_IS_AT = sa.and_(threads.c.channel == sa.bindparam("at_channel"), threads.c.ts == sa.bindparam("at_ts"))
_GET = sa.select(threads).where(_IS_AT)
_UPDATE = sa.update(threads).where(_IS_AT)
_IS_ASKER = sa.and_(askers.c.root == sa.bindparam("of_root"), askers.c.user == sa.bindparam("of_user"))
_GET_ASKER = sa.select(askers.c.private, askers.c.private_place).where(_IS_ASKER)
_WAS_HEARD = sa.select(marks.c.name).where(marks.c.name == sa.bindparam("name"))


def get(connection: sa.Connection, place: Place) -> Thread | None:
    row = connection.execute(_GET, {"at_channel": place.channel, "at_ts": place.thread_ts}).mappings().first()
    return Thread(**row) if row else None


def add(connection: sa.Connection, /, place: Place, **values: Any) -> bool:
    return add_if_new(connection, threads, channel=place.channel, ts=place.thread_ts, **values)


def begin(connection: sa.Connection, place: Place, root: str, agent: str) -> Thread | None:
    """Record a thread that a person has asked in. If another replica has just done so, return its record."""
    where = {"origin": place.channel, "origin_ts": place.thread_ts, "private": is_dm(place.channel)}
    return None if add(connection, place, root=root, agent=agent, **where) else get(connection, place)


def update(connection: sa.Connection, /, place: Place, **values: Any) -> None:
    connection.execute(_UPDATE, {"at_channel": place.channel, "at_ts": place.thread_ts, **values})


def move_channel(connection: sa.Connection, old: str, new: str) -> None:
    """Follow a channel to its new id. A thread that is already known there is left as it is."""
    known = sa.select(threads.c.ts).where(threads.c.channel == new)
    unknown = sa.and_(threads.c.channel == old, threads.c.ts.not_in(known.correlate(None)))
    connection.execute(sa.update(threads).where(unknown).values(channel=new))
    connection.execute(sa.update(threads).where(threads.c.origin == old).values(origin=new))


def note_speaker(connection: sa.Connection, place: Place, user: str, ts: str) -> None:
    if (thread := get(connection, place)) and ts > (thread.discussed_ts or ""):
        update(connection, place, speakers=tuple({*thread.speakers, user})[:2], discussed_ts=ts)


def was_heard(connection: sa.Connection, name: str) -> bool:
    """Tell whether a reply has been dealt with, as recorded by `controls.claim`."""
    return connection.execute(_WAS_HEARD, {"name": name}).first() is not None


def asker(connection: sa.Connection, root: str, user: str) -> Asker | None:
    row = connection.execute(_GET_ASKER, {"of_root": root, "of_user": user}).first()
    return Asker(*row) if row else None


def add_asker(connection: sa.Connection, root: str, user: str) -> None:
    add_if_new(connection, askers, root=root, user=user)


def make_private(connection: sa.Connection, root: str, user: str, place: Place | None = None) -> None:
    put(connection, askers, root=root, user=user, private=True, **({"private_place": place} if place else {}))


def note_private_place(connection: sa.Connection, root: str, user: str, place: Place) -> None:
    put(connection, askers, root=root, user=user, private_place=place)


def remove_asker(connection: sa.Connection, root: str, user: str) -> None:
    """Stop taking a person's replies as questions, unless that would undo their privacy."""
    removal = sa.delete(askers).where(_IS_ASKER, ~askers.c.private)
    connection.execute(removal, {"of_root": root, "of_user": user})


def _erase(connection: sa.Connection, user: str) -> int:
    """Delete the threads in a person's DM, and take them out of the others."""
    theirs = sa.select(askers.c.root).where(askers.c.user == user)
    dms = set(
        connection.scalars(
            sa.select(threads.c.channel).where(
                threads.c.root.in_(theirs), threads.c.origin == threads.c.channel, threads.c.private
            )
        )
    )
    carried_on = connection.scalars(sa.select(askers.c.private_place).where(askers.c.user == user))
    dms |= {place.channel for place in carried_on if place}
    deleted = connection.execute(sa.delete(threads).where(threads.c.channel.in_(dms))).rowcount
    spoken_in = sa.update(threads).where(mentions(threads.c.speakers, user)).values(speakers=("",))
    return deleted + connection.execute(spoken_in).rowcount


erases(threads, _erase)
