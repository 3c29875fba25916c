"""Usage for admins, counted by the day as it happens, so that reading it never touches the runs."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

import sqlalchemy as sa

from bot.store.lifetimes import expires
from bot.store.schema import add_up, metadata, put

WINDOWS = (7, 30)  # Days, by UTC, of which today is the last.
ALL_AGENTS = ""
BUCKET_RATIO = 1.2  # Times are counted in buckets this far apart, so a percentile is right to 10%.


class Tally(StrEnum):
    QUESTION = "question"
    FAILURE = "failure"  # Named by its cause.
    SECONDS = "seconds"  # Named by its bucket.
    VOTE = "vote"  # Named "up" or "down".
    FIGURES = "figures"  # Named "stated" for a report that has figures, and "warned" if it drew a warning.


tallies = sa.Table(
    "gb_tallies",
    metadata,
    # In this order, the key serves the summary's grouping without a sort.
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("day", sa.Integer, primary_key=True),
    sa.Column("total", sa.Integer, nullable=False),
)

active = sa.Table(
    "gb_active",
    metadata,
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("user", sa.Text, primary_key=True),
    sa.Column("day", sa.Integer, nullable=False),  # The last on which they asked.
)
for _table in (tallies, active):
    expires(_table.c.day, lambda _, now: day_of(now) - max(WINDOWS) + 1)


@dataclass(slots=True)
class Usage:
    people: int = 0
    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def seconds(self, share: float) -> float | None:
        """Estimate the time within which this share of the answers came."""
        buckets = self.counts[Tally.SECONDS]
        left = share * buckets.total()
        for bucket in sorted(+buckets, key=int):
            left -= buckets[bucket]
            if left <= 0:
                return BUCKET_RATIO ** int(bucket)
        return None


def day_of(moment: float) -> int:
    return int(moment // 86_400)


def bucket_of(seconds: float) -> str:
    return str(round(math.log(max(seconds, 1), BUCKET_RATIO)))


def count(connection: sa.Connection, at: float, agent: str, kind: Tally, name: str = "", by: int = 1) -> None:
    add_up(connection, tallies, "total", agent=agent, kind=kind, name=name, day=day_of(at), total=by)


def note_person(connection: sa.Connection, at: float, agent: str, user: str) -> None:
    for scope in (ALL_AGENTS, agent):
        put(connection, active, agent=scope, user=user, day=day_of(at))


def summary(connection: sa.Connection, now: float) -> dict[str, list[Usage]]:
    """Give the usage in each of the WINDOWS, for each agent that had any and for ALL_AGENTS."""
    firsts = [day_of(now) - days + 1 for days in WINDOWS]
    usage: defaultdict[str, list[Usage]] = defaultdict(lambda: [Usage() for _ in WINDOWS])
    key = (tallies.c.agent, tallies.c.kind, tallies.c.name)
    sums = (sa.func.sum(tallies.c.total).filter(tallies.c.day >= first) for first in firsts)
    query = sa.select(*key, *sums).where(tallies.c.day >= min(firsts)).group_by(*key)
    for agent, kind, name, *totals in connection.execute(query).all():
        for scope in (ALL_AGENTS, agent):
            for window, total in zip(usage[scope], totals, strict=True):
                window.counts[kind][name] += total or 0
    heads = (sa.func.count().filter(active.c.day >= first) for first in firsts)
    query = sa.select(active.c.agent, *heads).where(active.c.day >= min(firsts)).group_by(active.c.agent)
    for agent, *totals in connection.execute(query).all():
        for window, total in zip(usage[agent], totals, strict=True):
            window.people = total
    return dict(usage)
